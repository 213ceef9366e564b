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
    let user = &facts.user.values;
    let mut excluded = user.list(&[SHELL, "exclude"]).to_vec();
    for (name, value) in &options.env {
        match value {
            Some(value) => draft.config.set(&[SHELL, "set", name], value.as_str()),
            None if facts.process_env.get(name).is_none() => {}
            // Codex refuses `exclude` beside `filters`.
            None if user.get(&[SHELL, "filters"]).is_some() => draft.config.set(&[SHELL, "filters", name], "exclude"),
            None => {
                excluded.push(name.as_str().into());
                draft.config.set(&[SHELL, "exclude"], excluded.clone());
            }
        }
    }
}
