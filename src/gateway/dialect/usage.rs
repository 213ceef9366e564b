//! Reads token counts and costs as each vendor reports them.

use serde_json::{Map, Value, json};

use super::Dialect;
use crate::event::Usage;

const TICKS_PER_DOLLAR: f64 = 1e10;

/// The upstream's `usage`. A later report overrides the fields that it has.
#[derive(Default)]
pub struct Report(Map<String, Value>);

impl Report {
    pub fn update(&mut self, usage: Option<Value>) {
        if let Some(Value::Object(fields)) = usage {
            self.0.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
        }
    }

    pub fn usage(&self, dialect: Dialect) -> Option<Usage> {
        let input = self.count(&["input_tokens", "prompt_tokens"]);
        let output = self.count(&["output_tokens", "completion_tokens"]);
        input.or(output)?;
        let read = self.count(&[
            "input_tokens_details.cached_tokens",
            "prompt_tokens_details.cached_tokens",
            "cache_read_input_tokens",
            "prompt_cache_hit_tokens",
            "cached_tokens",
        ]);
        let written = self.count(&[
            "input_tokens_details.cache_write_tokens",
            "prompt_tokens_details.cache_write_tokens",
            "cache_creation_input_tokens",
        ]);
        let reasoning = self.count(&[
            "output_tokens_details.reasoning_tokens",
            "output_tokens_details.thinking_tokens",
            "completion_tokens_details.reasoning_tokens",
            "reasoning_tokens",
        ]);
        let mut usage = Usage {
            input_tokens: input.unwrap_or(0),
            output_tokens: output.unwrap_or(0),
            cache_read_tokens: read.unwrap_or(0),
            cache_write_tokens: written.unwrap_or(0),
            reasoning_tokens: reasoning.unwrap_or(0),
        };
        let cached = usage.cache_read_tokens + usage.cache_write_tokens;
        // Anthropic counts the cache apart, also behind some gateways of other dialects.
        if dialect == Dialect::Anthropic || usage.input_tokens < cached {
            usage.input_tokens += cached;
        }
        // xAI and Gemini count reasoning only in the total.
        let total = self.count(&["total_tokens"]).unwrap_or(0);
        let uncounted = total.saturating_sub(usage.input_tokens + usage.output_tokens);
        usage.output_tokens += uncounted;
        usage.reasoning_tokens = usage.reasoning_tokens.max(uncounted);
        Some(usage)
    }

    pub fn cost_usd(&self) -> Option<f64> {
        let number = |path| self.get(path)?.as_f64().filter(|number| *number >= 0.0);
        // Azure passes xAI's field on as zero, and bills by itself.
        let ticks = number("cost_in_usd_ticks").filter(|ticks| *ticks > 0.0).map(|ticks| ticks / TICKS_PER_DOLLAR);
        let cost = number("cost").or(number("cost.total_cost")).or(ticks)?;
        // With the user's own key at the vendor, OpenRouter's figure is only its fee.
        let is_own_key = self.get("is_byok").is_some_and(|flag| flag == true);
        Some(cost + number("cost_details.upstream_inference_cost").filter(|_| is_own_key).unwrap_or(0.0))
    }

    /// The largest, as a gateway may fill one spelling with zero. No real count is near the cap.
    fn count(&self, paths: &[&str]) -> Option<u64> {
        let counts = paths.iter().filter_map(|path| self.get(path)?.as_f64());
        counts.map(|count| u64::from(count as u32)).max()
    }

    fn get(&self, path: &str) -> Option<&Value> {
        match path.split_once('.') {
            Some((outer, inner)) => self.0.get(outer)?.get(inner),
            None => self.0.get(path),
        }
    }
}

/// Codex fails a reply whose usage lacks any of these.
pub fn for_codex(usage: Usage) -> Value {
    json!({
        "input_tokens": usage.input_tokens,
        "input_tokens_details": {
            "cached_tokens": usage.cache_read_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        },
        "output_tokens": usage.output_tokens,
        "output_tokens_details": { "reasoning_tokens": usage.reasoning_tokens },
        "total_tokens": usage.input_tokens.saturating_add(usage.output_tokens),
    })
}
