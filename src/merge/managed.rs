//! Finds what a merge and Paperclip's MCP writer put into a file that has been edited since.
//!
//! Markers are comments, which tools move and drop, so a recorded merge is known by its values.

use serde_json::{Map, Value};

use super::blocks::{Ids, MCP, ROOT, TABLES, marked_ids, mcp_block, provider_blocks, selects, signed_run};
use super::outline::{Kind, Line};
use super::record::{Record, fingerprint};
use crate::config::read::ReadError;

type Values = Map<String, Value>;

/// Why an edit cannot be told from the merge. Displays as a clause about the file.
#[derive(Debug, thiserror::Error)]
pub enum Unclear {
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    #[error("the merged provider {0:?} was changed")]
    ChangedProvider(String),
    #[error("Paperclip's MCP block was written over its start")]
    Overwritten,
    #[error("Paperclip's MCP servers were respelled")]
    RespelledServers,
}

pub struct Managed<'a> {
    /// The providers that were merged.
    pub ids: Ids<'a>,
    pub has_selection: bool,
    /// Flags the lines of the merge.
    pub merge: Vec<bool>,
    /// Flags Paperclip's MCP servers, which hold the run's token.
    pub mcp: Vec<bool>,
    /// The merge is a recorded one, and every block still has both of its markers.
    pub is_intact: bool,
    /// The flagged lines may hold something of the user's.
    pub is_doubtful: bool,
}

impl<'a> Managed<'a> {
    /// `lines` and `values` are the edited file, and `base` is the file before the merge.
    pub fn find(lines: &'a [Line], values: &Values, base: &[Line], records: &'a [Record]) -> Result<Self, Unclear> {
        let has = |marker| lines.iter().any(|line| line.is_comment(marker));
        // Paperclip takes no lock, so the blocks may be an older run's, written back, or those of its own merge.
        let signed = signed_run(lines).and_then(|run| records.iter().find(|record| record.run == run));
        let (ids, has_selection, merge) = match signed {
            Some(record) => {
                if let Some(id) = record.ids().find(|id| !is_as_merged(values, record, id)) {
                    return Err(Unclear::ChangedProvider(id.to_owned()));
                }
                recorded(lines, values, std::slice::from_ref(record))
            }
            None if has(TABLES.begin) => {
                let ids = marked_ids(lines);
                let flags = provider_blocks(lines, &ids, |line| selects(line, &ids));
                (ids, has(ROOT.begin), flags)
            }
            None => recorded(lines, values, records),
        };

        let are_markers_whole = has(TABLES.begin) && TABLES.are_paired(lines) && MCP.are_paired(lines);
        let mut mcp = mcp_block(lines);
        let mut is_doubtful = false;
        if !are_markers_whole {
            let mut unmarked = new_paperclip_servers(values, base);
            for (line, flag) in lines.iter().zip(&mut mcp) {
                if !*flag && line.mcp_server().is_some_and(|name| unmarked.contains(name)) {
                    *flag = true;
                    is_doubtful = true;
                }
            }
            let spelled_out: Ids = lines.iter().filter_map(Line::mcp_server).collect();
            unmarked.retain(|name| !spelled_out.contains(name));
            if !unmarked.is_empty() {
                return Err(Unclear::RespelledServers);
            }
        }
        for (index, line) in lines.iter().enumerate() {
            is_doubtful |= (merge[index] || mcp[index]) && line.has_trailing_comment;
            is_doubtful |= mcp[index] && line.kind == Kind::Pair && !is_paperclips_setting(line);
        }
        Ok(Self { ids, has_selection, merge, mcp, is_intact: signed.is_some() && are_markers_whole, is_doubtful })
    }
}

/// The ids of `records`, whether they select one, and the lines that are still as they wrote them.
fn recorded<'a>(lines: &[Line], values: &Values, records: &'a [Record]) -> (Ids<'a>, bool, Vec<bool>) {
    let unchanged: Ids =
        records.iter().flat_map(|record| record.ids().filter(|id| is_as_merged(values, record, id))).collect();
    let has_selection = records.iter().any(|record| record.selected.is_some());

    let mut flags = provider_blocks(lines, &unchanged, |line| selects(line, &unchanged));
    for (line, flag) in lines.iter().zip(&mut flags) {
        let is_marker = ROOT.mark(line) || TABLES.mark(line);
        let is_provider = line.provider().is_some_and(|id| unchanged.contains(id));
        *flag |= is_marker || is_provider || (has_selection && selects(line, &unchanged));
    }
    (records.iter().flat_map(Record::ids).collect(), has_selection, flags)
}

fn is_as_merged(values: &Values, record: &Record, id: &str) -> bool {
    let settings = values.get("model_providers").and_then(|providers| providers.get(id));
    settings.cloned().map(fingerprint).as_ref() == record.providers.get(id)
}

/// The servers that `base` lacks and that have Paperclip's `headers`, for which Codex has no use.
fn new_paperclip_servers<'a>(values: &'a Values, base: &[Line]) -> Ids<'a> {
    let marked = mcp_block(base);
    let users_own: Ids =
        base.iter().zip(marked).filter(|(_, marked)| !marked).filter_map(|(line, _)| line.mcp_server()).collect();
    let servers = values.get("mcp_servers").and_then(Value::as_object).into_iter().flatten();
    servers
        .filter(|(name, server)| !users_own.contains(name.as_str()) && server["headers"]["Authorization"].is_string())
        .map(|(name, _)| name.as_str())
        .collect()
}

fn is_paperclips_setting(line: &Line) -> bool {
    line.text.starts_with("url = ") || line.text.starts_with("headers = ")
}
