//! Passes Codex's request on as it is, but for what is sealed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::gateway::dialect::calls::Calls;
use crate::gateway::dialect::conversation::LOST_SUMMARY;
use crate::gateway::dialect::json::{Text, Writer};
use crate::gateway::dialect::request::{Item, parse};
use crate::gateway::dialect::seal::{Opened, Seal};
use crate::gateway::dialect::tools::Tools;
use crate::gateway::dialect::{Fault, Target};

#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    model: &'a RawValue,
    input: Vec<&'a RawValue>,
    tools: Option<&'a RawValue>,
    max_output_tokens: Option<&'a RawValue>,
}

/// Nothing if the request is in a form that only the model which it names can read.
pub fn write(body: &Bytes, target: &Target, model: &str, seal: &Seal) -> Result<Option<(Bytes, Calls)>, Fault> {
    let outline: Outline = parse(body)?;
    let is_other_model = Text::of(outline.model).is_none_or(|requested| requested.decode() != model);
    let mut tools = Tools::default();
    if let Some(list) = outline.tools {
        tools.add(list)?;
    }

    let mut history = History::new(seal, target.quirks.no_reasoning);
    for raw in &outline.input {
        let kind = kind_of(raw)?;
        if kind == "additional_tools" && is_other_model {
            return Ok(None);
        }
        if matches!(kind, "additional_tools" | "tool_search_output")
            && let Some(list) = parse::<Item>(raw.get().as_bytes())?.tools
        {
            tools.add(list)?;
        }
        history.add(kind, raw)?;
    }
    history.drop_lone_reasoning();

    let mut edits = Vec::new();
    if is_other_model || target.max_output_tokens.is_some() {
        let mut replacement = json!(model).to_string();
        if let Some(limit) = target.max_output_tokens.filter(|_| outline.max_output_tokens.is_none()) {
            replacement += &format!(r#","max_output_tokens":{limit}"#);
        }
        edits.push((span(body, outline.model), vec![Cow::Owned(replacement)]));
    }
    if let (true, Some(first), Some(last)) = (history.is_changed, outline.input.first(), outline.input.last()) {
        edits.push((span(body, first).start..span(body, last).end, history.items));
    }
    Ok(Some((splice(body, edits), Calls::native(&tools))))
}

/// Codex puts the type first, so a long item is not read twice.
fn kind_of(item: &RawValue) -> Result<&str, Fault> {
    let first = item.get().strip_prefix(r#"{"type":""#).and_then(|rest| rest.split_once('"'));
    match first {
        Some((kind, _)) => Ok(kind),
        None => parse(item.get().as_bytes()).map(|item: Item| item.kind),
    }
}

struct History<'a> {
    seal: &'a Seal,
    no_reasoning: bool,
    sealed_field: Finder<'static>,
    items: Vec<Cow<'a, str>>,
    is_changed: bool,
    /// How many of the last items are reasoning.
    trailing_reasoning: usize,
    /// OpenAI refuses an item with an id if the reasoning that led to it is missing.
    has_lost_reasoning: bool,
}

impl<'a> History<'a> {
    fn new(seal: &'a Seal, no_reasoning: bool) -> Self {
        Self {
            seal,
            no_reasoning,
            sealed_field: Finder::new(r#""encrypted_content":"codex-host."#),
            items: Vec::new(),
            is_changed: false,
            trailing_reasoning: 0,
            has_lost_reasoning: false,
        }
    }

    fn add(&mut self, kind: &str, raw: &'a RawValue) -> Result<(), Fault> {
        let json = raw.get();
        if kind == "reasoning" {
            let item: Item = parse(json.as_bytes())?;
            let own = self.seal.open_reasoning(item.encrypted_content.as_ref()).filter(|_| !self.no_reasoning);
            self.is_changed = true;
            self.has_lost_reasoning = own.is_none();
            self.trailing_reasoning += usize::from(own.is_some());
            self.items.extend(own.map(Cow::Owned));
            return Ok(());
        }

        let follows_reasoning = self.has_lost_reasoning || self.trailing_reasoning > 0;
        let is_models = follows_reasoning
            && (kind.ends_with("_call")
                || (kind == "message" && parse::<Item>(json.as_bytes())?.role == Some("assistant")));
        if !is_models {
            self.drop_lone_reasoning();
            self.has_lost_reasoning = false;
        }
        self.trailing_reasoning = 0;

        let may_be_sealed = !kind.ends_with("_output") && self.sealed_field.find(json.as_bytes()).is_some();
        if self.has_lost_reasoning || may_be_sealed {
            self.is_changed = true;
            self.items.push(self.rewrite(kind, json)?.into());
        } else {
            self.items.push(json.into());
        }
        Ok(())
    }

    fn drop_lone_reasoning(&mut self) {
        self.items.truncate(self.items.len() - std::mem::take(&mut self.trailing_reasoning));
    }

    fn rewrite(&self, kind: &str, json: &str) -> Result<String, Fault> {
        let mut out = Writer::with_capacity(json.len());
        out.open("{");
        for (key, value) in parse::<BTreeMap<String, &RawValue>>(json.as_bytes())? {
            let stored = Text::of(value).filter(|_| key == "encrypted_content");
            match stored.as_ref().map(|stored| self.seal.open(stored)) {
                Some(Opened::Own(data)) => {
                    out.key(&key).text(&data);
                }
                Some(Opened::Foreign) if kind.ends_with("compaction") => return Ok(lost_summary().to_string()),
                Some(Opened::Foreign) => {}
                _ if key == "id" && self.has_lost_reasoning => {}
                // An unsealed compaction is all that is left of its thread, so it is worth a try.
                Some(Opened::Unsealed) | None => {
                    out.key(&key).raw(value.get());
                }
            }
        }
        out.close("}");
        Ok(String::from_utf8_lossy(&out.into_bytes()).into_owned())
    }
}

fn lost_summary() -> Value {
    json!({ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": LOST_SUMMARY }] })
}

/// Where a value that borrows from `body` lies in it.
fn span(body: &[u8], value: &RawValue) -> Range<usize> {
    let start = value.get().as_ptr().addr() - body.as_ptr().addr();
    start..start + value.get().len()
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
