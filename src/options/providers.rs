//! Catches the slips in `providers` that would send a prompt to the default gateway. `gateway` reads the rest.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::suggest::advice;

const TOP_LEVEL: [&str; 3] = ["providers", "model_provider", "fallbacks"];
const COMMON_SETTINGS: [&str; 7] =
    ["base_url", "env_key", "env_http_headers", "http_headers", "name", "query_params", "wire_api"];

pub(super) fn object_or_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    let providers = Option::<Value>::deserialize(deserializer)?;
    match &providers {
        None => {}
        // It is usually an unset variable.
        Some(Value::String(json)) if json.trim().is_empty() => {
            return Err(D::Error::custom("it is empty. Give the gateways, or leave it out to use the default one"));
        }
        // JSON that does not parse is reported as a `config` error, with its position.
        Some(Value::String(json)) => {
            if let Ok(root) = serde_json::from_str(json.trim_start_matches('\u{feff}')) {
                check_names(&root).map_err(D::Error::custom)?;
            }
        }
        Some(Value::Object(root)) => check_names(root).map_err(D::Error::custom)?,
        Some(_) => return Err(D::Error::custom("it must be an object or its JSON")),
    }
    Ok(providers)
}

fn check_names(root: &Map<String, Value>) -> Result<(), String> {
    // Without this object, the `config` error that shows the whole shape says more.
    let Some(Value::Object(entries)) = root.get("providers") else { return Ok(()) };
    if let Some(name) = root.keys().find(|name| !TOP_LEVEL.contains(&name.as_str())) {
        return Err(format!("`{name}` is unknown. {}", advice(name, &TOP_LEVEL)));
    }
    // Codex adds settings, and skips those that it does not know. None has a capital letter.
    for (id, settings) in entries {
        let mut names = settings.as_object().into_iter().flat_map(Map::keys);
        if let Some(name) = names.find(|name| name.contains(|letter: char| letter.is_ascii_uppercase())) {
            let advice = advice(name, &COMMON_SETTINGS);
            return Err(format!("`providers.{id}.{name}` is unknown, as Codex's settings are in snake_case. {advice}"));
        }
    }
    Ok(())
}
