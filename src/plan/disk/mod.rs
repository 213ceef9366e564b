//! What a plan knows of the file system on which commands run. Nothing else in a plan looks at it.

mod excludes;
mod git;
mod prepare;

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

pub use excludes::Excludes;
pub use git::Git;
pub use prepare::{Held, Needs};

use crate::event::Failure;
use crate::process::Environment;

const MOST_LINKS: usize = 40;

#[derive(Default)]
pub struct Disk {
    pub is_windows: bool,
    pub cwd: PathBuf,
    /// What `~` means.
    pub user_home: Option<PathBuf>,
    /// The top of the checkout that holds `cwd`.
    pub checkout: Option<PathBuf>,
    pub git: Option<Git>,
    /// The names under which the user may have trusted the project, nearest first.
    pub project_names: Vec<PathBuf>,
    pub codex_home: PathBuf,
    /// The names of the files at the top of the Codex home. See [`Self::list_codex_home`].
    pub codex_home_files: Vec<String>,
    /// Whether `cwd` or a folder above it has an AGENTS.md or the like. See [`Self::find_project_docs`].
    pub has_project_docs: bool,
    /// A relative path that exists in `checkout`, and in no folder from there down to `cwd`.
    pub checkout_marker: Option<String>,
    /// Git's config files and hooks. None if they cannot be protected. See [`Self::read_git_settings`].
    pub git_settings: Option<Vec<PathBuf>>,
    /// The user's own lists of what git ignores. See [`Self::read_git_settings`].
    pub git_excludes: Vec<PathBuf>,
    /// The hidden paths that git has a copy of. See [`Self::find_tracked`].
    pub tracked: Vec<PathBuf>,
    /// Where a path leads, by its absolute spelling. See [`Self::resolve`].
    pub real_paths: HashMap<PathBuf, PathBuf>,
    /// The real paths at which there is nothing.
    pub missing: HashSet<PathBuf>,
}

/// These block.
impl Disk {
    pub fn read(cwd: Option<&Path>, codex_home: &Path, env: &Environment) -> Result<Self, Failure> {
        let given = cwd.unwrap_or(Path::new("."));
        let cwd = std::path::absolute(given).ok().filter(|path| path.is_dir()).ok_or_else(|| {
            let problem = format!("The working directory {} is not a folder.", given.display());
            Failure::config(format!("{problem} Create it, or fix cwd."))
        })?;
        // A running sandbox holds the place of a missing `.git` with an empty folder.
        let is_checkout = |folder: &&Path| folder.join(".git").is_file() || folder.join(".git/HEAD").exists();
        let has_marker = |folder: &&Path| folder.join(".git").exists();
        let checkout = cwd.ancestors().find(is_checkout).or(cwd.ancestors().find(has_marker)).map(Path::to_owned);
        let git = checkout.as_deref().and_then(Git::find);
        // A linked worktree has the trust of its repository.
        let main = git.as_ref().filter(|git| git.own != git.common).and_then(|git| git.common.parent());
        let folders = [Some(cwd.as_path()), checkout.as_deref(), main].into_iter().flatten();
        let spellings = |folder: &Path| dunce::canonicalize(folder).into_iter().chain([folder.to_owned()]);
        Ok(Self {
            is_windows: cfg!(windows),
            project_names: folders.flat_map(spellings).collect(),
            user_home: ["HOME", "USERPROFILE"].into_iter().find_map(|name| env.filled(name)).map(PathBuf::from),
            codex_home: codex_home.to_owned(),
            cwd,
            checkout,
            git,
            ..Self::default()
        })
    }

    pub fn list_codex_home(&mut self) {
        let entries = self.codex_home.read_dir().into_iter().flatten().flatten();
        let files = entries.filter(|entry| entry.path().is_file());
        self.codex_home_files = files.filter_map(|file| file.file_name().into_string().ok()).collect();
    }

    pub fn find_project_docs(&mut self, names: &[&str]) {
        let has_doc = |folder: &Path| names.iter().any(|name| folder.join(name).is_file());
        self.has_project_docs = self.cwd.ancestors().chain(follow_links(&self.cwd).ancestors()).any(has_doc);
    }

    pub fn find_checkout_marker(&mut self) {
        let Some(top) = self.checkout.as_deref() else { return };
        let marks_top = |marker: &&str| self.cwd.ancestors().find(|folder| folder.join(marker).exists()) == Some(top);
        // In a linked worktree `.git` is a file.
        let way_down = self.cwd.strip_prefix(top).ok().and_then(Path::to_str);
        self.checkout_marker = [".git/HEAD"].into_iter().chain(way_down).find(marks_top).map(str::to_owned);
    }

    pub fn read_git_settings(&mut self, env: &Environment) {
        let git = self.git.as_ref().filter(|git| !git.has_linked_settings()).zip(self.checkout.as_ref());
        self.git_settings = git.map(|(git, checkout)| git.settings(checkout, self.user_home.as_deref(), env));
        let excludes = git.map(|(git, checkout)| git.excludes(checkout, self.user_home.as_deref(), env));
        self.git_excludes = excludes.unwrap_or_default();
    }

    /// `paths` must have been resolved.
    pub fn find_tracked(&mut self, paths: &[PathBuf]) {
        let Some((git, checkout)) = self.git.as_ref().zip(self.checkout.as_deref()) else { return };
        let checkout = follow_links(checkout);
        let inside = paths.iter().filter_map(|path| Some(self.real(path).strip_prefix(&checkout).ok()?.to_owned()));
        self.tracked = git.tracked(inside.collect());
    }

    /// Finds out where `paths` lead, and whether anything is there.
    pub fn resolve(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            self.real_paths.entry(self.absolute(&path)).or_insert_with_key(|path| {
                dunce::canonicalize(path).unwrap_or_else(|_| {
                    let real = follow_links(path);
                    if !real.exists() {
                        self.missing.insert(real.clone());
                    }
                    real
                })
            });
        }
    }
}

/// These answer for the paths that were given to [`Disk::resolve`].
impl Disk {
    /// Where a write to `path` lands. It may be relative to `cwd` or start with `~`, and need not exist.
    pub fn real(&self, path: &Path) -> PathBuf {
        let path = self.absolute(path);
        self.real_paths.get(&path).cloned().unwrap_or(path)
    }

    pub fn exists(&self, path: &Path) -> bool {
        !self.missing.contains(&self.real(path))
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        let path = match (path.strip_prefix("~"), &self.user_home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.cwd.join(path),
        };
        path.components().collect()
    }
}

/// Also follows a link to something that does not exist yet.
pub fn follow_links(path: &Path) -> PathBuf {
    let follow = |path: &PathBuf| {
        let (link, target) = path.ancestors().find_map(|link| Some((link, link.read_link().ok()?)))?;
        Some(resolve_existing(&link.with_file_name(target).join(path.strip_prefix(link).ok()?)))
    };
    std::iter::successors(Some(resolve_existing(path)), follow).take(MOST_LINKS).last().unwrap_or_default()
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
