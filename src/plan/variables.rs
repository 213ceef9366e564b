//! Decides which variables a thread's commands get.

use std::collections::BTreeSet;

use super::draft::{Draft, SHELL};
use super::{Facts, Wire};
use crate::options::ThreadOptions;

pub fn set(draft: &mut Draft, facts: &Facts, options: &ThreadOptions, others_secrets: &BTreeSet<String>) {
    draft.config.set(&[SHELL, "set", draft.mark.variable()], "1");
    // On exec they are the process's own.
    if draft.wire == Wire::Server {
        set_threads_own(draft, facts, options);
    }
    for name in others_secrets.iter().filter(|name| !options.env.contains_key(*name)) {
        draft.hide(name);
    }
}

fn set_threads_own(draft: &mut Draft, facts: &Facts, options: &ThreadOptions) {
    for (name, value) in &options.env {
        match value {
            Some(value) => draft.config.set(&[SHELL, "set", name], value.as_str()),
            None if facts.process_env.get(name).is_none() => {}
            None => exclude(draft, facts, name),
        }
    }
}

/// Keeps one of the process's variables from commands, beside those that the user keeps from them.
pub fn exclude(draft: &mut Draft, facts: &Facts, name: &str) {
    let (user, path) = (&facts.user.values, [SHELL, "exclude"]);
    // Codex refuses `exclude` beside `filters`.
    if user.get(&[SHELL, "filters"]).is_some() {
        return draft.config.set(&[SHELL, "filters", name], "exclude");
    }
    let mut excluded = if draft.config.get(&path).is_some() { &draft.config } else { user }.list(&path).to_vec();
    excluded.push(name.into());
    draft.config.set(&path, excluded);
}
