//! Reads a Messages stream.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Replay;
use crate::event::ErrorCode;
use crate::gateway::dialect::Fault;
use crate::gateway::dialect::json::Text;
use crate::gateway::dialect::reader::{Step, Stream, at_output_limit, cut, filtered, parse_event};
use crate::gateway::dialect::reply::{MAX_ITEMS, Reply, too_many_items};

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", default)]
    kind: &'a str,
    index: Option<u64>,
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    content_block: Option<Box<Value>>,
    message: Option<Box<Value>>,
    usage: Option<Box<Value>>,
    error: Option<Box<Value>>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    text: Option<Text<'a>>,
    thinking: Option<Text<'a>>,
    signature: Option<Text<'a>>,
    partial_json: Option<Text<'a>>,
    stop_reason: Option<String>,
}

struct Block {
    index: Option<u64>,
    start: Value,
    /// The text, the thinking or the arguments.
    body: Text<'static>,
    signature: Text<'static>,
}

impl Block {
    fn kind(&self) -> &str {
        self.start["type"].as_str().unwrap_or_default()
    }

    fn is_thinking(&self) -> bool {
        matches!(self.kind(), "thinking" | "redacted_thinking")
    }
}

#[derive(Default)]
pub struct Events {
    blocks: Vec<Block>,
    stop_reason: Option<String>,
}

impl Stream for Events {
    fn read(&mut self, data: &[u8], reply: &mut Reply, out: &mut Vec<u8>) -> Result<Step, Fault> {
        if data == b"[DONE]" {
            return Ok(Step::Over);
        }
        let event: Event = parse_event(data)?;
        reply.report.update(event.usage.map(|usage| *usage));
        if event.kind == "error" || event.error.is_some() {
            return Err(Fault::of_event(&parse_event(data)?));
        }
        match (event.kind, event.delta) {
            ("content_block_delta", Some(delta)) => self.delta(event.index, delta, reply, out)?,
            ("content_block_start", _) => {
                let start = event.content_block.map(|block| *block).unwrap_or_default();
                let [text, thinking, signature] =
                    ["text", "thinking", "signature"].map(|key| start[key].as_str().map(Text::new));
                self.start(event.index, start)?;
                let first = Delta { text, thinking, signature, partial_json: None, stop_reason: None };
                self.delta(event.index, first, reply, out)?;
            }
            ("message_start", _) => {
                let message = event.message.unwrap_or_default();
                reply.model = message["model"].as_str().map(str::to_owned);
                reply.report.update(message.get("usage").cloned());
            }
            ("message_delta", Some(delta)) => self.stop_reason = delta.stop_reason.or(self.stop_reason.take()),
            ("message_stop", _) => return Ok(Step::Over),
            ("ping", _) => return Ok(Step::Ping),
            _ => {}
        }
        Ok(Step::Going)
    }

    fn is_usage_final(&self) -> bool {
        self.stop_reason.is_some()
    }

    fn end(&mut self, reply: &mut Reply) -> Result<(), Fault> {
        match self.stop_reason.as_deref() {
            None => return Err(cut()),
            Some("max_tokens") => return Err(at_output_limit()),
            Some("refusal") => return Err(filtered()),
            Some("model_context_window_exceeded") => {
                return Err(Fault::new(ErrorCode::ContextWindow, "The reply filled the model's context window."));
            }
            Some("pause_turn") => reply.response["end_turn"] = false.into(),
            Some(_) => {}
        }
        for block in self.blocks.iter().filter(|block| block.kind() == "tool_use") {
            let [id, name] = ["id", "name"].map(|key| block.start[key].as_str().unwrap_or_default());
            let arguments =
                if block.body.is_empty() { block.start["input"].to_string().into() } else { block.body.decode() };
            reply.add_call(id, name, &arguments);
        }
        reply.replay = self.replay().map(|replay| json!(replay));
        Ok(())
    }
}

impl Events {
    fn start(&mut self, index: Option<u64>, start: Value) -> Result<(), Fault> {
        if self.blocks.len() == MAX_ITEMS {
            return Err(too_many_items());
        }
        self.blocks.push(Block { index, start, body: Text::default(), signature: Text::default() });
        Ok(())
    }

    fn delta(&mut self, index: Option<u64>, delta: Delta, reply: &mut Reply, out: &mut Vec<u8>) -> Result<(), Fault> {
        // A block whose start was lost may be a call.
        let block = self.blocks.iter_mut().rfind(|block| block.index == index).ok_or_else(cut)?;
        if let Some(text) = &delta.text {
            reply.say(text, out);
        }
        if let Some(thinking) = &delta.thinking {
            reply.think(thinking, out);
        }
        reply.bytes_written += delta.partial_json.as_ref().map_or(0, |json| json.escaped().len());
        block.body.push(&delta.text.or(delta.thinking).or(delta.partial_json).unwrap_or_default());
        block.signature.push(&delta.signature.unwrap_or_default());
        Ok(())
    }

    fn replay(&self) -> Option<Replay> {
        let last = self.blocks.iter().rposition(Block::is_thinking)?;
        let is_interleaved = !self.blocks[..last].iter().all(Block::is_thinking);
        let kept = if is_interleaved { &self.blocks[..] } else { &self.blocks[..=last] };
        let blocks = kept.iter().filter_map(|block| match block.kind() {
            "thinking" => Some(
                json!({ "type": "thinking", "thinking": block.body.decode(), "signature": block.signature.decode() }),
            ),
            "redacted_thinking" => Some(block.start.clone()),
            "text" if !block.body.is_blank() => Some(json!({ "type": "text", "text": block.body.decode() })),
            "tool_use" => Some(json!({ "type": "tool_use" })),
            _ => None,
        });
        Some(Replay { blocks: blocks.collect(), has_text: is_interleaved })
    }
}
