//! Translates between Codex's variant of the Responses API and what a gateway speaks. Nothing here does I/O.

mod anthropic;
mod calls;
mod chat;
mod conversation;
mod cursor;
mod estimate;
mod fault;
mod json;
mod quirks;
mod reader;
mod reply;
mod request;
mod responses;
mod seal;
mod sse;
#[cfg(test)]
mod tests;
mod tools;
mod usage;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use url::Url;

use calls::Calls;
use conversation::Conversation;
pub use estimate::estimate;
pub use fault::{Fault, classify, classify_words};
use json::{Text, Writer};
pub use quirks::{Quirks, Shape};
pub use reader::{Ending, Reader};
pub use request::requested_model;
use request::{Body, Format};
use seal::Seal;
use tools::Tools;

const LOST_SUMMARY: &str = "[Another model summarized the conversation so far, in a form that only it can read.]";

/// The API that a gateway speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    #[default]
    Responses,
    Chat,
    Anthropic,
}

impl Dialect {
    pub const ALL: [Self; 3] = [Self::Responses, Self::Chat, Self::Anthropic];

    /// Its `wire_api`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Responses => "responses",
            Self::Chat => "chat",
            Self::Anthropic => "anthropic",
        }
    }

    /// What follows the `base_url` and a slash.
    pub fn path(self) -> &'static str {
        match self {
            Self::Responses => "responses",
            Self::Chat => "chat/completions",
            Self::Anthropic => "messages",
        }
    }
}

/// Where a request goes.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub dialect: Dialect,
    /// Reasoning goes back only to the identity that made it, so this must be the same in every process.
    pub identity: &'a str,
    pub address: &'a Url,
    /// Replaces the request's model.
    pub model: Option<&'a str>,
    pub max_output_tokens: Option<u64>,
    pub quirks: Quirks,
    pub storage: Storage<'a>,
}

/// What the request's thread is like on disk.
#[derive(Clone, Copy, Default)]
pub struct Storage<'a> {
    /// Codex may resume it on this gateway by itself, so reasoning is stored as the gateway gave it.
    pub is_unsealed: bool,
    /// Takes the place of an encrypted summary that the gateway cannot read.
    pub transcript: Option<&'a str>,
}

impl Target<'_> {
    fn in_place_of_summary(&self) -> &str {
        self.storage.transcript.unwrap_or(LOST_SUMMARY)
    }

    fn is_at(&self, domain: &str) -> bool {
        let subdomain = self.address.host_str().and_then(|host| host.strip_suffix(domain));
        subdomain.is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
    }

    /// Whether `model` is one that only OpenAI runs, under any gateway's prefix.
    fn is_openai(&self, model: &str) -> bool {
        let name = model.rsplit('/').next().unwrap_or(model);
        let name = name.strip_prefix("openai.").unwrap_or(name);
        let version = name.strip_prefix("gpt-").or_else(|| name.strip_prefix('o'));
        version.is_some_and(|version| version.starts_with(|first: char| first.is_ascii_digit()))
            || name.starts_with("codex-")
            || self.is_at("openai.com")
            || self.is_at("openai.azure.com")
    }
}

/// A part of the thread for which the model gets only a note.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Omission {
    /// An encrypted summary that this gateway cannot read.
    Summary,
    Images,
}

/// One attempt: what to send, and the reader for its answer.
pub struct Request {
    pub path: &'static str,
    /// All but the key.
    pub headers: Vec<(&'static str, &'static str)>,
    pub body: Bytes,
    pub model: String,
    /// Whether the body is Codex's own variant, which Codex's own headers describe.
    pub is_native: bool,
    pub omissions: Vec<Omission>,
    pub shape: Shape,
    pub reader: Reader,
}

/// What a dialect writes its request from.
struct Source<'a> {
    target: &'a Target<'a>,
    model: &'a str,
    body: &'a Body<'a>,
    tools: &'a Tools<'a>,
    conversation: &'a Conversation<'a>,
    /// Room for the whole request, so that a long one is never moved.
    capacity: usize,
}

