//! Works out the user's own `config.toml` from whatever earlier merges have left in a home.

use std::io;
use std::path::PathBuf;

use super::blocks::{TABLES, marked_ids, strip_managed_blocks};
use super::outline::{Line, outline};
use super::record::{Origin, Record};
use super::restore::{Restored, restore};
use super::store::{Backup, CONFIG, PRIVATE, Store};
use crate::config::read::{MERGED_SIZE_LIMIT, ReadError, decode, read_bytes};

const UNSURE_BACKUP: &str = "The backup has lines that the edited config.toml lacks; it is";
const UNSURE_EDIT: &str = "Lines that may be yours went with the managed blocks; the edited config.toml is";

/// The file as it would be had nothing ever been merged. Finding it writes nothing.
pub struct Recovery {
    pub text: String,
    pub origin: Origin,
    /// Whether `config.toml` is something else now.
    pub differs: bool,
    /// What `text` lacks and the user may want, each with the words that introduce it.
    asides: Vec<(String, Vec<u8>)>,
    /// The target of a symlink that cannot stay, because `text` is not what it points to.
    displaced_link: Option<PathBuf>,
}

impl Recovery {
    pub fn find(store: &Store, backup: Option<&Backup>) -> Result<Self, ReadError> {
        let present = store.origin()?;
        let bytes = read_bytes(&store.path(CONFIG), MERGED_SIZE_LIMIT)?.unwrap_or_default();
        let current = decode(bytes.clone());
        let mut recovery = Self {
            text: String::new(),
            origin: present.clone(),
            differs: false,
            asides: Vec::new(),
            displaced_link: None,
        };
        match backup {
            // Our merge is never a link, so it has not landed, or the user has put a link in its place.
            Some(Backup { text, origin: Some(origin), .. }) if matches!(present, Origin::Symlink { .. }) => {
                recovery.text = current?;
                if *origin != present && *text != recovery.text && !text.is_empty() {
                    recovery.keep(UNSURE_BACKUP, text.as_bytes());
                }
            }
            Some(backup) => {
                let restored = match current {
                    Ok(text) => {
                        recovery.text = text;
                        restore(&backup.text, &recovery.text, &backup.records)
                    }
                    Err(error) => Restored::Unclear(error.into()),
                };
                recovery.undo_merge(store, backup, restored, &bytes);
            }
            None => recovery.text = current?,
        }
        recovery.set_text(strip_managed_blocks(&recovery.text));
        recovery.keep_unsure_providers(&bytes, backup.map_or(&[], |backup| &backup.records));
        recovery.differs = recovery.text.as_bytes() != bytes || recovery.origin != present;
        Ok(recovery)
    }

    fn undo_merge(&mut self, store: &Store, backup: &Backup, restored: Restored, current: &[u8]) {
        if let Some(origin) = &backup.origin {
            self.text = backup.text.clone();
            self.origin = origin.clone();
        }
        match restored {
            Restored::Untouched => self.return_backup(store, backup),
            Restored::Edited(edit) => {
                self.set_text(edit.text);
                if edit.keep_backup {
                    self.keep(UNSURE_BACKUP, backup.text.as_bytes());
                }
                if edit.keep_edited {
                    self.keep(UNSURE_EDIT, current);
                }
                if edit.is_private
                    && let Origin::File { mode } = &mut self.origin
                {
                    *mode = PRIVATE;
                }
            }
            Restored::Unclear(cause) => {
                self.keep(&format!("{CONFIG} got its backup, because {cause}. The changed file is"), current);
                self.return_backup(store, backup);
            }
        }
    }

    /// Codex and people add tables before the closing marker. With no record, these look like merged ones.
    fn keep_unsure_providers(&mut self, current: &[u8], records: &[Record]) {
        let Ok(text) = str::from_utf8(current) else { return };
        let is_recorded = records.iter().any(|record| text.contains(&record.run));
        let is_kept = self.asides.iter().any(|(_, content)| content == current);
        if is_recorded || is_kept || !text.contains(TABLES.begin) {
            return;
        }
        let (before, after) = (outline(text), outline(&self.text));
        let mut unsure = marked_ids(&before);
        // Nothing is added above the block's first table.
        let first = before.iter().skip_while(|line| !line.is_comment(TABLES.begin)).find_map(Line::provider);
        for id in records.iter().flat_map(Record::ids).chain(first).chain(after.iter().filter_map(Line::provider)) {
            unsure.remove(id);
        }
        if !unsure.is_empty() {
            self.keep(UNSURE_EDIT, current);
        }
    }

    fn return_backup(&mut self, store: &Store, backup: &Backup) {
        match &backup.origin {
            // The target may have changed during the run.
            Some(Origin::Symlink { target }) => {
                if let Ok(text) = store.read(target) {
                    self.text = text.unwrap_or_default();
                }
            }
            _ => self.set_text(backup.text.clone()),
        }
    }

    fn keep(&mut self, introduction: &str, content: &[u8]) {
        self.asides.push((introduction.to_owned(), content.to_owned()));
    }

    /// New text needs a file of its own, since a link's target is never written.
    fn set_text(&mut self, text: String) {
        if text != self.text && !matches!(self.origin, Origin::File { .. }) {
            let former = std::mem::replace(&mut self.origin, Origin::File { mode: PRIVATE });
            if let Origin::Symlink { target } = former {
                self.displaced_link = Some(target);
            }
        }
        self.text = text;
    }

    /// Sets aside what would otherwise be lost with the backup, and says where it is.
    pub fn set_aside(&self, store: &Store) -> io::Result<Vec<String>> {
        let mut notes = Vec::new();
        for (what, content) in &self.asides {
            notes.push(format!("{what} kept as \"{}\".", store.save(content)?.display()));
        }
        if let Some(target) = &self.displaced_link {
            let kept = store.keep_link(target)?;
            notes.push(format!(
                "{CONFIG} now differs from the target of its symlink, which is never written; the link \
                 is kept as \"{}\".",
                kept.display()
            ));
        }
        Ok(notes)
    }

    /// Puts the file back and ends the backup. Repeating this after a crash at any step gives the same result.
    pub fn apply(&self, store: &Store) -> io::Result<Vec<String>> {
        let notes = self.set_aside(store)?;
        if self.differs {
            store.put_back(&self.origin, &self.text)?;
        }
        store.discard_backup()?;
        Ok(notes)
    }
}
