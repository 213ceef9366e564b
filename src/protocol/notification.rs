//! What `codex app-server` sends unasked, as far as we read it.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

use super::account::Limits;
use super::history::RawItem;
use super::item::{Item, Step, Tokens};
use super::log::Record;
use super::request::TurnIds;

/// The params of any notification, read only as far as is needed to route it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Address<'a> {
    #[serde(borrow)]
    pub thread_id: Option<Cow<'a, str>>,
    pub turn: Option<TurnIds>,
}

/// The notifications that a turn reads. Each must parse as a [`Notification`].
pub const OF_A_TURN: [&str; 17] = [
    "item/agentMessage/delta",
    "item/commandExecution/outputDelta",
    "item/reasoning/summaryTextDelta",
    "item/reasoning/textDelta",
    "item/reasoning/summaryPartAdded",
    "item/plan/delta",
    "item/started",
    "item/completed",
    "turn/started",
    "turn/completed",
    "turn/plan/updated",
    "thread/tokenUsage/updated",
    "hook/completed",
    "mcpServer/startupStatus/updated",
    "model/rerouted",
    "error",
    "warning",
];

/// Those that a turn reads besides, on a thread that has asked for raw events. The schema leaves them out.
pub const RAW: [&str; 2] = ["rawResponseItem/completed", "rawResponse/completed"];

#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum Notification<I = Item> {
    #[serde(rename = "turn/started")]
    TurnStarted { turn: Turn },
    #[serde(rename = "turn/completed")]
    TurnCompleted { turn: Turn },
    #[serde(rename = "item/started")]
    ItemStarted { thread_id: String, turn_id: String, item: I },
    #[serde(rename = "item/completed")]
    ItemCompleted { thread_id: String, turn_id: String, item: I },
    #[serde(rename = "item/agentMessage/delta", alias = "item/plan/delta")]
    TextDelta { turn_id: String, item_id: String, delta: String },
    #[serde(rename = "item/reasoning/summaryTextDelta", alias = "item/reasoning/textDelta")]
    ThinkingDelta { turn_id: String, item_id: String, delta: String },
    #[serde(rename = "item/reasoning/summaryPartAdded")]
    ThinkingPart { turn_id: String, item_id: String, summary_index: u64 },
    #[serde(rename = "item/commandExecution/outputDelta")]
    OutputDelta { thread_id: String, item_id: String, delta: String },
    #[serde(rename = "turn/plan/updated")]
    Plan { turn_id: String, plan: Vec<Step> },
    /// Comes once all the calls of a model's reply have returned.
    #[serde(rename = "thread/tokenUsage/updated")]
    Usage { thread_id: String, turn_id: String, token_usage: Count },
    #[serde(rename = "hook/completed")]
    HookCompleted { thread_id: String, run: HookRun },
    #[serde(rename = "mcpServer/startupStatus/updated")]
    McpServerStatus { name: String, status: String, error: Option<String> },
    #[serde(rename = "model/rerouted")]
    ModelRerouted { from_model: String, to_model: String },
    #[serde(rename = "error")]
    Error { turn_id: String, error: TurnError, will_retry: bool },
    #[serde(rename = "warning")]
    Warning { message: String },
    #[serde(rename = "account/rateLimits/updated")]
    Limits { rate_limits: Limits },
    #[serde(rename = "rawResponseItem/completed")]
    RawItem { item: RawItem },
    #[serde(rename = "rawResponse/completed")]
    RawReply { usage: Option<Tokens> },
    /// Ours, not Codex's: a record of its log, put in line with the rest.
    #[serde(rename = "log")]
    Log(Record),
}

#[derive(Deserialize)]
pub struct Turn {
    pub id: String,
    pub status: TurnStatus,
    pub error: Option<TurnError>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TurnStatus {
    Completed,
    Interrupted,
    InProgress,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnError {
    pub message: String,
    pub additional_details: Option<String>,
    pub codex_error_info: Option<Value>,
}

impl TurnError {
    /// As `codex exec` words it.
    pub fn describe(&self) -> String {
        match self.additional_details.as_ref().filter(|details| !details.is_empty()) {
            Some(details) => format!("{} ({details})", self.message),
            None => self.message.clone(),
        }
    }
}

/// As the server sends it, and as a rollout stores it.
#[derive(Clone, Copy, Deserialize)]
pub struct Count {
    /// The whole thread.
    #[serde(alias = "total_token_usage")]
    pub total: Tokens,
    /// One model request.
    #[serde(alias = "last_token_usage")]
    pub last: Tokens,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HookRun {
    /// For a tool's hook, `EVENT:ORDER:SOURCE_PATH:CALL_ID`.
    pub id: String,
    pub event_name: String,
    pub source_path: String,
    pub source: Option<String>,
    pub status: String,
    pub entries: Vec<HookEntry>,
}

#[derive(Deserialize)]
pub struct HookEntry {
    pub text: String,
}

/// `configWarning` and `deprecationNotice`, which belong to no thread.
#[derive(Deserialize)]
pub struct GeneralWarning {
    pub summary: String,
    pub details: Option<String>,
}
