//! The outcome of the checks.

use serde::Serialize;

use crate::event::{Failure, Redactor};

/// What a check is about, in the order in which they are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "CheckId"))]
pub enum Id {
    Installed,
    Version,
    Config,
    Providers,
    Key,
    Login,
    Executor,
    Sandbox,
    Gateway,
}

/// From worst to best. With `'warn'`, a turn may still work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "CheckStatus"))]
pub enum Status {
    Fail,
    Warn,
    Pass,
}

/// What the probe found wrong with a gateway.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "GatewayDiagnosis"))]
pub enum Diagnosis {
    Unreachable,
    Certificate,
    Proxy,
    KeyRejected,
    MissingV1,
    ChatOnly,
    WrongApi,
    UnknownModel,
    HtmlPage,
    NotStreaming,
    Redirect,
    RateLimit,
    Slow,
    Error,
}

/// One finding. It holds no secret, so it can be shown or logged.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Check {
    pub id: Id,
    pub status: Status,
    pub message: String,
    /// What to do about it. Every warning and failure has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instruction: Option<String>,
    /// On the `gateway` check alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Diagnosis>,
}

impl Id {
    pub fn pass(self, message: impl Into<String>) -> Check {
        Check { id: self, status: Status::Pass, message: message.into(), instruction: None, diagnosis: None }
    }

    pub fn warn(self, message: impl Into<String>, instruction: impl Into<String>) -> Check {
        Check { status: Status::Warn, ..self.fail(message, instruction) }
    }

    pub fn fail(self, message: impl Into<String>, instruction: impl Into<String>) -> Check {
        Check { status: Status::Fail, instruction: Some(instruction.into()), ..self.pass(message) }
    }

    /// The error that a turn would fail with. Its last sentence is the cure, where it has more than one.
    pub fn fail_as(self, failure: &Failure, default_cure: &str) -> Check {
        match failure.message.rsplit_once(". ") {
            Some((cause, cure)) => self.fail(format!("{cause}."), cure),
            None => self.fail(&failure.message, default_cure),
        }
    }
}

/// What `checkCodex` found.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields, rename = "CheckReport"))]
pub struct Report {
    /// True when no check failed.
    ok: bool,
    /// Codex's version, such as `'0.177.4'`.
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    /// A check is left out when it does not apply, or when another's failure hides its answer.
    checks: Vec<Check>,
}

impl Report {
    /// Keeps the worst finding for each id.
    pub fn new(mut checks: Vec<Check>, version: Option<String>, redactor: &Redactor) -> Self {
        checks.sort_by_key(|check| (check.id, check.status));
        checks.dedup_by_key(|check| check.id);
        for check in &mut checks {
            check.instruction.iter_mut().chain([&mut check.message]).for_each(|text| redactor.text(text));
        }
        Self { ok: checks.iter().all(|check| check.status != Status::Fail), version, checks }
    }
}
