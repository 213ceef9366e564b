//! The requests about stored threads, and those that work on a thread without a prompt.

use std::path::PathBuf;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::item::Fields;
use super::notification::{TurnError, TurnStatus};
use super::request::{TurnOpened, requests};
use crate::options::ReviewTarget;

requests! {
    ListThreads: "thread/list" => Page<ThreadFacts>,
    ReadThread<'_>: "thread/read" => ThreadRead,
    ListTurns<'_>: "thread/turns/list" => Page<TurnFacts>,
    RenameThread<'_>: "thread/name/set" => IgnoredAny,
    ArchiveThread<'_>: "thread/archive" => IgnoredAny,
    UnarchiveThread<'_>: "thread/unarchive" => IgnoredAny,
    DeleteThread<'_>: "thread/delete" => IgnoredAny,
    RevertThread<'_>: "thread/revert" => IgnoredAny,
    CompactThread<'_>: "thread/compact/start" => IgnoredAny,
    StartReview<'_>: "review/start" => TurnOpened,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<Entry> {
    pub data: Vec<Entry>,
    pub next_cursor: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListThreads {
    pub cursor: Option<String>,
    pub limit: u32,
    pub sort_key: &'static str,
    /// Empty means all. Without it, Codex lists only its default provider's threads.
    pub model_providers: &'static [&'static str],
    /// Without it, Codex lists only the threads of its own apps.
    pub source_kinds: &'static [&'static str],
    pub archived: bool,
    pub cwd: Option<PathBuf>,
    pub search_term: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadFacts {
    pub id: String,
    pub name: Option<String>,
    pub preview: String,
    pub cwd: PathBuf,
    pub model: Option<String>,
    /// In seconds.
    pub created_at: i64,
    pub updated_at: i64,
    pub forked_from_id: Option<String>,
    /// The rollout.
    pub path: Option<PathBuf>,
    pub history_mode: Option<String>,
    #[serde(default)]
    pub turns: Vec<TurnFacts>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReadThread<'a> {
    pub thread_id: &'a str,
    pub include_turns: bool,
}

#[derive(Deserialize)]
pub struct ThreadRead {
    pub thread: ThreadFacts,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListTurns<'a> {
    pub thread_id: &'a str,
    pub cursor: Option<String>,
    pub limit: u32,
    pub sort_direction: &'static str,
    pub items_view: &'static str,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnFacts {
    pub id: String,
    pub items: Vec<Fields>,
    pub status: TurnStatus,
    pub error: Option<TurnError>,
    /// In seconds.
    pub started_at: Option<i64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RenameThread<'a> {
    pub thread_id: &'a str,
    pub name: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ArchiveThread<'a> {
    pub thread_id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UnarchiveThread<'a> {
    pub thread_id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DeleteThread<'a> {
    pub thread_id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RevertThread<'a> {
    pub thread_id: &'a str,
    pub before_turn_id: &'a str,
}

/// Starts a turn, whose id comes only with `turn/started`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CompactThread<'a> {
    pub thread_id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StartReview<'a> {
    pub thread_id: &'a str,
    pub target: &'a ReviewTarget,
}

/// An item of the Responses API, as a rollout stores it and as `rawResponseItem/completed` passes it on.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum RawItem {
    #[serde(rename = "function_call", alias = "custom_tool_call")]
    Call {
        call_id: String,
        name: String,
        #[serde(alias = "input")]
        arguments: String,
    },
    /// A text, or blocks.
    #[serde(rename = "function_call_output", alias = "custom_tool_call_output")]
    Output {
        call_id: Option<String>,
        output: Value,
    },
    Message {
        role: String,
        content: Value,
    },
    #[serde(other)]
    Other,
}
