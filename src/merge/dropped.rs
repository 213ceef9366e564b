//! Tells the lines that Paperclip's own merge drops from those that a user has deleted since.
//!
//! It cuts by lines, so it also takes comments, arrays of tables and even the end of a string.

use super::blocks::{Ids, MCP, ROOT, RUN_SIGNATURE, TABLES, marked_ids, mcp_block, provider_blocks, selects};
use super::outline::{either, outline, split_bom, statements};

/// Whether `current` is Paperclip's own merge into `original`, unedited.
pub fn is_untouched_paperclip_merge(original: &str, current: &str) -> bool {
    let Some(start) = current.rfind(TABLES.begin).filter(|start| !current[*start..].contains(RUN_SIGNATURE)) else {
        return false;
    };
    // In two parts, because it may have left a string open above its tables block.
    let parts = [outline(&current[..start]), outline(&current[start..])];
    let ids = marked_ids(&parts[1]);
    let managed =
        parts.each_ref().map(|lines| either(&provider_blocks(lines, &ids, |it| selects(it, &ids)), &mcp_block(lines)));
    explains(original, &ids, parts.iter().zip(&managed).flat_map(|(lines, cut)| statements(lines, cut)))
}

/// Whether merging `ids` into `original` can have left exactly the `kept` text, blank lines aside.
fn explains<'a>(original: &str, ids: &Ids, kept: impl Iterator<Item = &'a str>) -> bool {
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
