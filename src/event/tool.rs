//! What a tool call returned.

use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    /// MCP content blocks.
    pub content: Vec<Value>,
    pub is_error: bool,
    /// An MCP tool's structured content, or the facts of a built-in tool, such as an exit code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
}

impl ToolResult {
    pub fn text(text: impl Into<String>) -> Self {
        // Not `json!`, which would copy the text.
        let block = Map::from_iter([("type".into(), "text".into()), ("text".into(), Value::String(text.into()))]);
        Self { content: vec![block.into()], is_error: false, details: None }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }

    pub(super) fn weight(&self) -> usize {
        self.content.iter().chain(&self.details).map(weight).sum()
    }
}

fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(fields) => fields.iter().map(|(key, field)| key.len() + weight(field)).sum(),
            _ => 0,
        }
}
