//! The records of Codex's own log that tell what neither wire does.
//!
//! No item stands for a command that the sandbox denied at once or a patch that does not apply, and no count has
//! the tokens of a remote compaction. On exec, sub-agents show nowhere else.

use serde::{Deserialize, Serialize};

use super::item::Tokens;
use crate::event::Credential;

/// The filter and the format of the log.
pub const VARIABLES: [&str; 2] = ["RUST_LOG", "LOG_FORMAT"];

pub const TARGET: &str = "codex_otel.log_only";

/// Each picks one kind of record by a field that only it has. All of the target would be a line for each delta.
pub const PICKED_BY: [&str; 5] = ["output", "outcome", "input_token_count", "attempt", "auth.connection_reused"];

#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct Record {
    pub thread_id: String,
    pub kind: RecordKind,
    pub login: Option<Credential>,
}

#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub enum RecordKind {
    /// The model has begun to answer a request.
    Responding,
    /// A reply is whole.
    Replied(Option<String>, Tokens),
    /// Comes before the call's result.
    Denied {
        call_id: String,
    },
    Returned(ToolRecord),
}

#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct ToolRecord {
    pub call_id: String,
    pub name: String,
    /// Empty for Codex's own tools.
    pub mcp_server: String,
    /// JSON, or the text of a patch or a script.
    pub arguments: String,
    /// What the model was told.
    pub output: String,
    /// False when the tool refused or failed. A command that ran is a success, whatever its exit code.
    pub is_success: bool,
}
