//! Reads a Responses stream, and mends what Codex would drop or fail on.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::repeats::{Mention, pair};
use crate::event::ErrorCode;
use crate::gateway::dialect::json::Text;
use crate::gateway::dialect::reader::{Step, Stream, at_output_limit, cut, filtered, parse_event};
use crate::gateway::dialect::reply::{Channel, Kind, MAX_ITEMS, Reply, too_many_items};
use crate::gateway::dialect::{Fault, sse};

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", default)]
    kind: &'a str,
    #[serde(borrow)]
    delta: Option<&'a RawValue>,
    item_id: Option<Text<'a>>,
    output_index: Option<u64>,
    summary_index: Option<u32>,
    content_index: Option<u32>,
    item: Option<Value>,
    response: Option<Response>,
    error: Option<&'a RawValue>,
}

/// Leaves out the rest, which repeats the request's tools.
#[derive(Default, Deserialize)]
struct Response {
    id: Option<String>,
    model: Option<String>,
    status: Option<String>,
    output: Option<Vec<Value>>,
    usage: Option<Value>,
    error: Option<Value>,
    incomplete_details: Option<Value>,
    end_turn: Option<bool>,
}

#[derive(Default)]
pub struct Events {
    /// The `output_index` of each of the reply's pieces.
    indexes: Vec<Option<u64>>,
    /// The finished calls, each with its place among the pieces.
    calls: Vec<(usize, Mention)>,
    /// An `error` event. A `response.failed` that has come with it is still read, for its usage.
    error: Option<Fault>,
    is_whole: bool,
}

impl Stream for Events {
    fn read(&mut self, data: &[u8], reply: &mut Reply, out: &mut Vec<u8>) -> Result<Step, Fault> {
        if data == b"[DONE]" {
            return Ok(Step::Over);
        }
        let mut event: Event = parse_event(data)?;
        let name = event.kind.strip_prefix("response.").unwrap_or(event.kind);
        if let Some(response) = &mut event.response {
            reply.report.update(response.usage.take());
            reply.model = response.model.take().or(reply.model.take());
            if let Some(id) = response.id.take() {
                reply.response["id"] = id.into();
            }
        }
        match name {
            "output_text.delta" => self.delta(&event, Channel::Text, reply, out),
            "refusal.delta" => {
                reply.is_refusal = true;
                self.delta(&event, Channel::Text, reply, out);
            }
            "reasoning_summary_text.delta" => {
                self.delta(&event, Channel::Summary(event.summary_index.unwrap_or(0)), reply, out);
            }
            "reasoning_text.delta" | "reasoning.delta" => {
                self.delta(&event, Channel::Thought(event.content_index.unwrap_or(0)), reply, out);
            }
            "reasoning_summary_part.added" => {
                let place = self.place(Kind::Reasoning, event.item_id.as_ref(), event.output_index, reply);
                if reply.activate(place, out) {
                    let index = event.summary_index.unwrap_or(0);
                    sse::write(
                        &json!({ "type": "response.reasoning_summary_part.added", "summary_index": index }),
                        out,
                    );
                }
            }
            "function_call_arguments.delta" | "custom_tool_call_input.delta" => {
                reply.bytes_written += event.delta.and_then(Text::of).map_or(0, |text| text.escaped().len());
            }
            "output_item.added" | "output_item.done" => {
                let item = event.item.unwrap_or_default();
                self.item(item, event.output_index, name == "output_item.done", reply);
            }
            "created" => sse::write(&json!({ "type": "response.created", "response": reply.response }), out),
            "completed" | "done" | "incomplete" | "failed" | "cancelled" => {
                return self.conclude(name, event.response.unwrap_or_default(), reply).map(|()| Step::Over);
            }
            "keepalive" | "ping" => return Ok(Step::Ping),
            "metadata" => sse::write(&parse_event(data)?, out),
            "error" => self.error = Some(Fault::of_event(&parse_event(data)?)),
            "" if event.error.is_some() => return Err(Fault::of_event(&parse_event(data)?)),
            _ => {}
        }
        Ok(Step::Going)
    }

    fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    fn end(&mut self, _: &mut Reply) -> Result<(), Fault> {
        if self.is_whole { Ok(()) } else { Err(self.error.take().unwrap_or_else(cut)) }
    }
}

impl Events {
    fn delta(&mut self, event: &Event, channel: Channel, reply: &mut Reply, out: &mut Vec<u8>) {
        let Some(text) = event.delta.and_then(Text::of).filter(|text| !text.is_empty()) else { return };
        let kind = if matches!(channel, Channel::Text) { Kind::Message } else { Kind::Reasoning };
        let place = self.place(kind, event.item_id.as_ref(), event.output_index, reply);
        reply.stream(place, channel, &text, out);
    }

    /// The unfinished piece that an event is about, or a new one. Servers leave out the id or the index, or
    /// change the id with every event.
    fn place(&mut self, kind: Kind, id: Option<&Text>, index: Option<u64>, reply: &mut Reply) -> usize {
        let id = id.map(Text::decode);
        let open =
            || reply.pieces.iter().enumerate().rev().filter(|(_, piece)| piece.kind == kind && !piece.is_finished);
        let by_id = open().find(|(_, piece)| id.is_some() && piece.item["id"].as_str() == id.as_deref());
        let by_index = || open().find(|(place, _)| index.is_some() && self.indexes[*place] == index);
        let last = || open().next().filter(|_| id.is_none() && index.is_none());
        if let Some((place, _)) = by_id.or_else(by_index).or_else(last) {
            return place;
        }
        self.indexes.push(index);
        reply.add(kind, json!({ "id": id }))
    }

