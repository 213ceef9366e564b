//! Refuses a plan that an administrator's policy would overrule. Codex would only warn, and run the turn.

use serde_json::Value;

use super::draft::Draft;
use super::sandbox::Confinement;
use super::{Facts, Wire};
use crate::config::Tree;
use crate::event::{ErrorCode, Event, Failure};
use crate::options::{Sandbox, ThreadOptions};

/// A thread's other settings may yield to managed ones.
const SANDBOX_SETTINGS: [&[&str]; 4] =
    [&["default_permissions"], &["permissions"], &["approvals_reviewer"], &["features", "exec_permission_approvals"]];

pub fn check_sandbox(draft: &Draft, facts: &Facts, confinement: &Confinement) -> Result<(), Failure> {
    let (managed, required) = (&facts.user.managed, &facts.user.requirements);
    let refuse = |setting: &str| Err(refusal(setting));
    let Some(kind) = confinement.kind.filter(|_| confinement.is_named) else { return Ok(()) };
    let mode = serde_json::json!(kind);
    if kind != Sandbox::ReadOnly && managed.get(&["sandbox_mode"]).is_some_and(|allowed| *allowed != mode) {
        return refuse("sandbox_mode");
    }
    if required.allowed_sandbox_modes.as_ref().is_some_and(|allowed| !allowed.contains(&mode)) {
        return refuse("allowed_sandbox_modes");
    }
    let profile = confinement.profile.unwrap_or(":danger-full-access");
    if required.allowed_permission_profiles.as_ref().is_some_and(|allowed| allowed.get(profile) != Some(&true)) {
        return refuse("allowed_permission_profiles");
    }
    if confinement.profile.is_none() {
        return Ok(());
    }
    if required.allowed_approvals_reviewers.as_ref().is_some_and(|allowed| !allowed.contains(&"user".into())) {
        return refuse("allowed_approvals_reviewers");
    }
    if required.features.as_ref().is_some_and(|pinned| pinned.get("exec_permission_approvals") == Some(&true.into())) {
        return refuse("features.exec_permission_approvals");
    }
    match SANDBOX_SETTINGS.iter().find(|path| is_overruled(draft.config.get(path), managed.get(path))) {
        Some(path) => refuse(&path.join(".")),
        None => Ok(()),
    }
}

/// `id` is the provider that the thread names to Codex.
pub fn check_provider(draft: &Draft, facts: &Facts, id: &str) -> Result<(), Failure> {
    let (managed, required): (&Tree, _) = (&facts.user.managed, &facts.user.requirements);
    if draft.config.get(&["model_provider"]).is_none() {
        return Ok(());
    }
    // A server also gets the provider as a parameter, which ranks above managed settings.
    let by_setting = managed.text(&["model_provider"]).filter(|_| draft.wire == Wire::Exec);
    let is_forced = required.model_provider.as_deref().or(by_setting).is_some_and(|forced| forced != id);
    let is_banned = required.allowed_model_providers.as_ref().is_some_and(|allowed| !allowed.contains(&id.into()));
    if is_forced || is_banned {
        return Err(Failure::config(
            "This machine's managed Codex policy decides the model_provider, so the prompt would go to another \
             gateway. Ask its administrator, or name no provider.",
        ));
    }
    Ok(())
}

/// Codex leaves out a server that the allowlist lacks, even a required one.
pub fn check_servers(facts: &Facts, options: &ThreadOptions) -> Result<(), Failure> {
    let Some(allowed) = &facts.user.requirements.mcp_servers else { return Ok(()) };
    for (name, server) in options.mcp_servers.iter().filter(|(_, server)| server.required != Some(false)) {
        let identity = allowed.get(name).map(|entry| &entry["identity"]);
        // An identity may also be a table of patterns, which is left to Codex.
        let fits = |key, own: &Option<String>| {
            let wanted = identity.and_then(|identity| identity.get(key));
            wanted.zip(own.as_ref()).is_some_and(|(wanted, own)| !wanted.is_string() || wanted == own)
        };
        if !fits("command", &server.command) && !fits("url", &server.url) {
            let message = format!(
                "This machine's managed Codex policy does not allow the MCP server {name:?}. \
                 Ask its administrator to add it to mcp_servers in requirements.toml."
            );
            return Err(Failure::of(ErrorCode::McpServerFailed, message));
        }
    }
    Ok(())
}

/// A reviewer must have no tool that runs outside its sandbox, so no MCP server's and none of `features`.
pub fn check_reviewer(facts: &Facts, features: &[&str]) -> Result<(), Failure> {
    let (managed, pinned) = (&facts.user.managed, facts.user.requirements.features.as_ref());
    let refuse = |setting: String| {
        Err(Failure::config(format!(
            "This machine's managed Codex policy keeps {setting} on, so a reviewer could change things. \
             Ask its administrator, or ask for the review in an ordinary turn."
        )))
    };
    let on = Value::Bool(true);
    for feature in features {
        if [managed.get(&["features", feature]), pinned.and_then(|pinned| pinned.get(*feature))].contains(&Some(&on)) {
            return refuse(format!("features.{feature}"));
        }
    }
    for (name, server) in managed.get(&["mcp_servers"]).and_then(Value::as_object).into_iter().flatten() {
        if server["enabled"] == on && server["enabled_tools"].as_array().is_some_and(|tools| !tools.is_empty()) {
            return refuse(format!("the tools of mcp_servers.{name}"));
        }
    }
    Ok(())
}

/// Exec cannot be asked about a policy from the cloud or from device management. It only warns as it starts.
pub fn overruled_sandbox(events: &[Event]) -> Option<Failure> {
    let settings = ["`permission_profile`", "`sandbox_mode`", "`approvals_reviewer`"];
    events.iter().find_map(|event| {
        let Event::Notice { message, .. } = event else { return None };
        let (setting, _) = message.strip_prefix("Configured value for ")?.split_once(" is disallowed")?;
        settings.contains(&setting).then(|| refusal(setting))
    })
}

fn refusal(setting: &str) -> Failure {
    Failure::config(format!(
        "This machine's managed Codex policy does not let the sandbox hold, by its {setting}. \
         Ask its administrator, or leave the sandbox options out."
    ))
}

fn is_overruled(ours: Option<&Value>, managed: Option<&Value>) -> bool {
    match (ours, managed) {
        (Some(Value::Object(ours)), Some(Value::Object(managed))) => ours.keys().any(|key| managed.contains_key(key)),
        (Some(ours), Some(managed)) => ours != managed,
        _ => false,
    }
}
