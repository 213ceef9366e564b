//! Works out the gateway that a thread talks to, with its key and headers.

use std::collections::{BTreeMap, BTreeSet};

use hyper::header::{HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Map, Value};
use url::Url;

use crate::config::Tree;
use crate::event::{ErrorCategory, Failure, Redactor, Secret};
use crate::gateway::{PROVIDERS_VARIABLE, Placeholder, Provider, Providers};
use crate::process::Environment;

/// Codex joins query values as they are. `%` stays, for values that were encoded with that in mind.
const BREAKS_A_QUERY: &AsciiSet = &CONTROLS.add(b'&').add(b'#').add(b'+');

/// Takes the place of `codex login`.
pub const LOGIN_VARIABLE: &str = "CODEX_API_KEY";

const USES_LOGIN: &str = "requires_openai_auth";

/// A provider whose variables have been read.
#[derive(Clone)]
pub struct Gateway {
    pub id: String,
    pub base_url: Option<Url>,
    pub key: Option<Secret>,
    pub headers: BTreeMap<String, Secret>,
    /// The provider's settings, without its key and headers.
    pub settings: Map<String, Value>,
    /// False when Codex finds it in the user's config by itself.
    pub is_carried: bool,
    /// Whether `settings` may hold a secret.
    pub is_private: bool,
}

/// The `providers` option, or else the variable.
pub fn parse_providers(option: Option<&Value>, env: &Environment) -> Result<Option<Providers>, Failure> {
    let (json, source) = match option {
        Some(Value::String(json)) if !json.trim().is_empty() => (json.clone(), "providers"),
        Some(value) if !value.is_string() => (value.to_string(), "providers"),
        _ => (env.get(PROVIDERS_VARIABLE).unwrap_or_default().to_owned(), PROVIDERS_VARIABLE),
    };
    if json.trim().is_empty() {
        return Ok(None);
    }
    Providers::parse(&json, env).map(Some).map_err(|error| Failure::config(error.about(source)))
}

/// The provider that Codex's config selects.
pub fn selected_id(config: &Tree) -> &str {
    config.text(&["model_provider"]).unwrap_or("openai")
}

