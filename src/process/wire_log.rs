//! The log of all that passes between us and a Codex process, which `CODEX_HOST_LOG` turns on.

use std::fs::OpenOptions;
use std::sync::Arc;

use parking_lot::RwLock;
use serde_json::Value;
use tracing::Dispatch;
use tracing::dispatcher::with_default;

use super::Environment;
use crate::event::{Failure, Redactor};

const VARIABLE: &str = "CODEX_HOST_LOG";

/// The settings whose values may be secrets that no redactor knows.
const PRIVATE_FIELDS: [&str; 9] = [
    "apiKey",
    "experimental_bearer_token",
    "bearer_token",
    "http_headers",
    "headers",
    "query_params",
    "env",
    "set",
    "args",
];

/// Does nothing unless the variable is set. Its methods block on the file.
#[derive(Clone, Default)]
pub struct WireLog(Option<Arc<Sink>>);

struct Sink {
    dispatch: Dispatch,
    /// Tells this process's lines from others' in the same file.
    codex: String,
    redactor: RwLock<Redactor>,
}

impl WireLog {
    /// The variable names a file to add to, or is `1` for stderr.
    pub fn open(env: &Environment) -> Result<Self, Failure> {
        let Some(place) = env.filled(VARIABLE).filter(|place| *place != "0") else { return Ok(Self(None)) };
        let builder = tracing_subscriber::fmt().with_target(false);
        let dispatch = if place == "1" {
            Dispatch::new(builder.with_writer(std::io::stderr).finish())
        } else {
            let mut options = OpenOptions::new();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            let file = options.append(true).create(true).open(place).map_err(|error| {
                Failure::config(format!("{VARIABLE} names {place}, which cannot be written: {error}. Fix or unset it."))
            })?;
            Dispatch::new(builder.with_writer(file).finish())
        };
        let codex = format!("{:04x}", uuid::Uuid::new_v4().as_u128() as u16);
        Ok(Self(Some(Arc::new(Sink { dispatch, codex, redactor: RwLock::default() }))))
    }

    /// Call this before the secrets are sent.
    pub fn conceal(&self, secrets: &Redactor) {
        if let Some(sink) = &self.0 {
            sink.redactor.write().merge(secrets);
        }
    }

    pub fn sent(&self, line: &str) {
        self.write(line, |codex, line| tracing::info!(codex, "sent {line}"));
    }

    pub fn received(&self, line: &str) {
        self.write(line, |codex, line| tracing::info!(codex, "received {line}"));
    }

    /// A record of Codex's own log.
    pub fn logged(&self, record: &impl serde::Serialize) {
        if self.0.is_some() {
            let line = serde_json::to_string(record).unwrap_or_default();
            self.write(&line, |codex, line| tracing::info!(codex, "logged {line}"));
        }
    }

    pub fn unreadable(&self, line: &str) {
        self.write(line, |codex, line| tracing::warn!(codex, "not understood: {line}"));
    }

    fn write(&self, line: &str, record: impl FnOnce(&str, &str)) {
        let Some(sink) = &self.0 else { return };
        let redactor = sink.redactor.read();
        // In JSON a secret may be spelt with escapes, so its strings are redacted one by one.
        let mut line = match serde_json::from_str(line) {
            Ok(mut message) => {
                // The user's whole config comes before any of its secrets is known.
                let is_config = Value::pointer(&message, "/result/layers").is_some();
                blank_private_fields(&mut message, is_config);
                redactor.value(&mut message);
                message.to_string()
            }
            Err(_) => line.to_owned(),
        };
        redactor.text(&mut line);
        with_default(&sink.dispatch, || record(&sink.codex, &line));
    }
}

/// A query or a user name may be a secret.
fn is_private_address(text: &str) -> bool {
    text.starts_with("http") && text.contains(['?', '@']) && !text.contains(char::is_whitespace)
}

fn blank_private_fields(value: &mut Value, is_private: bool) {
    match value {
        Value::String(text) if (is_private && !text.is_empty()) || is_private_address(text) => {
            *text = "[redacted]".to_owned();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| blank_private_fields(item, is_private)),
        Value::Object(fields) => {
            for (name, field) in fields {
                blank_private_fields(field, is_private || PRIVATE_FIELDS.contains(&name.as_str()));
            }
        }
        _ => {}
    }
}
