//! Adds MCP servers: the host's `mcpServers`, and the bridge with its hooks.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::draft::Draft;
use super::hooks::{self, Hooks};
use super::{Facts, Wire, managed};
use crate::config::Tree;
use crate::event::{Failure, Secret};
use crate::gateway::address::{add_url_secrets, may_hold_secret};
use crate::gateway::upstream::add_credentials;
use crate::install::bypass_proxy_for_loopback;
use crate::options::{McpServer, ThreadOptions};
use crate::process::{Environment, Mark};
use crate::protocol::request::Hook;

pub const DEFAULT_BRIDGE_NAME: &str = "host_tools";

const FEATURES_WITH_SERVERS: [&str; 2] = ["apps", "plugins"];

/// A tool may wait for a person. Timeouts are the host's to set.
const TOOL_TIMEOUT_SECONDS: u32 = 30 * 24 * 3600;

/// Where Codex finds the host's tools and its guard.
pub struct BridgeAddress {
    pub url: String,
    pub token: Secret,
    pub namespace: Option<String>,
    pub is_guarded: bool,
    /// Whether one of its tools has `endsTurn`.
    pub can_end_turn: bool,
}

/// What a host adds to a Codex that it starts itself.
pub struct BridgeAlone {
    pub args: Vec<String>,
    /// Only the variables to add.
    pub env: BTreeMap<String, String>,
    pub bridge_name: String,
}

/// `env` is what that Codex will run with.
pub fn for_bridge_alone(bridge: &BridgeAddress, env: &Environment) -> Result<BridgeAlone, Failure> {
    let mut draft = Draft::new(Wire::Exec, Tree::default(), env.clone(), Mark::unique());
    bypass_proxy_for_loopback(&mut draft.env);
    let (bridge_name, _) = add_bridge(&mut draft, bridge, &[], &mut BTreeSet::new())?;
    let added = draft.env.iter().filter(|(name, value)| env.get(name) != Some(value.as_str()));
    let env = added.map(|(name, value)| (name.clone(), value.clone())).collect();
    Ok(BridgeAlone { args: draft.config.arguments().collect(), env, bridge_name })
}

/// Gives the bridge's name and its hooks.
pub(super) fn add(
    draft: &mut Draft,
    facts: &Facts,
    options: &ThreadOptions,
    bridge: Option<&BridgeAddress>,
) -> Result<(Option<String>, Option<Hooks>), Failure> {
    if options.is_reviewer {
        turn_off_configured(draft, facts)?;
    }
    let mut taken = facts.user.mcp_server_names.clone();
    for (name, server) in &options.mcp_servers {
        add_server(draft, name, server, options.on_approval.is_some(), &mut taken)?;
    }
    let Some(bridge) = bridge else { return Ok((None, None)) };
    let mut users_hooks = facts.hooks.clone();
    if bridge.is_guarded || bridge.can_end_turn {
        let turned_off = hooks::keep_users_off(draft, &facts.user.values);
        users_hooks.retain(|hook| !turned_off.contains(&&hook.key));
    }
    let (name, hooks) = add_bridge(draft, bridge, &users_hooks, &mut taken)?;
    Ok((Some(name), hooks))
}

/// MCP servers run outside the sandbox, as do those that apps and plugins bring.
fn turn_off_configured(draft: &mut Draft, facts: &Facts) -> Result<(), Failure> {
    let servers = facts.user.values.get(&["mcp_servers"]).and_then(Value::as_object);
    for (name, _) in servers.into_iter().flatten() {
        draft.config.set(&["mcp_servers", name, "enabled"], false);
        // For one that a managed setting keeps on.
        draft.config.set(&["mcp_servers", name, "enabled_tools"], json!([]));
    }
    for feature in FEATURES_WITH_SERVERS {
        draft.config.set(&["features", feature], false);
    }
    managed::check_reviewer(facts, &FEATURES_WITH_SERVERS)
}

