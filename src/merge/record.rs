//! What a merge writes down beside the backup, so that any process can undo it. See `CONTRIBUTING.md`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::gateway::providers::Providers;

/// What `config.toml` was, apart from its text.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Origin {
    Absent,
    File { mode: u32 },
    Symlink { target: PathBuf },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub run: String,
    pub origin: Origin,
    /// Ties the record to its backup, which Paperclip's own code may have replaced.
    pub backup_sha256: String,
    /// Recognises a file that nobody has touched, without reading its TOML.
    pub merged_sha256: String,
    /// Each merged id with its [`fingerprint`].
    pub providers: BTreeMap<String, String>,
    pub selected: Option<String>,
}

impl Record {
    pub fn new(run: String, original: &str, origin: Origin, merged: &str, providers: &Providers) -> Self {
        Self {
            run,
            origin,
            backup_sha256: sha256(original),
            merged_sha256: sha256(merged),
            providers: providers.iter().map(|it| (it.id.clone(), fingerprint(it.settings.clone().into()))).collect(),
            selected: providers.selected().map(|provider| provider.id.clone()),
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.providers.keys().map(String::as_str)
    }
}

/// Recognises a provider's values after a tool has rewritten the file without its comments.
pub fn fingerprint(mut settings: Value) -> String {
    settings.sort_all_objects();
    sha256(settings.to_string())
}

pub fn sha256(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}
