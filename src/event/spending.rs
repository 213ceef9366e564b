//! What a turn used and cost, in all and for each model.

use serde::Serialize;

use super::Usage;

/// What one model used at one provider.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ModelUsage {
    /// The name under which the provider was asked for it.
    pub model: String,
    /// The provider's id.
    pub provider: String,
    /// The model requests that are counted here.
    pub requests: u64,
    pub usage: Usage,
    /// Absent when the price is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

impl ModelUsage {
    fn is_like(&self, other: &Self) -> bool {
        self.model == other.model && self.provider == other.provider
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spending {
    pub usage: Usage,
    /// None unless every request has a price.
    pub cost_usd: Option<f64>,
    /// In the order of first use.
    pub usage_by_model: Vec<ModelUsage>,
    /// Whether some request was not counted by its provider.
    pub is_estimate: bool,
    /// The place in that list of the latest request.
    latest: usize,
}

impl Spending {
    /// The model and the provider that answered last.
    pub fn latest(&self) -> Option<&ModelUsage> {
        self.usage_by_model.get(self.latest)
    }

    /// What `used` costs at the average price of a token of its model so far.
    pub fn at_rate_so_far(&self, used: &ModelUsage) -> Option<f64> {
        let tokens = |line: &ModelUsage| line.usage.input_tokens as f64 + line.usage.output_tokens as f64;
        let line = self.usage_by_model.iter().find(|line| line.is_like(used) && tokens(line) > 0.0)?;
        Some(line.cost_usd? * tokens(used) / tokens(line))
    }

    pub fn add(&mut self, used: ModelUsage) {
        self.usage = self.usage.plus(used.usage);
        let is_same = |line: &ModelUsage| line.is_like(&used);
        self.latest = self.usage_by_model.iter().position(is_same).unwrap_or(self.usage_by_model.len());
        match self.usage_by_model.get_mut(self.latest) {
            Some(line) => {
                line.requests += used.requests;
                line.usage = line.usage.plus(used.usage);
                line.cost_usd = line.cost_usd.zip(used.cost_usd).map(|(before, cost)| before + cost);
            }
            None => self.usage_by_model.push(used),
        }
        self.cost_usd = self.usage_by_model.iter().map(|line| line.cost_usd).sum();
    }
}
