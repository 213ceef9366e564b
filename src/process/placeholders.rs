//! Where Codex's Linux sandbox may leave a placeholder, and where it keeps its record of each.
//!
//! To keep a missing path from being made, the sandbox mounts over an empty file or folder of that name, and removes
//! it when the command ends. Codex stops a command with SIGKILL, which skips that. The watchdog makes up for it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
#[cfg(unix)]
use std::time::{SystemTime, UNIX_EPOCH};

#[cfg(unix)]
use super::mark::SandboxPaths;

/// What Codex keeps read-only in every writable root.
const METADATA: [&str; 4] = [".git", ".codex", ".agents", ".aws"];

/// The real paths that get a placeholder if they are missing.
#[derive(Clone, Default)]
pub struct Places {
    pub files: BTreeSet<PathBuf>,
    pub folders: BTreeSet<PathBuf>,
}

#[cfg(unix)]
pub(super) struct Placeholders {
    /// Holds a folder of records for each path that a sandbox covers.
    pub registry: PathBuf,
    /// Each path that may get a placeholder, after the name of its folder of records.
    pub candidates: Vec<(String, PathBuf)>,
    /// In seconds since 1970. An older record says nothing of what is at its path today.
    pub since: u64,
}

#[cfg(unix)]
impl Placeholders {
    /// Blocks on the file system.
    pub fn find(sandbox: &SandboxPaths, began: SystemTime) -> Option<Self> {
        let temp = real_temp(sandbox)?;
        Some(Self {
            registry: own_registry(&temp),
            candidates: candidates(&sandbox.named, &temp, Path::is_dir),
            // A file's time comes from a coarser clock, which lags.
            since: began.duration_since(UNIX_EPOCH).ok()?.as_secs().saturating_sub(1),
        })
    }

    /// Blocks on the file system.
    pub fn has_records(&self) -> bool {
        self.candidates.iter().any(|(name, _)| self.registry.join(name).exists())
    }

    /// Whether a sandbox has ended without removing its record. Blocks on the file system.
    pub fn has_abandoned_records(&self) -> bool {
        let folders = self.candidates.iter().filter_map(|(name, _)| self.registry.join(name).read_dir().ok());
        folders.flatten().flatten().any(|record| !is_running(&record.file_name()))
    }
}

/// A zombie has no command line.
#[cfg(unix)]
pub(super) fn is_running(pid: &std::ffi::OsStr) -> bool {
    std::fs::read(Path::new("/proc").join(pid).join("cmdline")).is_ok_and(|line| !line.is_empty())
}

/// None where there are no placeholders. Blocks on the file system.
#[cfg(unix)]
pub(super) fn real_temp(sandbox: &SandboxPaths) -> Option<PathBuf> {
    sandbox.temp.canonicalize().ok().filter(|_| cfg!(target_os = "linux"))
}

#[cfg(unix)]
pub(super) fn own_registry(temp: &Path) -> PathBuf {
    registry(temp, &rustix::process::geteuid().as_raw().to_string())
}

/// `temp` is a real path.
pub fn registry(temp: &Path, user_id: &str) -> PathBuf {
    temp.join(format!("codex-bwrap-synthetic-mount-targets-{user_id}"))
}

/// Each path that may get a placeholder where a sandbox names these, after the name of its folder of records.
pub fn candidates(named: &[PathBuf], temp: &Path, may_be_folder: impl Fn(&Path) -> bool) -> Vec<(String, PathBuf)> {
    let mut candidates = BTreeSet::new();
    for path in named.iter().map(PathBuf::as_path).chain([Path::new("/tmp"), temp]) {
        if may_be_folder(path) {
            candidates.extend(METADATA.map(|name| path.join(name)));
        }
        // Where a path's folder is missing too, the placeholder stands for that folder.
        candidates.extend(path.ancestors().map(Path::to_owned));
    }
    candidates.into_iter().map(|path| (record_name(&path), path)).collect()
}

/// FNV-1a, as in Codex.
pub fn record_name(path: &Path) -> String {
    let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", path.as_os_str().as_encoded_bytes().iter().fold(0xcbf2_9ce4_8422_2325, mix))
}
