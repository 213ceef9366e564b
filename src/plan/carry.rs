//! Has a thread carry its own gateway, with the secrets out of argv and out of the model's shell.

use serde_json::Value;

use super::gateway::{self, Gateway};
use super::{Settings, UserConfig, Wire};
use crate::event::{Failure, Secret};
use crate::gateway::Providers;
use crate::install::Install;
use crate::options::ThreadOptions;
use crate::process::Environment;

/// Codex deep-merges same-name providers, which would send the user's old token to this URL.
/// It also pins a thread to its provider's id, so the id never changes.
const PROVIDER_ID: &str = "codex-host";

impl Settings {
    pub(super) fn set_gateway(
        &mut self,
        options: &ThreadOptions,
        user: &UserConfig,
        install: &Install,
    ) -> Result<(), Failure> {
        let providers = gateway::parse_providers(options.providers.as_ref(), &self.env)?;
        providers.iter().try_for_each(|providers| self.check_config_agrees(providers))?;
        // The variable may hold keys even when the option has taken its place.
        let unused = options.providers.as_ref().and_then(|_| gateway::parse_providers(None, &self.env).ok().flatten());
        for given in [&providers, &unused] {
            gateway::secret_variables(given.as_ref(), user).iter().for_each(|variable| self.hide(variable));
        }
        // For the user's own provider, Codex prefers this file's value to the variable's.
        let mut dotenv = Environment::default();
        dotenv.lay_over(&install.home.join(".env"));
        for value in self.hidden.iter().flat_map(|name| [self.env.get(name), dotenv.get(name)]).flatten() {
            self.redactor.add(&Secret::new(value));
        }

        let is_threads_own = |variable: &str| self.env.get(variable) != install.env.get(variable);
        let gateway = Gateway::select(providers.as_ref(), user, &self.env, is_threads_own)?;
        if let Some(gateway) = &gateway {
            gateway.add_secrets_to(&mut self.redactor);
            if gateway.is_carried {
                self.carry(gateway, user)?;
            }
        }
        self.gateway = gateway;
        self.openai_base_url = user.values.text(&["openai_base_url"]).and_then(|url| url.parse().ok());
        let is_used = self.carries_gateway();
        self.provider_id = if is_used { PROVIDER_ID } else { user.provider_id() }.to_owned();
        self.warnings.extend(providers.iter().flat_map(|providers| provider_warnings(providers, is_used)));
        Ok(())
    }

    /// Either could be what the host meant, and a guess would send the prompt to the wrong gateway.
    fn check_config_agrees(&self, providers: &Providers) -> Result<(), Failure> {
        let Some(selected) = providers.selected().map(|provider| provider.id.as_str()) else { return Ok(()) };
        let conflict = match self.config.text(&["model_provider"]) {
            Some(other) if other != selected => format!("model_provider to {other:?}"),
            _ if self.private.get(&["model_providers", selected]).is_some() => format!("model_providers.{selected}"),
            _ => return Ok(()),
        };
        Err(Failure::config(format!(
            "The providers select {selected:?}, but config sets {conflict}. Say it in one place."
        )))
    }

    fn carry(&mut self, gateway: &Gateway, user: &UserConfig) -> Result<(), Failure> {
        if user.values.get(&["model_providers", PROVIDER_ID]).is_some() {
            let message = format!("The provider id {PROVIDER_ID:?} is reserved. Rename it in config.toml.");
            return Err(Failure::config(message));
        }
        let mut table = Value::Object(gateway.settings.clone());
        match (&gateway.key, self.wire) {
            (Some(key), Wire::Exec) => table["env_key"] = self.secret_variable(key).into(),
            (Some(key), Wire::Server) => table["experimental_bearer_token"] = key.expose().into(),
            (None, _) => {}
        }
        self.carry_headers(&mut table, gateway.headers.clone());
        self.tree(gateway.is_private).set(&["model_providers", PROVIDER_ID], table);
        // Apart from the table, so that losing the table is an error and not a fall back to another provider.
        self.config.set(&["model_provider"], PROVIDER_ID);
        Ok(())
    }

    pub(super) fn carry_headers(&mut self, table: &mut Value, headers: impl IntoIterator<Item = (String, Secret)>) {
        for (name, value) in headers {
            if self.wire == Wire::Exec && !value.expose().is_empty() {
                table["env_http_headers"][name] = self.secret_variable(&value).into();
            } else {
                table["http_headers"][name] = value.expose().into();
            }
        }
    }

    fn secret_variable(&mut self, secret: &Secret) -> String {
        // With the mark in it, so that two bridges can serve one Codex.
        let variable = format!("{}_SECRET_{}", self.mark.variable(), self.hidden.len());
        self.env.set(&variable, secret.expose());
        self.hide(&variable);
        variable
    }
}

fn provider_warnings(providers: &Providers, is_used: bool) -> impl Iterator<Item = String> {
    let skipped = providers
        .skipped()
        .iter()
        .map(|name| format!("The provider {name} was skipped: it needs a name and an object."));
    let unused =
        "No provider that was given is selected, so the user's own selection stands. Add model_provider to use one.";
    skipped.chain((!is_used).then(|| unused.to_owned()))
}
