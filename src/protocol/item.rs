//! The items of a turn. `codex exec` spells them in snake_case and the server in camelCase.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::event::Usage;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Item {
    #[serde(alias = "agentMessage", alias = "plan")]
    AgentMessage {
        id: String,
        text: String,
        #[serde(default)]
        phase: Value,
        /// Set on a question for a person, which has the phase of an answer.
        delivery: Option<String>,
    },
    /// `text` on exec; `summary` and `content` on the server.
    Reasoning {
        id: String,
        text: Option<String>,
        #[serde(default)]
        summary: Vec<String>,
        #[serde(default)]
        content: Vec<String>,
    },
    #[serde(alias = "commandExecution")]
    CommandExecution {
        id: String,
        command: String,
        #[serde(alias = "aggregatedOutput")]
        aggregated_output: Option<String>,
        #[serde(alias = "exitCode")]
        exit_code: Option<i64>,
        #[serde(default)]
        status: Status,
    },
    #[serde(alias = "fileChange")]
    FileChange {
        id: String,
        changes: Vec<Change>,
        #[serde(default)]
        status: Status,
    },
    #[serde(alias = "mcpToolCall")]
    McpToolCall {
        id: String,
        server: String,
        tool: String,
        #[serde(default)]
        arguments: Value,
        result: Option<McpResult>,
        error: Option<Message>,
        #[serde(default)]
        status: Status,
    },
    #[serde(alias = "webSearch")]
    WebSearch {
        id: String,
        query: String,
        #[serde(default)]
        action: Value,
    },
    /// Exec alone; the server sends `turn/plan/updated`.
    TodoList { items: Vec<Step> },
    /// Not fatal.
    Error { message: String },
    /// The server alone.
    #[serde(rename = "contextCompaction")]
    Compaction,
    /// The host's own input, echoed, and the marks around a review.
    #[serde(rename = "userMessage", alias = "hookPrompt", alias = "enteredReviewMode", alias = "exitedReviewMode")]
    Input,
    /// A kind or shape that is newer than this code. Callers parse it again, as `untagged` would copy every item.
    #[serde(skip)]
    Other(Fields),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Started,
    Completed,
}

pub type Fields = Map<String, Value>;

impl Item {
    /// None for what is not an action.
    pub fn call_id(&self) -> Option<&str> {
        match self {
            Self::CommandExecution { id, .. }
            | Self::FileChange { id, .. }
            | Self::McpToolCall { id, .. }
            | Self::WebSearch { id, .. } => Some(id),
            Self::Other(fields) => fields.get("id")?.as_str(),
            _ => None,
        }
    }
}

impl From<Fields> for Item {
    fn from(fields: Fields) -> Self {
        Self::Other(fields)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Failed,
    Declined,
    #[default]
    #[serde(other)]
    Fine,
}

#[derive(Clone, Deserialize)]
pub struct Change {
    pub path: String,
    pub kind: ChangeKind,
    /// The server alone.
    pub diff: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum ChangeKind {
    Named(String),
    Tagged { r#type: String, move_path: Option<String> },
}

impl ChangeKind {
    pub fn name(&self) -> &str {
        let (Self::Named(name) | Self::Tagged { r#type: name, .. }) = self;
        name
    }

    pub fn move_path(&self) -> Option<&str> {
        let Self::Tagged { move_path, .. } = self else { return None };
        move_path.as_deref()
    }
}

#[derive(Deserialize)]
pub struct McpResult {
    #[serde(default)]
    pub content: Vec<Value>,
    #[serde(alias = "structuredContent")]
    pub structured_content: Option<Value>,
}

#[derive(Deserialize)]
pub struct Message {
    pub message: String,
}

/// One step of a plan: `completed` on exec, `status` on the server.
#[derive(Clone, PartialEq, Deserialize)]
pub struct Step {
    #[serde(alias = "step")]
    pub text: String,
    #[serde(default)]
    pub completed: bool,
    pub status: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Tokens {
    #[serde(alias = "inputTokens")]
    pub input_tokens: Option<u64>,
    #[serde(alias = "outputTokens")]
    pub output_tokens: Option<u64>,
    #[serde(alias = "cachedInputTokens")]
    pub cached_input_tokens: Option<u64>,
    #[serde(alias = "cacheWriteInputTokens")]
    pub cache_write_input_tokens: Option<u64>,
    #[serde(alias = "reasoningOutputTokens")]
    pub reasoning_output_tokens: Option<u64>,
}

impl From<Tokens> for Usage {
    fn from(tokens: Tokens) -> Self {
        Self {
            input_tokens: tokens.input_tokens.unwrap_or(0),
            output_tokens: tokens.output_tokens.unwrap_or(0),
            cache_read_tokens: tokens.cached_input_tokens.unwrap_or(0),
            cache_write_tokens: tokens.cache_write_input_tokens.unwrap_or(0),
            reasoning_tokens: tokens.reasoning_output_tokens.unwrap_or(0),
        }
    }
}