fn add_server(
    draft: &mut Draft,
    wanted: &str,
    server: &McpServer,
    has_approver: bool,
    taken: &mut BTreeSet<String>,
) -> Result<(), Failure> {
    let invalid = |problem: &str| Failure::config(format!("mcpServers.{wanted} {problem}"));
    let (table, is_private) = match (&server.url, &server.command) {
        (Some(address), None) => {
            let url = url::Url::parse(address).map_err(|error| invalid(&format!("has an invalid url: {error}.")))?;
            add_url_secrets(&url, &mut draft.redactor);
            (http_server(draft, address, server.bearer_token.as_ref(), &server.headers), may_hold_secret(&url))
        }
        (None, Some(command)) => {
            let secrets: Vec<_> = server.env.values().map(Secret::new).collect();
            add_credentials(server.env.keys().zip(&secrets), &mut draft.redactor);
            (json!({ "command": command, "args": server.args, "env": server.env }), true)
        }
        _ => return Err(invalid("needs either a url or a command.")),
    };
    let name = claim_name(wanted, taken)?;
    let mut table = unattended(table);
    if has_approver {
        // Codex then asks for each tool that does not say that it only reads.
        table["default_tools_approval_mode"] = "auto".into();
    }
    if let Some(required) = server.required {
        table["required"] = required.into();
    }
    draft.tree(is_private).set(&["mcp_servers", &name], table);
    Ok(())
}

fn add_bridge(
    draft: &mut Draft,
    bridge: &BridgeAddress,
    users_hooks: &[Hook],
    taken: &mut BTreeSet<String>,
) -> Result<(String, Option<Hooks>), Failure> {
    let name = claim_name(bridge.namespace.as_deref().unwrap_or(DEFAULT_BRIDGE_NAME), taken)?;
    let mut table = http_server(draft, &bridge.url, Some(&bridge.token), &BTreeMap::new());
    table["supports_parallel_tool_calls"] = true.into();
    table["tool_timeout_sec"] = TOOL_TIMEOUT_SECONDS.into();
    draft.config.set(&["mcp_servers", &name], unattended(table));
    let hooks = bridge.is_guarded.then(|| hooks::install(draft, &name, users_hooks)).transpose()?;
    if bridge.can_end_turn {
        hooks::allow_ending(draft, &name, bridge.is_guarded)?;
    }
    Ok((name, hooks))
}

/// The name itself, unless the user has such a server: Codex would merge the two, and mix up their tokens.
fn claim_name(wanted: &str, taken: &mut BTreeSet<String>) -> Result<String, Failure> {
    if wanted.is_empty() || !wanted.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) {
        return Err(Failure::config(format!("The MCP server name {wanted:?} may have only letters, digits, _ and -.")));
    }
    let is_taken = |name: &str| taken.iter().any(|taken| taken.replace('-', "_") == name.replace('-', "_"));
    let mut name = wanted.to_owned();
    for number in 2.. {
        if !is_taken(&name) {
            break;
        }
        name = format!("{wanted}_{number}");
    }
    taken.insert(name.clone());
    Ok(name)
}

fn http_server(draft: &mut Draft, url: &str, token: Option<&Secret>, headers: &BTreeMap<String, Secret>) -> Value {
    add_credentials(headers, &mut draft.redactor);
    if let Some(token) = token {
        draft.redactor.add(token);
    }
    let bearer = token.map(|token| ("Authorization".to_owned(), Secret::new(format!("Bearer {}", token.expose()))));
    let mut table = json!({ "url": url });
    draft.carry_headers(&mut table, headers.clone().into_iter().chain(bearer));
    table
}

fn unattended(mut server: Value) -> Value {
    // Otherwise one that is slow or broken is left out in silence.
    server["required"] = true.into();
    server["default_tools_approval_mode"] = "approve".into();
    // Deferred tools must be searched for, and some gateways drop that search.
    server["omit_tools_from"] = json!(["deferred"]);
    server
}
