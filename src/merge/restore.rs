//! Undoes a merge in the text of a config file, and keeps the edits that were made since.

use std::collections::{BTreeMap, HashSet};

use super::blocks::{
    Ids, ROOT, RUN_SIGNATURE, TABLES, marked_ids, mcp_block, provider_blocks, selects, signed_run, strip_managed_blocks,
};
use super::dropped;
use super::insert::definitions;
use super::outline::{Kind, Line, line_ending, outline, push_lines, unfold_providers, without};
use super::record::{Record, fingerprint, sha256};
use super::reinsert::reinsert;
use super::torn::{Mended, mend, was_read_as_empty};
use crate::config::read::{ReadError, parse_values};

#[derive(Debug, PartialEq)]
pub enum Restored {
    /// Nobody edited the file, so the backup is the answer.
    Original,
    Edited {
        text: String,
        /// The backup has lines that `text` lacks, and that the user may not have meant to remove.
        keep_backup: bool,
        /// A provider of ours was changed past recognition, and may still hold a key.
        private: bool,
    },
}

/// Undoes the merge that `current` holds: one of `records`, or else whatever its markers show.
///
/// Also gives the text that was left out although it may be the user's.
pub fn restore(original: &str, current: &str, records: &[Record]) -> Result<(Restored, Option<String>), ReadError> {
    let untouched = records.last().is_some_and(|record| record.merged_sha256 == sha256(current));
    if untouched || current == original {
        return Ok((Restored::Original, None));
    }
    let Mended { text, doubtful } = mend(original, current, &records.iter().flat_map(Record::ids).collect());
    Ok((undo(original, &text, records)?, doubtful))
}

fn undo(original: &str, current: &str, records: &[Record]) -> Result<Restored, ReadError> {
    let lines = outline(current);
    let has = |marker| lines.iter().any(|line| line.is_comment(marker));
    // Paperclip takes no lock, so the blocks may be an older run's, written back, or those of its own merge.
    let records = match signed_run(&lines) {
        Some(run) => records.iter().find(|record| record.run == run).map(std::slice::from_ref).unwrap_or_default(),
        None if has(TABLES.begin) => &[],
        None => records,
    };
    let mut mcp = mcp_block(&lines);
    // Paperclip empties the file before it writes its MCP block, so a crash can leave nothing else.
    let emptied = statements(&lines, &mcp).next().is_none() && !has(TABLES.begin);
    if emptied || (records.is_empty() && only_lost_lines(original, current)) {
        return Ok(Restored::Original);
    }

    let (ids, selection) = match records {
        [] => (marked_ids(&lines), has(ROOT.begin)),
        _ => (records.iter().flat_map(Record::ids).collect(), records.iter().any(|record| record.selected.is_some())),
    };
    if was_read_as_empty(original, current)
        && !lines.iter().filter_map(Line::provider).any(|id| ids.contains(id))
        && let Some(text) = with_tables(original, &without(current, &lines, &mcp))
    {
        return Ok(Restored::Edited { text, keep_backup: false, private: false });
    }
    let merged = merged_lines(current, &lines, &ids, records);
    let base = unfold_providers(&strip_managed_blocks(original));
    let base_lines = outline(&base);
    let base_mcp = mcp_block(&base_lines);
    let replaced = definitions(&base_lines, &ids, selection);
    let intact = !records.is_empty() && has(TABLES.begin) && has(TABLES.end);
    if !intact && merged.contains(&true) {
        mcp = either(&mcp, &unmarked_mcp_servers(current, &lines, &base_lines));
    }
    if statements(&lines, &either(&merged, &mcp)).eq(statements(&base_lines, &either(&replaced, &base_mcp))) {
        return Ok(Restored::Original);
    }

    let mcp_was_there = flagged(&lines, &mcp).eq(flagged(&base_lines, &base_mcp));
    let cut = if mcp_was_there { merged } else { either(&merged, &mcp) };
    let edited = without(current, &lines, &cut);
    let values = parse_values(&edited).map_err(|error| error_in_place(&lines, &cut).unwrap_or(error))?;
    let (text, all_back) = reinsert(&base, &replaced, &edited, values);

    // Only while our block is whole is a missing line surely the user's doing, and a new one surely not ours.
    let (mut keep_backup, mut private) = (false, false);
    if !(intact && all_back) {
        let unfolded = unfold_providers(&text);
        let after = outline(&unfolded);
        let (old, new) = (texts(&base_lines), texts(&after));
        keep_backup = statements(&base_lines, &base_mcp).any(|line| !new.contains(line));
        private =
            after.iter().any(|it| it.provider().is_some_and(|id| ids.contains(id)) && !old.contains(it.text.trim()));
    }
    Ok(Restored::Edited { text, keep_backup, private })
}

/// `original` and then `added`, unless that would be invalid, or put a root key into a table.
fn with_tables(original: &str, added: &str) -> Option<String> {
    let first = outline(added).into_iter().find(|line| matches!(line.kind, Kind::Header | Kind::Pair));
    let mut text = original.to_owned();
    push_lines(&mut text, added, line_ending(original));
    (first.is_none_or(|line| line.kind == Kind::Header) && parse_values(&text).is_ok()).then_some(text)
}

