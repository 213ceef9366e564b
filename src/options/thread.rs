//! The options that hold for a whole conversation.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::event::Secret;

/// The settings of one conversation. Give them again when resuming it.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ThreadOptions {
    /// Any directory, git or not. Default: `process.cwd()`.
    pub cwd: Option<PathBuf>,
    /// Default: the user's Codex config.
    pub model: Option<String>,
    /// One of the model's `efforts`, such as `'low'` or `'high'`.
    pub reasoning_effort: Option<String>,
    /// Developer instructions, given beside Codex's own system prompt.
    pub instructions: Option<String>,
    /// The thread to resume.
    pub thread_id: Option<String>,
    /// Store nothing; the thread cannot be resumed.
    pub ephemeral: bool,
    /// Default: the user's Codex config.
    pub sandbox: Option<Sandbox>,
    /// More folders that `workspace-write` may write.
    pub writable_roots: Vec<PathBuf>,
    /// Files and folders that the sandbox keeps read-only, whether or not they exist.
    pub protected_paths: Vec<PathBuf>,
    /// The gateways, as an object or JSON. Default: the variable `PAPERCLIP_CODEX_PROVIDERS`.
    #[serde(deserialize_with = "super::providers::object_or_json")]
    #[cfg_attr(test, ts(type = "Providers | string"))]
    pub providers: Option<Value>,
    /// Used beside the user's own MCP servers. Their tools need no approval.
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// On a server: for this thread's commands and keys alone. `undefined` removes a variable.
    #[cfg_attr(test, ts(type = "Record<string, string | undefined>"))]
    pub env: BTreeMap<String, Option<String>>,
    /// Any other Codex setting, nested or with dotted keys. The options above win over it.
    pub config: Map<String, Value>,
    /// Settings in the `key=value` spelling of `codex -c`. Later ones win, also over `config`.
    pub config_overrides: Vec<String>,
}

/// What Codex's commands may write.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Sandbox {
    ReadOnly,
    WorkspaceWrite,
    DangerFullAccess,
}

/// An MCP server for Codex to use. Set either `url` or `command`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct McpServer {
    /// The address of a Streamable HTTP server.
    pub url: Option<String>,
    /// Sent to `url` with every request.
    pub bearer_token: Option<Secret>,
    /// Sent to `url` with every request.
    pub headers: BTreeMap<String, Secret>,
    /// A program that serves on stdio.
    pub command: Option<String>,
    /// The arguments of `command`.
    pub args: Vec<String>,
    /// The variables of `command`.
    pub env: BTreeMap<String, String>,
}
