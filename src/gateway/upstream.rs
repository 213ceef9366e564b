//! A provider that is an address and a key, with its variables read.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};

use super::Address;
use super::dialect::Dialect;
use crate::event::{ErrorCode, Failure, Redactor, Secret};
use crate::process::Environment;

/// With the waits between them, about 25 seconds in all.
const RETRIES: u64 = 6;
/// Codex's own cap.
const MOST_RETRIES: u64 = 100;

/// Holds secrets, so it has no `Debug`.
#[derive(Clone)]
pub struct Gateway {
    pub id: String,
    pub address: Address,
    pub dialect: Dialect,
    pub credentials: Credentials,
    /// For a request that failed before its reply began.
    pub request_retries: u32,
    /// For a reply that broke off.
    pub stream_retries: u32,
    /// `stream_idle_timeout_ms`.
    pub idle_limit: Option<Duration>,
    /// The provider's other settings, which are for Codex.
    pub settings: Map<String, Value>,
}

/// A provider's key and headers, all of which HTTP allows.
#[derive(Clone, Default)]
pub struct Credentials {
    pub key: Option<Secret>,
    /// By lower-case name.
    pub headers: BTreeMap<String, Secret>,
}

pub(super) fn invalid(id: &str, problem: &str) -> Failure {
    Failure::config(format!("provider {id:?}: {problem}"))
}

impl Gateway {
    /// `settings` is a `[model_providers.ID]` table.
    pub fn read(id: &str, mut settings: Map<String, Value>, env: &Environment) -> Result<Self, Failure> {
        let credentials = Credentials::take(id, &mut settings, env)?;
        let address = Address::take(id, &mut settings)?;
        let dialect = match settings.shift_remove("wire_api") {
            None => address.implied_dialect.unwrap_or_default(),
            Some(name) => serde_json::from_value(name)
                .map_err(|_| invalid(id, r#"wire_api must be "responses", "chat" or "anthropic"."#))?,
        };

        let mut count = |name: &str| match settings.shift_remove(name) {
            None => Ok(None),
            Some(value) => match value.as_u64() {
                Some(count) => Ok(Some(count)),
                None => Err(invalid(id, &format!("{name} must be a whole number, 0 or more."))),
            },
        };
        let (for_requests, for_streams) = (count("request_max_retries")?, count("stream_max_retries")?);
        let capped = |retries: u64| retries.min(MOST_RETRIES) as u32;
        // As in Codex, the retries of a stream also serve one that never began.
        let request_retries = capped(for_requests.unwrap_or(RETRIES).max(for_streams.unwrap_or(0)));
        let stream_retries = capped(for_streams.unwrap_or(RETRIES));
        let idle_limit = count("stream_idle_timeout_ms")?.map(Duration::from_millis);
        let gateway = Self {
            id: id.to_owned(),
            address,
            dialect,
            credentials,
            request_retries,
            stream_retries,
            idle_limit,
            settings,
        };
        Ok(gateway.speaking(dialect))
    }

    /// The same gateway, with this `wire_api`.
    pub fn speaking(&self, dialect: Dialect) -> Self {
        let mut address = self.address.clone();
        // Anthropic's own clients add the version, so every guide leaves it out.
        if dialect == Dialect::Anthropic && address.implied_dialect.is_none() && !address.has_version() {
            address.add_version();
        }
        Self { address, dialect, ..self.clone() }
    }

    /// The provider's own headers, with its key where its dialect wants it.
    pub fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        let mut set = |name: &str, value: &str| {
            if let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::from_str(value)) {
                value.set_sensitive(true);
                headers.insert(name, value);
            }
        };
        if let Some(credentials) = &self.address.credentials {
            set(AUTHORIZATION.as_str(), &format!("Basic {}", BASE64_STANDARD.encode(credentials.expose())));
        }
        for (name, value) in &self.credentials.headers {
            set(name, value.expose());
        }
        if let Some(key) = &self.credentials.key {
            let is_anthropic = self.dialect == Dialect::Anthropic;
            if is_anthropic {
                set("x-api-key", key.expose());
            }
            // Many gateways that speak Anthropic's dialect read only a bearer token.
            let has_other_use = self.address.url().host_str() == Some("api.anthropic.com")
                || self.address.credentials.is_some()
                || self.credentials.headers.contains_key(AUTHORIZATION.as_str());
            if !(is_anthropic && has_other_use) {
                set(AUTHORIZATION.as_str(), &format!("Bearer {}", key.expose()));
            }
        }
        headers
    }

