//! Works out which provider a thread talks to, and whether the relay can do the talking.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::chain::{USES_LOGIN, codex_only_setting};
use super::upstream::{Credentials, invalid, names_credential};
use super::{Address, Chain, Gateway, PROVIDERS_VARIABLE, Placeholder, Provider, Providers};
use crate::config::Tree;
use crate::event::{Failure, Secret};
use crate::process::Environment;

/// Takes the place of `codex login`.
pub const LOGIN_VARIABLE: &str = "CODEX_API_KEY";

/// A provider that is not one of Codex's own.
#[derive(Clone)]
pub struct Selection {
    pub way: Way,
    /// False when the thread runs under the provider's id in the user's config.
    pub is_carried: bool,
}

#[derive(Clone)]
pub enum Way {
    Relayed(Box<Chain>),
    Direct(Box<Direct>),
}

/// A provider whose requests only Codex can sign: with its login, a command's token or AWS credentials.
#[derive(Clone)]
pub struct Direct {
    pub id: String,
    pub address: Option<Address>,
    pub credentials: Credentials,
    /// All but the credentials.
    pub settings: Map<String, Value>,
}

/// The `providers` option, or else the variable.
pub fn parse_providers(option: Option<&Value>, env: &Environment) -> Result<Option<Providers>, Failure> {
    let (json, source) = match option {
        Some(Value::String(json)) => (json.clone(), "providers"),
        Some(value) => (value.to_string(), "providers"),
        None => match env.filled(PROVIDERS_VARIABLE) {
            Some(json) => (json.to_owned(), PROVIDERS_VARIABLE),
            None => return Ok(None),
        },
    };
    Providers::parse(&json, env).map(Some).map_err(|error| Failure::config(error.about(source)))
}

/// The provider that Codex's config selects.
pub fn selected_id(config: &Tree) -> &str {
    config.text(&["model_provider"]).unwrap_or("openai")
}

/// The variables that supply a key or a header to any provider, selected or not.
pub fn secret_variables(providers: Option<&Providers>, config: &Tree) -> BTreeSet<String> {
    let given = || providers.into_iter().flat_map(Providers::iter);
    let tables = given().map(|provider| &provider.settings).chain(users_providers(config));
    let placeholders = given().flat_map(|provider| &provider.placeholders).filter(|found| supplies_secret(found));
    let named = tables.flat_map(named_variables).chain(placeholders.map(|found| found.variable.as_str()));
    named.chain([PROVIDERS_VARIABLE, LOGIN_VARIABLE]).map(str::to_owned).collect()
}

/// Whether Codex itself reads this variable: for its login, a provider that it reaches directly, or an MCP server.
pub fn is_read_by_codex(variable: &str, config: &Tree, managed: &Tree) -> bool {
    let mut direct = users_providers(config).filter(|settings| !is_relayable(settings)).chain(users_providers(managed));
    variable == LOGIN_VARIABLE
        || direct.any(|settings| named_variables(settings).any(|name| name == variable))
        || config.get(&["mcp_servers"]).is_some_and(|servers| holds_text(servers, variable))
}

fn holds_text(value: &Value, text: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| holds_text(item, text)),
        Value::Object(fields) => fields.values().any(|field| holds_text(field, text)),
        _ => value == text,
    }
}

fn users_providers(config: &Tree) -> impl Iterator<Item = &Map<String, Value>> {
    let tables = config.get(&["model_providers"]).and_then(Value::as_object).into_iter().flat_map(Map::values);
    tables.filter_map(Value::as_object)
}

/// Others, such as the `HOME` in a helper's path, are needed in the shell.
fn supplies_secret(placeholder: &Placeholder) -> bool {
    ["experimental_bearer_token", "http_headers", "query_params"].contains(&placeholder.path[0].as_str())
        || names_credential(&placeholder.variable)
}

fn named_variables(settings: &Map<String, Value>) -> impl Iterator<Item = &str> {
    let headers = settings.get("env_http_headers").and_then(Value::as_object).into_iter().flat_map(Map::values);
    headers.chain(settings.get("env_key")).filter_map(Value::as_str)
}

fn is_relayable(settings: &Map<String, Value>) -> bool {
    settings.contains_key("base_url") && codex_only_setting(settings).is_none()
}

