//! Keeps why a turn failed. Codex would store a timeout as a cancelled turn, and an unusable answer as a success.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::rollout::Rollout;
use crate::event::{ErrorCode, Failure};

/// The content of `THREAD_ID.TURN_ID.json`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    code: ErrorCode,
    message: String,
    http_status: Option<u16>,
    retry_after_ms: Option<u64>,
}

pub struct FailedTurn {
    pub thread_id: String,
    /// Exec does not tell it.
    pub turn_id: Option<String>,
    pub began: Timestamp,
    /// Already redacted.
    pub failure: Failure,
}

/// Among the threads, so that it is hidden from commands and copied along with them.
fn folder(home: &Path) -> PathBuf {
    home.join("sessions").join("codex-host-failures")
}

impl FailedTurn {
    /// Does nothing for a turn that failed before Codex began it. Blocks.
    pub fn store(self, home: &Path) -> io::Result<()> {
        let Self { thread_id, turn_id, began, failure } = self;
        let Some(turn_id) = turn_id.or_else(|| Rollout::find(home, &thread_id)?.turn_since(began)) else {
            return Ok(());
        };
        let Failure { code, message, http_status, retry_after_ms, .. } = failure;
        let folder = folder(home);
        fs::create_dir_all(&folder)?;
        let mut file = NamedTempFile::new_in(&folder)?;
        file.write_all(&serde_json::to_vec(&Stored { code, message, http_status, retry_after_ms })?)?;
        file.persist(folder.join(format!("{thread_id}.{turn_id}.json")))?;
        Ok(())
    }
}

/// The failures of a Codex home, by the turn's id alone, because a fork has the turns of its origin.
pub struct Failures(HashMap<String, PathBuf>);

impl Failures {
    /// Blocks.
    pub fn list(home: &Path) -> Self {
        Self(files(home).map(|(_, turn_id, path)| (turn_id, path)).collect())
    }

    /// Blocks.
    pub fn of_turn(&self, turn_id: &str) -> Option<Failure> {
        let Stored { code, message, http_status, retry_after_ms } =
            serde_json::from_slice(&fs::read(self.0.get(turn_id)?).ok()?).ok()?;
        Some(Failure { http_status, retry_after_ms, ..Failure::of(code, message) })
    }
}

/// Blocks.
pub fn delete(home: &Path, thread_id: &str) -> io::Result<()> {
    files(home).filter(|(owner, ..)| owner == thread_id).try_for_each(|(.., path)| fs::remove_file(path))
}

/// Each file after the ids of its thread and its turn.
fn files(home: &Path) -> impl Iterator<Item = (String, String, PathBuf)> + use<> {
    fs::read_dir(folder(home)).into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name();
        let (thread_id, turn_id) = name.to_str()?.strip_suffix(".json")?.split_once('.')?;
        Some((thread_id.to_owned(), turn_id.to_owned(), entry.path()))
    })
}
