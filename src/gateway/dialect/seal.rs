//! Marks what Codex stores for an upstream, so that no other upstream is ever sent it.

use sha2::{Digest, Sha256};

use super::json::Text;
use super::{Dialect, Target};

/// Threads on disk hold this, then a tag, then `END`, then the upstream's own data.
const START: &str = "codex-host.1.";
const END: &str = ":";

pub struct Seal(String);

pub enum Opened<'a> {
    Own(Text<'a>),
    Foreign,
    /// Stored without the relay, so nobody knows who made it.
    Unsealed,
}

impl Seal {
    pub fn new(target: &Target, model: &str) -> Self {
        // One gateway may lead to many vendors. OpenAI's models read each other's reasoning.
        let is_shared = target.dialect == Dialect::Responses && target.is_openai(model);
        let reader = if is_shared { "" } else { model };
        let digest = Sha256::digest(format!("{}\n{}\n{reader}", target.dialect.name(), target.identity));
        Self(format!("{START}{}", hex::encode(&digest[..12])))
    }

    pub fn close(&self, data: &str) -> String {
        format!("{}{END}{data}", self.0)
    }

    pub fn open<'a>(&self, stored: &'a Text) -> Opened<'a> {
        if !stored.escaped().starts_with(START) {
            return Opened::Unsealed;
        }
        match stored.split_once(END) {
            Some((tag, data)) if tag.escaped() == self.0 => Opened::Own(data),
            _ => Opened::Foreign,
        }
    }

    /// The JSON that this upstream's reasoning item was sealed around.
    pub fn open_reasoning(&self, stored: Option<&Text>) -> Option<String> {
        let Opened::Own(data) = self.open(stored?) else {
            return None;
        };
        Some(data.decode().into_owned()).filter(|json| super::json::is_object(json))
    }
}

/// Letters and digits that stand for `text`, where a name or an id breaks an upstream's rules.
pub fn fingerprint(text: &str, length: usize) -> String {
    const DIGITS: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    Sha256::digest(text).iter().take(length).map(|byte| char::from(DIGITS[usize::from(*byte) % DIGITS.len()])).collect()
}
