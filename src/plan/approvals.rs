//! What Codex may ask of a person, and what no approval may open.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::draft::Draft;
use super::{Facts, Plan};
use crate::event::Failure;
use crate::executor::FileSystem;
use crate::options::ThreadOptions;

#[derive(Clone, Default)]
pub struct Approvals {
    /// Whether the host has `onApproval`.
    pub are_asked: bool,
    /// Whether the host has `onQuestion`.
    pub are_questions_asked: bool,
    protected: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
}

impl Approvals {
    pub(super) fn set(draft: &mut Draft, facts: &Facts, options: &ThreadOptions) -> Result<Self, Failure> {
        let real = |paths: &[PathBuf]| paths.iter().map(|path| facts.disk.real(path)).collect();
        let approvals = Self {
            are_asked: options.on_approval.is_some(),
            are_questions_asked: options.on_question.is_some(),
            protected: real(&options.protected_paths),
            hidden: real(&options.hidden_paths),
        };
        let (policy, reason) = approvals.policy();
        draft.require(&["approval_policy"], policy, reason)?;
        if approvals.are_asked {
            draft.prefer(&["features", "request_permissions_tool"], true);
        }
        if approvals.are_questions_asked {
            draft.prefer(&["features", "default_mode_request_user_input"], true);
        }
        if approvals.has_person() {
            // Codex would warn of those two features on every thread.
            draft.prefer(&["suppress_unstable_features_warning"], true);
        }
        Ok(approvals)
    }

    pub fn has_person(&self) -> bool {
        self.are_asked || self.are_questions_asked
    }

    /// An approved command or patch runs outside the sandbox. So with paths to keep, the model must ask for the
    /// very permissions that it needs.
    pub fn may_leave_sandbox(&self) -> bool {
        self.protected.is_empty() && self.hidden.is_empty()
    }

    fn policy(&self) -> (Value, &'static str) {
        let narrow = json!({ "granular": {
            "sandbox_approval": false,
            "rules": false,
            "skill_approval": false,
            "request_permissions": self.are_asked,
            "mcp_elicitations": true,
        } });
        match (self.are_asked, self.are_questions_asked) {
            (true, _) if self.may_leave_sandbox() => ("on-request".into(), "onApproval decides"),
            (true, _) => (narrow, "an approval must not lift protectedPaths or hiddenPaths"),
            (false, true) => (narrow, "without onApproval nobody is there to approve"),
            (false, false) => ("never".into(), "without onApproval nobody is there to approve"),
        }
    }
}

impl Plan {
    /// The first path that the sandbox denies, such as a secret of the Codex home. Blocks.
    pub fn first_denied<'a>(
        &self,
        files: &FileSystem,
        mut paths: impl Iterator<Item = &'a PathBuf>,
    ) -> Option<&'a PathBuf> {
        paths.find(|path| self.confinement.denies(&files.follow_links(path)))
    }

    /// The first path of a request that could lift protectedPaths or hiddenPaths. `granted` are the folders that
    /// are or may become writable by a grant, with the request's own. Blocks.
    pub fn first_forbidden<'a>(
        &self,
        files: &FileSystem,
        read: &'a [PathBuf],
        write: &'a [PathBuf],
        granted: &[PathBuf],
    ) -> Option<&'a PathBuf> {
        let Approvals { protected, hidden, .. } = &self.approvals;
        if self.approvals.may_leave_sandbox() {
            return None;
        }
        let reveals = |path: &&PathBuf| hidden.iter().any(|hidden| files.follow_links(path).starts_with(hidden));
        // With the folder above a kept path, a command could rename it.
        let opens =
            |path: &Path| protected.iter().chain(hidden).any(|kept| path.starts_with(kept) || kept.starts_with(path));
        // Codex follows links anew for each command, so no command may be able to put one in a writable folder's way.
        let are_nested = |one: &Path, other: &Path| one != other && (one.starts_with(other) || other.starts_with(one));
        let can_be_redirected = |path: &Path| {
            !files.is_dir(path)
                || files.follow_links(path) != path
                || self.confinement.writable_roots.iter().chain(granted).any(|other| are_nested(path, other))
        };
        read.iter().find(reveals).or_else(|| write.iter().find(|path| opens(path) || can_be_redirected(path)))
    }
}
