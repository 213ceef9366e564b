//! The file headers of a patch in the `apply_patch` format.

const UPDATE: &str = "*** Update File:";
const MOVE: &str = "*** Move to:";
const HEADERS: [&str; 4] = ["*** Add File:", "*** Delete File:", UPDATE, MOVE];

pub fn paths(patch: &str) -> Vec<&str> {
    let mut paths = Vec::new();
    let mut in_update = false;
    for line in patch.lines() {
        // Codex accepts an indented header, except in an update, where a leading space marks context.
        let line = if in_update && line.starts_with(' ') { line } else { line.trim_start() };
        if let Some((header, path)) = HEADERS.iter().find_map(|header| Some((*header, line.strip_prefix(header)?))) {
            in_update = matches!(header, UPDATE | MOVE);
            paths.push(path.trim());
        } else if line.starts_with("*** End Patch") {
            in_update = false;
        }
    }
    paths
}
