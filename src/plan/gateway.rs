//! Points a thread at its gateway: through the relay wherever that can be done, so that Codex holds no key.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::draft::Draft;
use super::remote::LOGIN_VARIABLES;
use super::{Facts, Wire};
use crate::config::Tree;
use crate::event::{Failure, ProviderUsed, Redactor, Secret};
use crate::gateway::providers::RESERVED_IDS;
use crate::gateway::relay::{RelayAddress, TOKEN_HEADER};
use crate::gateway::selection::{self, Direct, Selection, Way};
use crate::gateway::upstream::names_key;
use crate::gateway::{Address, Chain, Providers};
use crate::install::bypass_proxy_for_loopback;
use crate::options::ThreadOptions;
use crate::process::{Environment, Mark};

/// Codex deep-merges same-name providers, which would send the user's old token to this URL.
/// It also pins a thread to its provider's id, so the id never changes.
const PROVIDER_ID: &str = "codex-host";

/// A layer of config cannot take `env_key` away, so it is pointed at this variable, which holds nothing secret.
const NO_KEY_VARIABLE: &str = "CODEX_HOST_RELAYED";

/// Where a thread's prompts go.
#[derive(Clone, Default)]
pub struct Route {
    /// None means one of Codex's built-in providers.
    pub selection: Option<Selection>,
    providers: Option<Providers>,
    /// Of any provider, selected or not.
    secret_variables: BTreeSet<String>,
    /// The values of those that are surely keys, which no model is sent.
    pub known_keys: Vec<Secret>,
    /// Where the built-in `openai` provider has been pointed.
    openai_address: Option<Address>,
    /// Takes the place of the user's own selection.
    built_in: Option<&'static str>,
    keeps_id: bool,
}

/// What a Codex that the host starts needs in order to use a relay.
pub struct RelaySettings {
    pub args: Vec<String>,
    /// Only the variables to add.
    pub env: BTreeMap<String, String>,
}

impl Route {
    pub fn select(facts: &Facts, options: &ThreadOptions, wire: Wire) -> Result<Self, Failure> {
        let (config, env) = (&facts.user.values, &facts.env(options, wire));
        let providers = selection::parse_providers(options.providers.as_ref(), env)?;
        let is_threads_own = |name: &str| env.get(name) != facts.process_env.get(name);
        let secret_variables = secret_variables(providers.as_ref(), config, env);
        let key_variables = secret_variables.iter().filter(|name| names_key(name));
        let values =
            key_variables.flat_map(|name| [env.get(name), facts.process_env.get(name), facts.dotenv.get(name)]);
        Ok(Self {
            selection: Selection::of(providers.as_ref(), config, &facts.user.managed, env, is_threads_own)?,
            known_keys: values.flatten().map(Secret::new).collect(),
            secret_variables,
            providers,
            openai_address: config.text(&["openai_base_url"]).and_then(Address::parse),
            built_in: None,
            keeps_id: options.keep_provider_id,
        })
    }

    /// Codex's default provider, for checking the rest of a setup whose own provider is at fault.
    pub fn to_openai() -> Self {
        Self { built_in: Some("openai"), ..Self::default() }
    }

    /// The gateways for a relay to ask. None when Codex does the asking.
    pub fn chain(&self) -> Option<&Chain> {
        self.selection.as_ref()?.chain()
    }

    /// Whether the thread is stored under an id that a Codex without the relay may know.
    pub fn may_resume_without_relay(&self) -> bool {
        !self.is_carried() || self.keeps_id
    }

    pub(super) fn is_carried(&self) -> bool {
        self.selection.as_ref().is_some_and(|selection| selection.is_carried)
    }

