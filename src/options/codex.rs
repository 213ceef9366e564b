//! The options that choose a Codex and start it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::ExecutorOption;
use crate::process::Environment;

/// Which Codex to run, and where it keeps its state.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct CodexOptions {
    /// The binary or its npm wrapper. Default: `codex` on PATH, else an installed `@openai/codex`.
    pub codex_path: Option<PathBuf>,
    /// Default: `CODEX_HOME`, else `~/.codex`.
    pub codex_home: Option<PathBuf>,
    /// Laid over `process.env`; `undefined` removes a variable.
    #[cfg_attr(test, ts(type = "Record<string, string | undefined>"))]
    pub env: BTreeMap<String, Option<String>>,
    /// How `runCodexTurn` and `streamCodexTurn` run Codex. Default: `'server'`.
    pub transport: Transport,
    /// Runs commands and patches on another machine, which `cwd` and the sandbox's paths then mean.
    #[serde(deserialize_with = "ExecutorOption::never_null")]
    #[cfg_attr(test, ts(type = "Executor"))]
    pub executor: Option<ExecutorOption>,
    /// `process.env` with `env` laid over it.
    #[serde(skip)]
    pub whole_env: Environment,
    /// Where the search for an installed `@openai/codex` starts.
    #[serde(skip)]
    pub module_dirs: Vec<PathBuf>,
}

/// `'server'` is a `codex app-server` for one turn alone. `'exec'` is `codex exec --json`, which can do less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Transport {
    #[default]
    Server,
    Exec,
}
