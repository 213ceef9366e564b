//! Describes a record of Codex's log as a tool call, in the shape that its item would have had.

use std::path::Path;

use serde_json::{Value, json};

use super::describe::{self, Described};
use crate::event::{DetailsKind, ToolCall, ToolResult};
use crate::protocol::item::{Status, Step};
use crate::protocol::log::ToolRecord;
use crate::protocol::patch;
use crate::translate::asked::{self, PERMISSIONS_TOOL, QUESTIONS_TOOL};
use crate::translate::raw::blocked_for;

pub const COMMAND: &str = "exec_command";

/// These only run, wait for or find other tools.
const PLUMBING: [&str; 4] = ["exec", "wait", "write_stdin", "tool_search"];

impl ToolRecord {
    /// A script goes on after the calls that it makes.
    pub(in crate::translate) fn is_from_script(&self) -> bool {
        self.call_id.starts_with("exec-")
    }

    pub(super) fn is_plumbing(&self) -> bool {
        self.mcp_server.is_empty() && PLUMBING.contains(&self.name.as_str())
    }

    pub(super) fn has_left_command_running(&self) -> bool {
        self.name == COMMAND && self.report().0.contains("Process running")
    }

    pub(super) fn is_patch_that_never_ran(&self) -> bool {
        self.name == "apply_patch" && self.report().0.is_empty()
    }

    /// Whether this is a script that failed only because one of its calls did, which has been shown.
    pub(super) fn is_script_ended_by(&self, failure: &str) -> bool {
        let quotes = |text: &str| !text.is_empty() && self.output.contains(text);
        self.is_plumbing() && !self.is_success && (quotes(failure) || quotes("blocked by PreToolUse hook"))
    }

    /// The first line of a question for a person.
    pub(super) fn question(&self) -> Option<String> {
        let arguments = (self.name == "request_user_input_async").then(|| self.parsed_arguments())?;
        arguments["questions"][0]["title"].as_str().map(str::to_owned)
    }

    pub(super) fn describe(&self, cwd: &Path) -> Described {
        let (head, output) = self.report();
        let result = ToolResult { is_error: !self.is_success, ..ToolResult::text(output) };
        let arguments = self.parsed_arguments();
        match (self.name.as_str(), arguments["cmd"].as_str()) {
            (name, _) if !self.mcp_server.is_empty() => {
                (ToolCall::new(format!("mcp__{}__{name}", self.mcp_server), None, &arguments), result)
            }
            (COMMAND, Some(command)) => {
                let exit_code =
                    head.lines().find_map(|line| line.strip_prefix("Process exited with code ")?.parse().ok());
                let status = if self.is_success { Status::Fine } else { Status::Failed };
                (
                    ToolCall::command(command.to_owned()),
                    describe::command_result(Some(output.to_owned()), exit_code, status),
                )
            }
            ("apply_patch", _) => {
                let (call, changes) = ToolCall::patch(&patch::changes_in(&self.arguments, cwd));
                (call, ToolResult { details: Some(DetailsKind::Patch.of(changes)), ..result })
            }
            (name, _) => (ToolCall::new(name, None, &arguments), result),
        }
    }

    pub(super) fn plan(&self) -> Option<Vec<Step>> {
        let mut arguments = (self.name == "update_plan" && self.is_success).then(|| self.parsed_arguments())?;
        serde_json::from_value(arguments["plan"].take()).ok()
    }

    /// None for a call that only serves others.
    pub(super) fn describe_unlisted(&self, cwd: &Path) -> Option<Described> {
        if let Some(described) = asked::recorded(&self.name, &self.parsed_arguments(), &self.output, cwd) {
            return Some(described);
        }
        let is_shown = [COMMAND, "apply_patch", QUESTIONS_TOOL, PERMISSIONS_TOOL].contains(&&self.name[..]);
        let (call, result) = (is_shown || !self.is_success).then(|| self.describe(cwd))?;
        Some((call, blocked_for(&self.output).map_or(result, ToolResult::error)))
    }

    fn parsed_arguments(&self) -> Value {
        let parsed = serde_json::from_str(&self.arguments).ok().filter(Value::is_object);
        parsed.unwrap_or_else(|| json!({ "input": self.arguments }))
    }

    /// Codex puts lines such as the time and the exit code before a tool's own output.
    fn report(&self) -> (&str, &str) {
        let parts = self.output.split_once("\nOutput:\n").filter(|(head, _)| head.contains("Wall time"));
        parts.unwrap_or(("", &self.output))
    }
}