    /// Gives the provider's id, as Codex will know it. A plan that no turn runs on needs no `relay`.
    pub(super) fn set(
        &self,
        draft: &mut Draft,
        facts: &Facts,
        relay: Option<&RelayAddress>,
    ) -> Result<String, Failure> {
        self.hide_keys(draft, facts);
        if let Some(providers) = &self.providers {
            check_config_agrees(draft, providers)?;
            draft
                .warnings
                .extend(provider_warnings(providers, self.is_carried() || providers.fallbacks().next().is_some()));
        }
        let config = &facts.user.values;
        let Some(selection) = &self.selection else {
            draft.config.set(&["model_provider"], self.built_in);
            return Ok(self.built_in.unwrap_or(selection::selected_id(config)).to_owned());
        };
        let has_own_id = !selection.is_carried || (self.keeps_id && is_free(selection.id(), facts));
        let id = if has_own_id { selection.id() } else { PROVIDER_ID };
        let users_table = config.get(&["model_providers", id]);
        if selection.is_carried && users_table.is_some() {
            let message = format!("The provider id {PROVIDER_ID:?} is reserved. Rename it in config.toml.");
            return Err(Failure::config(message));
        }
        match (&selection.way, relay) {
            (Way::Relayed(chain), Some(relay)) => use_relay(draft, id, chain, relay, users_table),
            // Codex still checks the provider's other settings.
            (Way::Relayed(chain), None) => {
                draft.config.set(&["model_providers", id], chain.settings_for_codex("http://127.0.0.1/v1"));
            }
            (Way::Direct(direct), _) if selection.is_carried => carry(draft, id, direct),
            (Way::Direct(_), _) => {}
        }
        // Apart from the table, so that losing the table is an error and not a fall back to another provider.
        draft.config.set(&["model_provider"], selection.is_carried.then_some(id));
        Ok(id.to_owned())
    }

    pub(super) fn provider_used(
        &self,
        provider_id: &str,
        latest: Option<&str>,
        redactor: &Redactor,
    ) -> Option<ProviderUsed> {
        let answered =
            self.chain().and_then(|chain| chain.gateways().find(|gateway| Some(gateway.id.as_str()) == latest));
        let (id, address) = match (answered, &self.selection) {
            (Some(gateway), _) => (gateway.id.as_str(), Some(&gateway.address)),
            (None, Some(selection)) => (selection.id(), selection.address()),
            _ if provider_id == "openai" => (provider_id, Some(self.openai_address.as_ref()?)),
            _ => (provider_id, None),
        };
        let mut base_url = address.map(Address::public);
        if let Some(address) = &mut base_url {
            redactor.text(address);
        }
        Some(ProviderUsed { id: id.to_owned(), base_url })
    }

    fn hide_keys(&self, draft: &mut Draft, facts: &Facts) {
        for name in &self.secret_variables {
            // Codex reads the home's `.env` by itself, and a shared server keeps the variables that it began with.
            draft.hide(name);
            for value in [draft.env.get(name), facts.dotenv.get(name)].into_iter().flatten() {
                draft.redactor.add(&Secret::new(value));
            }
        }
        for secret in self.selection.iter().flat_map(Selection::secrets) {
            draft.redactor.add(&secret);
        }
        if draft.wire == Wire::Exec {
            withhold(&mut draft.env, &self.secret_variables, &facts.user.values, &facts.user.managed);
        }
    }
}

/// The variables for an app-server: `env` without the keys of the providers that are known when it starts.
pub fn server_environment(env: &Environment, providers: Option<&Value>, facts: Option<&Facts>) -> Environment {
    let empty = Tree::default();
    let (config, managed) = facts.map_or((&empty, &empty), |facts| (&facts.user.values, &facts.user.managed));
    // A thread that uses faulty providers is told so.
    let providers = selection::parse_providers(providers, env).unwrap_or_default();
    let mut kept = env.clone();
    withhold(&mut kept, &secret_variables(providers.as_ref(), config, env), config, managed);
    // The server is logged in with it by a request.
    kept.remove(selection::LOGIN_VARIABLE);
    kept
}

fn secret_variables(providers: Option<&Providers>, config: &Tree, env: &Environment) -> BTreeSet<String> {
    // The variable may hold keys even when the option has taken its place.
    let unused = selection::parse_providers(None, env).unwrap_or_default();
    let mut names = selection::secret_variables(providers, config);
    names.extend(selection::secret_variables(unused.as_ref(), config));
    names
}

