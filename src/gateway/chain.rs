//! The gateways that may serve a thread, in the order in which they are tried.

use serde_json::{Map, Value};

use super::upstream::{invalid, names_credential};
use super::{Gateway, Provider, Providers};
use crate::event::{Failure, Secret};
use crate::process::Environment;

/// Settings with which Codex itself signs requests, or calls the gateway at another address.
const CODEX_ONLY: [&str; 4] = ["auth", "aws", "gateway_oauth", "model_catalog_url"];

const KEY_SETTINGS: [&str; 3] = ["env_key", "env_key_instructions", "experimental_bearer_token"];

pub const USES_LOGIN: &str = "requires_openai_auth";

const A_DAY_MS: u64 = 24 * 3_600_000;

#[derive(Clone)]
pub struct Chain {
    pub first: Gateway,
    pub fallbacks: Vec<Fallback>,
}

#[derive(Clone)]
pub struct Fallback {
    pub gateway: Gateway,
    /// Takes the place of the turn's model.
    pub model: Option<String>,
}

/// The setting for which only Codex can talk to this provider.
pub fn codex_only_setting(settings: &Map<String, Value>) -> Option<&'static str> {
    let has_key = settings.contains_key("env_key") || settings.contains_key("experimental_bearer_token");
    let uses_login = !has_key && settings.get(USES_LOGIN) == Some(&Value::Bool(true));
    CODEX_ONLY.into_iter().find(|name| settings.contains_key(*name)).or(uses_login.then_some(USES_LOGIN))
}

impl Provider {
    /// The settings, if every `{env:VAR}` in them could be filled in.
    pub fn complete_settings(&self, env: &Environment) -> Result<Map<String, Value>, Failure> {
        let key_variable = self.settings.get("env_key").and_then(Value::as_str);
        if self.placeholders.iter().any(|found| found.path == ["env_key"])
            && key_variable.is_some_and(|name| env.get(name).is_none())
        {
            let problem = "env_key takes the name of a variable. Write the name alone, without {env:…}.";
            return Err(invalid(&self.id, problem));
        }
        if let Some(unset) = self.placeholders.iter().find(|found| !found.resolved) {
            let problem =
                format!("{} needs {}, which is not set. Set it in env.", unset.path.join("."), unset.variable);
            return Err(invalid(&self.id, &problem));
        }
        // It would be ignored, and it would reach Codex's command line.
        let is_stray_key = |(name, value): &(&String, &Value)| {
            value.is_string() && names_credential(name) && !KEY_SETTINGS.contains(&name.as_str())
        };
        if let Some((name, _)) = self.settings.iter().find(is_stray_key) {
            let problem = format!("{name} is not a setting. Name the key's variable in env_key.");
            return Err(invalid(&self.id, &problem));
        }
        Ok(self.settings.clone())
    }

    pub fn gateway(&self, env: &Environment) -> Result<Gateway, Failure> {
        if let Some(setting) = codex_only_setting(&self.settings) {
            let problem = format!("with {setting}, only Codex can reach it. Give it a key with env_key instead.");
            return Err(invalid(&self.id, &problem));
        }
        Gateway::read(&self.id, self.complete_settings(env)?, env)
    }
}

impl Chain {
    /// A fallback that cannot be used is refused now, and not in the middle of an outage.
    pub fn new(first: Gateway, providers: Option<&Providers>, env: &Environment) -> Result<Self, Failure> {
        let mut fallbacks = Vec::new();
        for (provider, model) in providers.into_iter().flat_map(Providers::fallbacks) {
            fallbacks.push(Fallback { gateway: provider.gateway(env)?, model: model.map(str::to_owned) });
        }
        Ok(Self { first, fallbacks })
    }

    pub fn gateways(&self) -> impl Iterator<Item = &Gateway> {
        std::iter::once(&self.first).chain(self.fallbacks.iter().map(|fallback| &fallback.gateway))
    }

    pub fn secrets(&self) -> impl Iterator<Item = Secret> {
        self.gateways().flat_map(Gateway::secrets)
    }

    /// The provider that Codex is to use for a relay at `base_url`.
    pub fn settings_for_codex(&self, base_url: &str) -> Map<String, Value> {
        let mut table = self.first.settings.clone();
        table.extend([
            // Under the names OpenAI and Azure, Codex asks for a summary that no other gateway can read.
            ("name".to_owned(), "codex-host".into()),
            ("base_url".to_owned(), base_url.into()),
            (USES_LOGIN.to_owned(), false.into()),
            ("supports_websockets".to_owned(), false.into()),
            // The relay retries and keeps time, and Codex's retries would multiply its own.
            ("request_max_retries".to_owned(), 0.into()),
            ("stream_max_retries".to_owned(), 0.into()),
            ("stream_idle_timeout_ms".to_owned(), A_DAY_MS.into()),
        ]);
        table
    }
}
