//! Has the commands' git ignore the sandbox's placeholders, which it would commit or try to remove.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::git_config;
use crate::config::read::read_text;
use crate::executor::Step;

const SIZE_LIMIT: u64 = 1 << 20;

#[derive(Clone)]
pub struct Excludes {
    /// Where the files go. It must be a writable root, which no command can swap.
    pub folder: PathBuf,
    pub checkout: PathBuf,
    /// The user's own files. git reads only one, so ours repeats them.
    pub users: Vec<PathBuf>,
    /// Ignored while nothing is there.
    pub read_only: Vec<PathBuf>,
    /// Always ignored, as git cannot read them.
    pub hidden: Vec<PathBuf>,
}

impl Excludes {
    pub fn parameter(&self, git_folder: &Path) -> String {
        git_config::include(git_folder, &self.file("gitconfig"))
    }

    /// Blocks.
    pub fn write(&self) -> io::Result<()> {
        let users = self.users.iter().filter_map(|file| read_text(file, SIZE_LIMIT).ok()?);
        let paths = self.read_only.iter().filter(|path| is_vacant(path)).chain(&self.hidden);
        let patterns = paths.filter_map(|path| path.strip_prefix(&self.checkout).ok()).map(pattern);
        git_config::replace(&self.file("gitignore"), &Vec::from_iter(users.chain(patterns)).join("\n"), 0o600)?;
        git_config::replace(&self.file("gitconfig"), &self.config(), 0o600)
    }

    /// The same as [`Self::write`], on an executor.
    pub fn steps(&self) -> Vec<Step> {
        let pattern_of = |path: &Path| path.strip_prefix(&self.checkout).ok().map(pattern);
        let mut steps = Vec::from_iter(self.users.iter().cloned().map(Step::LinesOf));
        steps
            .extend(self.read_only.iter().filter_map(|path| Some(Step::LineIfVacant(pattern_of(path)?, path.clone()))));
        steps.extend(self.hidden.iter().filter_map(|path| pattern_of(path)).map(Step::Line));
        steps.push(Step::Save(self.file("gitignore")));
        steps.extend([Step::Line(self.config()), Step::Save(self.file("gitconfig"))]);
        steps
    }

    fn config(&self) -> String {
        git_config::core_path("excludesFile", &self.file("gitignore"))
    }

    /// Threads with the same paths share their files.
    fn file(&self, ending: &str) -> PathBuf {
        let paths = format!("{:?}", (&self.checkout, &self.users, &self.read_only, &self.hidden));
        self.folder.join(hex::encode(&Sha256::digest(paths)[..8])).with_extension(ending)
    }
}

/// An empty file or folder may be the placeholder of another thread's command.
fn is_vacant(path: &Path) -> bool {
    match fs::read_dir(path) {
        Ok(mut entries) => entries.next().is_none(),
        Err(_) => !fs::metadata(path).is_ok_and(|file| file.len() > 0),
    }
}

/// A profile's own paths hold no wildcard.
fn pattern(relative: &Path) -> String {
    format!("/{}", relative.to_string_lossy().replace('\\', r"\\").replace(' ', r"\ ").replace('\n', "?"))
}
