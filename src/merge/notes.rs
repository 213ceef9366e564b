//! What a merge tells the user about their providers. Paperclip's tests pin parts of the wording.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::gateway::providers::{BEDROCK_IDS, PROVIDERS_VARIABLE, Provider, Providers, RESERVED_IDS, skipped_entries};

const BEDROCK_SETTINGS: [&str; 4] = ["base_url", "auth", "http_headers", "aws"];
const NO_FALLBACKS: &str = "fallbacks are left out, as Codex has none. They work with runCodexTurn and startRelay.";

/// Everything in `providers` that will not work as its author meant.
pub fn warnings(providers: &Providers) -> Vec<String> {
    let skipped = Some(providers.skipped()).filter(|names| !names.is_empty()).map(|it| skipped_entries(it) + ".");
    let problems = providers.iter().flat_map(|it| [it.unsupported_wire_api(), reserved_id(it), unresolved(it)]);
    let fallbacks = providers.fallbacks().next().map(|_| NO_FALLBACKS.to_owned());
    problems.chain([skipped, fallbacks]).flatten().map(|problem| format!("{PROVIDERS_VARIABLE}: {problem}")).collect()
}

pub fn merged(providers: &Providers, config: &Path) -> String {
    let ids: Vec<_> = providers.iter().map(|provider| provider.id.as_str()).collect();
    let selection = providers.selected().map(|provider| format!("; selected model_provider {:?}", provider.id));
    format!(
        "Merged {} custom Codex model provider(s) from {PROVIDERS_VARIABLE} into \"{}\": {}{}.",
        ids.len(),
        config.display(),
        ids.join(", "),
        selection.unwrap_or_default()
    )
}

/// A host may not log what its cleanup says, so later runs name the files too.
pub fn saved_earlier(files: &[PathBuf]) -> Option<String> {
    let (first, others) = files.split_first()?;
    let more = if others.is_empty() { String::new() } else { format!(" and {} more beside it", others.len()) };
    Some(format!(
        "An earlier version of config.toml is saved as \"{}\"{more}. Copy what you need, and delete what is saved.",
        first.display()
    ))
}

fn reserved_id(Provider { id, settings, .. }: &Provider) -> Option<String> {
    let problem = match id.as_str() {
        id if RESERVED_IDS.contains(&id) => "this id is reserved for a built-in provider, so Codex will refuse it",
        id if BEDROCK_IDS.contains(&id) && settings.keys().any(|key| !BEDROCK_SETTINGS.contains(&key.as_str())) => {
            "this id is reserved for a built-in provider, of which Codex lets only base_url, auth, \
             http_headers and aws change"
        }
        _ => return None,
    };
    Some(format!("provider {id:?}: {problem}. Rename it, for example to \"{id}-custom\"."))
}

fn unresolved(provider: &Provider) -> Option<String> {
    let unset = provider.placeholders.iter().filter(|placeholder| !placeholder.resolved);
    let unset: BTreeSet<_> = unset.map(|placeholder| format!("{{env:{}}}", placeholder.variable)).collect();
    let list = Vec::from_iter(unset).join(", ");
    (!list.is_empty()).then(|| {
        format!(
            "provider {:?}: {list} left unexpanded. Give the variable a value in the run's environment.",
            provider.id
        )
    })
}
