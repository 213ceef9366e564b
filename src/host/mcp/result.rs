//! What a host's tool returned, checked and put in MCP's shape.

use rmcp::model::{CallToolResult, ContentBlock};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::event::{Block, DetailsKind, ToolResult};

/// Reads a tool's return value from its JSON: a string, or an MCP result. Anything else is an error result.
pub fn parse_result(json: &str) -> ToolResult {
    let result = match serde_json::from_str(json) {
        Ok(Value::String(text)) => Ok(ToolResult::text(text)),
        Ok(Value::Object(fields)) => from_fields(fields),
        Ok(Value::Null) => Err("it returned nothing".into()),
        Ok(_) => Err("it is neither a string nor an object".into()),
        Err(error) => Err(format!("it is not usable JSON ({error})")),
    };
    result.unwrap_or_else(|problem| malformed(&problem))
}

/// Codex shows a model the structured content instead of the content, so beside other content it goes as text.
pub fn for_codex(mut result: ToolResult) -> ToolResult {
    let Some(details) = result.details.take() else { return result };
    let repeats_details = |block: &Block| {
        block.text().is_some_and(|text| serde_json::from_str::<Value>(text).is_ok_and(|json| json == details.value))
    };
    match result.content.iter().filter(|block| repeats_details(block)).count() {
        all if all == result.content.len() => result.details = Some(details),
        0 => result.content.extend(ToolResult::text(details.value.to_string()).content),
        _ => {}
    }
    result
}

pub(super) fn to_wire(result: ToolResult) -> CallToolResult {
    let content = match result.content.into_iter().map(to_block).collect() {
        Ok(content) => content,
        Err(error) => return to_wire(malformed(&error.to_string())),
    };
    let mut wire = if result.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) };
    wire.structured_content = result.details.map(|details| details.value);
    wire
}

fn to_block(block: Block) -> serde_json::Result<ContentBlock> {
    match block {
        Block::Text { text } => Ok(ContentBlock::text(text)),
        Block::Other(value) => serde_json::from_value(value),
    }
}

fn malformed(problem: &str) -> ToolResult {
    ToolResult::error(format!(
        "The tool ran, but its result is malformed: {problem}. \
         A tool must return a string or {{ content, structuredContent, isError }}."
    ))
}

fn from_fields(mut fields: Map<String, Value>) -> Result<ToolResult, String> {
    let mut take = |key| fields.swap_remove(key).filter(|value| !value.is_null());
    let (content, details, is_error) = (take("content"), take("structuredContent"), take("isError"));
    let is_error = is_error.map_or(Some(false), |value| value.as_bool()).ok_or("isError is not a boolean")?;
    if details.as_ref().is_some_and(|details| !details.is_object()) {
        return Err("structuredContent is not an object".into());
    }
    let content = match content {
        Some(Value::Array(blocks)) => blocks,
        Some(_) => return Err("content is not an array".into()),
        None if details.is_some() || (is_error && fields.is_empty()) => Vec::new(),
        None => return Err("it has neither content nor structuredContent".into()),
    };
    for (index, block) in content.iter().enumerate() {
        check_block(block).map_err(|problem| format!("content[{index}] {problem}"))?;
    }
    let content = match &details {
        Some(details) if content.is_empty() => ToolResult::text(details.to_string()).content,
        _ => content.into_iter().map(Block::from).collect(),
    };
    Ok(ToolResult { content, is_error, details: details.map(|details| DetailsKind::Tool.of(details)) })
}

fn check_block(block: &Value) -> Result<(), &'static str> {
    let needs = match block.get("type").and_then(Value::as_str) {
        Some("text") => "needs a string `text`",
        Some("image" | "audio") => "needs base64 `data` and a `mimeType`",
        Some("resource") => "needs a `resource` with a `uri`, and `text` or `blob`",
        Some("resource_link") => "needs a `uri` and a `name`",
        _ => return Err("needs a `type` of text, image, audio, resource or resource_link"),
    };
    match ContentBlock::deserialize(block) {
        // A gateway refuses every later request of a thread that holds a broken image.
        Ok(ContentBlock::Image(image)) if !is_base64(&image.data) => Err(needs),
        Ok(ContentBlock::Audio(audio)) if !is_base64(&audio.data) => Err(needs),
        Ok(_) => Ok(()),
        Err(_) => Err(needs),
    }
}

fn is_base64(data: &str) -> bool {
    data.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=' | b'\r' | b'\n'))
}
