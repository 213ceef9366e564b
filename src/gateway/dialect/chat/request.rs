//! Writes a Chat Completions request.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::CALL_EXTRAS;
use crate::gateway::dialect::Source;
use crate::gateway::dialect::conversation::{Call, Part, Turn};
use crate::gateway::dialect::json::Writer;
use crate::gateway::dialect::seal::fingerprint;

const MAX_ID: usize = 40;
const MISTRAL_ID: usize = 9;
/// What Gemini takes for a call that another model made.
const NO_SIGNATURE: &str = r#"{"google":{"thought_signature":"skip_thought_signature_validator"}}"#;

/// What the vendor demands of a history.
struct Rules {
    is_mistral: bool,
    needs_reasoning_content: bool,
    needs_thought_signature: bool,
}

pub fn write(source: &Source) -> Writer {
    let Source { target, model, body, conversation, .. } = source;
    let quirks = target.quirks;
    let is_openai = target.is_openai(model);
    let family = model.to_lowercase();
    let rules = Rules {
        is_mistral: quirks.mistral_rules || target.is_at("mistral.ai") || family.contains("stral"),
        needs_reasoning_content: quirks.needs_reasoning_content || target.is_at("deepseek.com"),
        needs_thought_signature: quirks.needs_thought_signature || target.is_at("googleapis.com"),
    };
    let mut out = Writer::with_capacity(source.capacity);
    out.open("{").field("model", model).field("stream", true);
    if !quirks.no_stream_options {
        out.raw(r#""stream_options":{"include_usage":true}"#);
    }

    out.key("messages").open("[");
    let instruction = source.schema_instruction();
    if !conversation.system.is_empty() || instruction.is_some() {
        out.open(r#"{"role":"system","content":"#)
            .paragraphs(conversation.system.iter().chain(&instruction))
            .close("}");
    }
    for turn in &conversation.turns {
        if turn.has_reply() {
            write_reply(turn, &rules, &mut out);
        }
        write_user(turn, &rules, &mut out);
    }
    out.close("]");

    source.write_functions(r#"{"type":"function","function":{"#, "}}", &mut out);
    if let Some(effort) = source.effort() {
        write_effort(source, effort, &mut out);
    }
    if let Some(format) = source.schema() {
        out.key("response_format").open(r#"{"type":"json_schema","json_schema":{"#).field("schema", format.schema);
        out.optional("name", format.name.as_ref()).optional("strict", format.strict).close("}}");
    }
    if target.is_at("openai.com") {
        out.optional("verbosity", body.text.as_ref().and_then(|text| text.verbosity));
        out.optional("prompt_cache_key", body.prompt_cache_key.filter(|_| !quirks.no_cache_hints));
    }
    out.optional("service_tier", body.service_tier);
    let limit_name = if is_openai != quirks.other_limit_name { "max_completion_tokens" } else { "max_tokens" };
    out.optional(limit_name, target.max_output_tokens.or(body.max_output_tokens));
    out.close("}");
    out
}

fn write_effort(source: &Source, effort: &str, out: &mut Writer) {
    let is_at = |domains: &[&str]| domains.iter().any(|domain| source.target.is_at(domain));
    let thinks = effort != "none";
    if is_at(&["openrouter.ai"]) {
        out.key("reasoning").open("{").field("effort", effort).close("}");
    } else if is_at(&["aliyuncs.com"]) {
        out.field("enable_thinking", thinks);
    } else if is_at(&["deepseek.com", "z.ai", "bigmodel.cn"]) {
        out.key("thinking").open("{").field("type", if thinks { "enabled" } else { "disabled" }).close("}");
        out.optional("reasoning_effort", thinks.then_some(effort));
    } else {
        out.field("reasoning_effort", effort);
    }
}

fn write_reply(turn: &Turn, rules: &Rules, out: &mut Writer) {
    let mut replay = members(turn.reasoning.last().map(String::as_str));
    let extras = members(replay.remove(CALL_EXTRAS).map(RawValue::get));
    // OpenRouter ties a signature to the id that it gave the call.
    let keeps_ids = replay.contains_key("reasoning_details");

    out.open(r#"{"role":"assistant","content":"#).paragraphs(&turn.said);
    for (name, value) in &replay {
        out.field(name, value);
    }
    if turn.calls.is_empty() {
        out.close("}");
        return;
    }
    if rules.needs_reasoning_content && !replay.contains_key("reasoning_content") {
        out.field("reasoning_content", "");
    }
    out.key("tool_calls").open("[");
    for (index, call) in turn.calls.iter().enumerate() {
        out.open(r#"{"type":"function""#).field("id", id_of(call, rules, keeps_ids));
        out.key("function").open("{").field("name", &call.name).field("arguments", &call.arguments).close("}");
        if let Some(extra) = extras.get(&*call.id) {
            out.field("extra_content", extra);
        } else if rules.needs_thought_signature && index == 0 {
            out.key("extra_content").raw(NO_SIGNATURE);
        }
        out.close("}");
    }
    out.close("]}");
    for call in &turn.calls {
        out.open(r#"{"role":"tool""#).field("tool_call_id", id_of(call, rules, keeps_ids));
        out.key("content").paragraphs(call.result_texts()).close("}");
    }
}

fn write_user(turn: &Turn, rules: &Rules, out: &mut Writer) {
    let parts = || turn.result_images().chain(&turn.user);
    if parts().next().is_none() {
        return;
    }
    if rules.is_mistral && !turn.calls.is_empty() {
        out.raw(r#"{"role":"assistant","content":"I have the results."}"#);
    }
    out.open(r#"{"role":"user","content":"#);
    // Servers for text alone may take nothing but a string.
    if parts().all(|part| part.text().is_some()) {
        out.paragraphs(parts().filter_map(Part::text)).close("}");
        return;
    }
    out.open("[");
    for part in parts() {
        match part {
            Part::Text(text) => out.open(r#"{"type":"text","text":"#).text(text).close("}"),
            Part::Image { url, detail } => {
                out.open(r#"{"type":"image_url","image_url":{"url":"#).text(url).optional("detail", *detail).close("}}")
            }
        };
    }
    out.close("]}");
}

fn members(object: Option<&str>) -> BTreeMap<String, &RawValue> {
    object.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

fn id_of<'a>(call: &'a Call, rules: &Rules, keeps_ids: bool) -> Cow<'a, str> {
    let id = &*call.id;
    let fits_mistral = id.len() == MISTRAL_ID && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if rules.is_mistral && !fits_mistral {
        fingerprint(id, MISTRAL_ID).into()
    } else if id.len() > MAX_ID && !keeps_ids {
        format!("call_{}", fingerprint(id, 24)).into()
    } else {
        id.into()
    }
}
