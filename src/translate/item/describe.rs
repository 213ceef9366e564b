//! Describes an item as a tool call: its name, its arguments, a line to show and its result.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use crate::event::{Block, DetailsKind, ToolCall, ToolResult};
use crate::protocol::item::{Change, McpResult, Message, Status, Step};
use crate::translate::asked::DECLINED;

/// The result is only meant once the item has completed.
pub type Described = (ToolCall, ToolResult);

pub fn command(command: &str) -> ToolCall {
    ToolCall::command(without_shell(command))
}

pub fn command_result(output: Option<String>, exit_code: Option<i64>, status: Status) -> ToolResult {
    let is_error = status != Status::Fine || exit_code.is_some_and(|code| code != 0);
    let details = exit_code.map(|code| DetailsKind::Command.of(json!({ "exitCode": code })));
    let output = output.unwrap_or_default();
    let text = if output.is_empty() && status == Status::Declined { DECLINED.to_owned() } else { output };
    ToolResult { is_error, details, ..ToolResult::text(text) }
}

/// `/bin/bash -lc 'ls -a'` reads `ls -a`.
fn without_shell(command: &str) -> String {
    const SHELLS: [&str; 7] = ["bash", "zsh", "sh", "dash", "pwsh", "powershell", "cmd"];
    let script = shlex::split(command).and_then(|mut words| {
        let script = words.pop()?;
        let shell = words.first()?.rsplit(['/', '\\']).next()?.to_lowercase();
        let takes_script = ["-c", "-lc", "-command", "/c"].contains(&&words.last()?.to_lowercase()[..]);
        let only_flags = words[1..].iter().all(|word| word.starts_with('-') || word.len() == 2);
        (takes_script && only_flags && SHELLS.contains(&shell.trim_end_matches(".exe"))).then_some(script)
    });
    script.unwrap_or_else(|| command.to_owned())
}

pub fn file_change(changes: Vec<Change>, status: Status) -> Described {
    let files: Vec<_> = changes.iter().map(|change| (change.kind.name(), PathBuf::from(&change.path))).collect();
    let (call, mut details) = ToolCall::patch(&files);
    let summary = files.iter().map(|(kind, path)| format!("{kind} {}", path.display())).collect::<Vec<_>>().join("\n");
    for (index, change) in changes.into_iter().enumerate() {
        if let Some(diff) = change.diff {
            details["changes"][index]["diff"] = diff.into();
        }
    }
    let result = match status {
        Status::Failed | Status::Declined => ToolResult::error(format!("The patch was not applied:\n{summary}")),
        Status::Fine => ToolResult::text(summary),
    };
    (call, ToolResult { details: Some(DetailsKind::Patch.of(details)), ..result })
}

pub fn mcp(
    name: String,
    arguments: &Value,
    result: Option<McpResult>,
    error: Option<Message>,
    status: Status,
) -> Described {
    let result = match (error, result) {
        (Some(error), _) => ToolResult::error(error.message),
        (None, result) => {
            let (content, details) =
                result.map(|result| (result.content, result.structured_content)).unwrap_or_default();
            ToolResult {
                content: content.into_iter().map(Block::from).collect(),
                details: details.map(|details| DetailsKind::Tool.of(details)),
                is_error: status != Status::Fine,
            }
        }
    };
    (ToolCall::new(name, None, arguments), result)
}

pub fn web_search(query: String, action: Value) -> Described {
    let call = ToolCall::new("web_search", Some(query.clone()), &json!({ "query": query }));
    let details = action.is_object().then(|| DetailsKind::WebSearch.of(action));
    (call, ToolResult { details, ..ToolResult::text(query) })
}

pub fn plan(steps: &[Step]) -> Described {
    let is_done = |step: &Step| step.completed || step.status.as_deref() == Some("completed");
    let items: Vec<_> = steps.iter().map(|step| json!({ "text": step.text, "completed": is_done(step) })).collect();
    let lines: Vec<_> =
        steps.iter().map(|step| format!("[{}] {}", if is_done(step) { 'x' } else { ' ' }, step.text)).collect();
    let detail = format!("{} of {} steps done", steps.iter().filter(|step| is_done(step)).count(), steps.len());
    (ToolCall::new("update_plan", Some(detail), &json!({ "items": items })), ToolResult::text(lines.join("\n")))
}

/// Any other kind is named after its type, in exec's spelling, and shows its fields.
pub fn other(mut fields: Map<String, Value>) -> Described {
    let kind = fields.shift_remove("type");
    let mut name = String::new();
    for letter in kind.as_ref().and_then(Value::as_str).unwrap_or("unknown").chars() {
        name.extend(letter.is_ascii_uppercase().then_some('_'));
        name.push(letter.to_ascii_lowercase());
    }
    let detail = ["tool", "name", "path", "query"].iter().find_map(|key| fields.get(*key)?.as_str().map(str::to_owned));
    let is_error = matches!(fields.get("status").and_then(Value::as_str), Some("failed" | "declined"));
    let fields = Value::Object(fields);
    (ToolCall::new(name, detail, &fields), ToolResult { is_error, ..ToolResult::text(fields.to_string()) })
}

#[cfg(test)]
mod tests {
    use super::without_shell;

    #[test]
    fn only_a_shell_wrapper_is_removed() {
        for (command, readable) in [
            (r#"/bin/bash -lc 'echo '"'a b'"' | wc'"#, "echo 'a b' | wc"),
            ("/bin/zsh -c ls", "ls"),
            (r#""C:\\Program Files\\pwsh.exe" -NoProfile -Command 'Get-Item x'"#, "Get-Item x"),
            ("python -c 'print(1)'", "python -c 'print(1)'"),
            ("bash script.sh -c x", "bash script.sh -c x"),
            ("bash -lc 'unclosed", "bash -lc 'unclosed"),
        ] {
            assert_eq!(without_shell(command), readable);
        }
    }
}
