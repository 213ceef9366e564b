//! The hooks through which Codex asks the bridge before it acts.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::draft::Draft;
use super::{Wire, rewrites};
use crate::config::Tree;
use crate::event::Failure;
use crate::protocol::request::Hook;

/// No host tool can have these names, and the bridge does not list them: hooks reach them, the model cannot.
pub const GUARD_TOOL: &str = "codex-host.guard";
pub const PROOF_TOOL: &str = "codex-host.proof";
/// Gives a turn's own instructions again after a compaction, ahead of the next request.
pub const RECALL_TOOL: &str = "codex-host.recall";

/// Codex cuts a longer answer of a hook, and counts four bytes as a token.
const RECALL_TOKENS: usize = 10_000;
pub const RECALL_BYTES: usize = 4 * RECALL_TOKENS;

const ON_PROMPT: (&str, &str) = ("UserPromptSubmit", "user_prompt_submit");

/// The bridge keeps the real limit, so that it can tell the model why.
const HOOK_TIMEOUT_SECONDS: u32 = 24 * 3600;

const SOURCE: &str = if cfg!(windows) { r"C:\<session-flags>\config.toml" } else { "/<session-flags>/config.toml" };

/// What was installed, for checking that Codex accepts it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Hooks {
    pub assignments: Vec<String>,
    pub keys: Vec<String>,
}

pub(super) fn install(draft: &mut Draft, server: &str, users: &[Hook]) -> Result<Hooks, Failure> {
    draft.require(&["features", "hooks"], true, "the guard is a hook")?;
    draft.require(&["features", "unified_exec_tty"], false, "the guard cannot see what is typed into a terminal")?;
    let config = &mut draft.config;
    let action = json!({ "tool_name": "${tool_name}", "tool_input": "${tool_input}", "tool_use_id": "${tool_use_id}", "cwd": "${cwd}" });
    let mut ours = Tree::default();
    ours.set(&["hooks"], config.get(&["hooks"]).cloned());
    ours.set(&["features", "hooks"], true);
    ours.set(&["features", "unified_exec_tty"], false);
    let mut keys = vec![
        add(&mut ours, ("PreToolUse", "pre_tool_use"), None, handler(server, GUARD_TOOL, action)),
        add(&mut ours, ON_PROMPT, None, prompt_handler(server)),
    ];
    if draft.wire == Wire::Server {
        let mut recall = handler(server, RECALL_TOOL, json!({ "cwd": "${cwd}" }));
        recall["additionalContextLimit"] = RECALL_TOKENS.into();
        keys.push(add(&mut ours, ("SessionStart", "session_start"), Some("compact"), recall));
    }
    keys.extend(rewrites::forbid(&mut ours, users)?);
    let assignments = ours.assignments();
    config.lay(ours);
    Ok(Hooks { assignments, keys })
}

/// Lets a tool end the turn, as [`crate::operation::END_OF_TURN`] tells. A guard brings the same hook.
pub(super) fn allow_ending(draft: &mut Draft, server: &str, is_guarded: bool) -> Result<(), Failure> {
    if draft.wire == Wire::Exec {
        let message = "A tool with endsTurn cannot be used with transport: 'exec' or startToolBridge. Leave it out.";
        return Err(Failure::config(message));
    }
    draft.require(&["features", "hooks"], true, "a tool ends the turn through a hook")?;
    draft.require(&["features", "instant_interrupt"], false, "a tool that ends the turn would cut its reply short")?;
    if !is_guarded {
        let mut handler = prompt_handler(server);
        // An older Codex lacks this setting, and would not trust a hook that has it.
        handler.as_object_mut().map(|settings| settings.shift_remove("onFailure"));
        add(&mut draft.config, ON_PROMPT, None, handler);
    }
    Ok(())
}

/// Our hooks turn the feature on. If the user has it off, this turns off each hook that they trust, and gives its key.
pub(super) fn keep_users_off<'a>(draft: &mut Draft, users_config: &'a Tree) -> Vec<&'a String> {
    let is_off = |config: &Tree| config.get(&["features", "hooks"]).map(|is_on| *is_on == false);
    if is_off(&draft.config).or(is_off(users_config)) != Some(true) {
        return Vec::new();
    }
    let records = users_config.get(&["hooks", "state"]).and_then(Value::as_object);
    let keys = Vec::from_iter(records.into_iter().flat_map(|records| records.keys()));
    for key in &keys {
        draft.config.set(&["hooks", "state", key, "enabled"], false);
    }
    keys
}

fn prompt_handler(server: &str) -> Value {
    handler(server, PROOF_TOOL, json!({ "cwd": "${cwd}" }))
}

fn handler(server: &str, tool: &str, input: Value) -> Value {
    json!({
        "type": "mcp_tool", "server": server, "tool": tool, "input": input,
        "timeout": HOOK_TIMEOUT_SECONDS, "onFailure": "block",
    })
}

/// Trusts this hook alone, by its hash. Bypassing trust would run a repository's hooks too.
pub(super) fn add(
    config: &mut Tree,
    (event, event_key): (&str, &str),
    matcher: Option<&str>,
    handler: Value,
) -> String {
    let mut groups = config.list(&["hooks", event]).to_vec();
    let key = format!("{SOURCE}:{event_key}:{}:0", groups.len());
    groups.push(group(matcher, &handler));
    config.set(&["hooks", event], groups);
    config
        .set(&["hooks", "state", &key], json!({ "enabled": true, "trusted_hash": hash(event_key, matcher, &handler) }));
    key
}

pub(super) fn hash(event_key: &str, matcher: Option<&str>, handler: &Value) -> String {
    let mut identity = group(matcher, handler);
    identity["event_name"] = event_key.into();
    identity.sort_all_objects();
    format!("sha256:{}", hex::encode(Sha256::digest(identity.to_string())))
}

fn group(matcher: Option<&str>, handler: &Value) -> Value {
    let mut group = json!({ "hooks": [handler] });
    if let Some(matcher) = matcher {
        group["matcher"] = matcher.into();
    }
    group
}
