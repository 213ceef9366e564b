//! Reads a Chat Completions stream.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::CALL_EXTRAS;
use crate::event::ErrorCode;
use crate::gateway::dialect::Fault;
use crate::gateway::dialect::json::{Text, is_object};
use crate::gateway::dialect::reader::{Step, Stream, at_output_limit, cut, filtered, parse_event};
use crate::gateway::dialect::reply::{MAX_ITEMS, Reply, too_many_items};

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    model: Option<Text<'a>>,
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Value>,
    error: Option<&'a RawValue>,
    /// Marks an error that is not wrapped in `error`.
    message: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    finish_reason: Option<String>,
    usage: Option<Box<Value>>,
    error: Option<Box<Value>>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    refusal: Option<Text<'a>>,
    reasoning_content: Option<Text<'a>>,
    reasoning: Option<Text<'a>>,
    reasoning_details: Option<Vec<Map<String, Value>>>,
    /// LiteLLM's form of Claude's signed thinking.
    thinking_blocks: Option<Vec<Map<String, Value>>>,
    extra_content: Option<Box<Value>>,
    tool_calls: Option<Vec<CallDelta<'a>>>,
}

impl Delta<'_> {
    fn says_more(&self) -> bool {
        let mut texts = [&self.refusal, &self.reasoning_content, &self.reasoning].into_iter().flatten();
        self.content.is_some_and(|content| content.get() != r#""""#)
            || self.tool_calls.as_ref().is_some_and(|calls| !calls.is_empty())
            || texts.any(|text| !text.is_empty())
    }
}

#[derive(Deserialize)]
struct CallDelta<'a> {
    index: Option<i64>,
    id: Option<String>,
    #[serde(borrow)]
    function: Option<FunctionDelta<'a>>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta<'a> {
    name: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

/// Mistral's content, which is a list when the model reasons.
#[derive(Deserialize)]
struct Part<'a> {
    #[serde(borrow)]
    text: Option<Text<'a>>,
    #[serde(default)]
    thinking: Vec<Part<'a>>,
}

#[derive(Default)]
struct Call {
    index: Option<i64>,
    id: String,
    name: String,
    arguments: Text<'static>,
    extra_content: Option<Value>,
}

#[derive(Default)]
pub struct Chunks {
    calls: Vec<Call>,
    /// The field that reasoning came in, which is the one that it goes back in.
    reasoning: Option<(&'static str, Text<'static>)>,
    details: Vec<Map<String, Value>>,
    thinking_blocks: Vec<Map<String, Value>>,
    extra_content: Option<Value>,
    finish_reason: Option<String>,
    /// Whether usage came by itself after the last delta. Beside a delta it may be only a running count.
    has_closing_usage: bool,
    is_done: bool,
}

impl Stream for Chunks {
    fn read(&mut self, data: &[u8], reply: &mut Reply, out: &mut Vec<u8>) -> Result<Step, Fault> {
        if data == b"[DONE]" {
            self.is_done = true;
            return Ok(Step::Over);
        }
        let chunk: Chunk = parse_event(data)?;
        if reply.model.is_none() {
            reply.model = chunk.model.filter(|model| !model.is_empty()).map(|model| model.decode().into_owned());
        }
        let choices = || chunk.choices.iter().flatten();
        let has_usage = chunk.usage.is_some() || choices().any(|choice| choice.usage.is_some());
        let says_more = choices().filter_map(|choice| choice.delta.as_ref()).any(Delta::says_more);
        self.has_closing_usage = !says_more && (has_usage || self.has_closing_usage);
        reply.report.update(chunk.usage);
        if chunk.error.is_some() || (chunk.choices.is_none() && chunk.message.and_then(Text::of).is_some()) {
            return Err(Fault::of_event(&parse_event(data)?));
        }
        for choice in chunk.choices.unwrap_or_default() {
            reply.report.update(choice.usage.map(|usage| *usage));
            if let Some(error) = choice.error {
                return Err(Fault::of_event(&error));
            }
            if let Some(delta) = choice.delta {
                self.delta(delta, reply, out)?;
            }
            if let Some(reason) = choice.finish_reason.filter(|reason| !reason.is_empty()) {
                self.finish_reason = Some(reason.to_lowercase());
            }
        }
        Ok(Step::Going)
    }

    fn is_usage_final(&self) -> bool {
        self.has_closing_usage || self.finish_reason.is_some()
    }

    fn end(&mut self, reply: &mut Reply) -> Result<(), Fault> {
        match self.finish_reason.as_deref() {
            Some("length" | "max_tokens") => return Err(at_output_limit()),
            Some("model_length" | "model_context_window_exceeded") => {
                return Err(Fault::new(ErrorCode::ContextWindow, "The reply filled the model's context window."));
            }
            Some("content_filter" | "sensitive" | "safety" | "refusal") => return Err(filtered()),
            Some(reason)
                if ["error", "abort", "insufficient", "malformed"].iter().any(|word| reason.contains(word)) =>
            {
                return Err(Fault::new(ErrorCode::ServerError, format!("The gateway gave up the reply: {reason}")));
            }
            Some(_) => {}
            // Some servers never give a reason. `[DONE]` is not enough then: proxies also write it after a cut.
            None => {
                let is_empty = self.calls.is_empty() && !reply.has_message();
                let is_cut = |call: &Call| !is_object(&call.arguments.decode());
                if !self.is_done || !self.has_closing_usage || is_empty || self.calls.iter().any(is_cut) {
                    return Err(cut());
                }
            }
        }

        let mut replay = self.replay();
        let mut extras = Map::new();
        for call in self.calls.drain(..) {
            let id = reply.add_call(&call.id, &call.name, &call.arguments.decode());
            extras.extend(call.extra_content.map(|extra| (id, extra)));
        }
        if !extras.is_empty() {
            replay.insert(CALL_EXTRAS.into(), extras.into());
        }
        reply.replay = (!replay.is_empty()).then(|| replay.into());
        Ok(())
    }
}

