//! How a turn ended.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Event, Failure, ModelUsage, Spending, StopReason, Usage};

/// What a turn came to.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields, rename = "TurnResult"))]
pub struct Outcome {
    /// The final message.
    pub text: String,
    /// The final message, parsed, when `outputSchema` was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    pub stop_reason: StopReason,
    /// The thread to resume, if one had started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<String>,
    /// For `revert` and `fork`. Absent on exec, and for a review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<String>,
    /// This turn alone, with its sub-agents, also on a resumed thread.
    pub usage: Usage,
    /// The model that answered last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// In dollars. Absent, and never 0, when a price is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// Only when several models or gateways served the turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage_by_model: Option<Vec<ModelUsage>>,
    /// True when a provider did not count some request, as after a cut reply, or its own tools' fees. Absent when the figures are exact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_estimate: Option<bool>,
    /// The size of the last model request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<ProviderUsed>,
    /// What paid for the turn. Absent when that is Codex's own login and no request was answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credential: Option<Credential>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity_log_path: Option<String>,
    #[serde(flatten)]
    #[cfg_attr(test, ts(skip))]
    pub review: Option<super::Review>,
    /// With this, the outcome becomes a `CodexError`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(skip))]
    pub failure: Option<Failure>,
}

impl Outcome {
    pub fn failed(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }

    pub fn set_spending(&mut self, spending: Spending) {
        self.model = spending.latest().map(|latest| latest.model.clone());
        self.cost_usd = spending.cost_usd;
        self.is_estimate = spending.is_estimate.then_some(true);
        self.usage_by_model = Some(spending.usage_by_model).filter(|lines| lines.len() > 1);
    }

    pub fn last_event(&self) -> Event {
        let (model, cost_usd, usage_by_model) = (self.model.clone(), self.cost_usd, self.usage_by_model.clone());
        let is_estimate = self.is_estimate;
        match self.failure.clone() {
            Some(Failure { message, category, code, retryable, http_status, retry_after_ms, text, .. }) => {
                let usage = Some(self.usage).filter(|usage| *usage != Usage::default());
                Event::Error {
                    message,
                    category,
                    code,
                    retryable,
                    http_status,
                    retry_after_ms,
                    text,
                    usage,
                    model,
                    cost_usd,
                    usage_by_model,
                    is_estimate,
                }
            }
            None => Event::Completion {
                usage: self.usage,
                stop_reason: self.stop_reason,
                model,
                cost_usd,
                usage_by_model,
                is_estimate,
            },
        }
    }
}

/// `chatgpt` is a ChatGPT login. `api_key` is the key of `codex login` or `CODEX_API_KEY`. `provider` is whatever the
/// provider's own settings name, which may be nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Credential {
    Chatgpt,
    ApiKey,
    Provider,
}

/// The gateway that answered last. Absent for Codex's built-in OpenAI provider at its own address.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ProviderUsed {
    pub id: String,
    /// Without credentials or query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
}
