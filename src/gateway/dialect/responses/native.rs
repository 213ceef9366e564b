//! Passes Codex's request on as it is, but for what is sealed.

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;
use serde_json::json;

use crate::gateway::dialect::cursor::Cursor;
use crate::gateway::dialect::json::{Text, Writer};
use crate::gateway::dialect::request::{Body, Item, unreadable};
use crate::gateway::dialect::seal::{Opened, Seal};
use crate::gateway::dialect::{Fault, Omission, Target};

/// `body` must have been read from `bytes`.
pub fn write(bytes: &Bytes, body: &Body, target: &Target, seal: &Seal) -> Result<(Bytes, Vec<Omission>), Fault> {
    let mut history = History {
        drops_compaction: target.quirks.no_compaction,
        in_place_of_summary: target.in_place_of_summary(),
        ..History::default()
    };
    for item in &body.input {
        if item.kind == "reasoning" {
            // OpenAI refuses reasoning in plain text, which another model may have left unsealed.
            let is_anothers = |json: &String| json == item.json && !item.content.is_empty();
            let own = seal.open_reasoning(item).filter(|json| !target.quirks.no_reasoning && !is_anothers(json));
            history.add_reasoning(own);
        } else {
            history.add(item, seal).ok_or_else(unreadable)?;
        }
    }
    history.drop_lone_reasoning();

    let mut edits = Vec::new();
    let limit = target.max_output_tokens.filter(|_| body.max_output_tokens.is_none());
    if target.model.is_some() || limit.is_some() {
        let mut fields = vec![target.model.map_or(body.model.into(), |model| json!(model).to_string().into())];
        fields.extend(limit.map(|limit| format!(r#""max_output_tokens":{limit}"#).into()));
        edits.push((span(bytes, body.model), fields));
    }
    if let (true, Some(first), Some(last)) = (history.is_changed, body.input.first(), body.input.last()) {
        edits.push((span(bytes, first.json).start..span(bytes, last.json).end, history.items));
    }
    Ok((splice(bytes, edits), history.omissions))
}

#[derive(Default)]
struct History<'a> {
    items: Vec<Cow<'a, str>>,
    is_changed: bool,
    drops_compaction: bool,
    in_place_of_summary: &'a str,
    omissions: Vec<Omission>,
    /// How many of the last items are reasoning.
    trailing_reasoning: usize,
    /// OpenAI refuses an item with an id if the reasoning that led to it is missing.
    has_lost_reasoning: bool,
}

impl<'a> History<'a> {
    fn add_reasoning(&mut self, own: Option<String>) {
        self.is_changed = true;
        self.has_lost_reasoning = own.is_none();
        self.trailing_reasoning += usize::from(own.is_some());
        self.items.extend(own.map(Cow::Owned));
    }

    fn add(&mut self, item: &Item<'a>, seal: &Seal) -> Option<()> {
        let is_models = item.kind.ends_with("_call") || item.role == Some("assistant");
        if !is_models {
            self.drop_lone_reasoning();
            self.has_lost_reasoning = false;
        }
        self.trailing_reasoning = 0;
        if self.has_lost_reasoning || item.encrypted_content.is_some() {
            self.is_changed = true;
            let rewritten = self.rewrite(item, seal)?;
            self.items.push(rewritten.into());
        } else {
            self.items.push(item.json.into());
        }
        Some(())
    }

    fn drop_lone_reasoning(&mut self) {
        self.items.truncate(self.items.len() - std::mem::take(&mut self.trailing_reasoning));
    }

    fn rewrite(&mut self, item: &Item, seal: &Seal) -> Option<String> {
        let is_compaction = item.kind.ends_with("compaction");
        let encrypted: Option<Text> = match item.encrypted_content.as_ref().map(|stored| seal.open(stored)) {
            Some(_) if is_compaction && self.drops_compaction => return Some(self.lose_summary()),
            Some(Opened::Own(data)) => Some(data),
            Some(Opened::Foreign) if is_compaction => return Some(self.lose_summary()),
            // An unsealed compaction is all that is left of its thread, so it is worth a try.
            Some(Opened::Unsealed) if is_compaction => item.encrypted_content.clone(),
            _ => None,
        };
        let mut out = Writer::with_capacity(item.json.len());
        out.open("{");
        Cursor::new(item.json).object(|key, cursor| {
            let value = cursor.value()?;
            let is_left_out = key == "encrypted_content" || (key == "id" && self.has_lost_reasoning);
            if !is_left_out {
                out.key(key).raw(value);
            }
            Some(())
        })?;
        if let Some(data) = &encrypted {
            out.key("encrypted_content").text(data);
        }
        out.close("}");
        String::from_utf8(out.into_bytes().into()).ok()
    }

    fn lose_summary(&mut self) -> String {
        self.omissions.push(Omission::Summary);
        json!({ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": self.in_place_of_summary }] })
            .to_string()
    }
}

/// Where a value that borrows from `body` lies in it.
fn span(body: &[u8], value: &str) -> Range<usize> {
    let start = value.as_ptr().addr() - body.as_ptr().addr();
    start..start + value.len()
}

/// Replaces each range with its values, joined by commas.
fn splice(body: &Bytes, mut edits: Vec<(Range<usize>, Vec<Cow<str>>)>) -> Bytes {
    if edits.is_empty() {
        return body.clone();
    }
    edits.sort_by_key(|(range, _)| range.start);
    let mut out = Vec::with_capacity(body.len() + 1024);
    let mut copied = 0;
    for (range, values) in edits {
        out.extend_from_slice(&body[copied..range.start]);
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            out.extend_from_slice(value.as_bytes());
        }
        copied = range.end;
    }
    out.extend_from_slice(&body[copied..]);
    out.into()
}