impl Chunks {
    fn delta(&mut self, delta: Delta, reply: &mut Reply, out: &mut Vec<u8>) -> Result<(), Fault> {
        // A server that fills several of these fields repeats itself in them.
        let fields = [("reasoning_content", delta.reasoning_content), ("reasoning", delta.reasoning)];
        let thought = fields.into_iter().find_map(|(field, text)| Some((field, text.filter(|text| !text.is_empty())?)));
        if let Some((field, text)) = &thought {
            self.reasoning.get_or_insert((field, Text::default())).1.push(text);
            reply.think(text, out);
        }
        for detail in delta.reasoning_details.unwrap_or_default() {
            if let (None, Some(Value::String(text))) = (&thought, detail.get("text").or(detail.get("summary"))) {
                reply.think(&Text::new(text), out);
            }
            merge(&mut self.details, detail);
        }
        for block in delta.thinking_blocks.unwrap_or_default() {
            merge(&mut self.thinking_blocks, block);
        }
        if let Some(extra) = delta.extra_content {
            self.extra_content = Some(*extra);
        }

        if let Some(content) = delta.content {
            say(content, reply, out)?;
        }
        if let Some(refusal) = delta.refusal.filter(|text| !text.is_empty()) {
            reply.is_refusal = true;
            reply.say(&refusal, out);
        }
        for call in delta.tool_calls.unwrap_or_default() {
            self.call(call, reply)?;
        }
        Ok(())
    }

    fn call(&mut self, delta: CallDelta, reply: &mut Reply) -> Result<(), Fault> {
        let id = delta.id.unwrap_or_default();
        let function = delta.function.unwrap_or_default();
        let name = function.name.unwrap_or_default();
        let arguments = function.arguments.map(|raw| Text::of(raw).unwrap_or_else(|| Text::new(raw.get())));

        // Gemini has no index, and some servers give every call the same one: a named call with a new id is new.
        let by_id = self.calls.iter().rposition(|call| !id.is_empty() && call.id == id && call.index == delta.index);
        let by_index = self.calls.iter().rposition(|call| delta.index.is_none() || call.index == delta.index);
        let starts_another = |call: &Call| {
            let is_other_id = !id.is_empty() && !call.id.is_empty();
            !name.is_empty() && !call.name.is_empty() && (is_other_id || delta.index.is_none())
        };
        let place = match by_id.or(by_index.filter(|place| !starts_another(&self.calls[*place]))) {
            Some(place) => place,
            None if self.calls.len() == MAX_ITEMS => return Err(too_many_items()),
            None => {
                self.calls.push(Call { index: delta.index, ..Call::default() });
                self.calls.len() - 1
            }
        };
        let call = &mut self.calls[place];
        if call.id.is_empty() {
            call.id = id;
        }
        if call.name != name {
            call.name += &name;
        }
        let arguments = arguments.unwrap_or_default();
        reply.bytes_written += arguments.escaped().len();
        call.arguments.push(&arguments);
        call.extra_content = delta.extra_content.or(call.extra_content.take());
        Ok(())
    }

    fn replay(&mut self) -> Map<String, Value> {
        let mut replay = Map::new();
        if !self.details.is_empty() {
            replay.insert("reasoning_details".into(), std::mem::take(&mut self.details).into());
        } else if let Some((field, text)) = &self.reasoning {
            replay.insert((*field).into(), text.decode().into());
        }
        if !self.thinking_blocks.is_empty() {
            replay.insert("thinking_blocks".into(), std::mem::take(&mut self.thinking_blocks).into());
        }
        replay.extend(self.extra_content.take().map(|extra| ("extra_content".into(), extra)));
        replay
    }
}

fn say(content: &RawValue, reply: &mut Reply, out: &mut Vec<u8>) -> Result<(), Fault> {
    if let Some(text) = Text::of(content) {
        reply.say(&text, out);
        return Ok(());
    }
    for part in parse_event::<Vec<Part>>(content.get().as_bytes())? {
        for thought in part.thinking {
            reply.think(&thought.text.unwrap_or_default(), out);
        }
        reply.say(&part.text.unwrap_or_default(), out);
    }
    Ok(())
}

/// Joins the fragments of one text with each other and with the signature that ends them.
fn merge(blocks: &mut Vec<Map<String, Value>>, fragment: Map<String, Value>) {
    let has =
        |block: &Map<String, Value>, key| block.get(key).and_then(Value::as_str).is_some_and(|text| !text.is_empty());
    let continues = |last: &&mut Map<String, Value>| {
        let is_same = ["type", "index"].iter().all(|key| last.get(*key) == fragment.get(*key));
        is_same && !has(last, "signature") && !has(last, "data")
    };
    let Some(last) = blocks.last_mut().filter(continues) else {
        return blocks.push(fragment);
    };
    for (key, value) in fragment {
        match (last.get_mut(&key), value) {
            (Some(Value::String(text)), Value::String(more)) if matches!(&*key, "text" | "summary" | "thinking") => {
                *text += &more;
            }
            (_, Value::Null) => {}
            (_, value) => {
                last.insert(key, value);
            }
        }
    }
}