impl Selection {
    /// None means one of Codex's built-in providers. `is_threads_own` tells the variables that Codex's process lacks.
    pub fn of(
        providers: Option<&Providers>,
        config: &Tree,
        managed: &Tree,
        env: &Environment,
        is_threads_own: impl Fn(&str) -> bool,
    ) -> Result<Option<Self>, Failure> {
        let users_id = selected_id(config);
        let given = providers.and_then(|given| given.selected().or_else(|| given.get(users_id)));
        let has_own_login = is_threads_own(LOGIN_VARIABLE);
        let (id, mut settings, mut is_carried) = match (given, config.get(&["model_providers", users_id])) {
            (Some(provider), _) => (provider.id.as_str(), given_settings(provider, env)?, true),
            (None, Some(Value::Object(settings))) if !is_built_in(users_id) => {
                (users_id, settings.clone(), named_variables(settings).any(&is_threads_own))
            }
            _ if users_id == "openai" && has_own_login => (users_id, openai_settings(config), true),
            _ => return refuse_fallbacks(users_id, providers).map(|()| None),
        };
        // A server has one login, so a thread's own must be used as a provider's key.
        if has_own_login && codex_only_setting(&settings) == Some(USES_LOGIN) {
            if env.filled(LOGIN_VARIABLE).is_none() {
                let message =
                    format!("A thread cannot remove the server's {LOGIN_VARIABLE}. Start a server without it.");
                return Err(Failure::config(message));
            }
            settings.insert("env_key".to_owned(), LOGIN_VARIABLE.into());
            is_carried = true;
        }

        // An administrator's address ranks above the relay's.
        let is_managed = !is_carried && managed.get(&["model_providers", id]).is_some();
        let way = if is_relayable(&settings) && !is_managed {
            Way::Relayed(Chain::new(Gateway::read(id, settings, env)?, providers, env)?.into())
        } else {
            refuse_fallbacks(id, providers)?;
            Way::Direct(Direct::read(id, settings, env)?.into())
        };
        Ok(Some(Self { way, is_carried }))
    }

    pub fn chain(&self) -> Option<&Chain> {
        match &self.way {
            Way::Relayed(chain) => Some(chain),
            Way::Direct(_) => None,
        }
    }

    pub fn id(&self) -> &str {
        match &self.way {
            Way::Relayed(chain) => &chain.first.id,
            Way::Direct(direct) => &direct.id,
        }
    }

    pub fn address(&self) -> Option<&Address> {
        match &self.way {
            Way::Relayed(chain) => Some(&chain.first.address),
            Way::Direct(direct) => direct.address.as_ref(),
        }
    }

    pub fn credentials(&self) -> &Credentials {
        match &self.way {
            Way::Relayed(chain) => &chain.first.credentials,
            Way::Direct(direct) => &direct.credentials,
        }
    }

    /// Whether requests carry the credentials of `codex login`.
    pub fn uses_login(&self) -> bool {
        let Way::Direct(direct) = &self.way else { return false };
        direct.credentials.key.is_none() && direct.settings.get(USES_LOGIN) == Some(&Value::Bool(true))
    }

    pub fn secrets(&self) -> Vec<Secret> {
        match &self.way {
            Way::Relayed(chain) => chain.secrets().collect(),
            Way::Direct(direct) => {
                direct.credentials.secrets().chain(direct.address.iter().flat_map(Address::secrets)).collect()
            }
        }
    }
}

impl Direct {
    fn read(id: &str, mut settings: Map<String, Value>, env: &Environment) -> Result<Self, Failure> {
        if settings.get("wire_api").is_some_and(|api| api != "responses") {
            let problem = r#"only Codex can reach it, and Codex speaks only wire_api = "responses". Give it base_url and env_key."#;
            return Err(invalid(id, problem));
        }
        let credentials = Credentials::take(id, &mut settings, env)?;
        let address = settings.contains_key("base_url").then(|| Address::take(id, &mut settings)).transpose()?;
        if let Some(address) = &address {
            settings.extend(address.settings_for_codex());
        }
        Ok(Self { id: id.to_owned(), address, credentials, settings })
    }
}

/// The user's config can only adjust these.
pub fn is_built_in(id: &str) -> bool {
    super::providers::BEDROCK_IDS.contains(&id) || id == "gcp"
}

fn given_settings(provider: &Provider, env: &Environment) -> Result<Map<String, Value>, Failure> {
    let settings = provider.complete_settings(env)?;
    // Without one, Codex would send the prompt and the key to OpenAI.
    Address::take(&provider.id, &mut settings.clone())?;
    Ok(settings)
}

/// Codex's built-in provider, as a table.
fn openai_settings(config: &Tree) -> Map<String, Value> {
    let base_url = config.text(&["openai_base_url"]).unwrap_or("https://api.openai.com/v1");
    let headers = json!({ "OpenAI-Organization": "OPENAI_ORGANIZATION", "OpenAI-Project": "OPENAI_PROJECT" });
    let settings = [
        ("name", "OpenAI".into()),
        ("base_url", base_url.into()),
        ("env_http_headers", headers),
        (USES_LOGIN, true.into()),
    ];
    settings.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn refuse_fallbacks(id: &str, providers: Option<&Providers>) -> Result<(), Failure> {
    if providers.is_some_and(|providers| providers.fallbacks().next().is_some()) {
        let problem =
            "only Codex can reach it, so it cannot have fallbacks. Select a provider with base_url and a key.";
        return Err(invalid(id, problem));
    }
    Ok(())
}
