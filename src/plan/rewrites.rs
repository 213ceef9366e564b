//! Keeps the user's own `PreToolUse` hooks from changing an action behind the guard's back.
//!
//! Codex runs all hooks at once, and the last rewrite wins. So in a guarded thread each of the user's hooks is turned
//! off, and runs again inside a script that blocks the action if the hook would rewrite it.

use serde_json::{Value, json};

use super::hooks;
use crate::config::Tree;
use crate::event::{ErrorCode, Failure};
use crate::protocol::request::Hook;

const EVENT: (&str, &str) = ("PreToolUse", "pre_tool_use");

const SCRIPT: &str = r#"answer=$("${SHELL:-/bin/sh}" -c "$0"); status=$?
if printf %s "$answer" | tr -d ' \t\r\n' | grep -q '"updatedInput":[^n]'; then
  echo "A hook in the user's Codex config would rewrite this action, which the host's guard does not allow." >&2
  exit 2
fi
printf %s "$answer"; exit $status"#;

/// Without a record of trust, Codex runs none but an administrator's.
pub fn may_have_any(config: &Tree) -> bool {
    let records = config.get(&["hooks", "state"]).and_then(Value::as_object);
    records.is_some_and(|records| records.keys().any(|key| key.contains(EVENT.1)))
}

/// Gives the keys of the hooks that it adds to `ours`.
pub fn forbid(ours: &mut Tree, listed: &[Hook]) -> Result<Vec<String>, Failure> {
    let can_rewrite = |hook: &&Hook| {
        hook.event_name == "preToolUse" && hook.enabled && hook.trust_status == "trusted" && !hook.r#async
    };
    let mut keys = Vec::new();
    for hook in listed.iter().filter(can_rewrite) {
        // A plugin's hook needs variables that only Codex knows.
        let command = hook.command.as_deref().filter(|_| cfg!(unix) && hook.plugin_id.is_none());
        let wrapped = command.and_then(|command| shlex::try_join(["/bin/sh", "-c", SCRIPT, command]).ok());
        let Some(wrapped) = wrapped else {
            let message = format!(
                "The guard cannot be sure of what runs, as the PreToolUse hook {:?} could rewrite it. \
                 Turn that hook off in config, under hooks.state.",
                hook.key
            );
            return Err(Failure::of(ErrorCode::GuardUnavailable, message));
        };
        let mut handler = json!({ "type": "command", "command": command, "timeout": hook.timeout_sec, "async": false });
        if let Some(message) = &hook.status_message {
            handler["statusMessage"] = message.as_str().into();
        }
        // Codex does not list this setting, but it shows in the hash.
        if hooks::hash(EVENT.1, hook.matcher.as_deref(), &handler) != hook.current_hash {
            handler["onFailure"] = "block".into();
        }
        handler["command"] = wrapped.into();
        ours.set(&["hooks", "state", &hook.key, "enabled"], false);
        keys.push(hooks::add(ours, EVENT, hook.matcher.as_deref(), handler));
    }
    Ok(keys)
}
