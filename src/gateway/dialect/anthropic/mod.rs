//! Anthropic's Messages API.

pub mod request;
mod schema;
pub mod stream;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What is sealed for a reply: its thinking blocks, which must come back unchanged and in order.
/// A `tool_use` block here is only a place for the next call.
#[derive(Deserialize, Serialize)]
struct Replay<Block = Value> {
    blocks: Vec<Block>,
    /// Whether the blocks hold all of the reply's text too, because some came before thinking.
    has_text: bool,
}

const CALL_PLACE: &str = r#"{"type":"tool_use"}"#;
