//! Makes what a plan needs on disk before Codex starts.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use tokio_util::sync::DropGuard;

use super::{Excludes, Hooks, git_config};
use crate::event::Failure;
use crate::executor::{Keeper, Step};
use crate::process::placeholders::Places;

/// Names the folder that it is in, so git behaves as without it.
const OWN_FOLDER: &str = "./\n";

#[derive(Clone, Default)]
pub struct Needs {
    pub folders: Vec<PathBuf>,
    /// Each link with its target. They are for tools in the sandbox, so one that cannot be made is no error.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// A git folder's `commondir`, through which a command could give git another config and other hooks.
    /// Codex protects a missing file with an empty one, on which git dies, so a harmless one must exist.
    pub commondir: Option<PathBuf>,
    /// In one of `folders`.
    pub excludes: Option<Excludes>,
    pub hooks: Option<Hooks>,
    /// Each turn reserves them.
    pub places: Places,
}

/// Keep it for as long as the thread's commands can run.
#[must_use]
#[derive(Default)]
pub struct Held {
    _commondir: Option<Commondir>,
    _keeper: Option<DropGuard>,
}

impl Held {
    pub fn by(keeper: &Keeper) -> Self {
        Self { _commondir: None, _keeper: Some(keeper.guard()) }
    }
}

impl Needs {
    pub fn is_empty(&self) -> bool {
        self.folders.is_empty() && self.links.is_empty() && self.commondir.is_none()
    }

    /// Blocks.
    pub fn make(&self) -> Result<Held, Failure> {
        let failed = |path: &Path, error| {
            Failure::config(format!("The sandbox needs {}, which cannot be made: {error}", path.display()))
        };
        for folder in &self.folders {
            fs::create_dir_all(folder).map_err(|error| failed(folder, error))?;
        }
        for (link, target) in &self.links {
            #[cfg(unix)]
            let _ = std::os::unix::fs::symlink(target, link);
            #[cfg(windows)]
            let _ = fs::hard_link(target, link);
        }
        if let Some(excludes) = &self.excludes {
            excludes.write().map_err(|error| failed(&excludes.folder, error))?;
        }
        if let Some(hooks) = &self.hooks {
            hooks.write().map_err(|error| failed(hooks.folder(), error))?;
        }
        let hold = |path: &PathBuf| Commondir::hold(path).map_err(|error| failed(path, error));
        Ok(Held { _commondir: self.commondir.as_ref().map(hold).transpose()?.flatten(), _keeper: None })
    }

    /// The same as [`Self::make`], on an executor.
    pub fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::from_iter(self.folders.iter().cloned().map(Step::Folder));
        steps.extend(self.links.iter().cloned().map(|(link, target)| Step::Link { link, target }));
        steps.extend(self.excludes.iter().flat_map(Excludes::steps));
        steps.extend(self.hooks.iter().flat_map(Hooks::steps));
        steps.extend(self.commondir.clone().map(|path| Step::Hold(path, OWN_FOLDER.trim_end())));
        steps.extend(self.places.files.iter().cloned().map(Step::Reserve));
        steps.extend(self.places.folders.iter().cloned().map(Step::NoteMissing));
        steps
    }
}

/// Threads of any process share the file, each with a lock on it. The last one removes it.
struct Commondir {
    path: PathBuf,
    file: File,
}

impl Commondir {
    /// None if the repository has such a file of its own.
    fn hold(path: &Path) -> io::Result<Option<Self>> {
        loop {
            let file = match File::open(path) {
                Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => {
                    create(path)?;
                    continue;
                }
                opened => opened?,
            };
            file.lock_shared()?;
            let mut content = Vec::new();
            (&file).take(16).read_to_end(&mut content)?;
            if content != OWN_FOLDER.as_bytes() {
                return Ok(None);
            }
            // Its last holder may have removed it while we waited.
            if is_linked(&file) {
                return Ok(Some(Self { path: path.to_owned(), file }));
            }
        }
    }
}

impl Drop for Commondir {
    fn drop(&mut self) {
        if self.file.unlock().is_ok() && self.file.try_lock().is_ok() && is_linked(&self.file) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// In one step, so that git never sees it empty.
fn create(path: &Path) -> io::Result<()> {
    match git_config::draft_of(path, OWN_FOLDER, 0o644)?.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}

fn is_linked(file: &File) -> bool {
    #[cfg(unix)]
    return file.metadata().is_ok_and(|file| std::os::unix::fs::MetadataExt::nlink(&file) > 0);
    #[cfg(not(unix))]
    file.metadata().is_ok()
}
