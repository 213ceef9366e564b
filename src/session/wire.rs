//! The JSON-RPC messages of `codex app-server`, as far as we read them.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::protocol::item::{Item, Message, Step};
use crate::translate::meter::Count;

/// Any message, read only as far as is needed to route it.
#[derive(Deserialize)]
pub struct Envelope<'a> {
    pub id: Option<Value>,
    #[serde(borrow)]
    pub method: Option<Cow<'a, str>>,
    /// Raw, so that a request of any shape can be declined.
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
    #[serde(borrow)]
    pub result: Option<&'a RawValue>,
    pub error: Option<Message>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Address<'a> {
    #[serde(borrow)]
    pub thread_id: Option<Cow<'a, str>>,
    pub turn: Option<TurnIds>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnIds {
    pub id: String,
    /// On a sub-agent's turn, the turn that started it.
    pub root_turn_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum Notification<I = Item> {
    #[serde(rename = "turn/started")]
    TurnStarted { turn: Turn },
    #[serde(rename = "turn/completed")]
    TurnCompleted { turn: Turn },
    #[serde(rename = "item/started")]
    ItemStarted { turn_id: String, item: I },
    #[serde(rename = "item/completed")]
    ItemCompleted { turn_id: String, item: I },
    #[serde(rename = "item/agentMessage/delta", alias = "item/plan/delta")]
    TextDelta { turn_id: String, item_id: String, delta: String },
    #[serde(rename = "item/reasoning/summaryTextDelta", alias = "item/reasoning/textDelta")]
    ThinkingDelta { turn_id: String, item_id: String, delta: String },
    #[serde(rename = "item/reasoning/summaryPartAdded")]
    ThinkingPart { turn_id: String, item_id: String, summary_index: u64 },
    #[serde(rename = "item/commandExecution/outputDelta")]
    OutputDelta { turn_id: String, item_id: String, delta: String },
    #[serde(rename = "turn/plan/updated")]
    Plan { turn_id: String, plan: Vec<Step> },
    #[serde(rename = "thread/tokenUsage/updated")]
    Usage { turn_id: String, token_usage: Count },
    #[serde(rename = "error")]
    Error { turn_id: String, error: TurnError, will_retry: bool },
    #[serde(rename = "warning")]
    Warning { message: String },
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
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnError {
    pub message: String,
    pub additional_details: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialized {
    pub user_agent: Option<String>,
}

/// The reply to `thread/start`, `thread/resume` and `thread/fork`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadOpened {
    pub thread: ThreadIds,
    pub model_provider: String,
}

#[derive(Deserialize)]
pub struct ThreadIds {
    pub id: String,
}

#[derive(Deserialize)]
pub struct TurnOpened {
    pub turn: TurnIds,
}

#[derive(Deserialize)]
pub struct HooksListed {
    pub data: Vec<HooksOfFolder>,
}

#[derive(Deserialize)]
pub struct HooksOfFolder {
    pub hooks: Vec<Hook>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    pub key: String,
    pub enabled: bool,
    pub trust_status: String,
}
