//! Turns what Codex says into events, usage and failures.

pub mod asked;
pub mod exec;
pub mod failure;
mod item;
pub mod log;
pub mod quota;
pub mod raw;
mod requests;
mod review;
pub mod server;
pub mod stored;

use crate::event::Failure;
use crate::operation::Ids;
use crate::rpc;

/// What both translators need to know of a turn.
#[derive(Clone, Default)]
pub struct Context {
    /// Starts the id of each call. Codex's own ids restart each turn, and a gateway's may repeat.
    pub id_prefix: String,
    pub ids: Ids,
    /// The MCP server name of the host's tools, whose events the bridge makes.
    pub bridge_name: Option<String>,
    pub cwd: std::path::PathBuf,
    /// Codex's `TZ`.
    pub zone: Option<String>,
}

impl Context {
    /// So that a stored turn's calls have the same ids each time that it is read.
    pub fn id_prefix_of(turn_id: &str) -> String {
        let digits: Vec<_> = turn_id.chars().filter(char::is_ascii_alphanumeric).collect();
        format!("call_{}", String::from_iter(&digits[digits.len().saturating_sub(16)..]))
    }
}

impl From<rpc::Error> for Failure {
    fn from(error: rpc::Error) -> Self {
        match error {
            rpc::Error::Refused(message) => failure::of_request(&message),
            rpc::Error::Broken(failure) => failure,
        }
    }
}
