//! The options of the public API, as `js/types.ts` documents them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::event::Secret;
use crate::process::Environment;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CodexOptions {
    pub codex_path: Option<PathBuf>,
    pub codex_home: Option<PathBuf>,
    /// `process.env` with the caller's `env` laid over it.
    pub whole_env: Environment,
    /// Where the search for an installed `@openai/codex` starts.
    pub module_dirs: Vec<PathBuf>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ThreadOptions {
    pub cwd: Option<PathBuf>,
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
    pub instructions: Option<String>,
    pub thread_id: Option<String>,
    pub ephemeral: bool,
    pub sandbox: Option<Sandbox>,
    pub writable_roots: Vec<PathBuf>,
    pub protected_paths: Vec<PathBuf>,
    /// An object, or its JSON.
    pub providers: Option<Value>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// Laid over the server's variables; None removes one.
    pub env: BTreeMap<String, Option<String>>,
    pub config: Map<String, Value>,
    pub config_overrides: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sandbox {
    ReadOnly,
    WorkspaceWrite,
    DangerFullAccess,
}

/// Either `url` or `command` is set.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct McpServer {
    pub url: Option<String>,
    pub bearer_token: Option<Secret>,
    pub headers: BTreeMap<String, Secret>,
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

/// What the model is asked in one turn.
#[derive(Clone, Default)]
pub struct Prompt {
    pub text: String,
    pub images: Vec<PathBuf>,
    pub output_schema: Option<Value>,
}
