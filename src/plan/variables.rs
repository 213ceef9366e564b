//! Decides which variables a thread's commands get.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::credentials::{is_credential, names_a_source};
use super::draft::{Draft, SHELL};
use super::remote::warn_of_copies;
use super::{Facts, Wire};
use crate::install::has_http_proxy;
use crate::options::{InheritEnv, ThreadOptions};
use crate::process::Environment;

/// Comes after every part that hides a key or sets a variable.
pub fn set(draft: &mut Draft, facts: &Facts, options: &ThreadOptions, others_secrets: &BTreeSet<String>) {
    let mark = facts.remote.as_ref().map_or(&draft.mark, |remote| &remote.mark);
    draft.config.set(&[SHELL, "set", mark.variable()], "1");
    for name in others_secrets.iter().filter(|name| !options.env.contains_key(*name)) {
        draft.hide(name);
    }
    // The user's profile may export any secret, which would reach commands and Codex's snapshot file unfiltered.
    let wants_profile = draft.config.get(&["allow_login_shell"]) == Some(&Value::Bool(true));
    if !wants_profile && (options.inherit_env != Some(InheritEnv::All) || withholds_a_secret(draft, facts)) {
        draft.skip_shell_profile();
        skip_zshenv(draft, facts);
    }
    inherit(draft, facts, options);
    pass(draft, facts, options);
    warn_of_copies(draft, facts, options);
    let_through_allowlist(draft, facts);
}

/// zsh reads that file even without a login, from the folder that this variable names.
fn skip_zshenv(draft: &mut Draft, facts: &Facts) {
    let path = [SHELL, "set", "ZDOTDIR"];
    let is_chosen =
        facts.passed.contains("ZDOTDIR") || facts.given.get(&path).or(facts.user.values.get(&path)).is_some();
    if !is_chosen && !facts.disk.is_windows {
        draft.config.set(&path, "/dev/null");
    }
}

fn inherit(draft: &mut Draft, facts: &Facts, options: &ThreadOptions) {
    match options.inherit_env {
        Some(InheritEnv::All) => draft.config.set(&[SHELL, "inherit"], "all"),
        Some(InheritEnv::Core) => draft.config.set(&[SHELL, "inherit"], "core"),
        Some(InheritEnv::NoSecrets) | None => {}
    }
    let mut withheld = BTreeSet::new();
    for (name, value) in inheritable(facts) {
        let is_removed =
            options.env.get(name) == Some(&None) || (facts.remote.is_some() && facts.removed.contains(name));
        let is_secret = || is_credential(name, value) && !draft.hidden.contains(name);
        if is_removed || (options.inherit_env != Some(InheritEnv::All) && !facts.passed.contains(name) && is_secret()) {
            let is_new = withheld.insert(name.as_str());
            if is_new && !is_removed && names_a_source(name, value) {
                draft.warnings.push(format!(
                    "Commands do not get {name}, as it holds a credential, so their downloads may come from \
                     elsewhere. Pass it in env, or set it to undefined there."
                ));
            }
        } else if is_secret() {
            draft.keep_shell_snapshot_in_memory(&facts.user.values);
        }
    }
    // Where it is only there for Codex, it would make Python ignore the system's proxy.
    let env = &facts.process_env;
    let is_only_ours = env.get("NO_PROXY") == Some("127.0.0.1") && !has_http_proxy(env);
    if is_only_ours && !facts.passed.contains("NO_PROXY") && facts.remote.is_none() {
        withheld.insert("NO_PROXY");
    }
    // git refuses to run when one of the settings that it counts is missing.
    if withheld.iter().any(|name| name.starts_with("GIT_CONFIG_VALUE_")) {
        withheld.insert("GIT_CONFIG_COUNT");
    }
    for name in withheld {
        exclude(draft, facts, name);
    }
}

/// The variables of the process that starts commands: an executor's own, or Codex's with its `.env` file.
fn inheritable(facts: &Facts) -> impl Iterator<Item = (&String, &String)> {
    let sources = match &facts.remote {
        Some(remote) => vec![&remote.machine.env],
        None => vec![&facts.process_env, &facts.dotenv],
    };
    sources.into_iter().flat_map(Environment::iter)
}

/// Of a thread that inherits all variables.
fn withholds_a_secret(draft: &Draft, facts: &Facts) -> bool {
    let is_withheld = |(name, value): (&String, &String)| {
        let is_blanked = facts.given.text(&[SHELL, "set", name]) == Some("");
        (draft.hidden.contains(name) && !value.is_empty()) || (is_blanked && is_credential(name, value))
    };
    // The value of a variable that the host has removed may no longer be known.
    let is_removed = |name: &String| is_credential(name, "unknown");
    inheritable(facts).any(is_withheld) || facts.removed.iter().any(is_removed)
}

/// What the host gave in `env` reaches commands, whatever the user's own policy takes away.
fn pass(draft: &mut Draft, facts: &Facts, options: &ThreadOptions) {
    let users_policy = facts.user.values.get(&[SHELL]).and_then(Value::as_object);
    let may_be_lost = users_policy.is_some_and(|policy| !policy.is_empty())
        || options.inherit_env.is_some()
        || facts.remote.is_some();
    // A host gives a key to Codex alone by blanking it in `config`.
    let unset = facts.passed.iter().filter(|name| draft.private.get(&[SHELL, "set", name]).is_none());
    for name in Vec::from_iter(unset) {
        let Some(value) = draft.env.get(name).filter(|_| !draft.hidden.contains(name)).map(str::to_owned) else {
            continue;
        };
        if name.eq_ignore_ascii_case("PATH") {
            draft.config.set(&[SHELL, "set", name], value);
            // A login shell may start PATH afresh, as Debian's does.
            draft.prefer(&["allow_login_shell"], false);
        } else if draft.wire == Wire::Server || may_be_lost || facts.dotenv.get(name).is_some() {
            draft.private.set(&[SHELL, "set", name], value);
        }
    }
}

/// Codex applies an allowlist last, also to the variables that are set.
fn let_through_allowlist(draft: &mut Draft, facts: &Facts) {
    let ours = [&draft.config, &draft.private].map(|tree| tree.get(&[SHELL, "set"]).and_then(Value::as_object));
    let names: Vec<String> = ours.into_iter().flatten().flat_map(Map::keys).cloned().collect();
    let user = &facts.user.values;
    let filters = user.get(&[SHELL, "filters"]).and_then(Value::as_object);
    if filters.is_some_and(|filters| filters.values().any(|action| action == "include")) {
        for name in names {
            draft.config.set(&[SHELL, "filters", &name], "include");
        }
    } else if let listed @ [_, ..] = user.list(&[SHELL, "include_only"]) {
        let allowed: Vec<Value> = listed.iter().cloned().chain(names.into_iter().map(Value::from)).collect();
        draft.config.set(&[SHELL, "include_only"], allowed);
    }
}

/// Keeps one of the process's variables from commands, beside those that the user keeps from them.
pub fn exclude(draft: &mut Draft, facts: &Facts, name: &str) {
    let (user, path) = (&facts.user.values, [SHELL, "exclude"]);
    // Codex refuses `exclude` beside `filters`.
    if user.get(&[SHELL, "filters"]).is_some() {
        return draft.config.set(&[SHELL, "filters", name], "exclude");
    }
    // A managed list takes the place of ours.
    if facts.user.managed.get(&path).is_some() {
        return draft.config.set(&[SHELL, "set", name], "");
    }
    let mut excluded = if draft.config.get(&path).is_some() { &draft.config } else { user }.list(&path).to_vec();
    excluded.push(name.into());
    draft.config.set(&path, excluded);
}
