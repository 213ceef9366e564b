//! Prepares for the processes that Codex starts beside commands: MCP servers, which must end, and `notify`, which may not.

use std::collections::BTreeSet;

use serde_json::Value;

use super::draft::Draft;
use super::{Facts, remote};
use crate::process::Mark;

/// Codex passes few of its own variables to an MCP server, so each that is a process is given the mark.
pub fn mark_servers(draft: &mut Draft, facts: &Facts) {
    let layers = [&facts.user.values, &facts.user.managed, &draft.config, &draft.private];
    let servers = layers.into_iter().filter_map(|layer| layer.get(&["mcp_servers"]).and_then(Value::as_object));
    let processes = servers.flatten().filter(|(_, server)| server.get("command").is_some());
    let names: BTreeSet<String> = processes.map(|(name, _)| name.clone()).collect();
    draft.mark.has_servers = !names.is_empty();
    for name in names {
        draft.config.set(&["mcp_servers", &name, "env", draft.mark.variable()], Mark::MCP_SERVER);
        remote::keep_server_here(draft, facts, &name);
    }
}

pub fn has_notify(facts: &Facts) -> bool {
    [&facts.user.values, &facts.user.managed].iter().any(|layer| !layer.list(&["notify"]).is_empty())
}
