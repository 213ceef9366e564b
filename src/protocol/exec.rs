//! The lines of `codex exec --json`.

use serde::Deserialize;

use super::item::{Fields, Item, Message, Stage, Tokens};

/// Nearly every line is one of these. As a struct it is read in one pass, where serde buffers a tagged enum.
#[derive(Deserialize)]
pub struct ItemLine {
    #[serde(rename = "type", with = "ItemLineType")]
    pub stage: Stage,
    pub item: Item,
}

#[derive(Deserialize)]
#[serde(remote = "Stage")]
enum ItemLineType {
    #[serde(rename = "item.started", alias = "item.updated")]
    Started,
    #[serde(rename = "item.completed")]
    Completed,
}

/// The other lines.
#[derive(Deserialize)]
#[serde(tag = "type")]
pub enum Line {
    #[serde(rename = "thread.started")]
    ThreadStarted { thread_id: String },
    #[serde(rename = "item.started", alias = "item.updated")]
    UnknownStarted { item: Fields },
    #[serde(rename = "item.completed")]
    UnknownCompleted { item: Fields },
    /// The usage is the whole thread's.
    #[serde(rename = "turn.completed")]
    TurnCompleted { usage: Option<Tokens> },
    #[serde(rename = "turn.failed")]
    TurnFailed { error: Option<Message> },
    /// Fatal only if `turn.failed` follows.
    #[serde(rename = "error")]
    Error { message: String },
    #[serde(other)]
    Other,
}
