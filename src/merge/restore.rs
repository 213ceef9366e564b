//! Undoes a merge in the text of a config file, by three rules: see [`Restored`].

use std::collections::HashSet;

use super::blocks::{MCP, mcp_block, strip_managed_blocks};
use super::dropped::is_untouched_paperclip_merge;
use super::insert::definitions;
use super::managed::{Managed, Unclear};
use super::outline::{Line, either, outline, statements, unfold_providers, without};
use super::record::{Record, sha256};
use super::reinsert::reinsert;
use crate::config::read::parse_values;

pub enum Restored {
    /// Nobody edited the file, so it gets its backup.
    Untouched,
    /// A valid edit is kept, with the merge out and the user's providers back.
    Edited(Edit),
    /// Anything else is saved aside whole, and the backup returns.
    Unclear(Unclear),
}

pub struct Edit {
    pub text: String,
    /// The backup has lines that `text` lacks, and that the user may not have meant to remove.
    pub keep_backup: bool,
    /// Something was taken out that the user may have written.
    pub keep_edited: bool,
    /// A provider is new, and may be a copy of a merged one with its key.
    pub is_private: bool,
}

/// Undoes the merge that `current` holds: one of `records`, or else whatever its markers show.
pub fn restore(original: &str, current: &str, records: &[Record]) -> Restored {
    let is_as_merged = records.last().is_some_and(|record| record.merged_sha256 == sha256(current));
    if is_as_merged || current == original || is_emptied(current) || is_untouched_paperclip_merge(original, current) {
        return Restored::Untouched;
    }
    undo(original, current, records).unwrap_or_else(Restored::Unclear)
}

/// Paperclip empties the file before it writes its MCP block, so a crash or a race can leave nothing else.
fn is_emptied(current: &str) -> bool {
    let lines = outline(current);
    statements(&lines, &mcp_block(&lines)).next().is_none()
}

fn undo(original: &str, current: &str, records: &[Record]) -> Result<Restored, Unclear> {
    let values = parse_values(current)?;
    // Such a file may well be valid, but what it lacks was not deleted by the user.
    if current.starts_with(MCP.begin) && !original.trim_start().starts_with(MCP.begin) {
        return Err(Unclear::Overwritten);
    }
    let current = unfold_providers(current);
    let lines = outline(&current);
    let base = unfold_providers(&strip_managed_blocks(original));
    let base_lines = outline(&base);
    let base_mcp = mcp_block(&base_lines);

    let managed = Managed::find(&lines, &values, &base_lines, records)?;
    let replaced = definitions(&base_lines, &managed.ids, managed.has_selection);
    let all_managed = either(&managed.merge, &managed.mcp);
    let is_same = statements(&lines, &all_managed).eq(statements(&base_lines, &either(&replaced, &base_mcp)));
    if is_same && !managed.is_doubtful {
        return Ok(Restored::Untouched);
    }

    let mcp_was_there = flagged(&lines, &managed.mcp).eq(flagged(&base_lines, &base_mcp));
    let edited = without(&current, &lines, if mcp_was_there { &managed.merge } else { &all_managed });
    let (text, is_all_back) = reinsert(&base, &replaced, &edited, parse_values(&edited)?);

    let after = outline(&text);
    let (old, new) = (texts(&base_lines), texts(&after));
    let lacks_lines = statements(&base_lines, &base_mcp).any(|line| !new.contains(line));
    let is_private = after.iter().any(|line| line.provider().is_some() && !old.contains(line.text.trim()));
    // Only while our markers are whole is a missing line surely the user's doing.
    let keep_backup = lacks_lines && !(managed.is_intact && is_all_back);
    Ok(Restored::Edited(Edit { text, keep_backup, keep_edited: managed.is_doubtful, is_private }))
}

fn flagged<'a>(lines: &'a [Line], flags: &'a [bool]) -> impl Iterator<Item = &'a str> {
    let texts = lines.iter().zip(flags).filter(|(_, flag)| **flag).map(|(line, _)| line.text.trim());
    texts.filter(|text| !text.is_empty())
}

fn texts<'a>(lines: &[Line<'a>]) -> HashSet<&'a str> {
    lines.iter().map(|line| line.text.trim()).collect()
}
