//! Why something failed, in terms that a host can act on.

use serde::Serialize;

use super::ErrorCode;

/// The kind of a failure, by what the host can do about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum ErrorCategory {
    Auth,
    RateLimit,
    Timeout,
    ContextWindow,
    Budget,
    Gateway,
    Session,
    Config,
    NotInstalled,
    Crash,
    Unknown,
}

/// Why a call failed. A `CodexError` has these fields.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
#[error("{message}")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Failure {
    pub category: ErrorCategory,
    pub code: ErrorCode,
    pub message: String,
    /// Whether the same call may succeed later, with nothing changed.
    pub retryable: bool,
    /// How long to wait before trying again, where Codex gave a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http_status: Option<u16>,
    /// What the model had said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The tail of Codex's stderr, or of the executor's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
}

impl Failure {
    /// The code decides the category, and whether to retry.
    pub fn of(code: ErrorCode, message: impl Into<String>) -> Self {
        Self {
            category: code.category(),
            code,
            message: message.into(),
            retryable: code.is_retryable(),
            retry_after_ms: None,
            http_status: None,
            text: None,
            exit_code: None,
            stderr: None,
        }
    }

    /// A failure with the most general code of its category.
    pub fn new(category: ErrorCategory, message: impl Into<String>) -> Self {
        let code = match category {
            ErrorCategory::Auth => ErrorCode::Unauthorized,
            ErrorCategory::RateLimit => ErrorCode::RateLimited,
            ErrorCategory::Timeout => ErrorCode::CodexTimeout,
            ErrorCategory::ContextWindow => ErrorCode::ContextWindow,
            ErrorCategory::Budget => ErrorCode::BudgetSpent,
            ErrorCategory::Gateway => ErrorCode::ServerError,
            ErrorCategory::Session => ErrorCode::ThreadUnusable,
            ErrorCategory::Config => ErrorCode::InvalidConfig,
            ErrorCategory::NotInstalled => ErrorCode::NotInstalled,
            ErrorCategory::Crash => ErrorCode::CodexCrashed,
            ErrorCategory::Unknown => ErrorCode::Unknown,
        };
        Self::of(code, message)
    }

    pub fn config(message: impl Into<String>) -> Self {
        Self::of(ErrorCode::InvalidConfig, message)
    }

    pub fn session(message: impl Into<String>) -> Self {
        Self::of(ErrorCode::ThreadUnusable, message)
    }
}

impl From<tokio::task::JoinError> for Failure {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::of(ErrorCode::InternalError, format!("codex-host has a bug; please report it: {error}"))
    }
}
