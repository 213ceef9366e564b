//! Works out what a request cost: by the host's price, else the gateway's own figure, else an offline table.

mod table;

use std::sync::Once;

use genai_prices::{PriceCalculation, PriceRequest, UsageKey};
use url::Url;

use super::models::{Dollars, Models, Price};
use crate::event::Usage;

/// Gateways that put the cost in every reply.
const REPORT_COSTS: [&str; 2] = ["openrouter.ai", "api.x.ai"];

/// A model at a gateway.
pub struct Tariff<'a> {
    pub model: &'a str,
    hosts_price: Option<Price>,
    gateway: Option<&'a Url>,
}

/// What a gateway said of one request.
#[derive(Default)]
pub struct Bill {
    pub usage: Option<Usage>,
    /// It may be the real name behind an alias.
    pub model: Option<String>,
    pub cost_usd: Option<f64>,
    /// Of the web, by the gateway.
    pub searches: usize,
}

/// Starts to decode a model's part of the table, so that the first reply of the process need not wait for it.
pub fn load_ahead(model: Option<&str>, gateway: Option<&Url>) {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        // Codex's default is one of OpenAI's.
        let (model, gateway) = (model.unwrap_or("gpt-").to_owned(), gateway.cloned());
        tokio::task::spawn_blocking(move || look_up(&model, gateway.as_ref(), Usage::default(), 0));
    });
}

impl<'a> Tariff<'a> {
    pub fn new(model: &'a str, models: &Models, gateway: Option<&'a Url>) -> Self {
        Self { model, hosts_price: models.get(model).and_then(|model| model.price), gateway }
    }

    /// None when the price is not known.
    pub fn cost(&self, bill: &Bill) -> Option<f64> {
        if let (Some(price), Some(usage)) = (self.hosts_price, bill.usage) {
            return Some(at_price(price, usage));
        }
        if let Some(cost) = bill.cost_usd.filter(|cost| cost.is_finite() && *cost >= 0.0) {
            return Some(cost);
        }
        let usage = bill.usage?;
        bill.model
            .as_deref()
            .into_iter()
            .chain([self.model])
            .find_map(|name| from_table(name, self.gateway, usage, bill.searches))
    }

    /// Whether the host or the table has one.
    pub fn has_price(&self) -> bool {
        let sample = Usage { input_tokens: 1, output_tokens: 1, ..Usage::default() };
        self.cost(&Bill { usage: Some(sample), ..Bill::default() }).is_some()
    }

    pub fn is_reported_by_gateway(&self) -> bool {
        self.gateway.and_then(Url::host_str).is_some_and(|host| REPORT_COSTS.contains(&host))
    }
}

/// Input tokens include those read from the cache and written to it, and output tokens include reasoning.
fn at_price(price: Price, usage: Usage) -> f64 {
    let uncached = usage.input_tokens.saturating_sub(usage.cache_read_tokens).saturating_sub(usage.cache_write_tokens);
    let parts = [
        (uncached, price.input),
        (usage.cache_read_tokens, price.cache_read.unwrap_or(price.input)),
        (usage.cache_write_tokens, price.cache_write.unwrap_or(price.input)),
        (usage.output_tokens, price.output),
    ];
    parts.iter().map(|(tokens, rate)| *tokens as f64 * rate.0).sum::<f64>() / 1e6
}

/// Blocks while the table loads.
pub fn context_window(model: &str) -> Option<u64> {
    table::context_window(&look_up(model, None, Usage::default(), 0)?)
}

/// The maker's price for a short request. Blocks while the table loads.
pub fn list_price(model: &str) -> Option<Price> {
    const TOKENS: u64 = 1000;
    let rate =
        |usage| from_table(model, None, usage, 0).map(|cost| Dollars((cost / TOKENS as f64 * 1e12).round() / 1e6));
    let input = Usage { input_tokens: TOKENS, ..Usage::default() };
    let uncached = rate(input)?;
    Some(Price {
        input: uncached,
        output: rate(Usage { output_tokens: TOKENS, ..Usage::default() })?,
        cache_read: rate(Usage { cache_read_tokens: TOKENS, ..input }).or(Some(uncached)),
        cache_write: rate(Usage { cache_write_tokens: TOKENS, ..input }).or(Some(uncached)),
    })
}

fn from_table(model: &str, gateway: Option<&Url>, usage: Usage, searches: usize) -> Option<f64> {
    // The table also lists models for which it has no price.
    look_up(model, gateway, usage, searches).map(|price| price.total_price).filter(|cost| *cost > 0.0)
}

fn look_up(model: &str, gateway: Option<&Url>, usage: Usage, searches: usize) -> Option<PriceCalculation> {
    let cached = usage.cache_read_tokens.saturating_add(usage.cache_write_tokens);
    let counts = genai_prices::Usage::from([
        (UsageKey::INPUT_TOKENS, usage.input_tokens.max(cached) as f64),
        (UsageKey::CACHE_READ_TOKENS, usage.cache_read_tokens as f64),
        (UsageKey::CACHE_WRITE_TOKENS, usage.cache_write_tokens as f64),
        (UsageKey::OUTPUT_TOKENS, usage.output_tokens as f64),
        (UsageKey::WEB_SEARCHES, searches as f64),
    ]);
    let address = gateway.map(super::address::public);
    let seller = address.as_deref().and_then(table::seller_at);
    let request = match (seller, model.split_once('/')) {
        (Some(seller), _) => PriceRequest::new(model, &counts).with_provider_id(seller),
        // A gateway that the table does not know is taken to charge what the model's maker does.
        (None, Some((maker, model))) => PriceRequest::new(model, &counts).with_provider_id(maker),
        (None, None) => PriceRequest::new(model, &counts),
    };
    table::calculate(&request)
}

#[cfg(test)]
mod tests {
    use super::super::models::Dollars;
    use super::*;

    const USAGE: Usage = Usage {
        input_tokens: 10_000,
        cache_read_tokens: 6_000,
        cache_write_tokens: 1_000,
        output_tokens: 2_000,
        reasoning_tokens: 500,
    };

    fn cost(model: &str, hosts_price: Option<Price>, cost_usd: Option<f64>) -> Option<f64> {
        let gateway = "http://localhost:4000/v1".parse().unwrap();
        let tariff = Tariff { model, hosts_price, gateway: Some(&gateway) };
        let cost = tariff.cost(&Bill { usage: Some(USAGE), cost_usd, ..Bill::default() });
        cost.map(|cost| (cost * 1e9).round() / 1e9)
    }

    #[test]
    fn the_hosts_price_comes_first_then_the_gateways_then_the_tables() {
        let price =
            Price { input: Dollars(1.0), output: Dollars(10.0), cache_read: Some(Dollars(0.5)), cache_write: None };
        assert_eq!(cost("claude-sonnet-4-6", Some(price), Some(9.0)), Some(0.027));
        assert_eq!(cost("claude-sonnet-4-6", None, Some(9.0)), Some(9.0));
        // 3,000 at $3, 6,000 at $0.30, 1,000 at $3.75 and 2,000 at $15 a million.
        assert_eq!(cost("claude-sonnet-4-6", None, None), Some(0.04455));
        assert_eq!(cost("anthropic/claude-sonnet-4-6", None, None), Some(0.04455));
    }

    #[test]
    fn an_unknown_model_has_no_cost() {
        for model in ["my-own-model", "gpt-99-unheard-of", "team/coder", ""] {
            assert_eq!(cost(model, None, None), None, "{model}");
        }
    }
}
