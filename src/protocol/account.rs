//! The requests about Codex's own login and its quota.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::request::requests;

requests! {
    ReadAccount: "account/read" => AccountRead,
    CancelLogin<'_>: "account/login/cancel" => IgnoredAny,
    LogOut: "account/logout" => IgnoredAny,
    ReadLimits: "account/rateLimits/read" => LimitsRead,
}

#[derive(Serialize)]
pub struct ReadAccount {}

#[derive(Deserialize)]
pub struct AccountRead {
    pub account: Option<AccountFacts>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AccountFacts {
    pub r#type: String,
    pub email: Option<String>,
    pub plan_type: Option<String>,
}

/// Empty for a login with a key, which is complete at once.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoginStarted {
    pub login_id: Option<String>,
    #[serde(alias = "verificationUrl")]
    pub auth_url: Option<String>,
    pub user_code: Option<String>,
}

/// `account/login/completed`.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoginCompleted {
    pub login_id: Option<String>,
    pub success: bool,
    pub error: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CancelLogin<'a> {
    pub login_id: &'a str,
}

#[derive(Serialize)]
pub struct LogOut;

#[derive(Serialize)]
pub struct ReadLimits;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LimitsRead {
    pub rate_limits: Limits,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub primary: Option<Window>,
    pub secondary: Option<Window>,
    pub credits: Option<Credits>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    pub used_percent: f64,
    pub window_duration_mins: Option<u64>,
    /// In seconds.
    pub resets_at: Option<i64>,
}

#[derive(Deserialize)]
pub struct Credits {
    pub balance: Option<String>,
}
