//! Each quirk of a real gateway, as a small case.

mod anthropic;
mod chat;
mod faults;
mod history;
mod responses;
mod streams;
mod tools;

use serde_json::{Value, json};

use super::Dialect::{Anthropic, Chat, Responses};
use super::*;
use crate::event::ErrorCode;

/// A gateway, and the model that Codex asks it for.
#[derive(Clone, Copy)]
struct Upstream {
    dialect: Dialect,
    address: &'static str,
    model: &'static str,
    replacement: Option<&'static str>,
    max_output_tokens: Option<u64>,
    quirks: Quirks,
}

fn upstream(dialect: Dialect, model: &'static str) -> Upstream {
    let address = "http://gateway.test/v1";
    Upstream { dialect, address, model, replacement: None, max_output_tokens: None, quirks: Quirks::default() }
}

/// Native Responses, plain Responses, chat and Anthropic.
fn every_upstream() -> [Upstream; 4] {
    [upstream(Responses, "gpt-5.5"), upstream(Responses, "m"), upstream(Chat, "m"), upstream(Anthropic, "m")]
}

impl Upstream {
    fn at(self, address: &'static str) -> Self {
        Self { address, ..self }
    }

    fn translate(self, body: &str) -> Result<Request, Fault> {
        let Self { dialect, address: identity, replacement: model, max_output_tokens, quirks, .. } = self;
        let target = Target {
            dialect,
            identity,
            address: &identity.parse().unwrap(),
            model,
            max_output_tokens,
            quirks,
            storage: Storage::default(),
        };
        translate_request(&body.to_owned().into(), &target)
    }

    /// `fields` are laid over a request with one prompt.
    fn request(self, fields: Value) -> Request {
        let mut body = json!({ "model": self.model, "input": [user("Go.")] });
        body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.translate(&body.to_string()).unwrap()
    }

    fn body(self, fields: Value) -> Value {
        serde_json::from_slice(&self.request(fields).body).unwrap()
    }

    fn read(self, events: &[Value]) -> Read {
        read_bytes(self.request(json!({ "tools": tools() })).reader, stream(events).as_bytes(), 5)
    }

    /// The same upstream once it has learnt from a 400.
    fn refusing(self, message: &str) -> Option<Self> {
        let quirks = self.request(json!({})).shape.after_fault(&classify_words(Some(400), message))?;
        Some(Self { quirks, ..self })
    }
}

fn stream(events: &[Value]) -> String {
    let data = |event: &Value| event.as_str().map_or_else(|| event.to_string(), str::to_owned);
    events.iter().map(|event| format!("data: {}\n\n", data(event))).collect()
}

fn events_of(bytes: &[u8]) -> Vec<Value> {
    let data = str::from_utf8(bytes).unwrap().lines().filter_map(|line| line.strip_prefix("data: "));
    data.map(|json| serde_json::from_str(json).unwrap()).collect()
}

fn read_bytes(mut reader: Reader, bytes: &[u8], chunk_size: usize) -> Read {
    let mut out = Vec::new();
    for chunk in bytes.chunks(chunk_size) {
        reader.push(chunk, &mut out);
    }
    let ending = reader.finish(&mut out);
    Read { events: events_of(&out), ending }
}

/// What Codex and the relay got of one reply.
struct Read {
    events: Vec<Value>,
    ending: Ending,
}

impl Read {
    fn items(&self) -> Vec<Value> {
        let done = self.events.iter().filter(|event| event["type"] == "response.output_item.done");
        done.map(|event| event["item"].clone()).collect()
    }

    fn calls(&self) -> Vec<Value> {
        self.items().into_iter().filter(|item| item["call_id"].is_string()).collect()
    }

    fn texts(&self, pointer: &str) -> String {
        self.items().iter().filter_map(|item| item.pointer(pointer)?.as_str()).collect()
    }

    fn text(&self) -> String {
        self.texts("/content/0/text")
    }

    fn reasoning(&self) -> String {
        self.texts("/summary/0/text")
    }

    fn code(&self) -> Option<ErrorCode> {
        self.ending.fault.as_ref().map(|fault| fault.code)
    }

