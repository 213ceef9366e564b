//! Puts Codex's history in the strict order that other APIs demand: one system prompt, then turns in which
//! every call is followed by its result.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::json;

use super::json::{Text, is_object};
use super::request::{Body, ContentPart, Item};
use super::seal::Seal;
use super::tools::{SEARCH, Tools};
use super::{Fault, Omission, Target};
use crate::event::ErrorCode;

/// How OpenAI's ciphertext starts.
const CIPHERTEXT: &str = "gAAAAA";

pub enum Part<'a> {
    Text(Text<'a>),
    Image { url: Text<'a>, detail: Option<&'a str> },
}

impl<'a> Part<'a> {
    fn note(text: &str) -> Self {
        Self::Text(Text::new(text))
    }

    pub fn text(&self) -> Option<&Text<'a>> {
        match self {
            Self::Text(text) => Some(text),
            Self::Image { .. } => None,
        }
    }
}

pub struct Call<'a> {
    pub id: Cow<'a, str>,
    pub name: String,
    /// Always a JSON object.
    pub arguments: Cow<'a, str>,
    /// Never empty.
    pub result: Vec<Part<'a>>,
}

impl<'a> Call<'a> {
    /// For an API whose results are only text.
    pub fn result_texts(&self) -> impl Iterator<Item = &Text<'a>> {
        static MOVED: Text = Text::fixed("[An image, shown in the next message.]");
        self.result.iter().map(|part| part.text().unwrap_or(&MOVED))
    }
}

/// What the model said and did, and then what it was told. Only the first turn has no model's half.
#[derive(Default)]
pub struct Turn<'a> {
    /// What this upstream's reader sealed.
    pub reasoning: Vec<String>,
    pub said: Vec<Text<'a>>,
    pub calls: Vec<Call<'a>>,
    pub user: Vec<Part<'a>>,
    /// The user's last message in `user`. Before it may be prompts that failed, and so got no reply.
    prompt: Range<usize>,
}

impl<'a> Turn<'a> {
    /// The images that `result_texts` leaves out.
    pub fn result_images(&self) -> impl Iterator<Item = &Part<'a>> {
        self.calls.iter().flat_map(|call| &call.result).filter(|part| part.text().is_none())
    }

    pub fn has_reply(&self) -> bool {
        !self.said.is_empty() || !self.calls.is_empty()
    }

    fn is_answered(&self) -> bool {
        !self.user.is_empty() || self.calls.iter().any(|call| !call.result.is_empty())
    }
}

#[derive(Default)]
pub struct Conversation<'a> {
    pub system: Vec<Text<'a>>,
    pub turns: Vec<Turn<'a>>,
    pub omissions: Vec<Omission>,
}

impl<'a> Conversation<'a> {
    pub fn of(body: &'a Body<'a>, tools: &Tools, seal: &Seal, target: &Target) -> Result<Self, Fault> {
        let quirks = target.quirks;
        let mut builder = Builder::default();
        builder.done.system.extend(body.instructions.iter().filter(|text| !text.is_blank()).map(Text::borrowed));
        for item in &body.input {
            if item.kind != "reasoning" {
                builder.add(item, tools, target)?;
            } else if !quirks.no_reasoning {
                builder.reasoning.extend(seal.open_reasoning(item));
            }
        }
        let mut conversation = builder.finish();
        if quirks.no_images {
            conversation.withhold_images();
        }
        Ok(conversation)
    }

    pub fn call_ids(&self) -> HashSet<String> {
        self.turns.iter().flat_map(|turn| &turn.calls).map(|call| call.id.to_string()).collect()
    }

    /// An image in the prompt stays, so that its turn fails. Any other would make the thread fail for ever.
    fn withhold_images(&mut self) {
        for (age, turn) in self.turns.iter_mut().rev().enumerate() {
            let spared = if age == 0 { turn.prompt.clone() } else { 0..0 };
            let told = turn.user.iter_mut().enumerate().filter(|(place, _)| !spared.contains(place));
            let results = turn.calls.iter_mut().flat_map(|call| &mut call.result);
            for part in results.chain(told.map(|(_, part)| part)).filter(|part| part.text().is_none()) {
                *part = Part::note("[An image, which this model cannot be shown.]");
                self.omissions.push(Omission::Images);
            }
        }
    }
}

#[derive(Default)]
struct Builder<'a> {
    done: Conversation<'a>,
    turn: Turn<'a>,
    /// Reasoning that nothing has followed yet. Upstreams refuse it alone.
    reasoning: Vec<String>,
    /// Where each of `turn`'s calls is, by id.
    places: HashMap<&'a str, usize>,
}

