//! A permission profile of our own, in which paths are opened, protected and hidden.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::access::{self, Access, Rules};
use crate::config::Tree;
use crate::event::Failure;
use crate::plan::disk::{Disk, Needs};
use crate::process::Environment;

/// Every path given to it must be a real one.
pub struct Profile<'a> {
    /// As it stands under `permissions`.
    pub table: Value,
    pub rules: Rules,
    pub needs: Needs,
    pub has_network: bool,
    /// Whether Codex will hold the place of a missing path with an empty file while a command runs.
    pub has_placeholders: bool,
    pub disk: &'a Disk,
}

impl<'a> Profile<'a> {
    pub fn new(table: Value, config: &Tree, env: &Environment, disk: &'a Disk) -> Self {
        let flat = access::flatten(&table, config);
        let has_network = flat.get(&["network", "enabled"]) == Some(&Value::Bool(true));
        let rules = Rules::new(access::entries(&flat, env), disk);
        Self { table, rules, needs: Needs::default(), has_network, has_placeholders: false, disk }
    }

    pub fn open(&mut self, folder: &Path) -> Result<(), Failure> {
        self.set(folder, Access::Write)
    }

    /// Keeps `path` read-only, with any writable root inside it.
    pub fn protect(&mut self, path: &Path) -> Result<(), Failure> {
        check_literal(path)?;
        let inside = self.rules.writable_roots().filter(|root| root.starts_with(path) && *root != path);
        for root in Vec::from_iter(inside.map(Path::to_owned)) {
            self.set(&root, Access::Read)?;
        }
        if self.rules.writable_roots().any(|root| root == path) {
            self.set(path, Access::Read)?;
        }
        self.pin_folders_above(path)?;
        self.protect_around_roots(path)
    }

    /// Keeps `path` read-only, except for the writable roots at or inside it.
    pub fn protect_around_roots(&mut self, path: &Path) -> Result<(), Failure> {
        // Where nothing can be written anyway an entry does harm: it opens a denied path, and for a missing file
        // the sandbox fails to make its placeholder.
        if !self.rules.can_write(path) || self.is_root(path) {
            return Ok(());
        }
        self.pin_folders_above(path)?;
        self.set(path, Access::Read)
    }

    /// Keeps `path` from being read, except for the writable roots inside it.
    pub fn hide(&mut self, path: &Path) -> Result<(), Failure> {
        if self.rules.at(path) == Some(Access::Deny) {
            return Ok(());
        }
        self.pin_folders_above(path)?;
        if self.rules.can_write(path) {
            return self.set(path, Access::Deny);
        }
        self.hide_without_placeholder(path)
    }

    /// For a path that the plan has made.
    pub fn hide_existing(&mut self, path: &Path) -> Result<(), Failure> {
        self.set(path, Access::Deny)
    }

    /// For a file that may appear later, and must not be taken by an empty one until then.
    pub fn hide_without_placeholder(&mut self, path: &Path) -> Result<(), Failure> {
        if self.rules.at(path) == Some(Access::Deny) {
            return Ok(());
        }
        if self.disk.exists(path) || !self.rules.writable_roots().any(|root| path.starts_with(root)) {
            return self.set(path, Access::Deny);
        }
        // Below a writable root Codex makes a placeholder for a missing path, or fails to. For a pattern it makes none.
        let mut pattern = check_literal(path)?;
        let last = pattern.pop().unwrap_or_default();
        self.table["filesystem"][format!("{pattern}[{last}{last}]")] = Access::Deny.name().into();
        Ok(())
    }

    /// An entry makes a folder a mount point, which cannot be renamed.
    fn pin_folders_above(&mut self, path: &Path) -> Result<(), Failure> {
        let mut folders: Vec<PathBuf> = path.ancestors().skip(1).map(Path::to_owned).collect();
        folders.retain(|folder| self.rules.can_write(folder) && !self.is_root(folder));
        for folder in folders {
            self.open(&folder)?;
            self.needs.folders.push(folder);
        }
        Ok(())
    }

    fn is_root(&self, path: &Path) -> bool {
        self.rules.writable_roots().any(|root| root == path)
    }

    fn set(&mut self, path: &Path, access: Access) -> Result<(), Failure> {
        self.table["filesystem"][check_literal(path)?] = access.name().into();
        let is_missing = !self.disk.exists(path) && !self.needs.folders.iter().any(|folder| folder == path);
        if access != Access::Write && self.rules.can_write(path) {
            self.has_placeholders |= is_missing;
            self.needs.places.files.insert(path.to_owned());
        }
        self.rules.set(path, access);
        Ok(())
    }
}

fn check_literal(path: &Path) -> Result<String, Failure> {
    let path = path.to_string_lossy();
    if path.contains(['*', '?', '[', ']']) {
        return Err(Failure::config(format!(
            "The sandbox cannot name {path}, as Codex takes *, ?, [ and ] for a pattern. \
             Name a file or a folder without them."
        )));
    }
    Ok(path.into_owned())
}
