//! Tells one turn's usage from the running counts that Codex keeps for its thread.

use serde::Deserialize;

use crate::event::Usage;
use crate::protocol::item::Tokens;

/// What a turn used.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub usage: Usage,
    pub context_tokens: Option<u64>,
}

/// As the server sends it, and as a rollout stores it.
#[derive(Clone, Copy, Deserialize)]
pub struct Count {
    /// The whole thread.
    #[serde(alias = "total_token_usage")]
    pub total: Tokens,
    /// One model request.
    #[serde(alias = "last_token_usage")]
    last: Tokens,
}

/// Adds requests up, because the total cannot be trusted: a fork inherits it, and a full context resets it.
#[derive(Clone, Copy, Default)]
pub struct Meter {
    pub total: Usage,
    pub tally: Tally,
}

impl Meter {
    /// Gives the request's own usage, unless Codex only repeats its last count, as it does when a request fails.
    pub fn add(&mut self, count: Count) -> Option<Usage> {
        let (total, last) = (Usage::from(count.total), Usage::from(count.last));
        if std::mem::replace(&mut self.total, total) == total || last == Usage::default() {
            return None;
        }
        self.tally = Tally { usage: self.tally.usage.plus(last), context_tokens: Some(last.input_tokens) };
        Some(last)
    }
}
