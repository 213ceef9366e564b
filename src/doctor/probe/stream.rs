//! Follows a reply's server-sent events, as far as a diagnosis needs them.

use serde_json::Value;

use crate::process::Lines;

pub enum Outcome {
    Completed,
    /// With the event's JSON.
    Failed(String),
    ChatChunks,
}

#[derive(Default)]
pub struct Events {
    lines: Lines,
    /// Whether an event of the Responses API has come.
    pub has_begun: bool,
    pub outcome: Option<Outcome>,
}

impl Events {
    pub fn push(&mut self, chunk: &[u8]) {
        // The probe stops reading long before a line can be too long.
        let _ = self.lines.push(chunk, |line| {
            let data = line.strip_prefix("data:").filter(|_| self.outcome.is_none());
            let Some(event) = data.and_then(|data| serde_json::from_str::<Value>(data).ok()) else { return };
            let kind = event["type"].as_str().unwrap_or_default();
            self.has_begun |= kind.starts_with("response.");
            self.outcome = match kind {
                "response.completed" => Some(Outcome::Completed),
                "response.failed" | "response.incomplete" => Some(Outcome::Failed(event["response"].to_string())),
                _ if kind == "error" || event["error"].is_object() => Some(Outcome::Failed(event.to_string())),
                _ if !self.has_begun && event["choices"].is_array() => Some(Outcome::ChatChunks),
                _ => None,
            };
        });
    }
}
