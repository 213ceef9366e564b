//! Paths made absolute, and the list of those that are written.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

// `PATH_MAX`. It also keeps a long run of `cd` from making every later path longer.
const LONGEST_PATH: usize = 4096;
const STREAMS: [&str; 6] = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd", "/proc/self/fd"];

#[derive(Default)]
pub struct Targets {
    paths: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
}

impl Targets {
    pub fn add(&mut self, path: PathBuf) {
        if !STREAMS.iter().any(|stream| path.starts_with(stream)) && self.seen.insert(path.clone()) {
            self.paths.push(path);
        }
    }

    pub fn into_paths(self) -> Vec<PathBuf> {
        self.paths
    }
}

/// Removes `.` and `..` without following links. `None` for no path, or a relative one in an unknown folder.
pub fn resolve(cwd: Option<&Path>, path: &str) -> Option<PathBuf> {
    if path.is_empty() {
        return None;
    }
    let joined = cwd.map_or_else(|| PathBuf::from(path), |cwd| cwd.join(path));
    let mut resolved = PathBuf::new();
    for component in joined.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            _ => resolved.push(component),
        }
    }
    (resolved.has_root() && resolved.as_os_str().len() <= LONGEST_PATH).then_some(resolved)
}
