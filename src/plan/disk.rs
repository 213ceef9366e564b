//! What a plan knows of the file system on which commands run. Nothing else in a plan looks at it.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use crate::event::Failure;
use crate::process::Environment;

const MOST_LINKS: usize = 40;

#[derive(Default)]
pub struct Disk {
    pub cwd: PathBuf,
    /// What `~` means.
    pub user_home: Option<PathBuf>,
    /// The top of the checkout that holds `cwd`.
    pub checkout: Option<PathBuf>,
    /// The names under which the user may have trusted the project, nearest first.
    pub project_names: Vec<PathBuf>,
    /// Where a path leads, by its absolute spelling.
    pub real_paths: HashMap<PathBuf, PathBuf>,
}

impl Disk {
    /// Blocks.
    pub fn read(cwd: Option<&Path>, env: &Environment) -> Result<Self, Failure> {
        let given = cwd.unwrap_or(Path::new("."));
        let cwd = std::path::absolute(given).ok().filter(|path| path.is_dir()).ok_or_else(|| {
            let problem = format!("The working directory {} is not a folder.", given.display());
            Failure::config(format!("{problem} Create it, or fix cwd."))
        })?;
        let checkout = cwd.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned);
        let main = checkout.as_deref().and_then(main_checkout);
        let folders = [Some(cwd.clone()), checkout.clone(), main].into_iter().flatten();
        let project_names =
            folders.flat_map(|folder| dunce::canonicalize(&folder).into_iter().chain([folder])).collect();
        let user_home = ["HOME", "USERPROFILE"].into_iter().find_map(|name| env.filled(name)).map(PathBuf::from);
        Ok(Self { cwd, user_home, checkout, project_names, real_paths: HashMap::new() })
    }

    /// Finds out where `paths` lead, for [`Self::real`]. Blocks.
    pub fn resolve(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            self.real_paths.entry(self.absolute(&path)).or_insert_with_key(|path| follow_links(path));
        }
    }

    /// Where a write to `path` lands. It may be relative to `cwd` or start with `~`, and need not exist.
    pub fn real(&self, path: &Path) -> PathBuf {
        let path = self.absolute(path);
        self.real_paths.get(&path).cloned().unwrap_or(path)
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        let path = match (path.strip_prefix("~"), &self.user_home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.cwd.join(path),
        };
        path.components().collect()
    }
}

/// Blocks.
pub fn make_folders(folders: &[PathBuf]) -> Result<(), Failure> {
    for folder in folders {
        std::fs::create_dir_all(folder).map_err(|error| {
            Failure::config(format!("The folder {} is needed, and cannot be made: {error}", folder.display()))
        })?;
    }
    Ok(())
}

/// A linked worktree has the trust of its repository.
fn main_checkout(worktree: &Path) -> Option<PathBuf> {
    let pointer = Some(worktree.join(".git")).filter(|path| path.is_file())?;
    let git_dir = worktree.join(std::fs::read_to_string(pointer).ok()?.strip_prefix("gitdir:")?.trim());
    let worktrees = git_dir.parent().filter(|folder| folder.ends_with("worktrees"))?;
    Some(worktrees.parent()?.parent()?.to_owned())
}

/// Also follows a link to something that does not exist yet.
fn follow_links(path: &Path) -> PathBuf {
    let follow = |path: &PathBuf| {
        let (link, target) = path.ancestors().find_map(|link| Some((link, link.read_link().ok()?)))?;
        Some(resolve_existing(&link.with_file_name(target).join(path.strip_prefix(link).ok()?)))
    };
    dunce::canonicalize(path).unwrap_or_else(|_| {
        std::iter::successors(Some(resolve_existing(path)), follow).take(MOST_LINKS).last().unwrap_or_default()
    })
}

fn resolve_existing(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(real.pop()),
            Component::Normal(name) => {
                real.push(name);
                real = dunce::canonicalize(&real).unwrap_or(real);
            }
            _ => real.push(component),
        }
    }
    real
}
