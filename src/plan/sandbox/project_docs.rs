//! Has Codex find the same AGENTS.md files as without a sandbox, and with as few looks as can be.
//!
//! With a denial in the profile, each look at a path starts a sandbox. Codex looks for the project's root in several
//! folders at once, and kills the sandboxes that it no longer needs. Those leave their placeholders behind.

use serde_json::{Value, json};

use crate::config::Tree;
use crate::plan::disk::Disk;
use crate::plan::draft::Draft;

pub fn names(config: &Tree) -> Vec<&str> {
    let fallbacks = config.list(&["project_doc_fallback_filenames"]).iter().filter_map(Value::as_str);
    ["AGENTS.override.md", "AGENTS.md"].into_iter().chain(fallbacks).collect()
}

/// Codex reads the files once, as it opens a thread, so the model is given the same either way.
pub fn guide_search(draft: &mut Draft, disk: &Disk, config: &Tree) {
    if !disk.has_project_docs {
        draft.config.set(&["project_doc_max_bytes"], 0);
    }
    if config.get(&["project_root_markers"]).is_some_and(|markers| *markers != json!([".git"])) {
        return;
    }
    if disk.checkout.as_ref().is_none_or(|top| *top == disk.cwd) {
        draft.config.set(&["project_root_markers"], json!([]));
    } else if let Some(marker) = &disk.checkout_marker {
        // In the sandbox a writable `cwd` has a placeholder named `.git`, which Codex would take for the root.
        draft.config.set(&["project_root_markers"], json!([marker]));
    }
}
