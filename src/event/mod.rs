//! The events, usage and errors that every other module speaks.

mod code;
mod error;
mod outcome;
mod quota;
mod review;
mod secret;
mod span;
mod spending;
mod tool;
mod usage;

use serde::{Deserialize, Serialize};

pub use code::ErrorCode;
pub use error::{ErrorCategory, Failure};
pub use outcome::{Credential, Outcome, ProviderUsed};
pub use quota::{Quota, QuotaWindow};
pub use review::{Finding, Review};
pub use secret::{Redactor, Secret};
pub use span::{Destination, Span, SpanContext, SpanRole, SpanSink, SpanStep, Tracer};
pub use spending::{ModelUsage, Spending};
pub use tool::{Block, Details, DetailsKind, ToolCall, ToolResult};
pub use usage::Usage;

/// One thing that happened in a turn. The last is always one `completion` or one `error`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields, rename = "TurnEvent"))]
pub enum Event {
    ThreadStarted {
        thread_id: String,
    },
    TextDelta {
        text: String,
    },
    TextEnd {
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<Phase>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        #[cfg_attr(test, ts(optional, type = "true"))]
        abandoned: bool,
    },
    ThinkingDelta {
        thinking: String,
    },
    ThinkingEnd,
    ToolCallStart {
        tool_call_id: String,
        tool_name: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        detail: Option<String>,
    },
    /// The call's arguments, as JSON.
    ToolCallDelta {
        tool_call_id: String,
        delta: String,
    },
    /// The arguments are complete; the tool may still be running.
    ToolCallEnd {
        tool_call_id: String,
    },
    ToolOutputDelta {
        tool_call_id: String,
        delta: String,
    },
    ToolResult {
        tool_call_id: String,
        tool_name: String,
        #[cfg_attr(test, ts(type = "ToolResult"))]
        result: ToolResult,
    },
    Notice {
        kind: NoticeKind,
        message: String,
    },
    /// Codex has replaced the earlier part of the thread with a summary. Exec does not tell of it.
    Compaction,
    /// What is left of the ChatGPT plan, whenever a reply shows that it has changed.
    Quota {
        quota: Quota,
    },
    /// A reply of the model is whole. Its calls may still run, or be yet to start, and its `usage` event follows them.
    ReplyEnd {
        usage: Usage,
        #[serde(skip_serializing_if = "Option::is_none")]
        model: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cost_usd: Option<f64>,
        is_subagent: bool,
    },
    /// Of one model request.
    Usage {
        usage: Usage,
        #[serde(skip_serializing_if = "Option::is_none")]
        model: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cost_usd: Option<f64>,
    },
    Completion {
        usage: Usage,
        stop_reason: StopReason,
        #[serde(skip_serializing_if = "Option::is_none")]
        model: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cost_usd: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        usage_by_model: Option<Vec<ModelUsage>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        is_estimate: Option<bool>,
    },
    Error {
        message: String,
        category: ErrorCategory,
        code: ErrorCode,
        retryable: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        http_status: Option<u16>,
        #[serde(skip_serializing_if = "Option::is_none")]
        retry_after_ms: Option<u64>,
        /// The model's last message, if it gave one.
        #[serde(skip_serializing_if = "Option::is_none")]
        text: Option<String>,
        /// Absent when nothing was used.
        #[serde(skip_serializing_if = "Option::is_none")]
        usage: Option<Usage>,
        #[serde(skip_serializing_if = "Option::is_none")]
        model: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cost_usd: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        usage_by_model: Option<Vec<ModelUsage>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        is_estimate: Option<bool>,
    },
}

/// Whether a message is a remark along the way, or the turn's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "TextPhase"))]
pub enum Phase {
    Commentary,
    FinalAnswer,
}

/// What a notice is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum NoticeKind {
    Retry,
    Warning,
    SoftTimeout,
}

/// `'cancel'` when the host ended the turn, and `'tool'` when a tool with `endsTurn` did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum StopReason {
    #[default]
    Stop,
    Cancel,
    Tool,
}

impl Event {
    pub fn warning(message: impl Into<String>) -> Self {
        Self::Notice { kind: NoticeKind::Warning, message: message.into() }
    }

    pub fn is_delta(&self) -> bool {
        matches!(self, Self::TextDelta { .. } | Self::ThinkingDelta { .. } | Self::ToolOutputDelta { .. })
    }

    /// Roughly the bytes that this event holds, for bounding queues.
    pub fn weight(&self) -> usize {
        const FIXED: usize = size_of::<Event>();
        FIXED
            + match self {
                Self::TextDelta { text }
                | Self::ThinkingDelta { thinking: text }
                | Self::ToolCallStart { detail: Some(text), .. }
                | Self::ToolCallDelta { delta: text, .. }
                | Self::ToolOutputDelta { delta: text, .. }
                | Self::Notice { message: text, .. }
                | Self::Error { message: text, .. } => text.len(),
                Self::ToolResult { result, .. } => result.weight(),
                _ => 0,
            }
    }
}
