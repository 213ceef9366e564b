//! The options of `startRelay`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::OptionError;
use super::given::names_of;
use super::providers::object_or_json;
use super::request::Request;
use crate::gateway::Models;
use crate::process::Environment;

/// What `startRelay` takes.
#[derive(Default, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct RelayOptions {
    /// The gateways, as an object or JSON. Default: the variable `PAPERCLIP_CODEX_PROVIDERS`.
    #[serde(deserialize_with = "object_or_json")]
    #[cfg_attr(test, ts(type = "Providers | string"))]
    providers: Option<Value>,
    /// Laid over `process.env`, for keys, proxies and certificates. `undefined` removes a variable.
    #[cfg_attr(test, ts(type = "Record<string, string | undefined>"))]
    env: BTreeMap<String, Option<String>>,
    /// The models that Codex will ask for. One that it does not know gets `apply_patch` only if it is listed.
    models: Models,
}

pub struct RelayCall {
    pub providers: Option<Value>,
    pub models: Models,
    /// The process's, with the option laid over it.
    pub env: Environment,
}

impl RelayCall {
    pub fn parse(json: &str) -> Result<Self, OptionError> {
        let mut request = Request::parse(json, "startRelay", names_of::<RelayOptions>())?;
        let RelayOptions { providers, env: changes, models } = request.options.read()?;
        let mut env = std::mem::take(&mut request.process_env);
        for (name, value) in changes {
            match value {
                Some(value) => env.set(&name, value),
                None => env.remove(&name),
            }
        }
        request.finish(Self { providers, models, env })
    }
}
