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

use super::os::create_private;
use super::placeholders::{Places, is_running, record_name};

/// What a record says of a path that was missing.
const WAS_MISSING: &str = "synthetic\n";

/// A record is named after its process, so the host's threads share it. This counts them, by the folder of records.
static HOLDERS: Mutex<BTreeMap<PathBuf, usize>> = Mutex::new(BTreeMap::new());

/// Its methods block on the file system.
pub struct Reservation {
    registry: PathBuf,
    places: Places,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The places at which nothing real was when it was last taken. Codex may start a sandbox even after a turn.
    vacant: BTreeSet<PathBuf>,
    /// The files for which it has a record.
    held: BTreeSet<PathBuf>,
    /// How many of the host's tools are running.
    tools: usize,
}

impl Reservation {
    pub fn new(registry: PathBuf, places: Places) -> Self {
        Self { registry, places, state: Mutex::default() }
    }

    pub fn holds_files(&self) -> bool {
        !self.state.lock().held.is_empty()
    }

    pub fn take(&self) -> io::Result<()> {
        // Without the lock no sandbox starts either. A file's record then fails below.
        let _lock = self.lock();
        let mut state = self.state.lock();
        // A cancelled tool does not report its end.
        state.tools = 0;
        let is_vacant = |path: &&PathBuf| {
            if path.symlink_metadata().is_err() {
                return true;
            }
            let was_missing = |record| fs::read(record).is_ok_and(|text| text == WAS_MISSING.as_bytes());
            let may_be_placeholder = self.places.folders.contains(*path) || is_placeholder_file(path);
            may_be_placeholder
                && (state.vacant.contains(*path) || live_records(&self.records_of(path)).any(was_missing))
        };
        state.vacant = self.places.files.iter().chain(&self.places.folders).filter(is_vacant).cloned().collect();
        for path in &state.vacant & &self.places.files {
            let records = self.records_of(&path);
            fs::create_dir_all(&records)?;
            fs::write(own_record(&records), WAS_MISSING)?;
            make_placeholder_file(&path);
            if state.held.insert(path) {
                *HOLDERS.lock().entry(records).or_default() += 1;
            }
        }
        Ok(())
    }

    pub fn begin_tool(&self) {
        self.state.lock().tools += 1;
    }

    /// After the last tool, puts back what [`Self::vacate`] removed. Codex's own file would stay for the whole turn.
    pub fn end_tool(&self) {
        let mut state = self.state.lock();
        state.tools = state.tools.saturating_sub(1);
        if state.tools == 0 {
            for path in &state.held {
                make_placeholder_file(path);
            }
        }
    }

    /// Removes the placeholder files that nobody else holds.
    pub fn vacate(&self) {
        if !self.holds_files() {
            return;
        }
        let _lock = self.lock();
        for path in &self.state.lock().held {
            let records = self.records_of(path);
            let is_shared = live_records(&records).any(|record| record != own_record(&records));
            if !is_shared && HOLDERS.lock().get(&records) == Some(&1) {
                remove_placeholder_file(path);
            }
        }
    }

    /// Gives up its records, and removes the placeholders of which nobody else has one.
    pub fn release(&self) {
        if !self.holds_files() && !self.state.lock().vacant.iter().any(|path| path.exists()) {
            return;
        }
        let _lock = self.lock();
        let mut state = self.state.lock();
        for path in std::mem::take(&mut state.held) {
            leave(&self.records_of(&path));
        }
        for path in &state.vacant {
            let records = self.records_of(path);
            if live_records(&records).next().is_some() {
                continue;
            }
            if self.places.files.contains(path) {
                remove_placeholder_file(path);
            } else {
                let _ = fs::remove_dir(path);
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
        self.release();
    }
}

/// The last holder in this host removes the record.
fn leave(records: &Path) {
    let mut holders = HOLDERS.lock();
    if let Some(count) = holders.get_mut(records).filter(|count| **count > 1) {
        *count -= 1;
        return;
    }
    holders.remove(records);
    let _ = fs::remove_file(own_record(records));
}

fn own_record(records: &Path) -> PathBuf {
    records.join(std::process::id().to_string())
}

fn live_records(records: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = records.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| is_running(&entry.file_name())).map(|entry| entry.path())
}

/// Unlike Codex's, the host can write it, which also changes its time. It keeps its mode, and may then hold a key.
fn make_placeholder_file(path: &Path) {
    let _ = create_private(path).and_then(|file| file.set_modified(UNIX_EPOCH));
}

/// An empty file that the host has made is none. Codex's placeholder is read-only.
fn is_placeholder_file(path: &Path) -> bool {
    let Ok(file) = path.symlink_metadata() else { return false };
    let is_untouched = file.modified().is_ok_and(|time| time == UNIX_EPOCH) || file.permissions().readonly();
    file.is_file() && file.len() == 0 && is_untouched
}

fn remove_placeholder_file(path: &Path) {
    if is_placeholder_file(path) {
        let _ = fs::remove_file(path);
    }
}
