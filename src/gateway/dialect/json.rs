//! Moves JSON strings from one document to another without decoding them.

use std::borrow::Cow;

use bytes::Bytes;
use serde::de::{self, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// What stands between the quotes of a JSON string, still escaped.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text<'a>(Cow<'a, str>);

impl<'a> Text<'a> {
    pub fn new(plain: &str) -> Self {
        let mut quoted = serde_json::Value::from(plain).to_string();
        quoted.pop();
        quoted.remove(0);
        Self(Cow::Owned(quoted))
    }

    /// For words that need no escapes.
    pub const fn fixed(words: &'static str) -> Self {
        Self(Cow::Borrowed(words))
    }

    /// Nothing if `raw` is not a string.
    pub fn of(raw: &'a RawValue) -> Option<Self> {
        Self::of_json(raw.get())
    }

    pub fn of_json(json: &'a str) -> Option<Self> {
        let escaped = json.strip_prefix('"')?.strip_suffix('"')?;
        Some(Self(Cow::Borrowed(escaped)))
    }

    pub fn escaped(&self) -> &str {
        &self.0
    }

    pub fn borrowed(&self) -> Text<'_> {
        Text(Cow::Borrowed(&self.0))
    }

    /// Splits around a separator that is no part of any escape.
    pub fn split_once(&self, separator: &str) -> Option<(Text<'_>, Text<'_>)> {
        let (before, after) = self.0.split_once(separator)?;
        Some((Text(Cow::Borrowed(before)), Text(Cow::Borrowed(after))))
    }

    pub fn push(&mut self, more: &Text) {
        self.0.to_mut().push_str(&more.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_blank(&self) -> bool {
        let mut rest = self.0.trim_start();
        while let Some(after) = ["\\n", "\\r", "\\t"].iter().find_map(|space| rest.strip_prefix(space)) {
            rest = after.trim_start();
        }
        rest.is_empty()
    }

    /// Half a surrogate pair becomes U+FFFD, as Codex drops an item that holds one.
    pub fn decode(&self) -> Cow<'_, str> {
        if !self.0.contains('\\') {
            return Cow::Borrowed(&self.0);
        }
        let quoted = format!("\"{}\"", self.0);
        Cow::Owned(serde_json::Deserializer::from_str(&quoted).deserialize_bytes(Lossy).unwrap_or_default())
    }
}

struct Lossy;

impl de::Visitor<'_> for Lossy {
    type Value = String;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::of(<&RawValue>::deserialize(deserializer)?).ok_or_else(|| de::Error::custom("expected a string"))
    }
}

pub fn is_object(json: &str) -> bool {
    json.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(json).is_ok()
}

/// Writes JSON in order, and places the commas.
pub struct Writer(Vec<u8>);

impl Writer {
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    pub fn into_bytes(self) -> Bytes {
        self.0.into()
    }

    /// Starts an object or an array: `json` is its bracket, and may hold its first members.
    pub fn open(&mut self, json: &str) -> &mut Self {
        self.raw(json)
    }

    pub fn close(&mut self, brackets: &str) -> &mut Self {
        self.0.extend_from_slice(brackets.as_bytes());
        self
    }

    /// Adds a member to the object that was just closed.
    pub fn amend(&mut self, member: &str) {
        self.0.pop();
        self.raw(member).close("}");
    }

    pub fn key(&mut self, name: &str) -> &mut Self {
        self.value(name).close(":")
    }

    pub fn field(&mut self, name: &str, value: impl Serialize) -> &mut Self {
        self.key(name).value(value)
    }

    pub fn optional(&mut self, name: &str, value: Option<impl Serialize>) -> &mut Self {
        match value {
            Some(value) => self.field(name, value),
            None => self,
        }
    }

    pub fn value(&mut self, value: impl Serialize) -> &mut Self {
        self.separate();
        serde_json::to_writer(&mut self.0, &value).expect("strings, numbers and JSON values can be written");
        self
    }

    pub fn raw(&mut self, json: &str) -> &mut Self {
        self.separate();
        self.0.extend_from_slice(json.as_bytes());
        self
    }

    pub fn text(&mut self, text: &Text) -> &mut Self {
        self.paragraphs([text])
    }

    /// One string, with an empty line between the texts.
    pub fn paragraphs<'t>(&mut self, texts: impl IntoIterator<Item = &'t Text<'t>>) -> &mut Self {
        self.raw("\"");
        for (index, text) in texts.into_iter().enumerate() {
            if index > 0 {
                self.0.extend_from_slice(br"\n\n");
            }
            self.0.extend_from_slice(text.escaped().as_bytes());
        }
        self.close("\"")
    }

    fn separate(&mut self) {
        if !matches!(self.0.last(), None | Some(b'{' | b'[' | b':')) {
            self.0.push(b',');
        }
    }
}
