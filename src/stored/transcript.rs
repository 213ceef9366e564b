//! Retells the work behind a summary that OpenAI has encrypted, for a model that cannot read it.

use serde::Deserialize;
use serde_json::Value;

use super::rollout::Rollout;
use crate::protocol::history::RawItem;
use crate::translate::raw::text_of;

const LONGEST_MESSAGE: usize = 4000;
const LONGEST_ACTION: usize = 400;
const OPENING: &str = "[What you said and did earlier in this conversation. Parts marked … are left out.]";

struct Entry {
    text: String,
    is_message: bool,
}

/// What came before the last such summary, in about `room` bytes.
pub fn before_encrypted_summary(rollout: &Rollout, room: usize) -> Option<String> {
    let mut entries = Vec::new();
    let mut summarised = 0;
    for record in rollout.lines().filter_map(|line| serde_json::from_slice::<Value>(&line).ok()) {
        let payload = &record["payload"];
        let mut kept = payload["replacement_history"].as_array().into_iter().flatten();
        if kept.any(|item| item["encrypted_content"].is_string()) {
            summarised = entries.len();
        } else if record["type"] == "response_item" {
            entries.extend(RawItem::deserialize(payload).ok().and_then(entry_of));
        }
    }
    entries.truncate(summarised);
    (summarised > 0).then(|| retell(&entries, room))
}

/// Codex keeps the user's own messages beside a summary.
fn entry_of(item: RawItem) -> Option<Entry> {
    let (text, is_message) = match item {
        RawItem::Message { role, content } if role == "assistant" => (format!("You said: {}", text_of(&content)), true),
        RawItem::Call { name, arguments, .. } => (format!("You called {name}: {arguments}"), false),
        RawItem::Output { output, .. } => (format!("It gave: {}", text_of(&output)), false),
        RawItem::Message { .. } | RawItem::Other => return None,
    };
    Some(Entry { text: clip(&text, if is_message { LONGEST_MESSAGE } else { LONGEST_ACTION }), is_message })
}

/// Never inside a word: half a key would not be known for one, and so not be hidden.
fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let start = text[..text.floor_char_boundary(limit)].trim_end_matches(|letter: char| letter.is_ascii_graphic());
    format!("{start}…")
}

/// Messages have the first claim on the room, and the latest of each kind come first.
fn retell(entries: &[Entry], mut room: usize) -> String {
    let mut texts = vec!["…"; entries.len()];
    for is_message in [true, false] {
        for (place, entry) in entries.iter().enumerate().rev().filter(|(_, entry)| entry.is_message == is_message) {
            let Some(left) = room.checked_sub(entry.text.len()) else { break };
            room = left;
            texts[place] = &entry.text;
        }
    }
    texts.dedup();
    format!("{OPENING}\n\n{}", texts.join("\n\n"))
}

#[test]
fn messages_are_kept_before_actions_and_the_latest_before_the_rest() {
    let entries = [("said", true), ("ran 1", false), ("ran 2", false), ("ran 3", false)];
    let entries = entries.map(|(text, is_message)| Entry { text: text.into(), is_message });
    assert_eq!(retell(&entries, 10), format!("{OPENING}\n\nsaid\n\n…\n\nran 3"));
    assert_eq!(clip("the key sk-12345", 12), "the key …");
}
