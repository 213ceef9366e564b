//! Finds what Paperclip manages between its marker comments.
//!
//! Codex adds its own keys and tables before a closing marker, so being between markers is not enough.

use std::collections::HashSet;
use std::ops::Range;

use super::outline::{Kind, Line, Subject, outline, without};
use crate::config::read::parse;

pub struct Markers {
    pub begin: &'static str,
    /// The start of the comment below `begin` that names the block's writer.
    signature: Option<&'static str>,
    pub end: &'static str,
}

/// Followed by the run's id.
pub const RUN_SIGNATURE: &str = "# Written by codex-host for run ";

pub const ROOT: Markers = Markers {
    begin: "# >>> paperclip codex providers (root) -- managed, do not edit >>>",
    signature: None,
    end: "# <<< paperclip codex providers (root) <<<",
};
pub const TABLES: Markers = Markers {
    begin: "# >>> paperclip codex providers (tables) -- managed, do not edit >>>",
    signature: Some(RUN_SIGNATURE),
    end: "# <<< paperclip codex providers (tables) <<<",
};
pub const MCP: Markers = Markers {
    begin: "# BEGIN PAPERCLIP MANAGED MCP",
    signature: Some("# Written by Paperclip for governed MCP"),
    end: "# END PAPERCLIP MANAGED MCP",
};

pub type Ids<'a> = HashSet<&'a str>;

impl Markers {
    pub fn mark(&self, line: &Line) -> bool {
        line.is_comment(self.begin)
            || line.is_comment(self.end)
            || self.signature.is_some_and(|start| line.text.trim_start().starts_with(start))
    }

    /// Whether every opening marker is closed, and every closing one was opened.
    pub fn are_paired(&self, lines: &[Line]) -> bool {
        let is_marker = |line: &&Line| line.is_comment(self.begin) || line.is_comment(self.end);
        let markers: Vec<_> = lines.iter().filter(is_marker).map(|line| line.text.trim()).collect();
        markers.chunks(2).all(|pair| pair == [self.begin, self.end])
    }

    /// Each block with its markers. One that is never closed runs to the next, or to the end.
    fn blocks(&self, lines: &[Line]) -> Vec<Range<usize>> {
        let (mut blocks, mut open) = (Vec::new(), None);
        for (index, line) in lines.iter().enumerate() {
            if line.is_comment(self.begin) {
                blocks.extend(open.replace(index).map(|start| start..index));
            } else if line.is_comment(self.end) {
                blocks.extend(open.take().map(|start| start..index + 1));
            }
        }
        blocks.extend(open.map(|start| start..lines.len()));
        blocks
    }

    /// Flags the markers, the lines between them that `is_managed`, and the blank lines above those.
    fn flag(&self, lines: &[Line], flags: &mut [bool], is_managed: impl Fn(&Line) -> bool) {
        for block in self.blocks(lines) {
            let mut managed = false;
            for index in block.rev() {
                if lines[index].kind != Kind::Blank {
                    managed = self.mark(&lines[index]) || is_managed(&lines[index]);
                }
                flags[index] |= managed;
            }
        }
    }
}

/// Removes the managed provider blocks, and keeps whatever else was written between their markers.
pub fn strip_managed_blocks(text: &str) -> String {
    if !text.contains(ROOT.begin) && !text.contains(TABLES.begin) {
        return text.to_owned();
    }
    let lines = outline(text);
    without(text, &lines, &provider_blocks(&lines, &marked_ids(&lines), |_| true))
}

/// The providers in the tables blocks. Without a closing marker, only the first is surely not the user's.
pub fn marked_ids<'a>(lines: &'a [Line]) -> Ids<'a> {
    let ids_in = |block: Range<usize>| {
        let count = if lines[block.end - 1].is_comment(TABLES.end) { usize::MAX } else { 1 };
        lines[block].iter().filter_map(Line::provider).take(count)
    };
    TABLES.blocks(lines).into_iter().flat_map(ids_in).collect()
}

/// The run that wrote the tables block. Paperclip's own code does not sign.
pub fn signed_run<'a>(lines: &[Line<'a>]) -> Option<&'a str> {
    lines.iter().find_map(|line| line.text.trim().strip_prefix(RUN_SIGNATURE))
}

/// Flags the two blocks, as far as they define `ids` or make a selection that `is_ours`.
pub fn provider_blocks(lines: &[Line], ids: &Ids, is_ours: impl Fn(&Line) -> bool) -> Vec<bool> {
    let mut flags = vec![false; lines.len()];
    ROOT.flag(lines, &mut flags, |line| line.subject == Subject::Selection && is_ours(line));
    TABLES.flag(lines, &mut flags, |line| line.provider().is_some_and(|id| ids.contains(id)));
    flags
}

/// Whether this line sets the root `model_provider` to one of `ids`.
pub fn selects(line: &Line, ids: &Ids) -> bool {
    line.subject == Subject::Selection
        && parse(line.text).is_ok_and(|pair| {
            pair.get("model_provider").and_then(|item| item.as_str()).is_some_and(|id| ids.contains(id))
        })
}

/// Flags the MCP block that Paperclip appends during a run, which holds the run's token.
pub fn mcp_block(lines: &[Line]) -> Vec<bool> {
    let blocks = MCP.blocks(lines);
    // The user's own servers can be anywhere in the block, but Codex has no use for `headers`.
    let inside = blocks.iter().flat_map(|block| &lines[block.clone()]);
    let names: Ids = inside.filter(|line| line.text.starts_with("headers")).filter_map(Line::mcp_server).collect();

    let mut flags: Vec<_> = lines.iter().map(|line| MCP.mark(line)).collect();
    MCP.flag(lines, &mut flags, |line| line.mcp_server().is_some_and(|name| names.contains(name)));
    for above in blocks.iter().filter_map(|block| block.start.checked_sub(1)) {
        flags[above] |= lines[above].kind == Kind::Blank;
    }
    flags
}
