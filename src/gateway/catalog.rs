//! Describes to Codex the models that it does not know, so that they get `apply_patch` and their real context window.

use serde_json::{Value, json};

use super::{Chain, Models, price};

/// What Codex assumes of a model that it does not know.
const USUAL_WINDOW: u64 = 272_000;

/// A catalog must bring its own base prompt.
const BASE_INSTRUCTIONS: &str = include_str!("instructions.md");

/// Codex knows these. They spare most turns the start of a process that lists its catalog.
const KNOWN_MODELS: [&str; 8] = [
    "gpt-5.5",
    "gpt-5.6-sol",
    "gpt-5.6-terra",
    "gpt-5.6-luna",
    "gpt-6-sol",
    "gpt-6.2-sol",
    "gpt-6.2-astra",
    "gpt-6.3-astra",
];

/// Whether Codex's catalog has this model. None when only the catalog can tell.
pub fn is_known(model: &str) -> Option<bool> {
    if is_among(model, KNOWN_MODELS) {
        return Some(true);
    }
    (!is_among(model, ["gpt-", "codex-"])).then_some(false)
}

/// As Codex looks a model up: by the start of its name, also after one prefix such as `openai/`.
pub fn is_among<'a>(model: &str, names: impl IntoIterator<Item = &'a str>) -> bool {
    let bare = model.split_once('/').map(|(_, rest)| rest).filter(|rest| !rest.contains('/')).unwrap_or(model);
    names.into_iter().any(|name| model.starts_with(name) || bare.starts_with(name))
}

/// The window that the host's `models` set for a thread: the smallest, as any fallback may be sent its history.
pub fn stated_window(model: Option<&str>, chain: Option<&Chain>, models: &Models) -> Option<u64> {
    let window_of = |model: &str| models.get(model)?.context_window.map(u64::from);
    let own = model.and_then(window_of);
    let fallbacks = chain.into_iter().flat_map(|chain| &chain.fallbacks);
    let smallest = fallbacks.filter_map(|fallback| window_of(fallback.model.as_deref()?)).min();
    smallest.filter(|smallest| *smallest < own.unwrap_or(USUAL_WINDOW)).or(own)
}

/// The JSON for `model_catalog_json`, from each model's name and stated window. It may block to load the price table.
pub fn describe<'a>(models: impl IntoIterator<Item = (&'a str, Option<u64>)>) -> String {
    let entries: Vec<_> = models.into_iter().map(|(model, window)| entry(model, window)).collect();
    json!({ "models": entries }).to_string()
}

fn entry(model: &str, stated_window: Option<u64>) -> Value {
    // The table's largest windows often need a plan or a header of their own.
    let window =
        stated_window.unwrap_or_else(|| price::context_window(model).unwrap_or(USUAL_WINDOW).min(USUAL_WINDOW));
    json!({
        "slug": model,
        "display_name": model,
        "base_instructions": BASE_INSTRUCTIONS,
        "context_window": window,
        "apply_patch_tool_type": "freeform",
        "shell_type": "unified_exec",
        "truncation_policy": { "mode": "bytes", "limit": 10_000 },
        "supported_reasoning_levels": [],
        "experimental_supported_tools": [],
        "support_verbosity": false,
        "supported_in_api": true,
        "visibility": "list",
        "priority": 1,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unlisted_name_of_openais_needs_the_catalog() {
        let names = ["gpt-5.5", "openai/gpt-5.5-2026-04-23", "gpt-4o", "openai/gpt-oss-120b", "qwen3", "a/b/gpt-5.5"];
        assert_eq!(names.map(is_known), [Some(true), Some(true), None, None, Some(false), Some(false)]);
    }

    #[test]
    fn a_window_is_the_hosts_else_the_tables_else_codexs_usual_one() {
        let models = [("gpt-4o", Some(1_000_000)), ("gpt-4o", None), ("my-own-model", None)];
        let windows = models.map(|(model, window)| entry(model, window)["context_window"].as_u64());
        assert_eq!(windows, [Some(1_000_000), Some(128_000), Some(USUAL_WINDOW)]);
    }
}
