//! A tool call, and what it returned.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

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
        let arguments = format!(r#"{{"command":{}}}"#, Value::from(command.as_str()));
        Self { name: "Bash".into(), detail: Some(command), arguments }
    }

    /// Takes each file after the kind of its change. Also gives the arguments.
    pub fn patch(changes: &[(&str, PathBuf)]) -> (Self, Value) {
        let lines: Vec<_> = changes.iter().map(|(kind, path)| format!("{kind} {}", path.display())).collect();
        let listed = changes.iter().map(|(kind, path)| json!({ "path": path.to_string_lossy(), "kind": kind }));
        let arguments = json!({ "changes": listed.collect::<Vec<_>>() });
        (Self::new("apply_patch", Some(lines.join(", ")), &arguments), arguments)
    }

    pub fn detail(&self) -> &str {
        self.detail.as_deref().unwrap_or_default()
    }

    /// What tells it from other calls where Codex gives it no id.
    pub fn likeness(&self) -> &str {
        if self.name == "Bash" { self.detail() } else { &self.name }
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

/// What a tool call came to.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    pub content: Vec<Block>,
    pub is_error: bool,
    #[serde(flatten)]
    pub details: Option<Details>,
}

/// An MCP tool's structured content, or the facts of a built-in tool. `js/types.ts` has the shape of each kind.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Details {
    pub kind: DetailsKind,
    #[serde(rename = "details")]
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DetailsKind {
    Command,
    /// A command that `keepBackground` lets outlive its turn.
    Running,
    Patch,
    WebSearch,
    Tool,
}

impl DetailsKind {
    pub fn of(self, value: Value) -> Details {
        Details { kind: self, value }
    }
}

impl ToolResult {
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: vec![Block::Text { text: text.into() }], is_error: false, details: None }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }

    pub(super) fn weight(&self) -> usize {
        let blocks = self.content.iter().map(|block| match block {
            Block::Text { text } => size_of::<Block>() + text.len(),
            Block::Other(value) => weight(value),
        });
        blocks.chain(self.details.iter().map(|details| weight(&details.value))).sum()
    }
}

/// An MCP content block.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Block {
    Text {
        text: String,
    },
    /// Any other type, or text with annotations.
    #[serde(untagged)]
    Other(Value),
}

impl Block {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            Self::Other(value) => value["text"].as_str(),
        }
    }
}

impl From<Value> for Block {
    fn from(mut value: Value) -> Self {
        let is_plain = value["type"] == "text" && value.as_object().is_some_and(|fields| fields.len() == 2);
        match value.get_mut("text") {
            Some(Value::String(text)) if is_plain => Self::Text { text: std::mem::take(text) },
            _ => Self::Other(value),
        }
    }
}

impl From<Block> for Value {
    fn from(block: Block) -> Self {
        match block {
            // Not `json!`, which would copy the text.
            Block::Text { text } => Self::from_iter([("type", "text".to_owned()), ("text", text)]),
            Block::Other(value) => value,
        }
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
