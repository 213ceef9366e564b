//! Writes a Responses request with only what every server of that API knows.

use serde_json::{Map, Value};

use crate::gateway::dialect::Source;
use crate::gateway::dialect::conversation::{Part, Turn};
use crate::gateway::dialect::json::Writer;

pub fn write(source: &Source) -> Writer {
    let Source { target, model, body, conversation, .. } = source;
    let quirks = target.quirks;
    let is_openai = target.is_openai(model);
    let mut out = Writer::with_capacity(source.capacity);
    out.open("{").field("model", model).field("stream", true).field("store", false);

    out.key("input").open("[");
    let instruction = source.schema_instruction();
    if !conversation.system.is_empty() || instruction.is_some() {
        out.open(r#"{"type":"message","role":"system","content":[{"type":"input_text""#);
        out.key("text").paragraphs(conversation.system.iter().chain(&instruction)).close("}]}");
    }
    for turn in &conversation.turns {
        write_turn(turn, is_openai, &mut out);
    }
    out.close("]");

    source.write_functions(r#"{"type":"function","strict":false"#, "}", &mut out);
    let summary =
        body.reasoning.as_ref().and_then(|reasoning| reasoning.summary.as_deref()).filter(|_| !quirks.no_effort);
    if source.effort().or(summary).is_some() {
        out.key("reasoning").open("{").optional("effort", source.effort()).optional("summary", summary).close("}");
    }
    if let Some(format) = source.schema() {
        out.key("text").open(r#"{"format":{"type":"json_schema""#).field("schema", format.schema);
        out.optional("name", format.name.as_ref()).optional("strict", format.strict).close("}}");
    }
    out.optional("include", body.include.filter(|_| !quirks.no_reasoning));
    out.optional("prompt_cache_key", body.prompt_cache_key.filter(|_| !quirks.no_cache_hints));
    out.optional("service_tier", body.service_tier);
    out.optional("max_output_tokens", target.max_output_tokens.or(body.max_output_tokens));
    out.close("}");
    out
}

fn write_turn(turn: &Turn, is_openai: bool, out: &mut Writer) {
    for reasoning in &turn.reasoning {
        if is_openai {
            // With an id, OpenAI would want those of the items that follow.
            let mut item: Map<String, Value> = serde_json::from_str(reasoning).unwrap_or_default();
            item.shift_remove("id");
            out.value(item);
        } else {
            out.raw(reasoning);
        }
    }
    if !turn.said.is_empty() {
        out.open(r#"{"type":"message","role":"assistant","content":[{"type":"output_text""#);
        out.key("text").paragraphs(&turn.said).close("}]}");
    }
    for call in &turn.calls {
        out.open(r#"{"type":"function_call""#).field("call_id", &call.id).field("name", &call.name);
        out.field("arguments", &call.arguments).close("}");
    }
    for call in &turn.calls {
        out.open(r#"{"type":"function_call_output""#).field("call_id", &call.id);
        out.key("output").paragraphs(call.result_texts()).close("}");
    }

    // llama.cpp and others take only text in a result.
    let mut parts = turn.result_images().chain(&turn.user).peekable();
    if parts.peek().is_none() {
        return;
    }
    out.open(r#"{"type":"message","role":"user","content":["#);
    for part in parts {
        match part {
            Part::Text(text) => out.open(r#"{"type":"input_text""#).key("text").text(text),
            Part::Image { url, detail } => {
                out.open(r#"{"type":"input_image""#).field("detail", detail.unwrap_or("auto"));
                out.key("image_url").text(url)
            }
        };
        out.close("}");
    }
    out.close("]}");
}
