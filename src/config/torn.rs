//! Recognises what Paperclip's MCP writer leaves when two agents run it at once.
//!
//! It empties the file and writes it again, with no lock. So one writer can read nothing, and a shorter text can
//! land on a longer one, whose end then trails it. Neither is the user's edit, and the trail holds a run token.

use super::blocks::{MCP, TABLES};
use super::outline::{outline, split_bom};

const CLOSING_MARKERS: [&str; 2] = [MCP.end, TABLES.end];

/// Whether `current` starts with an MCP block that was added to nothing.
pub fn was_read_as_empty(original: &str, current: &str) -> bool {
    current.starts_with(MCP.begin)
        && !original.trim_start().starts_with(MCP.begin)
        && current.trim_end().lines().next_back().is_some_and(is_end_of_closing_marker)
}

/// `text` without the ends of longer writes after its tables block. Each such end stops at a closing marker.
pub fn without_trails(text: &str) -> String {
    if text.split_once(TABLES.end).is_none_or(|(_, tail)| tail.trim().is_empty()) {
        return text.to_owned();
    }
    let lines = outline(text);
    let Some(last) = lines.iter().position(|line| line.is_comment(TABLES.end)) else { return text.to_owned() };
    let length = split_bom(text).0.len() + lines[..=last].iter().map(|line| line.text.len()).sum::<usize>();
    let (head, tail) = text.split_at(length);
    // Only the user writes multi-line strings, in which a marker is just text.
    if tail.contains("\"\"\"") || tail.contains("'''") {
        return text.to_owned();
    }

    let mut kept = head.to_owned();
    // The lines since the last marker, which are a trail if a closing marker follows that nothing opened.
    let mut pending: Vec<&str> = Vec::new();
    let (mut in_mcp_block, mut only_blanks) = (false, true);
    for line in tail.split_inclusive('\n') {
        let content = line.trim();
        if content == MCP.begin || (in_mcp_block && content == MCP.end) {
            kept.extend(pending.drain(..).chain([line]));
            (in_mcp_block, only_blanks) = (content == MCP.begin, true);
        } else if CLOSING_MARKERS.contains(&content) || (only_blanks && is_end_of_closing_marker(content)) {
            kept.extend(pending.drain(..).skip_while(|line| !starts_foreign_table(line)));
            only_blanks = true;
        } else {
            pending.push(line);
            only_blanks &= content.is_empty();
        }
    }
    kept.extend(pending);
    kept
}

fn is_end_of_closing_marker(line: &str) -> bool {
    !line.is_empty() && CLOSING_MARKERS.iter().any(|marker| marker.ends_with(line))
}

/// Codex puts a new table above the last comment, so it can be inside a trail.
fn starts_foreign_table(line: &str) -> bool {
    line.starts_with('[') && !line.starts_with("[mcp_servers.\"") && !line.starts_with("[model_providers.")
}
