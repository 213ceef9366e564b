//! The file headers of a patch in the `apply_patch` format.

use std::path::{Path, PathBuf};

const UPDATE: &str = "update";
const HEADERS: [(&str, &str); 4] =
    [("*** Add File:", "add"), ("*** Delete File:", "delete"), ("*** Update File:", UPDATE), ("*** Move to:", UPDATE)];

/// Each path, after the kind of its change in Codex's words.
pub fn changes(patch: &str) -> Vec<(&'static str, &str)> {
    let mut changes = Vec::new();
    let mut in_update = false;
    for line in patch.lines() {
        // Codex accepts an indented header, except in an update, where a leading space marks context.
        let line = if in_update && line.starts_with(' ') { line } else { line.trim_start() };
        if let Some((kind, path)) = HEADERS.iter().find_map(|(header, kind)| Some((*kind, line.strip_prefix(header)?)))
        {
            in_update = kind == UPDATE;
            changes.push((kind, path.trim()));
        } else if line.starts_with("*** End Patch") {
            in_update = false;
        }
    }
    changes
}

pub fn paths(patch: &str) -> Vec<&str> {
    changes(patch).into_iter().map(|(_, path)| path).collect()
}

/// [`changes`], with each path made absolute.
pub fn changes_in(patch: &str, cwd: &Path) -> Vec<(&'static str, PathBuf)> {
    changes(patch).into_iter().map(|(kind, path)| (kind, cwd.join(path).components().collect())).collect()
}