    /// All that is kept out of errors and events.
    pub fn secrets(&self) -> Vec<Secret> {
        self.credentials.secrets().chain(self.address.secrets()).collect()
    }

    /// The secrets that are surely keys. Others, such as a deployment's name in the query, may be the model's to see.
    pub fn keys(&self) -> Vec<Secret> {
        let Credentials { key, headers } = &self.credentials;
        let headers = headers.iter().filter(|(name, _)| names_key(name)).map(|(_, value)| value);
        key.iter().chain(headers).cloned().chain(self.address.keys()).collect()
    }
}

impl Credentials {
    /// Removes the settings that name them.
    pub fn take(id: &str, settings: &mut Map<String, Value>, env: &Environment) -> Result<Self, Failure> {
        let mut text = |name: &str| match settings.shift_remove(name) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(_) => Err(invalid(id, &format!("{name} must be a string."))),
        };
        let key = match (text("env_key")?, text("experimental_bearer_token")?) {
            (Some(variable), _) => Some(env.filled(&variable).ok_or_else(|| missing_key(id, &variable))?.to_owned()),
            (None, token) => token,
        };
        let key = key.map(|key| Secret::new(key.trim()));
        if key.as_ref().is_some_and(|key| HeaderValue::from_str(key.expose()).is_err()) {
            return Err(invalid(id, "its key has a control character in it. Copy the key again."));
        }

        let mut table = |name: &str| match settings.shift_remove(name) {
            None => Ok(BTreeMap::<String, String>::new()),
            Some(table) => {
                serde_json::from_value(table).map_err(|_| invalid(id, &format!("{name} must map names to strings.")))
            }
        };
        let literal = table("http_headers")?;
        let from_env = table("env_http_headers")?
            .into_iter()
            .filter_map(|(name, variable)| Some((name, env.filled(&variable)?.to_owned())));
        let mut headers = BTreeMap::new();
        for (name, value) in literal.into_iter().chain(from_env) {
            if HeaderName::try_from(&name).is_err() || HeaderValue::from_str(value.trim()).is_err() {
                return Err(invalid(id, &format!("the header {name:?} has a character that HTTP does not allow.")));
            }
            headers.insert(name.to_lowercase(), Secret::new(value.trim()));
        }
        Ok(Self { key, headers })
    }

    /// Other headers, such as a team's name or a content type, also occur in ordinary output.
    pub fn secrets(&self) -> impl Iterator<Item = Secret> {
        let headers = self.headers.iter().filter(|(name, _)| names_credential(name));
        self.key.iter().chain(headers.map(|(_, value)| value)).cloned()
    }
}

/// Adds those of some headers or variables whose names mark them as secret.
pub fn add_credentials<'a>(values: impl IntoIterator<Item = (&'a String, &'a Secret)>, redactor: &mut Redactor) {
    for (_, value) in values.into_iter().filter(|(name, _)| names_credential(name)) {
        redactor.add(value);
    }
}

fn missing_key(id: &str, variable: &str) -> Failure {
    // People paste the key itself here.
    let is_name = variable.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && (variable.len() < 20 || !variable.bytes().any(|byte| byte.is_ascii_lowercase()));
    let problem = match is_name {
        true => format!("its key variable {variable} is not set. Set it in env."),
        false => "env_key names no variable that is set. It takes the name of a variable, not the key.".to_owned(),
    };
    Failure::of(ErrorCode::KeyMissing, format!("provider {id:?}: {problem}"))
}

/// Whether a header or a variable of this name is likely to hold a secret.
pub fn names_credential(name: &str) -> bool {
    let name = name.to_lowercase();
    ["auth", "key", "token", "secret", "pass", "cookie", "credential"].iter().any(|hint| name.contains(hint))
}

/// Stricter than [`names_credential`], for what is taken out of a model's input: `x-portkey-provider` is no key.
pub fn names_key(name: &str) -> bool {
    const LAST_WORDS: [&str; 8] = ["key", "apikey", "token", "secret", "password", "auth", "authorization", "cookie"];
    let last_word = name.rsplit(['-', '_']).next().unwrap_or(name).to_lowercase();
    LAST_WORDS.contains(&last_word.as_str())
}
