//! What one turn is asked, and its limits.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::{Error, Unexpected};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::event::Failure;
use crate::options::Prompt;
use crate::process::DEFAULT_GRACE;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TurnInput {
    /// It may be large, so it crosses from JavaScript beside the JSON.
    #[serde(skip)]
    pub prompt: String,
    pub images: Vec<PathBuf>,
    pub output_schema: Option<Map<String, Value>>,
    pub timeouts: Timeouts,
    pub activity_log: Option<LogOptions>,
    pub usage_events: bool,
    /// Its signal had fired before it began.
    pub is_aborted: bool,
}

#[derive(Deserialize)]
pub struct LogOptions {
    pub dir: PathBuf,
    pub name: String,
}

/// A misspelt limit would be no limit, so unknown fields are refused.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Timeouts {
    #[serde(rename = "softMs", deserialize_with = "milliseconds")]
    pub soft: Option<Duration>,
    #[serde(rename = "idleMs", deserialize_with = "milliseconds")]
    pub idle: Option<Duration>,
    #[serde(rename = "hardMs", deserialize_with = "milliseconds")]
    pub hard: Option<Duration>,
    #[serde(rename = "graceMs", deserialize_with = "milliseconds")]
    grace: Option<Duration>,
    #[serde(rename = "guardMs", deserialize_with = "milliseconds")]
    guard: Option<Duration>,
}

impl Timeouts {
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

impl Prompt {
    /// Codex would tell the model about a missing image instead of failing.
    pub(super) fn checked(mut self, cwd: &Path) -> Result<Self, Failure> {
        if self.text.trim().is_empty() {
            return Err(Failure::config("The prompt is empty. Give Codex something to do."));
        }
        for image in &mut self.images {
            *image = cwd.join(&image);
            if !image.is_file() {
                return Err(Failure::config(format!("The image {} is not a file. Fix its path.", image.display())));
            }
        }
        Ok(self)
    }
}
