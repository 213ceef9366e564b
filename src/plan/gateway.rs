//! Has a thread carry its own gateway, with the secrets out of argv and out of the model's shell.

use serde_json::Value;
use url::Url;

use super::draft::Draft;
use super::{Facts, Wire};
use crate::event::{Failure, ProviderUsed, Redactor, Secret};
use crate::gateway::Providers;
use crate::gateway::selection::{self, Gateway};
use crate::options::ThreadOptions;

/// Codex deep-merges same-name providers, which would send the user's old token to this URL.
/// It also pins a thread to its provider's id, so the id never changes.
const PROVIDER_ID: &str = "codex-host";

/// Where a thread's prompts go.
#[derive(Clone, Default)]
pub struct Route {
    /// None means one of Codex's built-in providers.
    pub gateway: Option<Gateway>,
    providers: Option<Providers>,
    /// The variable may hold keys even when the option has taken its place.
    unused_providers: Option<Providers>,
    /// Where the built-in `openai` provider has been pointed.
    openai_base_url: Option<Url>,
    /// Takes the place of the user's own selection.
    built_in: Option<&'static str>,
}

impl Route {
    pub fn select(facts: &Facts, options: &ThreadOptions, wire: Wire) -> Result<Self, Failure> {
        let (config, env) = (&facts.user.values, &facts.env(options, wire));
        let providers = selection::parse_providers(options.providers.as_ref(), env)?;
        let is_threads_own = |name: &str| env.get(name) != facts.process_env.get(name);
        Ok(Self {
            gateway: Gateway::select(providers.as_ref(), config, env, is_threads_own)?,
            providers,
            unused_providers: options.providers.as_ref().and_then(|_| selection::parse_providers(None, env).ok()?),
            openai_base_url: config.text(&["openai_base_url"]).and_then(|url| url.parse().ok()),
            built_in: None,
        })
    }

    /// Codex's default provider, for checking the rest of a setup whose own provider is at fault.
    pub fn to_openai() -> Self {
        Self { built_in: Some("openai"), ..Self::default() }
    }

    pub(super) fn is_carried(&self) -> bool {
        self.gateway.as_ref().is_some_and(|gateway| gateway.is_carried)
    }

    /// Gives the provider's id, as Codex will know it.
    pub(super) fn set(&self, draft: &mut Draft, facts: &Facts) -> Result<String, Failure> {
        self.hide_keys(draft, facts);
        if let Some(providers) = &self.providers {
            check_config_agrees(draft, providers)?;
            draft.warnings.extend(provider_warnings(providers, self.is_carried()));
        }
        if let Some(gateway) = self.gateway.as_ref().filter(|gateway| gateway.is_carried) {
            carry(draft, gateway, facts)?;
            return Ok(PROVIDER_ID.to_owned());
        }
        draft.config.set(&["model_provider"], self.built_in);
        Ok(self.built_in.unwrap_or(selection::selected_id(&facts.user.values)).to_owned())
    }

    pub(super) fn provider_used(&self, provider_id: &str, redactor: &Redactor) -> Option<ProviderUsed> {
        let url = match provider_id {
            "openai" => Some(self.openai_base_url.as_ref()?),
            _ => self.gateway.as_ref().and_then(|gateway| gateway.base_url.as_ref()),
        };
        let mut base_url = url.map(selection::address);
        if let Some(address) = &mut base_url {
            redactor.text(address);
        }
        let id = self.gateway.as_ref().map_or(provider_id, |gateway| &gateway.id);
        Some(ProviderUsed { id: id.to_owned(), base_url })
    }

    fn hide_keys(&self, draft: &mut Draft, facts: &Facts) {
        for providers in [&self.providers, &self.unused_providers] {
            for name in selection::secret_variables(providers.as_ref(), &facts.user.values) {
                draft.hide(&name);
                // For the user's own provider, Codex prefers the file's value to the variable's.
                for value in [draft.env.get(&name), facts.dotenv.get(&name)].into_iter().flatten() {
                    draft.redactor.add(&Secret::new(value));
                }
            }
        }
        if let Some(gateway) = &self.gateway {
            gateway.add_secrets_to(&mut draft.redactor);
        }
    }
}

/// Either could be what the host meant, and a guess would send the prompt to the wrong gateway.
fn check_config_agrees(draft: &Draft, providers: &Providers) -> Result<(), Failure> {
    let Some(selected) = providers.selected().map(|provider| provider.id.as_str()) else { return Ok(()) };
    let conflict = match draft.config.text(&["model_provider"]) {
        Some(other) if other != selected => format!("model_provider to {other:?}"),
        _ if draft.private.get(&["model_providers", selected]).is_some() => format!("model_providers.{selected}"),
        _ => return Ok(()),
    };
    Err(Failure::config(format!("The providers select {selected:?}, but config sets {conflict}. Say it in one place.")))
}

fn carry(draft: &mut Draft, gateway: &Gateway, facts: &Facts) -> Result<(), Failure> {
    if facts.user.values.get(&["model_providers", PROVIDER_ID]).is_some() {
        let message = format!("The provider id {PROVIDER_ID:?} is reserved. Rename it in config.toml.");
        return Err(Failure::config(message));
    }
    let mut table = Value::Object(gateway.settings.clone());
    match (&gateway.key, draft.wire) {
        (Some(key), Wire::Exec) => table["env_key"] = draft.secret_variable(key).into(),
        (Some(key), Wire::Server) => table["experimental_bearer_token"] = key.expose().into(),
        (None, _) => {}
    }
    draft.carry_headers(&mut table, gateway.headers.clone());
    draft.tree(gateway.is_private).set(&["model_providers", PROVIDER_ID], table);
    // Apart from the table, so that losing the table is an error and not a fall back to another provider.
    draft.config.set(&["model_provider"], PROVIDER_ID);
    Ok(())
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
