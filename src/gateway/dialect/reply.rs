//! A reply while it streams. Codex sees text at once, but only a finished item enters its history or runs, so
//! those are held until the reply is whole.

use serde_json::{Value, json};
use uuid::Uuid;

use super::calls::Calls;
use super::json::Text;
use super::seal::Seal;
use super::usage::{self, Report};
use super::{Dialect, Fault, sse};
use crate::event::ErrorCode;

/// Keeps the searches through a reply's items cheap.
pub const MAX_ITEMS: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Message,
    Reasoning,
    /// For Codex to run.
    Call,
    /// What the upstream ran itself, such as a web search.
    Hosted,
    /// Anything else, such as a compaction.
    Other,
}

#[derive(Clone, Copy, PartialEq)]
enum Told {
    Nothing,
    /// Reasoning was completed for the host to show, without what the upstream wants back.
    Shown,
    All,
}

/// Which text of an item a delta belongs to.
#[derive(Clone, Copy)]
pub enum Channel {
    Text,
    Summary(u32),
    Thought(u32),
}

pub struct Piece {
    pub kind: Kind,
    /// The Responses item, as far as it is known. Always an object.
    pub item: Value,
    /// Whether the upstream has sent `item` in its last form.
    pub is_finished: bool,
    streamed: Text<'static>,
    told: Told,
}

pub struct Reply {
    pub pieces: Vec<Piece>,
    pub calls: Calls,
    pub report: Report,
    pub model: Option<String>,
    pub is_refusal: bool,
    /// By the model, so far.
    pub bytes_written: usize,
    /// What an upstream without reasoning items wants back with this reply.
    pub replay: Option<Value>,
    /// The upstream's own `response`, for the fields that Codex reads.
    pub response: Value,
    seal: Seal,
    /// The piece to which Codex gives deltas.
    active: Option<usize>,
}

pub fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", Uuid::new_v4().simple())
}

impl Reply {
    pub fn new(calls: Calls, seal: Seal) -> Self {
        Self {
            pieces: Vec::new(),
            calls,
            report: Report::default(),
            model: None,
            is_refusal: false,
            bytes_written: 0,
            replay: None,
            response: json!({ "id": new_id("resp") }),
            seal,
            active: None,
        }
    }

    pub fn has_spoken(&self) -> bool {
        self.pieces.iter().any(|piece| !piece.streamed.is_empty())
    }

    pub fn has_message(&self) -> bool {
        self.pieces.iter().any(|piece| piece.kind == Kind::Message)
    }

    pub fn check_size(&self) -> Result<(), Fault> {
        if self.pieces.len() > MAX_ITEMS { Err(too_many_items()) } else { Ok(()) }
    }

    pub fn add(&mut self, kind: Kind, mut item: Value) -> usize {
        if matches!(kind, Kind::Message | Kind::Reasoning) && item["id"].as_str().is_none_or(str::is_empty) {
            item["id"] = new_id(if kind == Kind::Message { "msg" } else { "rs" }).into();
        }
        self.pieces.push(Piece { kind, item, is_finished: false, streamed: Text::default(), told: Told::Nothing });
        self.pieces.len() - 1
    }

