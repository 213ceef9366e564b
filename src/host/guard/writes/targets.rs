//! Paths made absolute, and the list of those that are written.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use super::TooCostly;

// `PATH_MAX`. It also keeps a long run of `cd` from making every later path longer.
const LONGEST_PATH: usize = 4096;
/// In a folder with a long name, two bytes of a script make a path of thousands.
const MOST_PATH_BYTES: usize = 16 << 20;
const STREAMS: [&str; 6] = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd", "/proc/self/fd"];

#[derive(Default)]
pub struct Targets {
    paths: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
    bytes_resolved: usize,
}

impl Targets {
    /// `None` for no path, a relative one in an unknown folder, and every path past the limit.
    pub fn resolve(&mut self, cwd: Option<&Path>, path: &str) -> Option<PathBuf> {
        if path.is_empty() || self.bytes_resolved > MOST_PATH_BYTES {
            return None;
        }
        let resolved = normalise(&cwd.map_or_else(|| PathBuf::from(path), |cwd| cwd.join(path)))?;
        self.bytes_resolved += resolved.as_os_str().len();
        Some(resolved)
    }

    pub fn add(&mut self, path: PathBuf) {
        if !STREAMS.iter().any(|stream| path.starts_with(stream)) && self.seen.insert(path.clone()) {
            self.paths.push(path);
        }
    }

    pub fn into_paths(self) -> Result<Vec<PathBuf>, TooCostly> {
        if self.bytes_resolved > MOST_PATH_BYTES { Err(TooCostly) } else { Ok(self.paths) }
    }
}

/// Removes `.` and `..` without following links.
fn normalise(joined: &Path) -> Option<PathBuf> {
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
