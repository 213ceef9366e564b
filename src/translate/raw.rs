//! Reads the model's own calls and their outputs, for the actions that Codex makes no item of.

use std::collections::HashMap;

use serde_json::Value;

use crate::protocol::history::RawItem;
use crate::protocol::log::ToolRecord;

#[derive(Default)]
pub struct RawCalls {
    /// The name and arguments of each call that has no output yet, by its id.
    open: HashMap<String, (String, String)>,
}

impl RawCalls {
    /// Gives a call once it has returned, as Codex's log would have recorded it.
    pub fn push(&mut self, item: RawItem) -> Option<ToolRecord> {
        match item {
            RawItem::Call { call_id, name, arguments } => {
                self.open.insert(call_id, (name, arguments));
                None
            }
            RawItem::Output { call_id, output } => {
                let (call_id, (name, arguments)) = self.open.remove_entry(&call_id?)?;
                let output = text_of(&output);
                // An output does not say whether its call failed.
                let is_success = match name.as_str() {
                    "exec_command" => output.contains("Wall time"),
                    "apply_patch" => output.starts_with("Exit code: 0"),
                    _ => blocked_for(&output).is_none(),
                };
                Some(ToolRecord { call_id, name, mcp_server: String::new(), arguments, output, is_success })
            }
            RawItem::Message { .. } | RawItem::Other => None,
        }
    }
}

/// The hook's reason, if this is what the model was told of a call that one has blocked.
pub fn blocked_for(output: &str) -> Option<&str> {
    let (what, reason) = output.split_once(" blocked by PreToolUse hook: ")?;
    ["Command", "Tool call"].contains(&what).then_some(reason)
}

/// Of a text, or of a list of blocks.
pub fn text_of(content: &Value) -> String {
    match content {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n"),
        text => text.as_str().unwrap_or_default().to_owned(),
    }
}
