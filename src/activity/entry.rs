//! Gathers a turn's deltas into the entries of a log.

use std::mem::take;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::event::{Block, ErrorCategory, Event, ModelUsage, NoticeKind, StopReason, Usage};

/// What has begun and is not yet finished.
#[derive(Debug, Default)]
pub struct Entries {
    text: String,
    thinking: String,
    calls: Vec<Call>,
}

#[derive(Debug)]
struct Call {
    id: String,
    name: String,
    arguments: String,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    entry: Entry<'a>,
    timestamp: String,
}

/// GSD reads the `message` entries and passes over the others.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Entry<'a> {
    Message {
        message: Message<'a>,
    },
    Thread {
        thread_id: &'a str,
    },
    Notice {
        kind: NoticeKind,
        message: &'a str,
    },
    Compaction,
    Completion {
        usage: Usage,
        stop_reason: StopReason,
        #[serde(flatten)]
        cost: Cost<'a>,
    },
    Error {
        message: &'a str,
        category: ErrorCategory,
        #[serde(skip_serializing_if = "Option::is_none")]
        usage: Option<Usage>,
        #[serde(flatten)]
        cost: Cost<'a>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Cost<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    model: &'a Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost_usd: &'a Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage_by_model: &'a Option<Vec<ModelUsage>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    is_estimate: &'a Option<bool>,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Message<'a> {
    Assistant {
        content: [Part; 1],
    },
    ToolResult {
        tool_call_id: &'a str,
        tool_name: &'a str,
        is_error: bool,
        content: &'a [Block],
        #[serde(skip_serializing_if = "Option::is_none")]
        details: Option<&'a Value>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Part {
    Text { text: String },
    Thinking { thinking: String },
    ToolCall { name: String, id: String, arguments: Value },
}

impl Entries {
    /// Appends a line to `out` for each entry that `event` finishes.
    pub fn push(&mut self, event: &Event, out: &mut Vec<u8>) -> serde_json::Result<()> {
        if matches!(event, Event::Completion { .. } | Event::Error { .. }) {
            let unfinished = [self.end_thinking(), self.end_text()].into_iter().flatten();
            unfinished.chain(self.calls.drain(..).map(Call::into_entry)).try_for_each(|entry| write(entry, out))?;
        }
        self.finished_by(event).map_or(Ok(()), |entry| write(entry, out))
    }

    fn finished_by<'a>(&mut self, event: &'a Event) -> Option<Entry<'a>> {
        match event {
            Event::TextDelta { text } => self.text.push_str(text),
            Event::TextEnd { abandoned: true, .. } => self.text.clear(),
            Event::TextEnd { .. } => return self.end_text(),
            Event::ThinkingDelta { thinking } => self.thinking.push_str(thinking),
            Event::ThinkingEnd => return self.end_thinking(),
            Event::ToolCallStart { tool_call_id, tool_name, .. } => {
                self.calls.push(Call { id: tool_call_id.clone(), name: tool_name.clone(), arguments: String::new() });
            }
            Event::ToolCallDelta { tool_call_id, delta } => {
                self.calls.iter_mut().rfind(|call| call.id == *tool_call_id)?.arguments.push_str(delta);
            }
            Event::ToolCallEnd { tool_call_id } => {
                let index = self.calls.iter().rposition(|call| call.id == *tool_call_id)?;
                return Some(self.calls.remove(index).into_entry());
            }
            // The result holds the whole output, and the completion the whole usage.
            Event::ToolOutputDelta { .. } | Event::Usage { .. } | Event::Quota { .. } | Event::ReplyEnd { .. } => {}
            Event::ToolResult { tool_call_id, tool_name, result } => {
                let (is_error, content) = (result.is_error, &result.content);
                let details = result.details.as_ref().map(|details| &details.value);
                let message = Message::ToolResult { tool_call_id, tool_name, is_error, content, details };
                return Some(Entry::Message { message });
            }
            Event::ThreadStarted { thread_id } => return Some(Entry::Thread { thread_id }),
            Event::Compaction => return Some(Entry::Compaction),
            Event::Notice { kind, message } => return Some(Entry::Notice { kind: *kind, message }),
            Event::Completion { usage, stop_reason, model, cost_usd, usage_by_model, is_estimate } => {
                let cost = Cost { model, cost_usd, usage_by_model, is_estimate };
                return Some(Entry::Completion { usage: *usage, stop_reason: *stop_reason, cost });
            }
            Event::Error { message, category, usage, model, cost_usd, usage_by_model, is_estimate, .. } => {
                let cost = Cost { model, cost_usd, usage_by_model, is_estimate };
                return Some(Entry::Error { message, category: *category, usage: *usage, cost });
            }
        }
        None
    }

    fn end_text(&mut self) -> Option<Entry<'static>> {
        (!self.text.is_empty()).then(|| assistant(Part::Text { text: take(&mut self.text) }))
    }

    fn end_thinking(&mut self) -> Option<Entry<'static>> {
        (!self.thinking.is_empty()).then(|| assistant(Part::Thinking { thinking: take(&mut self.thinking) }))
    }
}

impl Call {
    fn into_entry(self) -> Entry<'static> {
        let arguments = match serde_json::from_str(&self.arguments) {
            Ok(arguments) => arguments,
            Err(_) if self.arguments.is_empty() => Value::Object(Map::new()),
            Err(_) => Value::Object(Map::from_iter([("raw".into(), self.arguments.into())])),
        };
        assistant(Part::ToolCall { name: self.name, id: self.id, arguments })
    }
}

fn assistant(part: Part) -> Entry<'static> {
    Entry::Message { message: Message::Assistant { content: [part] } }
}

fn write(entry: Entry<'_>, out: &mut Vec<u8>) -> serde_json::Result<()> {
    serde_json::to_writer(&mut *out, &Line { entry, timestamp: format!("{:.3}", jiff::Timestamp::now()) })?;
    out.push(b'\n');
    Ok(())
}