impl<'a> Builder<'a> {
    fn add(&mut self, item: &'a Item<'a>, tools: &Tools, target: &Target) -> Result<(), Fault> {
        let content = || item.content.iter().filter_map(part_of);
        let texts = || item.content.iter().filter_map(text_of);
        let is_at_start = self.done.turns.is_empty() && !self.turn.has_reply() && self.turn.user.is_empty();
        match (item.kind, item.role) {
            ("message", Some("system" | "developer")) if is_at_start => self.done.system.extend(texts()),
            ("message", Some("assistant")) => {
                for text in texts() {
                    self.reply().said.push(text);
                }
            }
            ("message", Some("user")) => {
                let start = self.turn.user.len();
                self.tell(content());
                self.turn.prompt = start..self.turn.user.len();
            }
            // A later developer message stays in its place: moving it up would spoil the cached prefix.
            ("message" | "agent_message", _) => self.tell(content()),
            ("function_call" | "custom_tool_call" | "tool_search_call", _) => self.call(item, tools),
            ("function_call_output" | "custom_tool_call_output", _) => self.result(item, content().collect()),
            ("tool_search_output", _) => self.result(item, vec![found(item.tools, tools)?]),
            ("compaction" | "context_compaction", _) if item.encrypted_content.is_some() => {
                self.tell([Part::note(target.in_place_of_summary())]);
                self.done.omissions.push(Omission::Summary);
            }
            ("compaction_trigger", _) => {
                let message =
                    "Only OpenAI compacts a thread by itself. Give the provider a name other than OpenAI or Azure.";
                return Err(Fault::new(ErrorCode::InvalidConfig, message));
            }
            // Tools, settings, and what OpenAI's servers ran.
            _ => {}
        }
        Ok(())
    }

    /// The turn to which the model's next item belongs.
    fn reply(&mut self) -> &mut Turn<'a> {
        if self.turn.is_answered() {
            self.done.turns.push(std::mem::take(&mut self.turn));
            self.places = HashMap::new();
        }
        self.turn.reasoning.append(&mut self.reasoning);
        &mut self.turn
    }

    fn tell(&mut self, parts: impl IntoIterator<Item = Part<'a>>) {
        self.reasoning.clear();
        self.turn.user.extend(parts);
    }

    fn call(&mut self, item: &'a Item<'a>, tools: &Tools) {
        let Some(id) = &item.call_id else { return };
        let namespace = item.namespace.as_ref().map(Text::decode);
        let name = item.name.as_ref().map_or(Cow::Borrowed(SEARCH), Text::decode);
        let name = tools.flat_name(namespace.as_deref(), &name);
        let calls = &mut self.reply().calls;
        calls.push(Call { id: id.decode(), name, arguments: arguments_of(item), result: Vec::new() });
        let place = calls.len() - 1;
        self.places.insert(id.escaped(), place);
    }

    fn result(&mut self, item: &Item, mut parts: Vec<Part<'a>>) {
        self.reasoning.clear();
        if parts.is_empty() {
            parts.push(Part::note("[No output.]"));
        }
        match item.call_id.as_ref().and_then(|id| self.places.get(id.escaped())) {
            Some(place) => self.turn.calls[*place].result.append(&mut parts),
            // A script may report again long after its call was answered.
            None => self.tell([Part::note("[More output from an earlier tool call:]")].into_iter().chain(parts)),
        }
    }

    fn finish(mut self) -> Conversation<'a> {
        if self.turn.calls.is_empty() && self.turn.user.is_empty() {
            self.turn.user.push(Part::note("Continue."));
        }
        self.done.turns.push(self.turn);
        if self.done.turns[0].has_reply() {
            self.done.turns.insert(0, Turn { user: vec![Part::note("Begin.")], ..Turn::default() });
        }
        for call in self.done.turns.iter_mut().flat_map(|turn| &mut turn.calls) {
            if call.result.is_empty() {
                call.result.push(Part::note("aborted"));
            }
        }
        self.done
    }
}

fn text_of<'a>(part: &'a ContentPart) -> Option<Text<'a>> {
    part.text.as_ref().filter(|text| !text.is_blank()).map(Text::borrowed)
}

fn part_of<'a>(part: &'a ContentPart) -> Option<Part<'a>> {
    if let Some(url) = &part.image_url {
        // Only OpenAI's Responses API knows `original`.
        let detail = part.detail.map(|detail| if detail == "original" { "high" } else { detail });
        return Some(Part::Image { url: url.borrowed(), detail });
    }
    // Between agents, Codex calls a message encrypted even if the upstream never encrypted it.
    let readable = part.encrypted_content.as_ref().filter(|text| !text.escaped().starts_with(CIPHERTEXT));
    match part.text.as_ref().or(readable) {
        Some(text) => (!text.is_blank()).then(|| Part::Text(text.borrowed())),
        None => Some(Part::note("[Content that this model cannot be given.]")),
    }
}

fn found(list: Option<&str>, offered: &Tools) -> Result<Part<'static>, Fault> {
    let mut found = Tools::default();
    if let Some(list) = list {
        found.add(list)?;
    }
    let names = found.list.iter().map(|tool| offered.flat_name(tool.name.namespace.as_deref(), &tool.name.name));
    let names = names.collect::<Vec<_>>().join(", ");
    Ok(Part::note(&if names.is_empty() { "No tool was found.".into() } else { format!("You can now call: {names}") }))
}

fn arguments_of<'a>(item: &Item<'a>) -> Cow<'a, str> {
    if let Some(input) = &item.input {
        return format!(r#"{{"input":"{}"}}"#, input.escaped()).into();
    }
    let Some(raw) = item.arguments else { return "{}".into() };
    let arguments = Text::of_json(raw).map_or(Cow::Borrowed(raw), |text| text.decode().into_owned().into());
    // Servers parse the history too, and would refuse every later request.
    if is_object(&arguments) { arguments } else { json!({ "invalid_json": arguments }).to_string().into() }
}
