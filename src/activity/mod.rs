//! A turn's record on disk, in the file names and line shapes of GSD's activity logs.

mod entry;
mod file;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use entry::Entries;

use crate::event::Event;

/// Writes each entry as soon as it is finished. Its methods block.
#[derive(Debug)]
pub struct ActivityLog {
    path: PathBuf,
    file: File,
    /// The length of the file's whole lines.
    length: u64,
    entries: Entries,
}

impl ActivityLog {
    /// Creates `dir/NNN-name.jsonl` with the next free number, and `dir` if it is missing.
    pub fn create(dir: &Path, name: &str) -> io::Result<Self> {
        let (path, file) = file::create_next(dir, name)?;
        Ok(Self { path, file, length: 0, entries: Entries::default() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Takes every event of the turn, in order. After an error the file still holds only whole lines.
    pub fn record(&mut self, event: &Event) -> io::Result<()> {
        let mut lines = Vec::new();
        self.entries.push(event, &mut lines)?;
        // Unbuffered and in one piece, so that a killed host has left all that it recorded.
        if let Err(error) = self.file.write_all(&lines) {
            let _ = self.file.set_len(self.length).and_then(|()| self.file.seek(SeekFrom::Start(self.length)));
            return Err(error);
        }
        self.length += lines.len() as u64;
        Ok(())
    }
}
