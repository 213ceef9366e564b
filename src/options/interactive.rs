//! The arguments of the calls about history, reviews and the account.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::given::names_of;
use super::request::Request;
use super::{OptionError, TurnInput};
use crate::event::Secret;

/// Reads the options of a call that takes the fields of `Options`, and no others.
pub fn parse_options<Options: DeserializeOwned>(json: &str, call: &str) -> Result<Options, OptionError> {
    let request = Request::parse(json, call, names_of::<Options>())?;
    let options = request.options.read()?;
    request.finish(options)
}

/// Which threads to list.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ThreadFilter {
    /// Only those that ran in this very folder.
    pub cwd: Option<PathBuf>,
    /// The archived threads, in place of the others.
    pub archived: bool,
    /// Only those with this text in their title.
    pub search: Option<String>,
}

/// Where a fork's history ends.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ForkOptions {
    /// The last turn that the fork keeps. Default: the thread's last.
    pub turn_id: Option<String>,
}

/// What to review.
#[derive(Clone, Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum ReviewTarget {
    UncommittedChanges,
    BaseBranch { branch: String },
    Commit { sha: String },
    Custom { instructions: String },
}

/// How to sign in.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum LoginMethod {
    ApiKey { api_key: Secret },
    Browser {},
    DeviceCode {},
}

/// `server.login`.
#[derive(Deserialize)]
pub struct LoginCall {
    pub login: LoginMethod,
}

/// `thread.compact` and `thread.review`, which take a turn's limits and no prompt.
pub struct WorkCall {
    pub input: TurnInput,
}

#[derive(Deserialize)]
struct Target {
    target: ReviewTarget,
}

impl WorkCall {
    pub fn parse(json: &str, call: &str) -> Result<Self, OptionError> {
        let mut takes = names_of::<TurnInput>().to_vec();
        takes.retain(|name| !["prompt", "images", "outputSchema"].contains(name));
        let request = Request::parse(json, call, &takes)?;
        let input = request.options.read()?;
        request.finish(Self { input })
    }
}

impl ReviewTarget {
    /// `json` has it as the option `target`.
    pub fn parse(json: &str) -> Result<Self, OptionError> {
        parse_options(json, "review").map(|Target { target }| target)
    }
}

/// What a turn on an open thread may change, for itself and the later ones.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ModelChoice {
    /// The model of this turn and of the later ones.
    pub model: Option<String>,
    /// The effort of this turn and of the later ones.
    pub reasoning_effort: Option<String>,
    /// The instructions of this turn and of the later ones. The model is sent what has changed.
    pub instructions: Option<String>,
}

impl ModelChoice {
    pub fn or(self, earlier: Self) -> Self {
        Self {
            model: self.model.or(earlier.model),
            reasoning_effort: self.reasoning_effort.or(earlier.reasoning_effort),
            instructions: self.instructions.or(earlier.instructions),
        }
    }
}
