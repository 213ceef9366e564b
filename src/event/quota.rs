//! What is left of a ChatGPT plan.

use serde::Serialize;

/// What is left of a ChatGPT plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Quota {
    /// Each limit applies by itself, such as one for five hours and one for a week.
    pub windows: Vec<QuotaWindow>,
    /// The credits that are left for use beyond the plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credits: Option<f64>,
}

/// One limit of a plan.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct QuotaWindow {
    pub remaining_percent: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// In milliseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<i64>,
}
