//! Keys and tokens, and their removal from what a host gets to see.

use std::fmt;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::Value;

use super::{Block, Event, Failure};

/// A key or token. It has no `Display`, and its `Debug` hides it.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(REDACTED)
    }
}

const REDACTED: &str = "[redacted]";

// Shorter values are placeholders such as "none" or "ollama", which also occur in ordinary text.
const SHORTEST_SECRET: usize = 8;

/// Replaces known secrets in text that came from Codex, a gateway or a tool.
#[derive(Clone, Default)]
pub struct Redactor {
    /// Longest first, so that no part of a secret that contains another is left.
    secrets: Vec<(Secret, Finder<'static>)>,
}

impl Redactor {
    pub fn add(&mut self, secret: &Secret) {
        let value = secret.expose().trim();
        // A gateway that rejects "Bearer KEY" quotes the key alone.
        let value = ["Bearer ", "Basic "].iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value);
        self.insert(value);
        // As it stands in a call's arguments.
        let quoted = Value::from(value).to_string();
        self.insert(&quoted[1..quoted.len() - 1]);
    }

    fn insert(&mut self, value: &str) {
        if value.len() < SHORTEST_SECRET || self.secrets.iter().any(|(known, _)| known.expose() == value) {
            return;
        }
        let position = self.secrets.partition_point(|(known, _)| known.expose().len() > value.len());
        self.secrets.insert(position, (Secret::new(value), Finder::new(value).into_owned()));
    }

    pub fn merge(&mut self, other: &Self) {
        for (secret, _) in &other.secrets {
            self.insert(secret.expose());
        }
    }

    pub fn text(&self, text: &mut String) {
        for (secret, finder) in &self.secrets {
            if finder.find(text.as_bytes()).is_some() {
                *text = text.replace(secret.expose(), REDACTED);
            }
        }
    }

    /// Takes off the end of a piece of a stream, if the next piece could complete a secret with it.
    pub fn hold_back(&self, piece: &mut String) -> String {
        let start = self.secrets.iter().filter_map(|(secret, _)| {
            let secret = secret.expose().as_bytes();
            (piece.len().saturating_sub(secret.len())..piece.len())
                .find(|start| secret.starts_with(&piece.as_bytes()[*start..]))
        });
        piece.split_off(start.min().unwrap_or(piece.len()))
    }

    /// Assistant text is left as the model wrote it, and streamed output needs [`Self::hold_back`].
    pub fn event(&self, event: &mut Event) {
        match event {
            Event::ToolCallStart { detail: Some(text), .. }
            | Event::ToolCallDelta { delta: text, .. }
            | Event::Notice { message: text, .. } => self.text(text),
            Event::ToolResult { result, .. } => {
                result.content.iter_mut().for_each(|block| match block {
                    Block::Text { text } => self.text(text),
                    Block::Other(value) => self.value(value),
                });
                if let Some(details) = &mut result.details {
                    self.value(&mut details.value);
                }
            }
            _ => {}
        }
    }

    pub fn failure(&self, failure: &mut Failure) {
        self.text(&mut failure.message);
        failure.stderr.iter_mut().for_each(|stderr| self.text(stderr));
    }

    pub fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.value(field)),
            _ => {}
        }
    }
}
