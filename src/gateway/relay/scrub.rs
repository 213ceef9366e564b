//! Takes keys out of what the model is sent: a command may have read one from a shell profile or a process.

use bytes::Bytes;
use memchr::memmem::Finder;

use crate::event::Secret;

/// Shorter keys are dummies, such as "lm-studio", which also stand in files that the model must see as they are.
const SHORTEST_KEY: usize = 12;
/// Words in the longer dummies of servers' guides.
const DUMMY_WORDS: [&str; 7] =
    ["nokey", "notneeded", "notrequired", "dummy", "placeholder", "yourapikey", "tokenabc123"];
const REDACTED: &[u8] = b"[redacted]";

pub struct Scrubber {
    /// As they stand in JSON, and the longest first.
    keys: Vec<Finder<'static>>,
}

impl Scrubber {
    pub fn new(secrets: impl IntoIterator<Item = Secret>) -> Self {
        let mut keys = Vec::new();
        for secret in secrets {
            let value = secret.expose().trim();
            let key = ["Bearer ", "Basic "].iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value);
            let words = key.to_lowercase().replace(['-', '_', ' '], "");
            if key.len() >= SHORTEST_KEY && !DUMMY_WORDS.iter().any(|word| words.contains(word)) {
                let quoted = serde_json::Value::from(key).to_string();
                keys.push(quoted[1..quoted.len() - 1].to_owned());
            }
        }
        keys.sort_by(|one, other| other.len().cmp(&one.len()).then_with(|| one.cmp(other)));
        keys.dedup();
        Self { keys: keys.iter().map(|key| Finder::new(key).into_owned()).collect() }
    }

    /// Copies the body only when it holds a key.
    pub fn scrub(&self, mut body: Bytes) -> Bytes {
        for key in &self.keys {
            let (mut clean, mut copied) = (Vec::new(), 0);
            for start in key.find_iter(&body).filter(|start| !is_escaped(&body[..*start])) {
                clean.reserve(body.len() - copied);
                clean.extend_from_slice(&body[copied..start]);
                clean.extend_from_slice(REDACTED);
                copied = start + key.needle().len();
            }
            if copied > 0 {
                clean.extend_from_slice(&body[copied..]);
                body = clean.into();
            }
        }
        body
    }
}

/// Whether the next byte ends an escape such as `\n`, which must stay whole.
fn is_escaped(before: &[u8]) -> bool {
    before.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn scrubbed(key: &str, text: &str) -> String {
        let body = Scrubber::new([Secret::new(key)]).scrub(json!(text).to_string().into());
        serde_json::from_slice(&body).unwrap()
    }

    #[test]
    fn a_key_is_taken_out_wherever_it_stands() {
        assert_eq!(scrubbed("sk-0123456789", "A=sk-0123456789\nsk-0123456789"), "A=[redacted]\n[redacted]");
        assert_eq!(scrubbed("Bearer pass\"word\\123", "\\pass\"word\\123."), "\\[redacted].");
    }

    #[test]
    fn a_dummy_and_an_escape_stay() {
        for dummy in ["ollama", "not-needed", "sk-no-key-required", "YOUR_API_KEY_HERE"] {
            assert_eq!(scrubbed(dummy, dummy), dummy);
        }
        assert_eq!(scrubbed("n0123456789ab", "\n0123456789ab"), "\n0123456789ab");
    }
}