    /// Gives the id that Codex will know the call by.
    pub fn add_call(&mut self, id: &str, name: &str, arguments: &str) -> String {
        let id = self.calls.claim_id(id);
        self.add(Kind::Call, json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments }));
        id
    }

    /// For a dialect whose reply has one message.
    pub fn say(&mut self, text: &Text, out: &mut Vec<u8>) {
        if !text.is_empty() {
            let message = self.pieces.iter().rposition(|piece| piece.kind == Kind::Message);
            let place = message.unwrap_or_else(|| self.add(Kind::Message, json!({})));
            self.stream(place, Channel::Text, text, out);
        }
    }

    /// For a dialect without reasoning items. This is for display; `replay` is for the upstream.
    pub fn think(&mut self, text: &Text, out: &mut Vec<u8>) {
        if !text.is_empty() {
            let thinking = self.active.filter(|place| self.pieces[*place].kind == Kind::Reasoning);
            let place = thinking.unwrap_or_else(|| self.add(Kind::Reasoning, json!({})));
            self.stream(place, Channel::Summary(0), text, out);
        }
    }

    pub fn stream(&mut self, place: usize, channel: Channel, text: &Text, out: &mut Vec<u8>) {
        self.bytes_written += text.escaped().len();
        if !self.activate(place, out) {
            return;
        }
        self.pieces[place].streamed.push(text);
        let numbered;
        let start = match channel {
            Channel::Text => r#"output_text.delta""#,
            Channel::Summary(0) => r#"reasoning_summary_text.delta","summary_index":0"#,
            Channel::Summary(index) => {
                numbered = format!(r#"reasoning_summary_text.delta","summary_index":{index}"#);
                &numbered
            }
            Channel::Thought(index) => {
                numbered = format!(r#"reasoning_text.delta","content_index":{index}"#);
                &numbered
            }
        };
        for part in [r#"data: {"type":"response."#, start, r#","delta":""#, text.escaped(), "\"}\n\n"] {
            out.extend_from_slice(part.as_bytes());
        }
    }

    /// Makes Codex give the next deltas to this piece. False if it is too late for that.
    pub fn activate(&mut self, place: usize, out: &mut Vec<u8>) -> bool {
        if self.active == Some(place) {
            return true;
        }
        if self.pieces[place].told != Told::Nothing {
            return false;
        }
        self.tell_earlier(place, out);
        let piece = &self.pieces[place];
        let id = &piece.item["id"];
        let item = match piece.kind {
            Kind::Message => {
                json!({ "type": "message", "id": id, "role": "assistant", "phase": phase_of(piece), "content": [] })
            }
            _ => json!({ "type": "reasoning", "id": id, "summary": [] }),
        };
        sse::write(&json!({ "type": "response.output_item.added", "item": item }), out);
        self.active = Some(place);
        true
    }

    /// Completes what the model has moved on from, so that the host sees things in their order.
    fn tell_earlier(&mut self, speaker: usize, out: &mut Vec<u8>) {
        let is_settled = |piece: &Piece| piece.is_finished && matches!(piece.kind, Kind::Message | Kind::Hosted);
        let settled = self.pieces[..speaker].iter().rposition(is_settled);
        for place in 0..self.pieces.len() {
            let piece = &mut self.pieces[place];
            let has_ended = place < speaker || self.active == Some(place);
            // Unsealed reasoning cannot be shown now and completed later, as its id would be there twice.
            let is_due = Some(place) <= settled || (self.seal.is_off && has_ended && piece.kind == Kind::Reasoning);
            if piece.is_finished && is_due && !matches!(piece.kind, Kind::Call | Kind::Other) {
                self.tell(place, out);
            } else if has_ended && piece.kind == Kind::Reasoning && piece.told == Told::Nothing {
                let shown = piece.reasoning();
                if shown["summary"] != json!([]) || shown.get("content").is_some() {
                    piece.told = Told::Shown;
                    write_done(shown, out);
                }
            }
        }
    }

    /// Gives Codex the whole reply.
    pub fn complete(&mut self, dialect: Dialect, out: &mut Vec<u8>) {
        if let Some(replay) = &self.replay {
            write_done(self.sealed(replay), out);
        }
        let has_calls = self.pieces.iter().any(|piece| piece.kind == Kind::Call);
        // Reasoning that nothing follows cannot be sent back, and OpenRouter puts Gemini's last.
        let mut order: Vec<_> = (0..self.pieces.len()).collect();
        let last = self.pieces.iter().rposition(|piece| piece.kind != Kind::Reasoning);
        if let Some(last) = last {
            order[last..].rotate_left(1);
        }
        for place in order {
            if dialect != Dialect::Responses && self.pieces[place].kind == Kind::Message {
                self.pieces[place].item["phase"] = if has_calls { "commentary" } else { "final_answer" }.into();
            }
            self.tell(place, out);
        }
        self.response["usage"] = json!(self.report.usage(dialect).map(usage::for_codex));
        sse::write(&json!({ "type": "response.completed", "response": self.response }), out);
    }

    /// Gives Codex the messages of a reply that reached the output limit, and none of its calls.
    pub fn keep_text(&mut self, out: &mut Vec<u8>) {
        let last = self.pieces.iter().rposition(|piece| piece.kind == Kind::Message);
        for place in 0..last.map_or(0, |last| last + 1) {
            if !matches!(self.pieces[place].kind, Kind::Call | Kind::Other) {
                self.tell(place, out);
            }
        }
    }

    fn tell(&mut self, place: usize, out: &mut Vec<u8>) {
        let told = std::mem::replace(&mut self.pieces[place].told, Told::All);
        let piece = &self.pieces[place];
        let mut item = match piece.kind {
            _ if told == Told::All => return,
            Kind::Reasoning => {
                let mut shown = piece.reasoning();
                let mut whole = shown.clone();
                if let Some(encrypted) = piece.item.get("encrypted_content").filter(|data| data.is_string()) {
                    whole["encrypted_content"] = encrypted.clone();
                }
                if self.seal.is_off {
                    if told == Told::Nothing || whole != shown {
                        write_done(whole, out);
                    }
                } else if told == Told::Nothing {
                    if piece.is_finished {
                        shown["encrypted_content"] = self.seal.close(&whole.to_string()).into();
                    }
                    write_done(shown, out);
                } else if piece.is_finished {
                    write_done(self.sealed(&whole), out);
                }
                return;
            }
            Kind::Message => piece.message(),
            Kind::Call if piece.item["type"] != "tool_search_call" => self.calls.restore(piece.item.clone()),
            Kind::Call | Kind::Hosted | Kind::Other => piece.item.clone(),
        };
        if let Some(encrypted) = piece.item["encrypted_content"].as_str() {
            item["encrypted_content"] = self.seal.close(encrypted).into();
        }
        write_done(item, out);
    }

    /// An item that shows nothing, and brings `replay` back with every later request.
    fn sealed(&self, replay: &Value) -> Value {
        let data = self.seal.close(&replay.to_string());
        json!({ "type": "reasoning", "id": new_id("rs"), "summary": [], "encrypted_content": data })
    }
}

impl Piece {
    /// Codex drops a whole item for one part that it does not know, so only the texts are taken.
    fn parts(&self, field: &str, kind: &str) -> Vec<Value> {
        let parts = self.item[field].as_array().map_or(std::slice::from_ref(&self.item[field]), Vec::as_slice);
        let texts =
            parts.iter().filter_map(|part| [part, &part["text"], &part["refusal"]].into_iter().find_map(Value::as_str));
        texts.filter(|text| !text.is_empty()).map(|text| json!({ "type": kind, "text": text })).collect()
    }

    fn message(&self) -> Value {
        let mut content = self.parts("content", "output_text");
        if content.is_empty() {
            content.push(json!({ "type": "output_text", "text": self.streamed.decode() }));
        }
        json!({ "type": "message", "id": self.item["id"], "role": "assistant", "phase": phase_of(self), "content": content })
    }

    fn reasoning(&self) -> Value {
        let mut summary = self.parts("summary", "summary_text");
        let content = self.parts("content", "reasoning_text");
        if summary.is_empty() && content.is_empty() && !self.streamed.is_empty() {
            summary.push(json!({ "type": "summary_text", "text": self.streamed.decode() }));
        }
        let mut item = json!({ "type": "reasoning", "id": self.item["id"], "summary": summary });
        if !content.is_empty() {
            item["content"] = content.into();
        }
        item
    }
}

fn phase_of(message: &Piece) -> Option<&str> {
    message.item["phase"].as_str().filter(|phase| !phase.is_empty())
}

fn write_done(item: Value, out: &mut Vec<u8>) {
    sse::write(&json!({ "type": "response.output_item.done", "item": item }), out);
}

pub fn too_many_items() -> Fault {
    Fault::new(ErrorCode::OutputTooLarge, format!("The gateway's reply has more than {MAX_ITEMS} items."))
}
