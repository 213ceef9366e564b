//! The MCP server through which Codex calls the host's tools.

mod bridge;
mod calls;
mod endpoint;
mod handler;
mod result;
#[cfg(test)]
mod tests;
mod toolset;

use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

pub use bridge::Bridge;
pub use result::{for_codex, parse_result};
pub use toolset::{ToolSpec, Toolset, validator_of};

use crate::event::ToolResult;

/// A `tools/call` request. Nothing about it has been checked: see [`Toolset::check`].
#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub name: String,
    /// Always an object.
    pub arguments: Value,
    /// The request's `_meta`.
    pub meta: Map<String, Value>,
}

/// Whatever runs the tools behind a [`Bridge`].
pub trait ToolHost: Send + Sync + 'static {
    /// The future is always polled to its end. `cancelled` fires when the result is no longer wanted.
    fn call(&self, call: ToolCall, cancelled: CancellationToken) -> impl Future<Output = ToolResult> + Send;
}
