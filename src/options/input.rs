//! What one turn is asked, and its limits.

use std::path::PathBuf;
use std::time::Duration;

use serde::de::{Error, Unexpected};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::{Caller, Image};
use crate::gateway::account::Budget;
use crate::process::DEFAULT_GRACE;

/// One prompt.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct TurnInput {
    /// What the model is asked.
    pub prompt: String,
    /// PNG, JPEG, GIF or WebP files, by their paths or as bytes.
    #[cfg_attr(test, ts(type = "(string | Uint8Array)[]"))]
    pub images: Vec<Image>,
    /// A JSON Schema, or a Standard Schema such as Zod's, for the final message.
    #[cfg_attr(test, ts(type = "object"))]
    pub output_schema: Option<Map<String, Value>>,
    /// Limits on the turn.
    pub timeouts: Timeouts,
    /// Fails the turn as `budget` once it is spent.
    pub budget: Budget,
    /// Ends the turn with `stopReason: 'cancel'`.
    // Only whether it had fired before the turn began crosses from JavaScript.
    #[serde(rename = "signal")]
    #[cfg_attr(test, ts(type = "AbortSignal"))]
    pub is_aborted: bool,
    /// Writes `dir/NNN-name.jsonl` as the turn goes.
    pub activity_log: Option<LogOptions>,
    /// Adds a `usage` event after each model request and its tool calls. `transport: 'exec'` refuses it.
    pub usage_events: bool,
    /// Adds a `reply_end` event for each model request, a sub-agent's too, without waiting for its tool calls.
    pub reply_events: bool,
    #[serde(skip)]
    #[cfg_attr(test, ts(skip))]
    pub caller: Caller,
}

/// Where a turn's activity log goes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "ActivityLogOptions"))]
pub struct LogOptions {
    pub dir: PathBuf,
    pub name: String,
}

/// Limits on a turn, in milliseconds. Those that name no default are not set.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Timeouts {
    /// Sends a `soft_timeout` notice, and on a server asks the model to wrap up. It never kills.
    #[serde(rename = "softMs", deserialize_with = "milliseconds")]
    #[cfg_attr(test, ts(type = "number"))]
    pub soft: Option<Duration>,
    /// Fails the turn after this long without progress. A running tool, a deciding guard, a person who is asked or a slow consumer is not idleness.
    #[serde(rename = "idleMs", deserialize_with = "milliseconds")]
    #[cfg_attr(test, ts(type = "number"))]
    pub idle: Option<Duration>,
    /// Fails the turn when the model waits on a command that has printed nothing and done no work for this long.
    #[serde(rename = "commandIdleMs", deserialize_with = "milliseconds")]
    #[cfg_attr(test, ts(type = "number"))]
    pub command_idle: Option<Duration>,
    /// Fails the turn after this long.
    #[serde(rename = "hardMs", deserialize_with = "milliseconds")]
    #[cfg_attr(test, ts(type = "number"))]
    pub hard: Option<Duration>,
    /// Fails the turn when a model that was asked shows no sign of life for this long. Default: 600,000.
    #[serde(rename = "modelMs", deserialize_with = "milliseconds")]
    #[cfg_attr(test, ts(type = "number"))]
    model: Option<Duration>,
    /// How long Codex has to stop by itself after an abort or a timeout. Default: 1,000.
    #[serde(rename = "graceMs", deserialize_with = "milliseconds")]
    #[cfg_attr(test, ts(type = "number"))]
    grace: Option<Duration>,
    /// How long the guard has for each answer before the action is blocked. Default: 30,000.
    #[serde(rename = "guardMs", deserialize_with = "milliseconds")]
    #[cfg_attr(test, ts(type = "number"))]
    guard: Option<Duration>,
}

impl Timeouts {
    /// A local model on a slow machine can take minutes to read a long prompt.
    pub fn model(&self) -> Duration {
        self.model.unwrap_or(Duration::from_secs(600))
    }

    pub fn grace(&self) -> Duration {
        self.grace.unwrap_or(DEFAULT_GRACE)
    }

    pub fn guard(&self) -> Duration {
        self.guard.unwrap_or(Duration::from_secs(30))
    }
}

fn milliseconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    const YEAR_MS: f64 = 365.0 * 24.0 * 3.6e6;
    match Option::<f64>::deserialize(deserializer)? {
        Some(ms) if ms < 0.0 => Err(D::Error::invalid_value(Unexpected::Float(ms), &"zero or more milliseconds")),
        ms => Ok(ms.map(|ms| Duration::from_secs_f64(ms.min(YEAR_MS) / 1e3))),
    }
}

/// What the model is asked in one turn.
#[derive(Clone, Default)]
pub struct Prompt {
    pub text: String,
    pub images: Vec<Image>,
    pub output_schema: Option<Value>,
}
