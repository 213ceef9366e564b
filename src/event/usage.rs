//! Token counts.

use serde::Serialize;

/// Token counts; 0 where unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Usage {
    /// Includes `cacheReadTokens`.
    pub input_tokens: u64,
    /// Includes `reasoningTokens`.
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub reasoning_tokens: u64,
}

impl Usage {
    /// What was used after a thread's running total stood at `earlier`.
    pub fn since(self, earlier: Self) -> Self {
        self.combine(earlier, u64::saturating_sub)
    }

    pub fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            input_tokens: operation(self.input_tokens, other.input_tokens),
            output_tokens: operation(self.output_tokens, other.output_tokens),
            cache_read_tokens: operation(self.cache_read_tokens, other.cache_read_tokens),
            cache_write_tokens: operation(self.cache_write_tokens, other.cache_write_tokens),
            reasoning_tokens: operation(self.reasoning_tokens, other.reasoning_tokens),
        }
    }
}
