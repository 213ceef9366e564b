//! The lines of `codex exec --json`.

use serde::Deserialize;

use crate::codex::item::wire::{Item, Message, Tokens};

#[derive(Deserialize)]
#[serde(tag = "type")]
pub enum Line {
    #[serde(rename = "thread.started")]
    ThreadStarted { thread_id: String },
    #[serde(rename = "item.started", alias = "item.updated")]
    ItemStarted { item: Item },
    #[serde(rename = "item.completed")]
    ItemCompleted { item: Item },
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