    /// Input, cached, cache-written, output and reasoning tokens.
    fn tokens(&self) -> [u64; 5] {
        let used = self.ending.usage.unwrap();
        [used.input_tokens, used.cache_read_tokens, used.cache_write_tokens, used.output_tokens, used.reasoning_tokens]
    }

    /// The request that Codex makes next.
    fn next(&self) -> Value {
        let results = self.calls().into_iter().map(|call| output(call["call_id"].as_str().unwrap(), json!("ok")));
        let input = [user("Go.")].into_iter().chain(self.items()).chain(results).chain([user("More.")]);
        json!({ "input": input.collect::<Vec<_>>() })
    }
}

fn message(role: &str, text: &str) -> Value {
    let kind = if role == "assistant" { "output_text" } else { "input_text" };
    json!({ "type": "message", "role": role, "content": [{ "type": kind, "text": text }] })
}

fn user(text: &str) -> Value {
    message("user", text)
}

fn call(id: &str, name: &str, arguments: &str) -> Value {
    json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments })
}

fn output(id: &str, output: Value) -> Value {
    json!({ "type": "function_call_output", "call_id": id, "output": output })
}

fn image() -> Value {
    json!({ "type": "input_image", "image_url": "data:image/png;base64,AAAA", "detail": "original" })
}

fn function(name: &str) -> Value {
    json!({ "type": "function", "name": name, "parameters": { "type": "object", "properties": {} } })
}

fn namespace(name: &str, tools: &[Value]) -> Value {
    json!({ "type": "namespace", "name": name, "tools": tools })
}

fn tools() -> Value {
    json!([
        function("run"),
        { "type": "custom", "name": "apply_patch", "format": { "type": "grammar", "definition": "start: hunk+" } },
        namespace("mcp__host_tools", &[function("get_ticket"), function("list")]),
        namespace("mcp__files", &[function("list")]),
        namespace("collaboration", &[function("spawn_agent")]),
        { "type": "tool_search", "execution": "client" },
        { "type": "web_search" },
    ])
}

fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "delta": delta }] })
}

fn finish(reason: &str) -> Value {
    json!({ "choices": [{ "delta": {}, "finish_reason": reason }] })
}

fn done(item: Value) -> Value {
    json!({ "type": "response.output_item.done", "item": item })
}

fn completed() -> Value {
    json!({ "type": "response.completed", "response": {} })
}

fn block(index: u64, block: Value) -> Value {
    json!({ "type": "content_block_start", "index": index, "content_block": block })
}

fn block_delta(index: u64, delta: Value) -> Value {
    json!({ "type": "content_block_delta", "index": index, "delta": delta })
}

fn stop(reason: &str) -> Value {
    json!({ "type": "message_delta", "delta": { "stop_reason": reason } })
}

/// Signed reasoning, the text "Hé", and a call. Only the last event says that the reply is whole.
fn whole_reply(dialect: Dialect) -> Vec<Value> {
    match dialect {
        Responses => vec![
            json!({ "type": "response.reasoning_summary_text.delta", "item_id": "rs_1", "delta": "Hm" }),
            done(json!({ "type": "reasoning", "id": "rs_1", "encrypted_content": "SIGNED" })),
            json!({ "type": "response.output_text.delta", "delta": "Hé" }),
            done(message("assistant", "Hé")),
            done(call("a", "run", "{}")),
            completed(),
        ],
        Chat => vec![
            delta(json!({ "reasoning_details": [{ "type": "reasoning.text", "text": "Hm", "signature": "SIGNED" }] })),
            delta(json!({ "content": "Hé" })),
            delta(json!({ "tool_calls": [{ "id": "a", "function": { "name": "run", "arguments": "{}" } }] })),
            finish("tool_calls"),
        ],
        Anthropic => vec![
            block(0, json!({ "type": "thinking", "thinking": "Hm", "signature": "SIGNED" })),
            block(1, json!({ "type": "text", "text": "Hé" })),
            block(2, json!({ "type": "tool_use", "id": "a", "name": "run", "input": {} })),
            stop("tool_use"),
        ],
    }
}
