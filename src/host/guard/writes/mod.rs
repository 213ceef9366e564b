//! The paths that an action is seen to write: absolute, normalised, in order and without duplicates.

mod arguments;
mod bash;
mod options;
// The grammar adds a megabyte, so only Windows links it.
#[cfg(any(windows, test))]
mod powershell;
mod programs;
mod scope;
mod syntax;
mod targets;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::executor::FileSystem;
use crate::protocol::patch;
#[cfg(not(windows))]
use bash::walk;
#[cfg(windows)]
use powershell::walk;
use scope::Scope;
use targets::Targets;

/// The action would take too much memory or time to read. Part of a list could hide a write, so there is none.
#[derive(Debug, PartialEq)]
pub struct TooCostly;

/// What a command writes in the shell that Codex uses on this system. `home` is what `~` means.
/// It looks at the disk only to learn whether a copy's destination is a folder.
pub fn of_command(
    command: &str,
    cwd: &Path,
    home: Option<&Path>,
    files: &FileSystem,
) -> Result<Vec<PathBuf>, TooCostly> {
    read(walk, command, cwd, home, files)
}

fn read(
    walk: fn(&str, &mut Scope),
    script: &str,
    cwd: &Path,
    home: Option<&Path>,
    files: &FileSystem,
) -> Result<Vec<PathBuf>, TooCostly> {
    let mut scope = Scope::new(cwd, home, script.len());
    scope.files = files.clone();
    walk(script, &mut scope);
    scope.into_paths()
}

/// What a patch in the `apply_patch` format adds, updates, moves or deletes.
pub fn of_patch(patch: &str, cwd: &Path) -> Result<Vec<PathBuf>, TooCostly> {
    resolve_all(patch::paths(patch), cwd)
}

/// The paths among a tool's arguments. Only the host knows whether the tool writes them.
pub fn of_arguments(arguments: &Value, cwd: &Path) -> Result<Vec<PathBuf>, TooCostly> {
    resolve_all(arguments::paths(arguments), cwd)
}

fn resolve_all(paths: Vec<&str>, cwd: &Path) -> Result<Vec<PathBuf>, TooCostly> {
    let mut targets = Targets::default();
    for path in paths {
        if let Some(path) = targets.resolve(Some(cwd), path) {
            targets.add(path);
        }
    }
    targets.into_paths()
}
