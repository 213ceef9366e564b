//! What a permission profile lets commands do at a path, so that our own entries grant nothing new.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::disk::Disk;
use crate::config::Tree;
use crate::process::Environment;

pub const WORKSPACE: &str = ":workspace";

/// Codex keeps these read-only inside every writable root.
const READ_ONLY_FOLDERS: [&str; 3] = [".git", ".codex", ".agents"];
const LONGEST_LINEAGE: usize = 32;

/// Of two rules for one path, Codex follows the greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
    Deny,
}

/// The paths that `profile` and the profiles that it extends name, as they spell them.
/// `profile` is a table like those under `permissions`.
pub fn entries(profile: &Value, config: &Tree, env: &Environment) -> Vec<(PathBuf, Access)> {
    let parent = |profile: &&Value| config.get(&["permissions", profile["extends"].as_str()?]);
    let lineage: Vec<_> = std::iter::successors(Some(profile), parent).take(LONGEST_LINEAGE).collect();
    let mut merged = Tree::default();
    if lineage.iter().any(|profile| profile["extends"] == WORKSPACE) {
        for place in [&[":slash_tmp"][..], &[":tmpdir"], &[":workspace_roots", "."]] {
            merged.set(&[&["filesystem"], place].concat(), "write");
        }
    }
    for profile in lineage.into_iter().rev() {
        merged.lay(Tree(profile.as_object().cloned().unwrap_or_default()));
    }

    let table = |name| merged.get(&[name]).and_then(Value::as_object).into_iter().flatten();
    let more_roots = table("workspace_roots").filter(|(_, is_on)| **is_on == true);
    let roots: Vec<_> = more_roots.map(|(root, _)| root.as_str()).chain(["."]).collect();
    let mut entries = Vec::new();
    for (place, grant) in table("filesystem") {
        let bases = match place.as_str() {
            ":root" => vec!["/"],
            ":slash_tmp" => vec!["/tmp"],
            ":tmpdir" => Vec::from_iter(env.filled("TMPDIR")),
            ":workspace_roots" | ":project_roots" => roots.clone(),
            special if special.starts_with(':') => continue,
            path => vec![path],
        };
        let grants = match grant.as_object() {
            Some(scoped) => scoped.iter().map(|(below, grant)| (below.as_str(), grant)).collect(),
            None => vec![(".", grant)],
        };
        for base in bases {
            for (below, grant) in &grants {
                let access = match grant.as_str() {
                    Some("read") => Access::Read,
                    Some("write") => Access::Write,
                    Some(_) => Access::Deny,
                    None => continue,
                };
                let path = Path::new(base).join(below);
                entries.push((if path.ends_with("**") { path.with_file_name("") } else { path }, access));
            }
        }
    }
    entries
}

/// A profile's entries, by their real paths.
pub struct Rules(Vec<(PathBuf, Access)>);

impl Rules {
    pub fn new(entries: Vec<(PathBuf, Access)>, disk: &Disk) -> Self {
        let mut rules = Vec::new();
        for (path, access) in entries {
            let path = disk.real(&path);
            if access == Access::Write {
                rules.extend(READ_ONLY_FOLDERS.map(|name| (path.join(name), Access::Read)));
            }
            rules.push((path, access));
        }
        Self(rules)
    }

    /// By the nearest rule at or above `path`.
    pub fn at(&self, path: &Path) -> Option<Access> {
        let above = self.0.iter().filter(|(place, _)| path.starts_with(place));
        above.map(|(place, access)| (place.components().count(), *access)).max().map(|(_, access)| access)
    }

    pub fn writable_roots(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|(_, access)| *access == Access::Write).map(|(root, _)| root.as_path())
    }
}
