//! A tool call, and what it returned.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Event;

/// A call as the host is shown it.
pub struct ToolCall {
    pub name: String,
    detail: Option<String>,
    arguments: String,
}

impl ToolCall {
    pub fn new(name: impl Into<String>, detail: Option<String>, arguments: &Value) -> Self {
        let arguments = if arguments.is_null() { "{}".to_owned() } else { arguments.to_string() };
        Self { name: name.into(), detail, arguments }
    }

    pub fn command(command: String) -> Self {
        let arguments = json!({ "command": command });
        Self::new("Bash", Some(command), &arguments)
    }

    /// Short enough for the providers that a host may replay it to.
    pub fn unique_id() -> String {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        format!("call_{:016x}", high ^ low)
    }

    /// All of the call but its result.
    pub fn events(self, id: &str) -> [Event; 3] {
        [
            Event::ToolCallStart { tool_call_id: id.to_owned(), tool_name: self.name, detail: self.detail },
            Event::ToolCallDelta { tool_call_id: id.to_owned(), delta: self.arguments },
            Event::ToolCallEnd { tool_call_id: id.to_owned() },
        ]
    }
}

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
