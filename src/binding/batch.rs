//! Packs events in the forms that cost the main thread least. `js/batch.ts` unpacks them.

use napi::bindgen_prelude::Either;
use serde::Serialize;
use serde_json::Value;

use codex_host::event::{Block, Details, Event, ToolResult};

/// Events past this size are cheaper to build as objects than to parse.
const LARGE_EVENT: usize = 2 << 10;

/// In order. A string is a JSON array of [`Small`].
pub type Batch = Vec<Either<String, Value>>;

/// The commonest events go without their keys.
#[derive(Serialize)]
#[serde(untagged)]
enum Small<'a> {
    TextDelta(&'a str),
    /// A call's start, delta and end: its id, name, arguments and detail.
    Call(&'a str, &'a str, &'a str, Option<&'a str>),
    /// A result that is one text: the call's id and name, the text, whether it is an error, and the details.
    Result(&'a str, &'a str, &'a str, bool, Option<&'a Details>),
    Other(&'a Event),
}

pub fn pack(events: Vec<Event>) -> serde_json::Result<Batch> {
    let mut batch = Batch::new();
    let mut events = events.into_iter().peekable();
    while events.peek().is_some() {
        let small: Vec<_> = std::iter::from_fn(|| events.next_if(|event| event.weight() < LARGE_EVENT)).collect();
        if !small.is_empty() {
            batch.push(Either::A(serde_json::to_string(&shorten(&small))?));
        }
        batch.extend(events.next().map(into_value).transpose()?.map(Either::B));
    }
    Ok(batch)
}

fn shorten(mut events: &[Event]) -> Vec<Small<'_>> {
    let mut shortened = Vec::with_capacity(events.len());
    loop {
        let small;
        (small, events) = match events {
            [] => return shortened,
            [Event::TextDelta { text }, rest @ ..] => (Small::TextDelta(text), rest),
            [
                Event::ToolCallStart { tool_call_id, tool_name, detail },
                Event::ToolCallDelta { delta, .. },
                Event::ToolCallEnd { .. },
                rest @ ..,
            ] => (Small::Call(tool_call_id, tool_name, delta, detail.as_deref()), rest),
            [
                Event::ToolResult { tool_call_id, tool_name, result: ToolResult { content, is_error, details } },
                rest @ ..,
            ] if matches!(content[..], [Block::Text { .. }]) => {
                let text = content[0].text().unwrap_or_default();
                (Small::Result(tool_call_id, tool_name, text, *is_error, details.as_ref()), rest)
            }
            [other, rest @ ..] => (Small::Other(other), rest),
        };
        shortened.push(small);
    }
}

/// Moves a tool's output instead of copying it.
fn into_value(mut event: Event) -> serde_json::Result<Value> {
    let Event::ToolResult { result, .. } = &mut event else { return serde_json::to_value(event) };
    let content = std::mem::take(&mut result.content);
    let mut value = serde_json::to_value(event)?;
    value["result"]["content"] = content.into_iter().map(Value::from).collect();
    Ok(value)
}
