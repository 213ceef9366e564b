//! What a permission profile lets commands do at a path, so that our own entries grant nothing new.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::config::Tree;
use crate::plan::disk::Disk;
use crate::process::Environment;

pub const READ_ONLY: &str = ":read-only";
pub const WORKSPACE: &str = ":workspace";

/// Codex keeps these read-only inside every writable root.
const READ_ONLY_FOLDERS: [&str; 4] = [".git", ".codex", ".agents", ".aws"];
const LONGEST_LINEAGE: usize = 32;

/// Of two rules for one path, Codex follows the greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
    Deny,
}

impl Access {
    pub fn of(grant: &Value) -> Option<Self> {
        Some(match grant.as_str()? {
            "read" => Self::Read,
            "write" => Self::Write,
            _ => Self::Deny,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Deny => "deny",
        }
    }
}

/// `profile`, a table like those under `permissions`, merged with the profiles that it extends.
pub fn flatten(profile: &Value, config: &Tree) -> Tree {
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
    merged
}

/// The paths that a flattened profile names, as it spells them.
pub fn entries(profile: &Tree, env: &Environment) -> Vec<(PathBuf, Access)> {
    let table = |name| profile.get(&[name]).and_then(Value::as_object).into_iter().flatten();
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
                let path = Path::new(base).join(below);
                let path = if path.ends_with("**") { path.with_file_name("") } else { path };
                entries.extend(Access::of(grant).map(|access| (path, access)));
            }
        }
    }
    entries
}

/// A profile's entries, by their real paths.
#[derive(Default)]
pub struct Rules(Vec<(PathBuf, Access)>);

impl Rules {
    pub fn new(entries: Vec<(PathBuf, Access)>, disk: &Disk) -> Self {
        let real = entries.into_iter().map(|(path, access)| (disk.real(&path), access));
        Self(real.collect())
    }

    /// Takes the place of any rule for the same path.
    pub fn set(&mut self, path: &Path, access: Access) {
        self.0.retain(|(place, _)| place != path);
        self.0.push((path.to_owned(), access));
    }

    /// By the nearest rule at or above `path`.
    pub fn at(&self, path: &Path) -> Option<Access> {
        let above = self.0.iter().filter(|(place, _)| path.starts_with(place));
        let (place, access) = above.max_by_key(|(place, access)| (place.components().count(), *access))?;
        let is_kept = READ_ONLY_FOLDERS.iter().any(|name| path.starts_with(place.join(name)));
        Some(if *access == Access::Write && is_kept { Access::Read } else { *access })
    }

    pub fn can_write(&self, path: &Path) -> bool {
        self.at(path) == Some(Access::Write)
    }

    pub fn writable_roots(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|(_, access)| *access == Access::Write).map(|(root, _)| root.as_path())
    }

    /// The folders that Codex keeps read-only by itself.
    pub fn kept_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.writable_roots().flat_map(|root| READ_ONLY_FOLDERS.map(|name| root.join(name)))
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|(path, _)| path.as_path())
    }
}