impl Source<'_> {
    fn effort(&self) -> Option<&str> {
        self.body.effort().filter(|_| !self.target.quirks.no_effort)
    }

    /// Writes the tools for either of OpenAI's APIs, which differ only in what stands around each.
    fn write_functions(&self, start: &str, end: &str, out: &mut Writer) {
        if self.tools.list.is_empty() {
            return;
        }
        self.tools.write(start, "parameters", end, out);
        let is_parallel = self.body.parallel_tool_calls.filter(|_| !self.target.quirks.no_parallel_flag);
        out.optional("tool_choice", self.body.tool_choice).optional("parallel_tool_calls", is_parallel);
    }

    /// The schema for the upstream to enforce.
    fn schema(&self) -> Option<&Format<'_>> {
        // Ollama and LM Studio have no header to know them by.
        let is_local_server = matches!(self.target.address.port(), Some(11434 | 1234));
        let blocks_calls =
            self.has_schema_beside_tools() && (self.target.quirks.schema_blocks_calls || is_local_server);
        self.body.format().filter(|_| !self.target.quirks.no_schema && !blocks_calls)
    }

    /// The schema for the prompt. Open models' servers may ignore one, or enforce it without showing it.
    fn schema_instruction(&self) -> Option<Text<'static>> {
        let is_told = self.schema().is_some() && self.knows_schemas();
        self.body.format().filter(|_| !is_told).map(Format::as_instruction)
    }

    /// Some servers then hold every reply to the schema, so that the model can call no tool.
    fn has_schema_beside_tools(&self) -> bool {
        self.body.format().is_some() && !self.tools.list.is_empty() && !self.knows_schemas()
    }

    fn knows_schemas(&self) -> bool {
        // A server that takes no native tools only borrows OpenAI's name.
        let is_openai = self.target.is_openai(self.model) && !self.target.quirks.plain_tools;
        is_openai || self.target.dialect == Dialect::Anthropic
    }
}

/// Turns the body of one of Codex's requests into the target's.
pub fn translate_request(body: &Bytes, target: &Target) -> Result<Request, Fault> {
    let requested = requested_model(body)?;
    let model = target.model.unwrap_or(&requested);
    let seal = Seal::new(target, model);
    let mut shape = Shape::new(target, model != requested);
    let mut headers = vec![("content-type", "application/json"), ("accept", "text/event-stream")];

    let parsed = Body::read(body)?;
    let tools = Tools::of(&parsed)?;

    // Only the model that Codex named is known to read tools from the history.
    let is_for_another = model != requested && parsed.input.iter().any(|item| item.kind == "additional_tools");
    let takes_native = target.dialect == Dialect::Responses && target.is_openai(model) && !target.quirks.plain_tools;
    // A model that takes no effort is older than the rest of Codex's request too.
    shape.is_native = takes_native && !is_for_another && !target.quirks.no_effort;
    let (translated, calls, omissions) = if shape.is_native {
        let (written, omissions) = responses::native::write(body, &parsed, target, &seal)?;
        (written, Calls::native(&tools), omissions)
    } else {
        let conversation = Conversation::of(&parsed, &tools, &seal, target)?;
        let capacity = body.len() + body.len() / 4;
        let source = Source { target, model, body: &parsed, tools: &tools, conversation: &conversation, capacity };
        shape.may_block_calls = source.has_schema_beside_tools() && source.schema().is_some();
        let written = match target.dialect {
            Dialect::Responses => responses::plain::write(&source),
            Dialect::Chat => chat::request::write(&source),
            Dialect::Anthropic => anthropic::request::write(&source, &mut headers),
        };
        (written.into_bytes(), Calls::plain(&tools, conversation.call_ids()), conversation.omissions)
    };
    Ok(Request {
        path: target.dialect.path(),
        headers,
        body: translated,
        model: model.to_owned(),
        is_native: shape.is_native,
        omissions,
        shape,
        reader: Reader::new(target.dialect, calls, seal),
    })
}
