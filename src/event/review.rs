//! What a review has found.

use std::path::PathBuf;

use serde::Serialize;

/// What a review has found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Review {
    pub findings: Vec<Finding>,
    /// The reviewer's verdict on the change as a whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_correct: Option<bool>,
    pub explanation: String,
}

/// One fault that a review has found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields, rename = "ReviewFinding"))]
pub struct Finding {
    pub title: String,
    /// Markdown.
    pub body: String,
    pub path: PathBuf,
    pub start_line: u32,
    /// Inclusive.
    pub end_line: u32,
    /// From 0, the most urgent, to 3.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<u8>,
    /// From 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
}
