//! Parses and validates the gateways that `PAPERCLIP_CODEX_PROVIDERS` describes.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::process::Environment;

pub const PROVIDERS_VARIABLE: &str = "PAPERCLIP_CODEX_PROVIDERS";

/// Built-in providers of which Codex lets a few settings be changed.
pub(crate) const BEDROCK_IDS: [&str; 2] = ["amazon-bedrock", "amazon-bedrock-runtime"];

/// Codex refuses a provider under one of these.
pub(crate) const RESERVED_IDS: [&str; 3] = ["openai", "ollama", "lmstudio"];

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{env:([A-Za-z_][A-Za-z0-9_]*)\}").expect("the pattern is valid"));

/// At least one provider, and a selection that is among them. Holds secrets, so it has no `Debug`.
#[derive(Clone)]
pub struct Providers {
    entries: Vec<Provider>,
    selected: Option<String>,
    fallbacks: Vec<ListedFallback>,
    skipped: Vec<String>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct ListedFallback {
    provider: String,
    model: Option<String>,
}

/// One `[model_providers.<id>]` table.
#[derive(Clone)]
pub struct Provider {
    pub id: String,
    /// With `{env:VAR}` expanded, nulls dropped and a missing `name` set to the id, except for Bedrock.
    pub settings: Map<String, Value>,
    pub placeholders: Vec<Placeholder>,
}

/// An `{env:VAR}` that stood in a provider's settings.
#[derive(Clone, Debug, PartialEq)]
pub struct Placeholder {
    /// The keys, and array indexes, that lead to the string.
    pub path: Vec<String>,
    pub variable: String,
    /// False when the variable is unset or empty, and the placeholder was left as it is.
    pub resolved: bool,
}

/// Displays as a sentence about the variable; [`Self::about`] names another source.
#[derive(Debug, thiserror::Error)]
#[error("{}", self.about(PROVIDERS_VARIABLE))]
pub enum ProvidersError {
    InvalidJson(String),
    NotAnObject,
    NoProviders,
    NoUsableEntry { skipped: Vec<String> },
    SelectionNotText,
    UnknownSelection(String),
    MalformedFallbacks,
    UnknownFallback(String),
}

impl ProvidersError {
    pub fn about(&self, source: &str) -> String {
        const SHAPE: &str = r#"{"providers": {"<id>": {"base_url": "…"}}, "model_provider": "<id>"}"#;
        match self {
            Self::InvalidJson(cause) => format!("{source} contains invalid JSON ({cause}). Write it as {SHAPE}"),
            Self::NotAnObject => format!("{source} is set but is not a JSON object. Write it as {SHAPE}"),
            Self::NoProviders => format!(r#"{source} has no "providers" object. Write it as {SHAPE}"#),
            Self::NoUsableEntry { skipped } => {
                let detail =
                    if skipped.is_empty() { String::new() } else { format!(" ({})", skipped_entries(skipped)) };
                format!(r#"{source} "providers" contains no usable entries{detail}. Write it as {SHAPE}"#)
            }
            Self::SelectionNotText => format!("{source}: model_provider must be a string, the id of one provider"),
            Self::UnknownSelection(id) => {
                format!("{source}: model_provider {id:?} does not match any usable provider entry")
            }
            Self::MalformedFallbacks => {
                format!(
                    r#"{source}: write fallbacks as [{{"provider": "<id>", "model": "<name>"}}], where model may be left out"#
                )
            }
            Self::UnknownFallback(id) => {
                format!("{source}: the fallback {id:?} does not match any usable provider entry")
            }
        }
    }
}

pub(crate) fn skipped_entries(names: &[String]) -> String {
    format!("skipped provider(s) with empty names or non-object values: {}", names.join(", "))
}

impl Providers {
    pub fn parse(json: &str, env: &Environment) -> Result<Self, ProvidersError> {
        // A syntax error from serde_json has a position and a cause, and quotes none of the text.
        let parsed = serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .map_err(|error| ProvidersError::InvalidJson(error.to_string()))?;
        let Value::Object(mut root) = parsed else { return Err(ProvidersError::NotAnObject) };
        let Some(Value::Object(listed)) = root.remove("providers") else { return Err(ProvidersError::NoProviders) };

        let (mut entries, mut skipped) = (Vec::new(), Vec::new());
        for (id, settings) in listed {
            match settings {
                _ if id.trim().is_empty() => skipped.push("(empty name)".to_owned()),
                Value::Object(settings) => entries.push(Provider::new(id, settings, env)),
                _ => skipped.push(id),
            }
        }
        if entries.is_empty() {
            return Err(ProvidersError::NoUsableEntry { skipped });
        }

        let selected = match root.get("model_provider") {
            None | Some(Value::Null) => None,
            Some(Value::String(id)) if entries.iter().any(|provider| provider.id == *id) => Some(id.clone()),
            Some(Value::String(id)) => Some(id.trim().to_owned()).filter(|id| !id.is_empty()),
            Some(_) => return Err(ProvidersError::SelectionNotText),
        };
        let fallbacks = Option::<Vec<ListedFallback>>::deserialize(root.remove("fallbacks").unwrap_or_default())
            .map_err(|_| ProvidersError::MalformedFallbacks)?
            .unwrap_or_default();
        for fallback in &fallbacks {
            if entries.iter().all(|provider| provider.id != fallback.provider) {
                return Err(ProvidersError::UnknownFallback(fallback.provider.clone()));
            }
        }
        match selected {
            Some(id) if entries.iter().all(|provider| provider.id != id) => Err(ProvidersError::UnknownSelection(id)),
            selected => Ok(Self { entries, selected, fallbacks, skipped }),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Provider> {
        self.entries.iter()
    }

    pub fn get(&self, id: &str) -> Option<&Provider> {
        self.iter().find(|provider| provider.id == id)
    }

    pub fn selected(&self) -> Option<&Provider> {
        self.get(self.selected.as_deref()?)
    }

    /// Each with the model that takes the place of the turn's.
    pub fn fallbacks(&self) -> impl Iterator<Item = (&Provider, Option<&str>)> {
        self.fallbacks.iter().filter_map(|fallback| Some((self.get(&fallback.provider)?, fallback.model.as_deref())))
    }

    /// The names of entries that had an empty name or a value that is not an object.
    pub fn skipped(&self) -> &[String] {
        &self.skipped
    }
}

impl Provider {
    fn new(id: String, mut settings: Map<String, Value>, env: &Environment) -> Self {
        let mut expansion = Expansion { env, path: Vec::new(), found: Vec::new() };
        expansion.object(&mut settings);
        // Codex refuses a provider without a name, and a Bedrock override with one.
        if !BEDROCK_IDS.contains(&id.as_str()) {
            settings.entry("name").or_insert_with(|| id.clone().into());
        }
        Self { id, settings, placeholders: expansion.found }
    }

    /// Why Codex will refuse this provider's `wire_api`, with the cure.
    pub fn unsupported_wire_api(&self) -> Option<String> {
        let problem = match self.settings.get("wire_api")?.as_str() {
            Some("responses") => return None,
            Some("chat") => r#"wire_api = "chat" is no longer supported by Codex"#,
            Some("anthropic") => r#"Codex does not know wire_api = "anthropic""#,
            _ => "Codex does not know this wire_api",
        };
        let cure = r#"Use "responses", or reach the gateway through runCodexTurn or startRelay, which translate."#;
        Some(format!("provider {:?}: {problem}. {cure}", self.id))
    }
}

/// Expands placeholders and drops nulls, which TOML cannot hold.
struct Expansion<'a> {
    env: &'a Environment,
    path: Vec<String>,
    found: Vec<Placeholder>,
}

impl Expansion<'_> {
    fn object(&mut self, object: &mut Map<String, Value>) {
        object.retain(|_, value| !value.is_null());
        for (key, value) in object {
            self.value(key.clone(), value);
        }
    }

    fn value(&mut self, key: String, value: &mut Value) {
        self.path.push(key);
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Object(object) => self.object(object),
            Value::Array(items) => {
                items.retain(|item| !item.is_null());
                for (index, item) in items.iter_mut().enumerate() {
                    self.value(index.to_string(), item);
                }
            }
            // TOML integers are signed 64-bit.
            Value::Number(number) if number.is_u64() && !number.is_i64() => *value = number.as_f64().into(),
            // JSON has one kind of number, and Codex wants an integer where a user may write 3e5.
            Value::Number(number) if number.is_f64() => {
                if let Some(whole) = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 1e15) {
                    *number = (whole as i64).into();
                }
            }
            _ => {}
        }
        self.path.pop();
    }

    fn text(&mut self, text: &str) -> String {
        let expand = |placeholder: &Captures| {
            let variable = placeholder[1].to_owned();
            let value = self.env.get(&variable).filter(|value| !value.is_empty());
            self.found.push(Placeholder { path: self.path.clone(), variable, resolved: value.is_some() });
            value.unwrap_or(&placeholder[0]).to_owned()
        };
        PLACEHOLDER.replace_all(text, expand).into_owned()
    }
}
