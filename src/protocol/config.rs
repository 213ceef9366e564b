//! What Codex says about its own config.

use std::collections::BTreeMap;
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

#[derive(Serialize)]
pub struct RequirementsRead;

impl Request for RequirementsRead {
    const METHOD: &'static str = "configRequirements/read";
    type Reply = RequirementsReply;
}

#[derive(Deserialize)]
pub struct RequirementsReply {
    pub requirements: Option<Requirements>,
}

/// The limits that an administrator has set. The aliases are their names in requirements.toml.
#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Requirements {
    #[serde(alias = "model_provider")]
    pub model_provider: Option<String>,
    #[serde(alias = "allowed_model_providers")]
    pub allowed_model_providers: Option<Vec<String>>,
    #[serde(alias = "allowed_sandbox_modes")]
    pub allowed_sandbox_modes: Option<Vec<Value>>,
    #[serde(alias = "allowed_permission_profiles")]
    pub allowed_permission_profiles: Option<BTreeMap<String, bool>>,
    #[serde(alias = "allowed_approvals_reviewers")]
    pub allowed_approvals_reviewers: Option<Vec<String>>,
    #[serde(rename = "featureRequirements", alias = "features", alias = "feature_requirements")]
    pub features: Option<Map<String, Value>>,
    /// Only the file has this.
    #[serde(rename = "mcp_servers")]
    pub mcp_servers: Option<Map<String, Value>>,
}
