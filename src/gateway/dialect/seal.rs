//! Marks what Codex stores for an upstream, so that no other upstream is ever sent it.

use sha2::{Digest, Sha256};

use super::json::Text;
use super::request::Item;
use super::{Dialect, Target};

/// Threads on disk hold this, then a tag, then `END`, then the upstream's own data.
const START: &str = "codex-host.1.";
const END: &str = ":";

pub struct Seal {
    tag: String,
    /// What is stored bears no mark, and what bears none is taken to be this upstream's.
    pub is_off: bool,
}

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
        let is_off = target.storage.is_unsealed && target.dialect == Dialect::Responses;
        Self { tag: format!("{START}{}", hex::encode(&digest[..12])), is_off }
    }

    pub fn close(&self, data: &str) -> String {
        if self.is_off { data.to_owned() } else { format!("{}{END}{data}", self.tag) }
    }

    pub fn open<'a>(&self, stored: &'a Text) -> Opened<'a> {
        if !stored.escaped().starts_with(START) {
            return Opened::Unsealed;
        }
        match stored.split_once(END) {
            Some((tag, data)) if tag.escaped() == self.tag => Opened::Own(data),
            _ => Opened::Foreign,
        }
    }

    /// The JSON that this upstream is sent for a reasoning item.
    pub fn open_reasoning(&self, item: &Item) -> Option<String> {
        match item.encrypted_content.as_ref().map(|stored| self.open(stored)) {
            Some(Opened::Own(data)) => Some(data.decode().into_owned()).filter(|json| super::json::is_object(json)),
            Some(Opened::Foreign) => None,
            // A summary alone is only for show.
            None if item.content.is_empty() => None,
            Some(Opened::Unsealed) | None => self.is_off.then(|| item.json.to_owned()),
        }
    }
}

/// Letters and digits that stand for `text`, where a name or an id breaks an upstream's rules.
pub fn fingerprint(text: &str, length: usize) -> String {
    const DIGITS: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    Sha256::digest(text).iter().take(length).map(|byte| char::from(DIGITS[usize::from(*byte) % DIGITS.len()])).collect()
}
