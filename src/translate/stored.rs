//! Translates a stored turn into the events that it gave when it ran.

use std::collections::{HashSet, VecDeque};

use serde::Deserialize;
use serde_json::Value;

use super::Context;
use super::item::{Agent, Items};
use super::raw::text_of;
use crate::event::{Event, Usage};
use crate::operation::Progress;
use crate::protocol::item::{Fields, Item, Stage};
use crate::protocol::log::ToolRecord;

/// What a turn's rollout has, and its items have not.
#[derive(Default)]
pub struct Unlisted {
    /// In order, each after the id of the item before it.
    pub calls: VecDeque<(String, ToolRecord)>,
    pub usage: Usage,
    pub model: Option<String>,
}

pub struct Replay {
    /// The prompt, and then what the turn was steered with.
    pub inputs: Vec<String>,
    pub events: Vec<Event>,
    pub is_answered: bool,
}

pub fn replay(
    context: Context,
    thread_id: &str,
    stored: Vec<Fields>,
    mut calls: VecDeque<(String, ToolRecord)>,
) -> Replay {
    let agent = Agent { thread_id: Some(thread_id), is_root: true };
    let id_of = |item: &Fields| item.get("id").and_then(Value::as_str).unwrap_or_default().to_owned();
    let listed: HashSet<_> = stored.iter().map(id_of).collect();
    // No bridge is there to show the host's tools, so they pass as any server's, and then get their own names back.
    let host_prefix = context.bridge_name.as_ref().map(|name| format!("mcp__{name}__"));
    let mut items = Items::new(Context { bridge_name: None, ..context });
    let (mut progress, mut inputs) = (Progress::default(), Vec::new());

    let mut stored = stored.into_iter().peekable();
    while let Some(fields) = stored.next() {
        let (id, fields) = (id_of(&fields), Value::Object(fields));
        if fields["type"] == "userMessage" {
            inputs.push(text_of(&fields["content"]));
        }
        let stage = if fields["status"] == "inProgress" { Stage::Started } else { Stage::Completed };
        let item = Item::deserialize(&fields).or_else(|_| serde_json::from_value(fields).map(Item::Other));
        if let Ok(item) = item {
            if stage == Stage::Completed {
                items.note_if_action(&item, agent);
            }
            items.push(item, stage, agent, &mut progress);
        }
        let is_last = stored.peek().is_none();
        while let Some((_, record)) = calls.pop_front_if(|(before, _)| is_last || *before == id) {
            if !listed.contains(&record.call_id) {
                items.unlisted(&record, agent, &mut progress.events);
            } else if record.name == "apply_patch" {
                // Its item does not say why it failed.
                items.returned(&record, agent, &mut progress.events);
            }
        }
        items.settle(agent, &mut progress.events);
    }

    for event in &mut progress.events {
        if let Event::ToolCallStart { tool_name, .. } | Event::ToolResult { tool_name, .. } = event
            && let Some(own_name) = host_prefix.as_ref().and_then(|prefix| tool_name.strip_prefix(prefix))
        {
            *tool_name = own_name.to_owned();
        }
    }
    Replay { inputs, events: progress.events, is_answered: items.is_answered() }
}
