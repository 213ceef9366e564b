//! The options that hold for a whole conversation.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Function;
use crate::event::Secret;
use crate::gateway::Models;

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
    /// More folders that `workspace-write` and `development` may write.
    pub writable_roots: Vec<PathBuf>,
    /// Files and folders that the sandbox keeps read-only, whether or not they exist.
    pub protected_paths: Vec<PathBuf>,
    /// Files and folders that commands can neither read nor write.
    pub hidden_paths: Vec<PathBuf>,
    /// Folders that an executor must share with this machine, at the same path. Otherwise the thread is refused.
    pub shared_folders: Vec<PathBuf>,
    /// Whether commands can use the network, loopback too. Default: on under `development`, else the user's config.
    pub network: Option<bool>,
    /// What commands get of `process.env`. What is given in `env` always passes. Default: `'no-secrets'`.
    pub inherit_env: Option<InheritEnv>,
    /// Commands that still run when a turn ends, such as a dev server, live until the thread closes.
    pub keep_background: bool,
    /// Asked when Codex wants more than its sandbox allows. Without it, that fails.
    #[serde(deserialize_with = "Function::never_null")]
    #[cfg_attr(test, ts(type = "OnApproval"))]
    pub on_approval: Option<Function>,
    /// Asked when the model or an MCP server has questions for a person.
    #[serde(deserialize_with = "Function::never_null")]
    #[cfg_attr(test, ts(type = "OnQuestion"))]
    pub on_question: Option<Function>,
    /// The gateways, as an object or JSON. Default: the variable `PAPERCLIP_CODEX_PROVIDERS`.
    #[serde(deserialize_with = "super::providers::object_or_json")]
    #[cfg_attr(test, ts(type = "Providers | string"))]
    pub providers: Option<Value>,
    /// Stores the thread under its provider's own id, so that a `codex` whose config.toml has that id can resume it.
    pub keep_provider_id: bool,
    /// Context windows, output limits and prices, by the name under which a gateway is asked for the model.
    pub models: Models,
    /// Used beside the user's own MCP servers. Their tools need approval only with `onApproval`.
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// On a server: for this thread's commands and keys alone. `undefined` removes a variable.
    #[cfg_attr(test, ts(type = "Record<string, string | undefined>"))]
    pub env: BTreeMap<String, Option<String>>,
    /// Variables of `process.env` or the server's `env` that commands get, also on an executor.
    pub send_env: BTreeSet<String>,
    /// Any other Codex setting, nested or with dotted keys. The options above win over it.
    pub config: Map<String, Value>,
    /// Settings in the `key=value` spelling of `codex -c`. Later ones win, also over `config`.
    pub config_overrides: Vec<String>,
    /// Not an option: the thread is there for one review.
    #[serde(skip)]
    #[cfg_attr(test, ts(skip))]
    pub is_reviewer: bool,
    /// Not an option: the names in `env` that have the value which `process.env` or the server's `env` has.
    #[serde(skip)]
    #[cfg_attr(test, ts(skip))]
    pub copied_variables: BTreeSet<String>,
}

impl ThreadOptions {
    /// Notes each variable in `env` to which `original` gives the same value.
    pub(super) fn note_copies<'a>(&mut self, original: impl Fn(&str) -> Option<&'a str>) {
        let copies = self.env.iter().filter(|(name, value)| value.is_some() && value.as_deref() == original(name));
        self.copied_variables.extend(copies.map(|(name, _)| name.clone()));
    }
}

/// What Codex's commands may write. `'development'` adds the network, commits and package installs to the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Sandbox {
    ReadOnly,
    WorkspaceWrite,
    Development,
    DangerFullAccess,
}

/// `'no-secrets'` leaves out what looks like a credential. `'core'` keeps only a few, such as PATH and HOME.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum InheritEnv {
    NoSecrets,
    All,
    Core,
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
    /// With `false`, the turn goes on without a server that is slow to start or fails to. Default: `true`.
    pub required: Option<bool>,
}
