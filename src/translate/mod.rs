//! Turns what Codex says into events, usage and failures.

pub mod exec;
pub mod failure;
mod item;
pub mod log;
mod requests;
pub mod server;

use crate::event::Failure;
use crate::rpc;

/// What both translators need to know of a turn.
#[derive(Clone, Default)]
pub struct Context {
    /// Starts the id of each call. Codex's own ids restart each turn, and a gateway's may repeat.
    pub id_prefix: String,
    /// The MCP server name of the host's tools, whose events the bridge makes.
    pub bridge_name: Option<String>,
    pub cwd: std::path::PathBuf,
    /// Codex's `TZ`.
    pub zone: Option<String>,
}

impl From<rpc::Error> for Failure {
    fn from(error: rpc::Error) -> Self {
        match error {
            rpc::Error::Refused(message) => failure::of_request(&message),
            rpc::Error::Broken(failure) => failure,
        }
    }
}
