//! Works out the user's own `config.toml` from whatever earlier merges have left in a home.

use std::io;
use std::path::PathBuf;

use super::blocks::strip_managed_blocks;
use super::record::Origin;
use super::restore::{Restored, changed_providers, restore};
use super::store::{Backup, CONFIG, PRIVATE, Store};
use super::torn::without_split_character;
use crate::config::read::{MERGED_SIZE_LIMIT, ReadError, decode, read_bytes};

const UNSURE_BACKUP: &str = "The backup has lines that the edited config.toml lacks; it is";
const CHANGED_PROVIDER: &str = "A merged provider was edited; the edited table is";
const DOUBTFUL_LINES: &str = "Lines above a stray closing marker were taken out; they are";

/// The file as it would be had nothing ever been merged. Finding it writes nothing.
pub struct Recovery {
    pub text: String,
    pub origin: Origin,
    /// Whether `config.toml` is something else now.
    pub differs: bool,
    /// What `text` lacks and the user may want, each with the words that introduce it.
    asides: Vec<(&'static str, String)>,
    /// The target of a symlink that cannot stay, because `text` is not what it points to.
    displaced_link: Option<PathBuf>,
}

impl Recovery {
    pub fn find(store: &Store, backup: Option<&Backup>) -> Result<Self, ReadError> {
        let present = store.origin()?;
        let bytes = read_bytes(&store.path(CONFIG), MERGED_SIZE_LIMIT)?.unwrap_or_default();
        let current = decode(if backup.is_some() { without_split_character(bytes) } else { bytes })?;
        let (text, origin) = (current.clone(), present.clone());
        let mut recovery = Self { text, origin, differs: false, asides: Vec::new(), displaced_link: None };
        match backup {
            // Our merge is never a link, so it has not landed, or the user has put a link in its place.
            Some(Backup { text, origin: Some(origin), .. }) if matches!(present, Origin::Symlink { .. }) => {
                let displaced = *origin != present && *text != current && !text.is_empty();
                recovery.asides.extend(displaced.then(|| (UNSURE_BACKUP, text.clone())));
            }
            Some(backup) => recovery.undo_merge(store, backup)?,
            None => {}
        }
        recovery.set_text(strip_managed_blocks(&recovery.text));
        recovery.differs = recovery.text != current || recovery.origin != present;
        Ok(recovery)
    }

    fn undo_merge(&mut self, store: &Store, backup: &Backup) -> Result<(), ReadError> {
        let (restored, doubtful) = restore(&backup.text, &self.text, &backup.records)?;
        let changed = changed_providers(&self.text, &backup.records);
        if let Some(origin) = &backup.origin {
            (self.text, self.origin) = (backup.text.clone(), origin.clone());
        }
        match (restored, &backup.origin) {
            // The target may have changed during the run.
            (Restored::Original, Some(Origin::Symlink { target })) => {
                if let Ok(text) = store.read(target) {
                    self.text = text.unwrap_or_default();
                }
            }
            (Restored::Original, _) => self.set_text(backup.text.clone()),
            (Restored::Edited { text, keep_backup, private }, _) => {
                self.set_text(text);
                self.asides.extend(keep_backup.then(|| (UNSURE_BACKUP, backup.text.clone())));
                // A line of ours that was commented out or moved may hold a key.
                if (private || changed.is_some())
                    && let Origin::File { mode } = &mut self.origin
                {
                    *mode = PRIVATE;
                }
            }
        }
        self.asides.extend(changed.filter(|text| !text.is_empty()).map(|text| (CHANGED_PROVIDER, text)));
        self.asides.extend(doubtful.map(|text| (DOUBTFUL_LINES, text)));
        Ok(())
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
        for (what, text) in &self.asides {
            notes.push(format!("{what} kept as \"{}\".", store.keep_text(text)?.display()));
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
