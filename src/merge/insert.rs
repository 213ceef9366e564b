//! Merges providers into the text of a config file.

use serde_json::{Map, Value};

use super::blocks::{Ids, ROOT, RUN_SIGNATURE, TABLES};
use super::outline::{Line, Subject, line_ending, outline, push_lines, split_bom, unfold_providers, without};
use crate::config::read::{ReadError, SIZE_LIMIT, line_at, parse};
use crate::config::{toml_key, toml_literal};
use crate::gateway::providers::Providers;

#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    #[error("line {line} sets model_providers to something other than a table")]
    ProvidersNotATable { line: usize },
    #[error("the providers are larger than the limit of 8 MiB")]
    TooLarge,
    #[error("the providers are too deeply nested for it")]
    TooDeep,
}

/// On their JSON, and on what they add to the file.
pub const PROVIDERS_LIMIT: usize = SIZE_LIMIT as usize / 2;

/// `document`, which has no managed blocks, with `providers` in place of any of the same name.
pub fn merge(document: &str, providers: &Providers, run: &str) -> Result<String, MergeError> {
    if let Some(item) = parse(document)?.get("model_providers").filter(|item| !item.is_table_like()) {
        let line = line_at(document.as_bytes(), item.span().map_or(0, |span| span.start));
        return Err(MergeError::ProvidersNotATable { line });
    }

    let ending = line_ending(document);
    let (bom, body) = split_bom(document);
    let body = unfold_providers(body);
    let lines = outline(&body);
    let ids = providers.iter().map(|provider| provider.id.as_str()).collect();
    let replaced = definitions(&lines, &ids, providers.selected().is_some());

    let tables: Vec<_> = providers.iter().map(|it| provider_table(&it.id, &it.settings, ending)).collect();
    let block = [TABLES.begin, ending, RUN_SIGNATURE, run, ending, &tables.join(ending), TABLES.end, ending].concat();
    let between_blocks = |cut: &[bool]| {
        let mut text = bom.to_owned();
        if let Some(selected) = providers.selected() {
            let selection = format!("model_provider = {}", toml_literal(&selected.id.as_str().into()));
            text.extend([ROOT.begin, ending, &selection, ending, ROOT.end, ending]);
        }
        text.push_str(&without(&body, &lines, cut));
        push_lines(&mut text, &block, ending);
        text
    };

    // Only lines about providers can clash with ours, so the rest need not be parsed a second time.
    let is_unrelated = |line: &Line| matches!(line.subject, Subject::Other | Subject::McpServer(_));
    let unchecked: Vec<_> = lines.iter().zip(&replaced).map(|(line, cut)| *cut || is_unrelated(line)).collect();
    let merged = between_blocks(&replaced);
    if merged.len().saturating_sub(document.len()) > PROVIDERS_LIMIT {
        return Err(MergeError::TooLarge);
    }
    parse(&between_blocks(&unchecked)).map_err(|_| MergeError::TooDeep)?;
    Ok(merged)
}

/// Flags the lines that define any of `ids`, and the root `model_provider` if `selection` is set.
pub fn definitions(lines: &[Line], ids: &Ids, selection: bool) -> Vec<bool> {
    let is_defining = |line: &Line| match &line.subject {
        Subject::Selection => selection,
        Subject::Provider(id) => ids.contains(&**id),
        _ => false,
    };
    lines.iter().map(is_defining).collect()
}

pub fn provider_table(id: &str, settings: &Map<String, Value>, ending: &str) -> String {
    let mut table = format!("[model_providers.{}]{ending}", toml_key(id));
    for (key, value) in settings {
        table.extend([&toml_key(key), " = ", &toml_literal(value), ending]);
    }
    table
}
