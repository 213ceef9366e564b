//! Tells the lines that Paperclip's own merge drops from those that a user has deleted since.
//!
//! It cuts by lines, so it also takes comments, arrays of tables and even the end of a string.

use super::blocks::{Ids, MCP, ROOT, TABLES};
use super::outline::{outline, split_bom};

/// Whether merging `ids` into `original` can have left exactly the `kept` text, blank lines aside.
pub fn explains<'a>(original: &str, ids: &Ids, kept: impl Iterator<Item = &'a str>) -> bool {
    let mut kept = kept.flat_map(filled_lines).peekable();
    let (mut in_block, mut in_provider) = (false, false);
    let all_explained = filled_lines(original).all(|line| {
        in_block |= [ROOT.begin, TABLES.begin, MCP.begin].contains(&line);
        if line.starts_with('[') {
            let is_replaced = outline(line).iter().any(|header| header.provider().is_some_and(|id| ids.contains(id)));
            let is_plain_header = line.find(']') == Some(line.len() - 1);
            in_provider = is_replaced || (in_provider && !is_plain_header);
        }
        let droppable = in_block || in_provider || line.split('=').next().map(str::trim) == Some("model_provider");
        in_block &= ![ROOT.end, TABLES.end, MCP.end].contains(&line);
        kept.next_if(|next| *next == line).is_some() || droppable
    });
    all_explained && kept.next().is_none()
}

fn filled_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(|line| split_bom(line).1.trim()).filter(|line| !line.is_empty())
}