/// The variables that supply a key or a header to any provider, selected or not.
pub fn secret_variables(providers: Option<&Providers>, config: &Tree) -> BTreeSet<String> {
    let given = || providers.into_iter().flat_map(Providers::iter);
    let users = config.get(&["model_providers"]).and_then(Value::as_object).into_iter().flat_map(Map::values);
    let tables = given().map(|provider| &provider.settings).chain(users.filter_map(Value::as_object));
    let placeholders = given().flat_map(|provider| &provider.placeholders).filter(|found| supplies_secret(found));
    let named = tables.flat_map(named_variables).chain(placeholders.map(|found| found.variable.as_str()));
    named.chain([PROVIDERS_VARIABLE, LOGIN_VARIABLE]).map(str::to_owned).collect()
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

impl Gateway {
    /// None means one of Codex's built-in providers. `is_threads_own` tells the variables that Codex cannot see.
    pub fn select(
        providers: Option<&Providers>,
        config: &Tree,
        env: &Environment,
        is_threads_own: impl Fn(&str) -> bool,
    ) -> Result<Option<Self>, Failure> {
        let id = selected_id(config);
        let given = providers.and_then(|given| given.selected().or_else(|| given.get(id)));
        let has_own_login = is_threads_own(LOGIN_VARIABLE);
        let mut gateway = match (given, config.get(&["model_providers", id])) {
            (Some(provider), _) => Self::carried(provider, env)?,
            (None, Some(Value::Object(settings))) => {
                let is_carried = named_variables(settings).any(is_threads_own);
                Self { is_carried, ..Self::read(id, settings.clone(), env)? }
            }
            _ if id == "openai" && has_own_login => {
                let base_url = config.text(&["openai_base_url"]).unwrap_or("https://api.openai.com/v1");
                let settings = [("name", "OpenAI".into()), ("base_url", base_url.into()), (USES_LOGIN, true.into())];
                Self::read(id, settings.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(), env)?
            }
            _ => return Ok(None),
        };
        // A server has one login, so a thread with its own must carry it as a provider's key.
        if has_own_login && gateway.key.is_none() && gateway.settings.shift_remove(USES_LOGIN) == Some(true.into()) {
            let key = env.filled(LOGIN_VARIABLE).ok_or_else(|| {
                Failure::config(format!(
                    "A thread cannot remove the server's {LOGIN_VARIABLE}. Start a server without it."
                ))
            })?;
            (gateway.key, gateway.is_carried) = (Some(Secret::new(key.trim())), true);
        }
        Ok(Some(gateway))
    }

    fn carried(provider: &Provider, env: &Environment) -> Result<Self, Failure> {
        let unusable = |problem: String| Failure::config(format!("provider {:?}: {problem}", provider.id));
        if let Some(problem) = provider.unsupported_wire_api() {
            return Err(Failure::config(problem));
        }
        if provider.placeholders.iter().any(|found| found.path == ["env_key"])
            && provider.settings.get("env_key").and_then(Value::as_str).is_some_and(|name| env.get(name).is_none())
        {
            return Err(unusable(
                "env_key takes the name of a variable. Write the name alone, without {env:…}.".into(),
            ));
        }
        if let Some(unset) = provider.placeholders.iter().find(|found| !found.resolved) {
            return Err(unusable(format!(
                "{} needs {}, which is not set. Set it in env.",
                unset.path.join("."),
                unset.variable
            )));
        }
        let mut gateway = Self::read(&provider.id, provider.settings.clone(), env)?;
        // Without one, Codex would send the prompt and the key to OpenAI.
        let url = gateway
            .base_url
            .as_ref()
            .ok_or_else(|| unusable("base_url must be an http:// or https:// address.".into()))?;

        let is_lifted = |field: &str| ["experimental_bearer_token", "http_headers"].contains(&field);
        let is_plain = |(name, value): (&String, &Value)| match value.as_object() {
            Some(table) => name == "query_params" && table.keys().all(|key| key == "api-version"),
            None => true,
        };
        gateway.is_private = may_hold_secret(url)
            || !gateway.settings.iter().all(is_plain)
            || provider.placeholders.iter().any(|found| !is_lifted(&found.path[0]));
        let query = gateway.settings.get_mut("query_params").and_then(Value::as_object_mut);
        for value in query.into_iter().flat_map(Map::values_mut) {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            *value = utf8_percent_encode(&text, BREAKS_A_QUERY).to_string().into();
        }
        Ok(gateway)
    }

    fn read(id: &str, mut settings: Map<String, Value>, env: &Environment) -> Result<Self, Failure> {
        let invalid = |problem: &str| Failure::config(format!("provider {id:?}: {problem}"));
        let mut text = |name: &str| match settings.shift_remove(name) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(_) => Err(invalid(&format!("{name} must be a string."))),
        };
        let key = match (text("env_key")?, text("experimental_bearer_token")?) {
            (Some(variable), _) => Some(env.filled(&variable).ok_or_else(|| missing_key(id, &variable))?.to_owned()),
            (None, token) => token,
        };
        let key = key.map(|key| Secret::new(key.trim()));
        if key.as_ref().is_some_and(|key| HeaderValue::from_str(key.expose()).is_err()) {
            return Err(invalid("its key has a control character in it. Copy the key again."));
        }

        let mut table = |name: &str| match settings.shift_remove(name) {
            None => Ok(BTreeMap::<String, String>::new()),
            Some(table) => {
                serde_json::from_value(table).map_err(|_| invalid(&format!("{name} must map names to strings.")))
            }
        };
        let literal = table("http_headers")?;
        let from_env = table("env_http_headers")?
            .into_iter()
            .filter_map(|(name, variable)| Some((name, env.filled(&variable)?.to_owned())));
        let mut headers = BTreeMap::new();
        for (name, value) in literal.into_iter().chain(from_env) {
            // Codex would drop such a header in silence.
            if HeaderName::try_from(&name).is_err() || HeaderValue::from_str(value.trim()).is_err() {
                return Err(invalid(&format!("the header {name:?} has a character that HTTP does not allow.")));
            }
            headers.insert(name.to_lowercase(), Secret::new(value.trim()));
        }

        let base_url = settings.get("base_url").and_then(Value::as_str).and_then(|url| Url::parse(url).ok());
        let base_url = base_url.filter(|url| ["http", "https"].contains(&url.scheme()));
        Ok(Self { id: id.to_owned(), base_url, key, headers, settings, is_carried: true, is_private: true })
    }

    pub fn add_secrets_to(&self, redactor: &mut Redactor) {
        self.key.iter().for_each(|key| redactor.add(key));
        add_credentials(&self.headers, redactor);
        self.base_url.iter().for_each(|url| add_url_secrets(url, redactor));
        for (name, value) in self.settings.get("query_params").and_then(Value::as_object).into_iter().flatten() {
            if let Some(value) = value.as_str().filter(|_| name != "api-version") {
                redactor.add(&Secret::new(value));
                redactor.add(&Secret::new(percent_encoding::percent_decode_str(value).decode_utf8_lossy()));
            }
        }
    }
}

/// The address, without any part that may be a secret.
pub fn address(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

fn missing_key(id: &str, variable: &str) -> Failure {
    // People paste the key itself here.
    let is_name = variable.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && (variable.len() < 20 || !variable.bytes().any(|byte| byte.is_ascii_lowercase()));
    let problem = match is_name {
        true => format!("its key variable {variable} is not set. Set it in env."),
        false => "env_key names no variable that is set. It takes the name of a variable, not the key.".to_owned(),
    };
    Failure::new(ErrorCategory::Auth, format!("provider {id:?}: {problem}"))
}

pub fn may_hold_secret(url: &Url) -> bool {
    url.query().is_some() || url.password().is_some() || !url.username().is_empty()
}

pub fn add_url_secrets(url: &Url, redactor: &mut Redactor) {
    let query =
        url.query().into_iter().flat_map(|query| query.split('&')).filter_map(|pair| Some(pair.split_once('=')?.1));
    query.chain(url.password()).chain([url.username()]).for_each(|part| redactor.add(&Secret::new(part)));
}

/// Other values, such as a team's name or a content type, also occur in ordinary output.
pub fn add_credentials<'a>(values: impl IntoIterator<Item = (&'a String, &'a Secret)>, redactor: &mut Redactor) {
    values.into_iter().filter(|(name, _)| names_credential(name)).for_each(|(_, value)| redactor.add(value));
}

fn names_credential(name: &str) -> bool {
    let name = name.to_lowercase();
    ["auth", "key", "token", "secret", "pass", "cookie", "credential"].iter().any(|hint| name.contains(hint))
}
