//! The files of a merge in a Codex home, written atomically under a lock that holds across processes.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::record::{Origin, Record, sha256};
use crate::config::read::{MERGED_SIZE_LIMIT, ReadError, read_text};

#[cfg_attr(unix, path = "store/unix.rs")]
#[cfg_attr(windows, path = "store/windows.rs")]
mod os;

pub const CONFIG: &str = "config.toml";
pub const BACKUP: &str = "config.toml.paperclip-backup";
const STATE: &str = "config.toml.paperclip-state";
const SAVED: &str = "config.toml.paperclip-saved-";
const LINK: &str = "config.toml.paperclip-link";
// One name, safe under the lock: random ones would pile up after crashes, with keys in them.
const TEMPORARY: &str = "config.toml.paperclip-tmp";

pub const PRIVATE: u32 = 0o600;
const LOCK_PATIENCE: Duration = Duration::from_secs(60);

/// The text of `config.toml` before a merge, and the merges that may have reached the file since.
pub struct Backup {
    pub text: String,
    /// `None`, with no records, when Paperclip's own code wrote the backup.
    pub origin: Option<Origin>,
    /// The last one owns the file.
    pub records: Vec<Record>,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    merges: Vec<Record>,
}

/// A Codex home, locked until this is dropped.
pub struct Store<'a> {
    home: &'a Path,
    lock: File,
}

/// Whether a merge has left any of its working files in `home`.
pub fn has_leftovers(home: &Path) -> bool {
    [BACKUP, STATE, TEMPORARY].iter().any(|name| home.join(name).symlink_metadata().is_ok())
}

/// What earlier runs saved aside in `home`, and the user has not yet deleted.
pub fn saved_files(home: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(home).into_iter().flatten().flatten();
    let saved = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(SAVED));
    let mut paths: Vec<_> = saved.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

impl<'a> Store<'a> {
    pub fn lock(home: &'a Path) -> io::Result<Self> {
        let lock = os::open_lock(home)?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => sleep(Duration::from_millis(2)),
                Err(TryLockError::WouldBlock) => {
                    return Err(io::Error::other("another process has kept the folder locked for a minute"));
                }
            }
        }
        let store = Self { home, lock };
        store.remove(TEMPORARY)?;
        Ok(store)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.join(name)
    }

    /// What `config.toml` is now.
    pub fn origin(&self) -> io::Result<Origin> {
        match self.path(CONFIG).symlink_metadata() {
            Ok(metadata) if metadata.is_symlink() => Ok(Origin::Symlink { target: self.path(CONFIG).read_link()? }),
            Ok(metadata) => Ok(Origin::File { mode: os::mode(&metadata) }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Origin::Absent),
            Err(error) => Err(error),
        }
    }

    pub fn read(&self, name: impl AsRef<Path>) -> Result<Option<String>, ReadError> {
        read_text(&self.home.join(name), MERGED_SIZE_LIMIT)
    }

    pub fn read_backup(&self) -> Result<Option<Backup>, ReadError> {
        let Some(text) = self.read(BACKUP)? else { return Ok(None) };
        // Without a usable state the markers still say what was merged.
        let state = self.read(STATE).ok().flatten().and_then(|json| serde_json::from_str::<State>(&json).ok());
        let records = state.unwrap_or_default().merges;
        let digest = sha256(&text);
        let origin = records.iter().rfind(|record| record.backup_sha256 == digest).map(|it| it.origin.clone());
        Ok(Some(Backup { text, records: if origin.is_some() { records } else { Vec::new() }, origin }))
    }

    pub fn write_records(&self, merges: Vec<Record>) -> io::Result<()> {
        self.write(STATE, serde_json::to_string(&State { merges })?, PRIVATE)
    }

    /// Replaces the file, or the symlink, of this name. It is on disk when this returns.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>, mode: u32) -> io::Result<()> {
        self.replace(name, |temporary| {
            let mut file = os::create_private(temporary, &self.path(CONFIG))?;
            file.write_all(content.as_ref())?;
            os::set_mode(&file, mode)?;
            file.sync_all()
        })
    }

    /// Makes `config.toml` what `origin` says, with `text` if that is a file.
    pub fn put_back(&self, origin: &Origin, text: &str) -> io::Result<()> {
        match origin {
            Origin::Absent => self.remove(CONFIG).and_then(|()| os::sync_folder(&self.lock)),
            Origin::File { mode } => self.write(CONFIG, text, *mode),
            Origin::Symlink { target } => self.replace(CONFIG, |temporary| os::symlink(target, temporary)),
        }
    }

    /// Keeps the link that `config.toml` can no longer be.
    pub fn keep_link(&self, target: &Path) -> io::Result<PathBuf> {
        self.replace(LINK, |temporary| os::symlink(target, temporary)).map(|()| self.path(LINK))
    }

    /// Keeps `content` for good, under a name that no other content has.
    pub fn save(&self, content: &[u8]) -> io::Result<PathBuf> {
        let name = format!("{SAVED}{}", &sha256(content)[..12]);
        self.write(&name, content, PRIVATE).map(|()| self.path(&name))
    }

    pub fn discard_backup(&self) -> io::Result<()> {
        self.remove(BACKUP)?;
        self.remove(STATE)
    }

    fn replace(&self, name: &str, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let temporary = self.path(TEMPORARY);
        create(&temporary).and_then(|()| fs::rename(&temporary, self.path(name))).inspect_err(|_| {
            // The first error is the one to report, and the next lock tries again.
            let _ = fs::remove_file(&temporary);
        })?;
        os::sync_folder(&self.lock)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        match fs::remove_file(self.path(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }
}

impl Drop for Store<'_> {
    fn drop(&mut self) {
        // Closing is not enough while a child that the host has just forked shares the descriptor.
        let _ = self.lock.unlock();
    }
}
