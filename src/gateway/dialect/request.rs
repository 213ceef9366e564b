//! Codex's request, read in one pass that borrows every long string.

use std::marker::PhantomData;

use serde::de::{self, value::SeqAccessDeserializer};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::Fault;
use super::json::Text;
use crate::event::ErrorCode;

#[derive(Deserialize)]
pub struct Body<'a> {
    #[serde(borrow)]
    pub instructions: Option<Text<'a>>,
    pub input: Vec<Item<'a>>,
    pub tools: Option<&'a RawValue>,
    pub tool_choice: Option<&'a str>,
    pub parallel_tool_calls: Option<bool>,
    pub reasoning: Option<Reasoning>,
    pub text: Option<TextOptions<'a>>,
    pub include: Option<&'a RawValue>,
    pub prompt_cache_key: Option<&'a RawValue>,
    pub service_tier: Option<&'a RawValue>,
    pub max_output_tokens: Option<u64>,
}

#[derive(Deserialize)]
pub struct Reasoning {
    pub effort: Option<String>,
    pub summary: Option<String>,
}

#[derive(Deserialize)]
pub struct TextOptions<'a> {
    #[serde(borrow)]
    pub format: Option<Format<'a>>,
    pub verbosity: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub struct Format<'a> {
    pub name: Option<String>,
    pub strict: Option<bool>,
    #[serde(borrow)]
    pub schema: &'a RawValue,
}

impl Format<'_> {
    pub fn as_instruction(&self) -> Text<'static> {
        Text::new(&format!("Your final message must be JSON that fits this schema, and nothing else:\n{}", self.schema))
    }
}

impl Body<'_> {
    pub fn format(&self) -> Option<&Format<'_>> {
        self.text.as_ref()?.format.as_ref()
    }

    /// A `configuration_update` item overrides the request's own.
    pub fn effort(&self) -> Option<&str> {
        let updated = self.input.iter().rev().find_map(|item| item.reasoning.as_deref());
        updated.or(self.reasoning.as_ref())?.effort.as_deref()
    }
}

/// The fields of every kind of item. A tagged enum would make serde copy them all first.
#[derive(Deserialize)]
pub struct Item<'a> {
    #[serde(rename = "type", default = "message")]
    pub kind: &'a str,
    pub role: Option<&'a str>,
    #[serde(borrow)]
    pub content: Option<Content<'a>>,
    pub call_id: Option<Text<'a>>,
    pub name: Option<Text<'a>>,
    pub namespace: Option<Text<'a>>,
    pub arguments: Option<&'a RawValue>,
    pub input: Option<Text<'a>>,
    pub output: Option<&'a RawValue>,
    pub tools: Option<&'a RawValue>,
    pub encrypted_content: Option<Text<'a>>,
    pub reasoning: Option<Box<Reasoning>>,
}

fn message() -> &'static str {
    "message"
}

#[derive(Default, Deserialize)]
pub struct ContentPart<'a> {
    #[serde(borrow)]
    pub text: Option<Text<'a>>,
    pub image_url: Option<Text<'a>>,
    pub detail: Option<&'a str>,
    pub encrypted_content: Option<Text<'a>>,
}

/// A list of parts, for which a plain string may stand.
pub struct Content<'a>(pub Vec<ContentPart<'a>>);

impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor(PhantomData))
    }
}

struct ContentVisitor<'a>(PhantomData<Content<'a>>);

impl<'de: 'a, 'a> de::Visitor<'de> for ContentVisitor<'a> {
    type Value = Content<'a>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a string or a list of parts")
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Content(vec![ContentPart { text: Some(Text::new(text)), ..ContentPart::default() }]))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, parts: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(parts)).map(Content)
    }
}

pub fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Fault> {
    serde_json::from_slice(json).map_err(|error| {
        // serde's own words would quote the request.
        let place = format!("line {}, column {}", error.line(), error.column());
        Fault::new(ErrorCode::InvalidRequest, format!("The request is not one of the Responses API (at {place})."))
    })
}

/// The model that a request names. Codex puts it first, so the history is not read.
pub fn requested_model(body: &[u8]) -> Result<String, Fault> {
    #[derive(Deserialize)]
    struct Named {
        model: String,
    }

    let first = body.strip_prefix(br#"{"model":"#);
    match first.and_then(|rest| String::deserialize(&mut serde_json::Deserializer::from_slice(rest)).ok()) {
        Some(model) => Ok(model),
        None => parse(body).map(|named: Named| named.model),
    }
}
