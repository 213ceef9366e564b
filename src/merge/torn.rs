//! Mends what Paperclip's MCP writer leaves when two agents run it at once.
//!
//! It empties the file and writes it again, with no lock. So one writer can read nothing, and a shorter text can
//! land on a longer one, whose end then trails it. An edit can look the same, so a line is dropped only if it has
//! the very shape that Paperclip writes, or the backup has it too.

use std::collections::HashSet;

use super::blocks::{Ids, MCP, TABLES};
use super::outline::{Kind, Line, outline};

const CLOSING_MARKERS: [&str; 2] = [MCP.end, TABLES.end];
const MCP_SIGNATURE: &str = "# Written by Paperclip for governed MCP gateway access. Do not edit this block by hand.";

/// The lines of one of Paperclip's servers, as the text around each one's value.
const SERVER: [(&str, &str); 3] =
    [("[mcp_servers.\"", "\"]"), ("url = \"", "\""), ("headers = { Authorization = \"Bearer ", "\" }")];

pub struct Mended {
    pub text: String,
    /// Taken out of `text`, because it may be the end of a longer merge. It may also be the user's.
    pub doubtful: Option<String>,
}

/// A trail starts below a closing marker, and may start in the middle of a character.
pub fn without_split_character(mut bytes: Vec<u8>) -> Vec<u8> {
    if let Err(error) = str::from_utf8(&bytes) {
        let (before, rest) = bytes.split_at(error.valid_up_to());
        let length = rest.iter().take_while(|byte| matches!(byte, 0x80..0xC0)).count();
        let follows = |marker: &&str| before.strip_suffix(b"\n").is_some_and(|it| it.ends_with(marker.as_bytes()));
        if CLOSING_MARKERS.iter().any(follows) {
            bytes.drain(error.valid_up_to()..error.valid_up_to() + length);
        }
    }
    bytes
}

/// Whether `current` starts with an MCP block that was added to nothing.
pub fn was_read_as_empty(original: &str, current: &str) -> bool {
    current.starts_with(MCP.begin) && !original.trim_start().starts_with(MCP.begin)
}

/// `current` without the ends of longer writes. `ids` were merged into `original`.
pub fn mend(original: &str, current: &str, ids: &Ids) -> Mended {
    let was_emptied = was_read_as_empty(original, current);
    let (head, tail) = split_after_block(current, was_emptied);
    // Only the user writes multi-line strings, in which a marker is just text.
    if !was_emptied && (tail.contains("\"\"\"") || tail.contains("'''")) {
        return Mended { text: current.to_owned(), doubtful: None };
    }

    // What a longer write had above its own MCP block.
    let end_of_merge = tail.rfind(TABLES.end).map(|start| end_of_line(tail, start));
    let length = end_of_merge.or(tail.rfind(MCP.begin).filter(|_| was_emptied)).unwrap_or(0);
    let (trail, rest) = tail.split_at(length);
    let is_known = TABLES.end.ends_with(trail.trim()) || (was_emptied && repeats(original, trail, ids));
    let doubtful = (!is_known).then(|| without_servers(&Vec::from_iter(trail.split_inclusive('\n'))));
    Mended { text: head.to_owned() + &without_mcp_trails(rest), doubtful }
}

/// Splits where the shortest write can have ended.
fn split_after_block(text: &str, was_emptied: bool) -> (&str, &str) {
    let block = if was_emptied { MCP } else { TABLES };
    let mut markers = [block.begin, block.end].into_iter().peekable();
    let mut tail_length = 0;
    for line in outline(text) {
        tail_length += if markers.peek().is_none() { line.text.len() } else { 0 };
        markers.next_if(|marker| line.is_comment(marker));
    }
    text.split_at(text.len() - tail_length)
}

fn end_of_line(text: &str, start: usize) -> usize {
    text[start..].find('\n').map_or(text.len(), |length| start + length + 1)
}

/// Whether `trail`, which may start inside a line, has only lines of `original` and the merge of `ids`.
fn repeats(original: &str, trail: &str, ids: &Ids) -> bool {
    let (stump, whole) = trail.split_at(end_of_line(trail, 0));
    let starts_in_tables = trail.contains(TABLES.end) && !whole.contains(TABLES.begin);
    let known: HashSet<_> = original.lines().chain([""]).collect();
    let is_known = |line: &Line| {
        TABLES.mark(line)
            || line.provider().is_some_and(|id| ids.contains(id))
            || line.text.lines().all(|text| known.contains(text))
    };
    (starts_in_tables || original.contains(stump.trim()))
        && outline(whole).iter().skip_while(|line| starts_in_tables && line.kind == Kind::Pair).all(is_known)
}

/// Each trail stops at a closing marker that nothing opened, or is only the end of one.
fn without_mcp_trails(text: &str) -> String {
    let mut kept = String::new();
    // The lines since the last marker.
    let mut pending: Vec<&str> = Vec::new();
    let (mut in_block, mut only_blanks) = (false, true);
    for line in text.split_inclusive('\n') {
        let content = line.trim();
        let is_cut_marker = !content.is_empty() && CLOSING_MARKERS.iter().any(|marker| marker.ends_with(content));
        if content == MCP.begin || (in_block && content == MCP.end) {
            kept.extend(pending.drain(..).chain([line]));
            (in_block, only_blanks) = (content == MCP.begin, true);
        } else if content == MCP.end || (only_blanks && is_cut_marker) {
            kept.push_str(&without_servers(&pending[stump_length(&pending)..]));
            pending.clear();
            only_blanks = true;
        } else {
            pending.push(line);
            only_blanks &= content.is_empty();
        }
    }
    kept + &pending.concat()
}

/// How many of the first `lines` are the end of one of Paperclip's comments or servers.
fn stump_length(lines: &[&str]) -> usize {
    let Some((first, others)) = lines.split_first() else { return 0 };
    let first = first.trim();
    let is_end_of = |(before, after): (&str, &str)| {
        let without_value = first.strip_suffix(after).map(|rest| rest.trim_end_matches(|it| it != '"' && it != ' '));
        after.ends_with(first) || without_value.is_some_and(|rest| before.ends_with(rest))
    };
    let cut = (0..SERVER.len()).find(|&index| is_end_of(SERVER[index]) && starts_as(others, &SERVER[index + 1..]));
    let is_comment = [MCP.begin, MCP_SIGNATURE].iter().any(|comment| comment.ends_with(first));
    cut.map_or(usize::from(is_comment), |index| SERVER.len() - index)
}

/// `lines` without Paperclip's whole servers, and the blank line above each.
fn without_servers(mut lines: &[&str]) -> String {
    let mut kept = String::new();
    while let Some(line) = lines.first() {
        let blanks = usize::from(line.trim().is_empty());
        if starts_as(&lines[blanks..], &SERVER) {
            lines = &lines[blanks + SERVER.len()..];
        } else {
            kept.push_str(line);
            lines = &lines[1..];
        }
    }
    kept
}

fn starts_as(lines: &[&str], shapes: &[(&str, &str)]) -> bool {
    lines.len() >= shapes.len()
        && lines
            .iter()
            .zip(shapes)
            .all(|(line, (before, after))| line.starts_with(before) && line.trim().ends_with(after))
}
