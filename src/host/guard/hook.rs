//! The PreToolUse hook's protocol: what Codex sends, and how it is told to refuse.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::writes::{self, TooCostly};
use crate::event::{Failure, ToolCall, ToolResult};
use crate::executor::{Executor, examine};
use crate::operation::CallIds;
use crate::protocol::patch;

/// The arguments of the hook's MCP call.
#[derive(Deserialize)]
pub struct Request {
    pub tool_name: String,
    pub tool_input: Value,
    pub cwd: PathBuf,
}

/// Something that the model is about to do.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "GuardSubject"))]
pub struct Action {
    #[serde(flatten)]
    #[cfg_attr(test, ts(skip))]
    pub ids: CallIds,
    #[cfg_attr(test, ts(skip))]
    kind: Kind,
    /// `Bash`, `apply_patch`, a host tool's own name, or `mcp__server__tool`.
    name: String,
    /// `{ command }` for a command or patch; a tool's arguments.
    #[cfg_attr(test, ts(skip))]
    input: Value,
    cwd: PathBuf,
    /// The absolute paths that it is seen to write: a best effort.
    writes: Vec<PathBuf>,
    #[serde(skip)]
    is_too_costly: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Command,
    Patch,
    Tool,
}

pub enum Verdict {
    Allow,
    Block(String),
}

impl Action {
    /// Parses the command, which may take a while. `home` is what `~` means. Blocks.
    pub fn of_hook(
        Request { tool_name: name, tool_input: input, cwd }: Request,
        home: Option<&Path>,
        executor: Option<&Executor>,
    ) -> Result<Self, Failure> {
        let (kind, writes) = match (name.as_str(), input["command"].as_str()) {
            ("Bash", Some(command)) => {
                (Kind::Command, examine(executor, |files| writes::of_command(command, &cwd, home, files))?)
            }
            ("apply_patch", Some(patch)) => (Kind::Patch, writes::of_patch(patch, &cwd)),
            _ if name.starts_with("mcp__") => return Ok(Self::of_tool(name, input, cwd)),
            // Codex's other tools, such as `view_image`, write nothing.
            _ => (Kind::Tool, Ok(Vec::new())),
        };
        Ok(Self::new(kind, name, input, cwd, writes))
    }

    pub fn of_tool(name: String, input: Value, cwd: PathBuf) -> Self {
        let writes = writes::of_arguments(&input, &cwd);
        Self::new(Kind::Tool, name, input, cwd, writes)
    }

    fn new(kind: Kind, name: String, input: Value, cwd: PathBuf, writes: Result<Vec<PathBuf>, TooCostly>) -> Self {
        // The guard's type promises an object.
        let input = match input {
            Value::Object(_) => input,
            Value::Null => json!({}),
            _ => json!({ "input": input }),
        };
        Self {
            ids: CallIds::default(),
            kind,
            name,
            input,
            cwd,
            is_too_costly: writes.is_err(),
            writes: writes.unwrap_or_default(),
        }
    }

    /// The verdict on an action that the guard must not be asked about, because its `writes` are not known.
    pub fn refusal(&self) -> Option<Verdict> {
        const REASON: &str =
            "The action was not run, because it is too large for the host's guard to read. Split it up.";
        self.is_too_costly.then(|| Verdict::Block(REASON.to_owned()))
    }

    /// Codex reports nothing of a blocked action, so it is shown as this call.
    pub fn to_call(&self) -> ToolCall {
        let command = self.input["command"].as_str().unwrap_or_default();
        match self.kind {
            Kind::Command => ToolCall::command(command.to_owned()),
            Kind::Patch => ToolCall::patch(&patch::changes_in(command, &self.cwd)).0,
            Kind::Tool => ToolCall::new(&self.name, None, &self.input),
        }
    }
}

impl Verdict {
    /// Reads what the host's guard returned. Anything unclear blocks.
    pub fn of_answer(answer: &Value) -> Self {
        match (answer, &answer["block"]) {
            (Value::Null, _) | (_, Value::Bool(false)) => Self::Allow,
            // Codex ignores a refusal that has no reason.
            (_, Value::Bool(true)) => {
                let reason = answer["reason"].as_str().filter(|reason| !reason.trim().is_empty());
                Self::Block(reason.unwrap_or("The host does not allow this action.").to_owned())
            }
            _ => Self::failed("it must return { block, reason } or nothing"),
        }
    }

    pub fn failed(cause: &str) -> Self {
        Self::Block(format!("The action was not run, because the host's guard failed: {cause}"))
    }

    pub fn to_hook_reply(&self) -> ToolResult {
        let Self::Block(reason) = self else { return ToolResult::text("{}") };
        let output =
            json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason });
        ToolResult::text(json!({ "hookSpecificOutput": output }).to_string())
    }
}