/// The variables of an executor's command, which could pass them on: the host's, without a key to any model.
pub fn executor_environment(env: &Environment, providers: Option<&Value>, facts: Option<&Facts>) -> Environment {
    let empty = Tree::default();
    let providers = selection::parse_providers(providers, env).unwrap_or_default();
    let keys = secret_variables(providers.as_ref(), facts.map_or(&empty, |facts| &facts.user.values), env);
    let mut kept = env.clone();
    for name in keys.iter().map(String::as_str).chain(LOGIN_VARIABLES) {
        kept.remove(name);
    }
    kept
}

fn withhold(env: &mut Environment, secret_variables: &BTreeSet<String>, config: &Tree, managed: &Tree) {
    for name in secret_variables.iter().filter(|name| !selection::is_read_by_codex(name, config, managed)) {
        env.remove(name);
    }
    env.set(NO_KEY_VARIABLE, "1");
    bypass_proxy_for_loopback(env);
}

/// A provider of config.toml keeps its id, because Codex has pinned the stored threads to it.
fn use_relay(draft: &mut Draft, id: &str, chain: &Chain, relay: &RelayAddress, users_table: Option<&Value>) {
    let mut table = Value::Object(chain.settings_for_codex(&relay.base_url));
    if users_table.is_some_and(|table| table.get("env_key").is_some()) {
        table["env_key"] = NO_KEY_VARIABLE.into();
    }
    draft.carry_headers(&mut table, [(TOKEN_HEADER.to_owned(), relay.token.clone())]);
    draft.config.set(&["model_providers", id], table);
    draft.redactor.add(&relay.token);
}

/// Whether Codex would take a provider under this id, and merge nothing into it.
fn is_free(id: &str, facts: &Facts) -> bool {
    let is_bare_key = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let is_defined = |config: &Tree| config.get(&["model_providers", id]).is_some();
    let is_codexs = RESERVED_IDS.contains(&id) || selection::is_built_in(id);
    is_bare_key && !is_codexs && !is_defined(&facts.user.values) && !is_defined(&facts.user.managed)
}

fn carry(draft: &mut Draft, id: &str, direct: &Direct) {
    let mut table = Value::Object(direct.settings.clone());
    if let Some(key) = &direct.credentials.key {
        table["experimental_bearer_token"] = key.expose().into();
    }
    for (name, value) in &direct.credentials.headers {
        table["http_headers"][name] = value.expose().into();
    }
    draft.private.set(&["model_providers", id], table);
}

/// `config` is added, and `env` is what that Codex will run with.
pub fn for_relay_alone(
    chain: &Chain,
    providers: &Providers,
    relay: &RelayAddress,
    config: Tree,
    env: &Environment,
) -> RelaySettings {
    let mut draft = Draft::new(Wire::Exec, config, env.clone(), Mark::unique());
    use_relay(&mut draft, PROVIDER_ID, chain, relay, None);
    draft.config.set(&["model_provider"], PROVIDER_ID);
    bypass_proxy_for_loopback(&mut draft.env);
    // The host lays these over its own variables, so a key can only be blanked.
    for name in secret_variables(Some(providers), &Tree::default(), env) {
        if env.get(&name).is_some() {
            draft.env.set(&name, "");
        }
    }
    let added = draft.env.iter().filter(|(name, value)| env.get(name) != Some(value.as_str()));
    let env = added.map(|(name, value)| (name.clone(), value.clone())).collect();
    RelaySettings { args: draft.config.arguments().collect(), env }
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

fn provider_warnings(providers: &Providers, is_used: bool) -> impl Iterator<Item = String> {
    let skipped = providers
        .skipped()
        .iter()
        .map(|name| format!("The provider {name} was skipped: it needs a name and an object."));
    let unused =
        "No provider that was given is selected, so the user's own selection stands. Add model_provider to use one.";
    skipped.chain((!is_used).then(|| unused.to_owned()))
}
