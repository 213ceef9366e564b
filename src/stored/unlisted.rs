//! Reads from a thread's rollout what Codex leaves out of its turns: the calls that had no item, and the usage.

use std::collections::HashMap;

use memchr::memmem;
use serde::Deserialize;

use super::rollout::Rollout;
use crate::protocol::history::RawItem;
use crate::protocol::item::Tokens;
use crate::translate::raw::RawCalls;
use crate::translate::stored::Unlisted;

/// A record's types stand at its start, before anything that a model or a user wrote.
const HEAD: usize = 160;

#[derive(Deserialize)]
struct Line<Payload> {
    payload: Payload,
}

#[derive(Deserialize)]
struct Completed {
    turn_id: String,
    item: ItemId,
}

#[derive(Deserialize)]
struct ItemId {
    id: String,
}

#[derive(Deserialize)]
struct Used {
    turn_id: String,
    turn_token_usage: Tokens,
    model: Option<String>,
}

/// By the turn's id. Blocks.
pub fn read(rollout: &Rollout) -> HashMap<String, Unlisted> {
    let mut turns = HashMap::<String, Unlisted>::new();
    let (mut calls, mut latest) = (RawCalls::default(), None);
    for line in rollout.lines() {
        let is = |kind: &str| memmem::find(&line[..line.len().min(HEAD)], kind.as_bytes()).is_some();
        if is(r#""type":"item_completed""#) {
            latest = serde_json::from_slice::<Line<Completed>>(&line).ok().map(|line| line.payload);
        } else if is(r#""type":"token_usage_record""#) {
            if let Ok(Line { payload: Used { turn_id, turn_token_usage, model } }) = serde_json::from_slice(&line) {
                let turn = turns.entry(turn_id).or_default();
                turn.usage = turn_token_usage.into();
                turn.model = model;
            }
        } else if (is(r#""type":"function_call"#) || is(r#""type":"custom_tool_call"#))
            && let Ok(Line::<RawItem> { payload }) = serde_json::from_slice(&line)
            && let Some(record) = calls.push(payload)
            && let Some(Completed { turn_id, item }) = &latest
            // Most calls have just had their item, and their output need not be kept twice.
            && !(record.is_success && item.id == record.call_id)
        {
            turns.entry(turn_id.clone()).or_default().calls.push_back((item.id.clone(), record));
        }
    }
    turns
}