/// What is left of the merged tables that were changed, renamed or commented out; `None` if all are as written.
pub fn changed_providers(current: &str, records: &[Record]) -> Option<String> {
    let (_, block) = current.rsplit_once(RUN_SIGNATURE)?;
    let (run, block) = block.split_once('\n')?;
    let record = records.iter().find(|record| record.run == run.trim())?;
    let lines = outline(block);
    let mut tables: BTreeMap<_, _> = record.ids().map(|id| (id, String::new())).collect();
    for line in lines.iter().take_while(|line| !line.is_comment(TABLES.end)) {
        if let Some(table) = line.provider().and_then(|id| tables.get_mut(id)) {
            table.push_str(line.text);
        }
    }
    tables.retain(|id, table| {
        let settings = parse_values(table).ok().and_then(|values| values.get("model_providers")?.get(id).cloned());
        settings.map(fingerprint).as_ref() != record.providers.get(*id)
    });
    (!tables.is_empty()).then(|| tables.into_values().collect())
}

/// Flags what the merge wrote: found by its markers, or else by its values.
fn merged_lines(current: &str, lines: &[Line], ids: &Ids, records: &[Record]) -> Vec<bool> {
    let mut flags = provider_blocks(lines, ids, |line| selects(line, ids));
    let mut ours: Ids =
        lines.iter().zip(&flags).filter(|(_, flag)| **flag).filter_map(|(it, _)| it.provider()).collect();

    let mut unmarked = Ids::new();
    if ours.len() < ids.len()
        && let Ok(values) = parse_values(current)
        && let Some(defined) = values.get("model_providers")
    {
        for (id, written) in records.iter().flat_map(|record| &record.providers) {
            if defined.get(id).is_some_and(|settings| fingerprint(settings.clone()) == *written) {
                unmarked.insert(id);
            }
        }
    }
    ours.extend(&unmarked);
    let selected = records.iter().filter_map(|it| it.selected.as_deref()).filter(|id| ours.contains(id)).collect();

    for (line, flag) in lines.iter().zip(&mut flags) {
        *flag |= ROOT.mark(line)
            || TABLES.mark(line)
            || line.provider().is_some_and(|id| unmarked.contains(id))
            || selects(line, &selected);
    }
    flags
}

/// Flags new servers in the shape of Paperclip's, whose `headers` Codex has no use for, once markers have been lost.
fn unmarked_mcp_servers(current: &str, lines: &[Line], base: &[Line]) -> Vec<bool> {
    let known: Ids = base.iter().filter_map(Line::mcp_server).collect();
    let values = parse_values(current).unwrap_or_default();
    let holds_run_token = |name: &str| {
        let server = values.get("mcp_servers").and_then(|servers| servers.get(name));
        !known.contains(name) && server.is_some_and(|server| server["headers"]["Authorization"].is_string())
    };
    lines.iter().map(|line| line.mcp_server().is_some_and(holds_run_token)).collect()
}

/// Whether `current` is Paperclip's own merge, unedited. That may have left a string open above its tables block.
fn only_lost_lines(original: &str, current: &str) -> bool {
    let Some(start) = current.rfind(TABLES.begin) else { return false };
    let parts = [outline(&current[..start]), outline(&current[start..])];
    let ids = marked_ids(&parts[1]);
    let managed =
        parts.each_ref().map(|lines| either(&provider_blocks(lines, &ids, |it| selects(it, &ids)), &mcp_block(lines)));
    dropped::explains(original, &ids, parts.iter().zip(&managed).flat_map(|(lines, cut)| statements(lines, cut)))
}

/// The text of the lines that are not `skipped`, blank or markers.
fn statements<'a>(lines: &'a [Line], skipped: &'a [bool]) -> impl Iterator<Item = &'a str> {
    lines
        .iter()
        .zip(skipped)
        .filter(|(line, skipped)| !(**skipped || line.kind == Kind::Blank || ROOT.mark(line) || TABLES.mark(line)))
        .map(|(line, _)| line.text.trim())
}

fn flagged<'a>(lines: &'a [Line], flags: &'a [bool]) -> impl Iterator<Item = &'a str> {
    lines.iter().zip(flags).filter(|(line, flag)| **flag && line.kind != Kind::Blank).map(|(line, _)| line.text.trim())
}

fn texts<'a>(lines: &[Line<'a>]) -> HashSet<&'a str> {
    lines.iter().map(|line| line.text.trim()).collect()
}

fn either(some: &[bool], others: &[bool]) -> Vec<bool> {
    some.iter().zip(others).map(|(one, other)| *one || *other).collect()
}

/// The parse error, with the line number that it has in the file on disk.
fn error_in_place(lines: &[Line], cut: &[bool]) -> Option<ReadError> {
    let blanked = |(line, cut): (&Line, &bool)| line.text.replace(|character| *cut && character != '\n', "");
    parse_values(&lines.iter().zip(cut).map(blanked).collect::<String>()).err()
}
