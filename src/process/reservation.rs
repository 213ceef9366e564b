//! Keeps Linux sandboxes that run at the same time from spoiling each other's placeholders.
//!
//! A sandbox takes another's placeholder file for a real one. When the other ends and removes it, the mount on it goes
//! too, and the path can be written. So we put a record of our own in Codex's registry, and remove the file ourselves.
//! For a placeholder folder the same mistake only leaves it behind, so we note that it was missing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use parking_lot::Mutex;

use super::placeholders::{Places, record_name};

/// What a record says of a path that was missing.
const WAS_MISSING: &str = "synthetic\n";

/// A record is named after its process, so the host's threads share it. This counts them, by the folder of records.
static HOLDERS: Mutex<BTreeMap<PathBuf, usize>> = Mutex::new(BTreeMap::new());

/// Its methods block on the file system.
pub struct Reservation {
    registry: PathBuf,
    places: Places,
    held: Mutex<BTreeSet<PathBuf>>,
}

impl Reservation {
    pub fn new(registry: PathBuf, places: Places) -> Self {
        Self { registry, places, held: Mutex::default() }
    }

    pub fn holds_files(&self) -> bool {
        !self.held.lock().is_disjoint(&self.places.files)
    }

    /// Holds those of the places at which nothing real is.
    pub fn take(&self) -> io::Result<()> {
        // Without the lock no sandbox starts either. A file's record then fails below.
        let _lock = self.lock();
        let mut held = self.held.lock();
        for path in self.places.files.iter().chain(&self.places.folders) {
            let records = self.records_of(path);
            let is_missing = path.symlink_metadata().is_err();
            let is_placeholder = || {
                HOLDERS.lock().contains_key(&records)
                    || live_records(&records)
                        .any(|record| fs::read(record).is_ok_and(|text| text == WAS_MISSING.as_bytes()))
            };
            if !is_missing && !is_placeholder() {
                continue;
            }
            if held.insert(path.clone()) {
                *HOLDERS.lock().entry(records.clone()).or_default() += 1;
            }
            if self.places.files.contains(path) {
                fs::create_dir_all(&records)?;
                fs::write(own_record(&records), WAS_MISSING)?;
                // Unlike Codex's, this one can be written by the host. Any write also changes its time.
                let _ = File::create_new(path).and_then(|file| file.set_modified(UNIX_EPOCH));
            }
        }
        Ok(())
    }

    /// Removes the placeholder files that nobody else holds, until the next sandbox makes them again.
    pub fn vacate(&self) {
        let _lock = self.lock();
        for path in self.held.lock().iter().filter(|path| self.places.files.contains(*path)) {
            let records = self.records_of(path);
            if HOLDERS.lock().get(&records) == Some(&1) && !is_held_by_others(&records) {
                remove_placeholder_file(path);
            }
        }
    }

    /// A folder that a sandbox still covers stays held.
    pub fn release(&self) {
        self.release_where(|path| self.places.files.contains(path) || !is_held_by_others(&self.records_of(path)));
    }

    fn release_where(&self, is_done: impl Fn(&PathBuf) -> bool) {
        if self.held.lock().is_empty() {
            return;
        }
        let _lock = self.lock();
        for path in self.held.lock().extract_if(.., |path| is_done(path)) {
            let records = self.records_of(&path);
            if !leave(&records) {
                continue;
            }
            let _ = fs::remove_file(own_record(&records));
            if is_held_by_others(&records) {
                continue;
            }
            if self.places.files.contains(&path) {
                remove_placeholder_file(&path);
            } else {
                let _ = fs::remove_dir(&path);
            }
            let _ = fs::remove_dir(records);
        }
    }

    fn records_of(&self, path: &Path) -> PathBuf {
        self.registry.join(record_name(path))
    }

    /// The lock under which sandboxes add and remove their records.
    fn lock(&self) -> io::Result<File> {
        fs::create_dir_all(&self.registry)?;
        let file = File::options().append(true).create(true).open(self.registry.join("lock"))?;
        file.lock()?;
        Ok(file)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.release_where(|_| true);
    }
}

/// Gives whether that was the last holder in this host.
fn leave(records: &Path) -> bool {
    let mut holders = HOLDERS.lock();
    if let Some(count) = holders.get_mut(records).filter(|count| **count > 1) {
        *count -= 1;
        return false;
    }
    holders.remove(records);
    true
}

fn own_record(records: &Path) -> PathBuf {
    records.join(std::process::id().to_string())
}

fn live_records(records: &Path) -> impl Iterator<Item = PathBuf> {
    let is_running = |pid: &std::ffi::OsStr| Path::new("/proc").join(pid).exists();
    let entries = records.read_dir().into_iter().flatten().flatten();
    entries.filter(move |entry| is_running(&entry.file_name())).map(|entry| entry.path())
}

fn is_held_by_others(records: &Path) -> bool {
    live_records(records).any(|record| record != own_record(records))
}

/// An empty file that the host has made meanwhile stays. Codex's placeholder is read-only.
fn remove_placeholder_file(path: &Path) {
    let Ok(file) = path.symlink_metadata() else { return };
    let is_untouched = file.modified().is_ok_and(|time| time == UNIX_EPOCH) || file.permissions().readonly();
    if file.is_file() && file.len() == 0 && is_untouched {
        let _ = fs::remove_file(path);
    }
}
