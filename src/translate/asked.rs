//! Describes the two tools by which the model asks a person, once for a live turn and a stored one.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::event::{ToolCall, ToolResult};
use crate::protocol::asked::{AskedQuestion, Chosen, Permissions};

pub const PERMISSIONS_TOOL: &str = "request_permissions";
pub const QUESTIONS_TOOL: &str = "request_user_input";
pub const DECLINED: &str = "Declined.";

pub fn permissions_call(reason: Option<&str>, permissions: &Permissions) -> ToolCall {
    ToolCall::new(PERMISSIONS_TOOL, None, &json!({ "reason": reason, "permissions": permissions }))
}

pub fn permissions_result(is_granted: bool) -> ToolResult {
    if is_granted { ToolResult::text("Granted.") } else { ToolResult::error(DECLINED) }
}

pub fn questions_call(questions: &[AskedQuestion]) -> ToolCall {
    ToolCall::new(QUESTIONS_TOOL, None, &json!({ "questions": questions }))
}

pub fn questions_result(has_secret: bool, answers: &BTreeMap<String, Chosen>) -> ToolResult {
    let is_masked = has_secret && !answers.is_empty();
    ToolResult::text(if is_masked { "Answered.".to_owned() } else { json!({ "answers": answers }).to_string() })
}

/// From the model's own call and what it was told. None for another tool, and for a call that Codex itself refused.
pub fn recorded(name: &str, arguments: &Value, output: &str, cwd: &Path) -> Option<(ToolCall, ToolResult)> {
    let told = || serde_json::from_str::<Value>(output).ok();
    match name {
        PERMISSIONS_TOOL => {
            let granted = Permissions::deserialize(&told()?["permissions"]).ok()?;
            let mut asked = Permissions::deserialize(&arguments["permissions"]).unwrap_or_default();
            let lists = asked.file_system.iter_mut().flat_map(|files| files.read.iter_mut().chain(&mut files.write));
            for path in lists.flatten() {
                *path = cwd.join(&path);
            }
            Some((permissions_call(arguments["reason"].as_str(), &asked), permissions_result(!granted.is_empty())))
        }
        QUESTIONS_TOOL => {
            let answers = BTreeMap::deserialize(&told()?["answers"]).unwrap_or_default();
            let questions = Vec::<AskedQuestion>::deserialize(&arguments["questions"]).unwrap_or_default();
            // Questions that cannot be read may have been secret.
            let has_secret = questions.is_empty() || questions.iter().any(|question| question.is_secret);
            Some((questions_call(&questions), questions_result(has_secret, &answers)))
        }
        _ => None,
    }
}
