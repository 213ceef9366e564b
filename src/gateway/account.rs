//! Adds up what a turn spends, and tells when its budget is gone.

use serde::Deserialize;

use super::models::Dollars;
use crate::event::{ErrorCode, Failure, ModelUsage, Spending};

/// What one turn may spend, with its sub-agents. Once any part is spent, no further model request is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Budget {
    /// In dollars. It is refused if a model of the turn has no known price.
    #[cfg_attr(test, ts(type = "number"))]
    pub usd: Option<Dollars>,
    /// Input and output together, cached or not.
    pub tokens: Option<u64>,
    /// Model requests. A retry of one is not another.
    pub requests: Option<u64>,
}

#[derive(Default)]
pub struct Account {
    pub budget: Budget,
    /// Those that were let through, answered or not.
    requests: u64,
    spending: Spending,
    /// A provider that answered a request without saying what it used.
    silent_provider: Option<String>,
}

/// The refusal of a dollar budget that could never be found spent.
pub fn unpriced(model: &str) -> Failure {
    Failure::of(
        ErrorCode::CostUnknown,
        format!(
            "budget.usd cannot be kept, because the price of {model:?} is not known. \
         Set models[{model:?}].price, or use budget.tokens."
        ),
    )
}

impl Account {
    pub fn new(budget: Budget) -> Self {
        Self { budget, ..Self::default() }
    }

    /// Counts one more model request, unless the budget forbids it.
    pub fn admit(&mut self) -> Result<(), Failure> {
        if let Some(limit) = self.budget.requests.filter(|limit| self.requests >= *limit) {
            return Err(spent(&format!("{limit} model requests"), &self.requests.to_string()));
        }
        self.check_funds()?;
        self.requests += 1;
        Ok(())
    }

    /// Whether tokens and dollars are left, as a retry needs them too.
    pub fn check_funds(&self) -> Result<(), Failure> {
        let Budget { usd, tokens, .. } = self.budget;
        let usage = self.spending.usage;
        let used = usage.input_tokens.saturating_add(usage.output_tokens);
        if let Some(limit) = tokens.filter(|limit| used >= *limit) {
            return Err(spent(&format!("{limit} tokens"), &used.to_string()));
        }
        if let Some(provider) = self.silent_provider.as_ref().filter(|_| tokens.is_some() || usd.is_some()) {
            return Err(Failure::of(
                ErrorCode::CostUnknown,
                format!(
                    "The budget cannot be kept, because provider {provider:?} reports no usage. Use budget.requests."
                ),
            ));
        }
        let Some(Dollars(limit)) = usd else { return Ok(()) };
        if let Some(line) = self.spending.usage_by_model.iter().find(|line| line.cost_usd.is_none()) {
            return Err(unpriced(&line.model));
        }
        let cost = self.spending.cost_usd.unwrap_or_default();
        // Sums of decimal fractions fall a hair short of the round figure.
        if cost >= limit * (1.0 - 1e-9) {
            return Err(spent(&format!("${limit}"), &format!("${cost:.4}")));
        }
        Ok(())
    }

    pub fn book(&mut self, request: ModelUsage) {
        self.spending.add(request);
    }

    pub fn note_estimate(&mut self) {
        self.spending.is_estimate = true;
    }

    pub fn note_missing_usage(&mut self, provider: &str) {
        self.silent_provider = Some(provider.to_owned());
    }

    pub fn spending(&self) -> &Spending {
        &self.spending
    }
}

fn spent(limit: &str, used: &str) -> Failure {
    let message = format!("The turn's budget of {limit} is spent: it used {used}. Resume the thread to go on.");
    Failure::of(ErrorCode::BudgetSpent, message)
}
