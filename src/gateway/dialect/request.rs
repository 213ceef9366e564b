//! Codex's request, read in one pass that borrows every long string.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::Fault;
use super::cursor::Cursor;
use super::json::Text;
use crate::event::ErrorCode;

/// A field of a form that is not known here is left empty, as OpenAI may still know it.
#[derive(Default)]
pub struct Body<'a> {
    /// As it is written, with its quotes.
    pub model: &'a str,
    pub instructions: Option<Text<'a>>,
    pub input: Vec<Item<'a>>,
    pub tools: Option<&'a str>,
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

/// The fields of every kind of item.
#[derive(Default)]
pub struct Item<'a> {
    /// All of it, as it is written.
    pub json: &'a str,
    pub kind: &'a str,
    pub role: Option<&'a str>,
    /// A message's `content`, or a result's `output`.
    pub content: Vec<ContentPart<'a>>,
    pub call_id: Option<Text<'a>>,
    pub name: Option<Text<'a>>,
    pub namespace: Option<Text<'a>>,
    pub arguments: Option<&'a str>,
    pub input: Option<Text<'a>>,
    pub tools: Option<&'a str>,
    pub encrypted_content: Option<Text<'a>>,
}

#[derive(Default)]
pub struct ContentPart<'a> {
    pub text: Option<Text<'a>>,
    pub image_url: Option<Text<'a>>,
    pub detail: Option<&'a str>,
    pub encrypted_content: Option<Text<'a>>,
}

impl<'a> Body<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, Fault> {
        let mut body = Self::default();
        let mut cursor = Cursor::new(str::from_utf8(bytes).map_err(|_| unreadable())?);
        let mut updated = None;
        let read = cursor.object(|key, cursor| {
            match key {
                "model" => body.model = cursor.value()?,
                "instructions" => body.instructions = cursor.text()?,
                "input" if cursor.peek()? == b'"' => {
                    body.input = vec![Item { kind: "message", content: read_content(cursor)?, ..Item::default() }];
                }
                "input" => body.input = cursor.array(|cursor| read_item(cursor, &mut updated))?,
                "tools" => body.tools = Some(cursor.value()?).filter(|json| *json != "null"),
                "tool_choice" => body.tool_choice = cursor.word()?,
                "parallel_tool_calls" => body.parallel_tool_calls = setting(cursor.value()?),
                "reasoning" => body.reasoning = setting(cursor.value()?),
                "text" => body.text = setting(cursor.value()?),
                "include" => body.include = setting(cursor.value()?),
                "prompt_cache_key" => body.prompt_cache_key = setting(cursor.value()?),
                "service_tier" => body.service_tier = setting(cursor.value()?),
                "max_output_tokens" => body.max_output_tokens = setting(cursor.value()?),
                _ => cursor.value().map(|_| ())?,
            }
            Some(())
        });
        if read.is_none() || cursor.peek().is_some() || Text::of_json(body.model).is_none() {
            return Err(unreadable());
        }
        if let Some(effort) = updated {
            body.reasoning.get_or_insert(Reasoning { effort: None, summary: None }).effort = Some(effort);
        }
        Ok(body)
    }

    pub fn format(&self) -> Option<&Format<'_>> {
        self.text.as_ref()?.format.as_ref()
    }

    pub fn effort(&self) -> Option<&str> {
        self.reasoning.as_ref()?.effort.as_deref()
    }
}

/// A `configuration_update` item sets `effort`, which overrides the request's own.
fn read_item<'a>(cursor: &mut Cursor<'a>, effort: &mut Option<String>) -> Option<Item<'a>> {
    let mut item = Item { kind: "message", ..Item::default() };
    let read_field = |key, cursor: &mut Cursor<'a>| {
        match key {
            "type" => item.kind = cursor.word()??,
            "role" => item.role = cursor.word()?,
            "content" | "output" => item.content = read_content(cursor)?,
            "call_id" => item.call_id = cursor.text()?,
            "name" => item.name = cursor.text()?,
            "namespace" => item.namespace = cursor.text()?,
            "arguments" => item.arguments = Some(cursor.value()?),
            "input" => item.input = cursor.text()?,
            "tools" => item.tools = Some(cursor.value()?),
            "encrypted_content" => item.encrypted_content = cursor.text()?,
            "reasoning" => *effort = setting::<Reasoning>(cursor.value()?).and_then(|update| update.effort),
            _ => cursor.value().map(|_| ())?,
        }
        Some(())
    };
    let ((), json) = cursor.spanned(|cursor| cursor.object(read_field))?;
    Some(Item { json, ..item })
}

/// A list of parts, for which a plain string may stand.
fn read_content<'a>(cursor: &mut Cursor<'a>) -> Option<Vec<ContentPart<'a>>> {
    if cursor.peek()? != b'[' {
        let part = cursor.text()?.map(|text| ContentPart { text: Some(text), ..ContentPart::default() });
        return Some(Vec::from_iter(part));
    }
    cursor.array(|cursor| {
        let mut part = ContentPart::default();
        cursor.object(|key, cursor| {
            match key {
                "text" => part.text = cursor.text()?,
                "image_url" => part.image_url = cursor.text()?,
                "detail" => part.detail = cursor.word()?,
                "encrypted_content" => part.encrypted_content = cursor.text()?,
                _ => cursor.value().map(|_| ())?,
            }
            Some(())
        })?;
        Some(part)
    })
}

fn setting<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    serde_json::from_str(json).ok().flatten()
}

/// Never says more, as that would quote the request.
pub fn unreadable() -> Fault {
    Fault::new(ErrorCode::InvalidRequest, "The request is not one of the Responses API: JSON with a model and input.")
}

/// The model that a request names. Codex puts it first, so the history is not read.
pub fn requested_model(body: &[u8]) -> Result<String, Fault> {
    let first = body.strip_prefix(br#"{"model":"#);
    match first.and_then(|rest| String::deserialize(&mut serde_json::Deserializer::from_slice(rest)).ok()) {
        Some(model) => Ok(model),
        None => setting(Body::read(body)?.model).ok_or_else(unreadable),
    }
}
