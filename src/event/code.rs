//! The stable name of each kind of failure, with its category and whether a retry can help.

use serde::{Deserialize, Serialize};

use super::ErrorCategory;

/// What went wrong. Later versions may add codes, but never change the meaning of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum ErrorCode {
    KeyMissing,
    Unauthorized,
    Forbidden,
    LoginExpired,

    RateLimited,
    UsageLimit,
    QuotaExceeded,
    FlexUnavailable,

    IdleTimeout,
    HardTimeout,
    ModelTimeout,
    CommandTimeout,
    CodexTimeout,

    ContextWindow,

    BudgetSpent,

    ConnectionFailed,
    StreamCut,
    Overloaded,
    ServerError,
    EndpointNotFound,
    InvalidRequest,
    ContentRefused,
    RegionBlocked,
    EmptyReply,

    ThreadNotFound,
    ThreadBusy,
    ThreadClosed,
    ThreadUnusable,

    InvalidConfig,
    InvalidInput,
    ModelNotFound,
    CodexTooOld,
    SandboxUnavailable,
    GuardUnavailable,
    McpServerFailed,
    PromptBlocked,
    CostUnknown,

    NotInstalled,

    CodexCrashed,
    ExecutorUnavailable,
    ExecutorDisconnected,
    OutputTooLarge,
    InternalError,

    InvalidOutput,
    IncompleteReply,
    Unknown,
}

impl ErrorCode {
    pub fn category(self) -> ErrorCategory {
        use ErrorCode::*;
        match self {
            KeyMissing | Unauthorized | Forbidden | LoginExpired => ErrorCategory::Auth,
            RateLimited | UsageLimit | QuotaExceeded | FlexUnavailable => ErrorCategory::RateLimit,
            IdleTimeout | HardTimeout | ModelTimeout | CommandTimeout | CodexTimeout => ErrorCategory::Timeout,
            ContextWindow => ErrorCategory::ContextWindow,
            BudgetSpent => ErrorCategory::Budget,
            ConnectionFailed | StreamCut | Overloaded | ServerError | EndpointNotFound | InvalidRequest
            | ContentRefused | RegionBlocked | EmptyReply => ErrorCategory::Gateway,
            ThreadNotFound | ThreadBusy | ThreadClosed | ThreadUnusable => ErrorCategory::Session,
            InvalidConfig | InvalidInput | ModelNotFound | CodexTooOld | SandboxUnavailable | GuardUnavailable
            | McpServerFailed | PromptBlocked | CostUnknown => ErrorCategory::Config,
            NotInstalled => ErrorCategory::NotInstalled,
            CodexCrashed | ExecutorUnavailable | ExecutorDisconnected | OutputTooLarge | InternalError => {
                ErrorCategory::Crash
            }
            InvalidOutput | IncompleteReply | Unknown => ErrorCategory::Unknown,
        }
    }

    /// Whether the cause may pass by itself. A limit that the host set on the turn's own work does not.
    pub fn is_retryable(self) -> bool {
        use ErrorCode::*;
        matches!(
            self,
            RateLimited
                | UsageLimit
                | FlexUnavailable
                | IdleTimeout
                | ModelTimeout
                | CodexTimeout
                | ConnectionFailed
                | StreamCut
                | Overloaded
                | ServerError
                | EmptyReply
                | ThreadBusy
                | CodexCrashed
                | ExecutorUnavailable
                | ExecutorDisconnected
        )
    }
}