    fn item(&mut self, mut item: Value, index: Option<u64>, is_finished: bool, reply: &mut Reply) {
        let Some(kind) = kind_of(&item) else { return };
        // Nothing is told of a call before it is finished, so it takes its place then.
        if !is_finished && !matches!(kind, Kind::Message | Kind::Reasoning) {
            return;
        }
        let call = (kind == Kind::Call).then(|| Mention::of(&item, index));
        if call.as_ref().is_some_and(|call| self.calls.iter().any(|(_, held)| call.repeats(held))) {
            return;
        }
        let id = item["id"].as_str().map(Text::new);
        let place = self.place(kind, id.as_ref(), index, reply);
        let known_id = &reply.pieces[place].item["id"];
        if kind == Kind::Message || (kind == Kind::Reasoning && id.is_none_or(|id| id.is_empty())) {
            item["id"] = known_id.clone();
        }
        if let Some(call) = call {
            self.calls.push((place, call));
            item["call_id"] = reply.calls.claim_id(item["call_id"].as_str().unwrap_or_default()).into();
        }
        let mut parts = item["content"].as_array().into_iter().flatten();
        reply.is_refusal |= parts.any(|part| part["type"] == "refusal");
        reply.pieces[place].item = item;
        reply.pieces[place].is_finished = is_finished;
    }

    fn conclude(&mut self, name: &str, response: Response, reply: &mut Reply) -> Result<(), Fault> {
        let status = if matches!(name, "completed" | "done") { response.status.as_deref() } else { Some(name) };
        if let Some(error) = response.error {
            return Err(Fault::of_event(&error));
        }
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        let reason = response.incomplete_details.as_ref().and_then(|details| details["reason"].as_str());
        match (status, reason) {
            (Some("incomplete"), Some("content_filter")) => return Err(filtered()),
            (Some("incomplete"), Some("interrupted")) => return Err(cut()),
            (Some("incomplete"), _) => return Err(at_output_limit()),
            (Some("failed" | "cancelled"), _) => {
                return Err(Fault::new(ErrorCode::ServerError, "The gateway gave up the reply and gave no reason."));
            }
            _ => {}
        }

        self.add_missing(response.output.unwrap_or_default(), reply)?;
        if reply.pieces.iter().any(|piece| piece.kind == Kind::Call && piece.item["status"] == "incomplete") {
            return Err(at_output_limit());
        }
        if let Some(end_turn) = response.end_turn {
            reply.response["end_turn"] = end_turn.into();
        }
        self.is_whole = true;
        Ok(())
    }

    /// Some servers finish their items only in the last event. Others repeat them there under new ids, so all
    /// but calls are told apart by counting.
    fn add_missing(&mut self, output: Vec<Value>, reply: &mut Reply) -> Result<(), Fault> {
        if output.len() > MAX_ITEMS {
            return Err(too_many_items());
        }
        let calls = output.iter().filter(|item| kind_of(item) == Some(Kind::Call));
        let listed: Vec<_> = calls.map(|call| Mention::of(call, None)).collect();
        let mut held = pair(&listed, &self.calls).into_iter();
        let mut order = Vec::new();
        let mut finished: Vec<Kind> =
            reply.pieces.iter().filter(|piece| piece.is_finished).map(|piece| piece.kind).collect();
        for mut item in output {
            let Some(kind) = kind_of(&item) else { continue };
            if kind == Kind::Call {
                order.extend(held.next().flatten().or_else(|| self.add_call(item, reply)));
                continue;
            }
            if let Some(seen) = finished.iter().position(|other| *other == kind) {
                finished.swap_remove(seen);
                continue;
            }
            if let Some(open) = reply.pieces.iter().find(|piece| piece.kind == kind && !piece.is_finished) {
                item["id"] = open.item["id"].clone();
            }
            self.item(item, None, true, reply);
        }
        reorder(&order, reply);
        reply.check_size()
    }

    /// Gives the call's place, unless it is a repeat.
    fn add_call(&mut self, item: Value, reply: &mut Reply) -> Option<usize> {
        let place = reply.pieces.len();
        self.item(item, None, true, reply);
        (reply.pieces.len() > place).then_some(place)
    }
}

/// Puts the calls at these places in this order, as one may depend on the one before.
fn reorder(order: &[usize], reply: &mut Reply) {
    let calls: Vec<_> = order.iter().map(|place| reply.pieces[*place].item.take()).collect();
    let mut places = order.to_vec();
    places.sort_unstable();
    for (place, call) in places.into_iter().zip(calls) {
        reply.pieces[place].item = call;
    }
}

fn kind_of(item: &Value) -> Option<Kind> {
    Some(match item["type"].as_str()? {
        "message" => Kind::Message,
        "reasoning" => Kind::Reasoning,
        "function_call" | "custom_tool_call" => Kind::Call,
        "tool_search_call" if item["execution"] == "client" => Kind::Call,
        "web_search_call" | "image_generation_call" => Kind::Hosted,
        _ => Kind::Other,
    })
}
