//! What a dialog must show of something that needs a person's approval.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::operation::CallIds;
use crate::protocol::asked::Permissions;
use crate::protocol::item::Change;

#[derive(Serialize)]
pub struct ApprovalRequest {
    #[serde(flatten)]
    pub ids: CallIds,
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// What is to be approved.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "ApprovalSubject"))]
pub enum Subject {
    Command { command: String, cwd: PathBuf },
    Patch { changes: Vec<FileChange> },
    Permissions { network: bool, read: Vec<PathBuf>, write: Vec<PathBuf> },
    Tool { server: String, tool: String, input: Value },
}

/// One file of a patch.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct FileChange {
    path: String,
    #[cfg_attr(test, ts(type = "'add' | 'delete' | 'update'"))]
    kind: String,
    /// A unified diff for an update, and otherwise the file's content.
    diff: String,
    /// Where an update also moves the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    move_to: Option<String>,
}

impl Subject {
    pub fn command(line: String, cwd: PathBuf) -> Self {
        Self::Command { command: script_of(&line).unwrap_or(line), cwd }
    }

    pub fn patch(changes: Vec<Change>) -> Self {
        let shown = |Change { path, kind, diff }| FileChange {
            path,
            kind: kind.name().to_owned(),
            diff: diff.unwrap_or_default(),
            move_to: kind.move_path().map(str::to_owned),
        };
        Self::Patch { changes: changes.into_iter().map(shown).collect() }
    }

    pub fn permissions(asked: &Permissions) -> Self {
        let files = asked.file_system.clone().unwrap_or_default();
        Self::Permissions {
            network: asked.has_network(),
            read: files.read.unwrap_or_default(),
            write: files.write.unwrap_or_default(),
        }
    }
}

/// The model may name a shell of its own making, so only the system's is left out of what a person sees.
fn script_of(line: &str) -> Option<String> {
    let [shell, flag, script] = <[String; 3]>::try_from(shlex::split(line)?).ok()?;
    let is_systems =
        |folder| ["bash", "zsh", "sh"].iter().any(|name| Path::new(folder).join(name) == Path::new(&shell));
    (["/bin", "/usr/bin"].into_iter().any(is_systems) && ["-c", "-lc"].contains(&flag.as_str())).then_some(script)
}

#[cfg(test)]
mod tests {
    use super::script_of;

    #[test]
    fn only_the_systems_shell_is_left_out() {
        assert_eq!(script_of("/bin/bash -lc 'ls -a'").as_deref(), Some("ls -a"));
        assert_eq!(script_of("/work/bash -lc 'ls -a'"), None);
        assert_eq!(script_of("/bin/rm -c ls"), None);
    }
}
