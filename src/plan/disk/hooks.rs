//! Puts `hook.sh` before the hooks of the commands' git, without a change to the repository.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::git_config;
use crate::executor::Step;

const SCRIPT: &str = include_str!("hook.sh");

/// The script checks in the first two. The others may be installed while a thread is open, and must not be skipped.
const ALWAYS: [&str; 4] = ["post-checkout", "pre-commit", "commit-msg", "pre-push"];

#[derive(Clone)]
pub struct Hooks {
    /// Named after what it holds, so that threads share it.
    folder: PathBuf,
    names: BTreeSet<String>,
}

impl Hooks {
    /// No command may write in `parent`. `users` are the names of the hooks that the repository has.
    pub fn new(parent: &Path, users: &[String]) -> Self {
        let names: BTreeSet<_> = users.iter().cloned().chain(ALWAYS.map(str::to_owned)).collect();
        let name = hex::encode(&Sha256::digest(format!("{names:?}{SCRIPT}"))[..8]);
        Self { folder: parent.join(name), names }
    }

    pub fn parameter(&self, git_folder: &Path) -> String {
        git_config::include(git_folder, &self.config_file())
    }

    /// Blocks.
    pub fn write(&self) -> io::Result<()> {
        // It is written last.
        if self.config_file().exists() {
            return Ok(());
        }
        std::fs::create_dir_all(&self.folder)?;
        for name in &self.names {
            git_config::replace(&self.folder.join(name), SCRIPT, 0o700)?;
        }
        git_config::replace(&self.config_file(), &self.config(), 0o600)
    }

    /// The same as [`Self::write`], on an executor.
    pub fn steps(&self) -> Vec<Step> {
        let script = self.folder.join("hook.sh");
        let mut steps = vec![Step::Folder(self.folder.clone()), Step::Program(script.clone(), SCRIPT)];
        steps.extend(self.names.iter().map(|name| Step::Link { link: self.folder.join(name), target: script.clone() }));
        steps.extend([Step::Line(self.config()), Step::Save(self.config_file())]);
        steps
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The script knows this name.
    fn config_file(&self) -> PathBuf {
        self.folder.join("codex-host-hooks.gitconfig")
    }

    fn config(&self) -> String {
        git_config::core_path("hooksPath", &self.folder)
    }
}
