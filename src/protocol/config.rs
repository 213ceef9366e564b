//! What Codex says about its own config.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Request;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ConfigRead {
    /// The folder whose project layers are wanted.
    pub cwd: PathBuf,
    pub include_layers: bool,
}

impl Request for ConfigRead {
    const METHOD: &'static str = "config/read";
    type Reply = ConfigLayers;
}

/// Holds the user's keys, so it has no `Debug`.
#[derive(Deserialize)]
pub struct ConfigLayers {
    /// Highest first. An untrusted project's are listed too.
    pub layers: Vec<ConfigLayer>,
}

#[derive(Deserialize)]
pub struct ConfigLayer {
    pub name: ConfigLayerSource,
    pub config: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ConfigLayerSource {
    PackagedDefaults,
    System,
    User,
    Project,
    SessionFlags,
    LegacyManagedConfigTomlFromFile,
    LegacyManagedConfigTomlFromMdm,
    /// Defaults from device management or from the cloud.
    #[serde(other)]
    Other,
}
