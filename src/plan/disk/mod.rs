//! What a plan knows of the file system on which commands run. Nothing else in a plan looks at it.

mod excludes;
mod git;
mod git_config;
mod hooks;
mod prepare;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

pub use excludes::Excludes;
pub use git::Git;
pub use hooks::Hooks;
pub use prepare::{Held, Needs};

use crate::executor::FileSystem;
use crate::process::Environment;

#[derive(Default)]
pub struct Disk {
    pub files: FileSystem,
    pub is_windows: bool,
    pub cwd: PathBuf,
    /// Whether `cwd` is a folder.
    pub has_cwd: bool,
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
    /// Whether the user or the project has rules for commands. See [`Self::find_rules`].
    pub has_rules: bool,
    /// A relative path that exists in `checkout`, and in no folder from there down to `cwd`.
    pub checkout_marker: Option<String>,
    /// Git's config files and hooks. None if they cannot be protected. See [`Self::read_git_settings`].
    pub git_settings: Option<Vec<PathBuf>>,
    /// The user's own lists of what git ignores. See [`Self::read_git_settings`].
    pub git_excludes: Vec<PathBuf>,
    /// The names of the hooks that git may run. See [`Self::read_git_settings`].
    pub git_hooks: Vec<String>,
    /// The hidden paths that git has a copy of. See [`Self::find_tracked`].
    pub tracked: Vec<PathBuf>,
    /// Where a path leads, by its absolute spelling. See [`Self::resolve`].
    pub real_paths: HashMap<PathBuf, PathBuf>,
    /// The real paths at which there is nothing.
    pub missing: HashSet<PathBuf>,
}

/// These block.
impl Disk {
    /// `cwd` is absolute, and need not exist.
    pub fn read(files: &FileSystem, cwd: PathBuf, codex_home: &Path, env: &Environment) -> Self {
        // A running sandbox holds the place of a missing `.git` with an empty folder.
        let is_checkout =
            |folder: &&Path| files.is_file(&folder.join(".git")) || files.exists(&folder.join(".git/HEAD"));
        let has_marker = |folder: &&Path| files.exists(&folder.join(".git"));
        let checkout = cwd.ancestors().find(is_checkout).or(cwd.ancestors().find(has_marker)).map(Path::to_owned);
        let git = checkout.as_deref().and_then(|checkout| Git::find(files, checkout));
        // A linked worktree has the trust of its repository.
        let main = git.as_ref().filter(|git| git.own != git.common).and_then(|git| git.common.parent());
        let folders = [Some(cwd.as_path()), checkout.as_deref(), main].into_iter().flatten();
        let spellings = |folder: &Path| files.canonicalize(folder).into_iter().chain([folder.to_owned()]);
        Self {
            files: files.clone(),
            is_windows: cfg!(windows),
            has_cwd: files.is_dir(&cwd),
            project_names: folders.flat_map(spellings).collect(),
            user_home: ["HOME", "USERPROFILE"].into_iter().find_map(|name| env.filled(name)).map(PathBuf::from),
            codex_home: codex_home.to_owned(),
            cwd,
            checkout,
            git,
            ..Self::default()
        }
    }

    pub fn list_codex_home(&mut self) {
        let files = self.files.list(&self.codex_home).into_iter().filter(|entry| self.files.is_file(entry));
        self.codex_home_files = files.filter_map(|file| Some(file.file_name()?.to_str()?.to_owned())).collect();
    }

    pub fn find_project_docs(&mut self, names: &[&str]) {
        let has_doc = |folder: &Path| names.iter().any(|name| self.files.is_file(&folder.join(name)));
        self.has_project_docs = self.cwd.ancestors().chain(self.files.follow_links(&self.cwd).ancestors()).any(has_doc);
    }

    pub fn find_rules(&mut self) {
        let layers = self.cwd.ancestors().map(|folder| folder.join(".codex")).chain([self.codex_home.clone()]);
        let mut files = layers.flat_map(|layer| self.files.list(&layer.join("rules")));
        self.has_rules = files.any(|file| file.extension().is_some_and(|ending| ending == "rules"));
    }

    pub fn find_checkout_marker(&mut self) {
        let Some(top) = self.checkout.as_deref() else { return };
        let nearest_with = |marker: &str| self.cwd.ancestors().find(|folder| self.files.exists(&folder.join(marker)));
        let marks_top = |marker: &&str| nearest_with(marker) == Some(top);
        // In a linked worktree `.git` is a file.
        let way_down = self.cwd.strip_prefix(top).ok().and_then(Path::to_str);
        self.checkout_marker = [".git/HEAD"].into_iter().chain(way_down).find(marks_top).map(str::to_owned);
    }

    pub fn read_git_settings(&mut self, env: &Environment) {
        let git = self.git.as_ref().filter(|git| !git.has_linked_settings()).zip(self.checkout.as_ref());
        let settings = git.map(|(git, checkout)| git.settings(checkout, self.user_home.as_deref(), env));
        self.git_hooks = settings.as_ref().map(|settings| settings.hook_names.clone()).unwrap_or_default();
        self.git_settings = settings.map(|settings| settings.paths);
        let excludes = git.map(|(git, checkout)| git.excludes(checkout, self.user_home.as_deref(), env));
        self.git_excludes = excludes.unwrap_or_default();
    }

    /// `paths` must have been resolved.
    pub fn find_tracked(&mut self, paths: &[PathBuf]) {
        let Some((git, checkout)) = self.git.as_ref().zip(self.checkout.as_deref()) else { return };
        let checkout = self.files.follow_links(checkout);
        let inside = paths.iter().filter_map(|path| Some(self.real(path).strip_prefix(&checkout).ok()?.to_owned()));
        self.tracked = git.tracked(inside.collect());
    }

    /// Finds out where `paths` lead, and whether anything is there.
    pub fn resolve(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            self.real_paths.entry(self.absolute(&path)).or_insert_with_key(|path| {
                self.files.canonicalize(path).unwrap_or_else(|| {
                    let real = self.files.follow_links(path);
                    if !self.files.exists(&real) {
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
