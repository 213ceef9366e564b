//! Writes a Messages request whose start stays the same, byte for byte, so that Anthropic can cache it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::value::RawValue;

use super::schema::narrowed;
use super::{CALL_PLACE, Replay};
use crate::gateway::dialect::Source;
use crate::gateway::dialect::conversation::{Call, Part, Turn};
use crate::gateway::dialect::json::{Text, Writer};
use crate::gateway::dialect::seal::fingerprint;
use crate::gateway::dialect::tools::is_name_character;

/// The API demands a limit. Every Claude since 3.7 takes this one.
const DEFAULT_MAX_TOKENS: u64 = 32_000;
const MIN_BUDGET: u64 = 1024;
const MAX_ID: usize = 64;
const BREAKPOINT: &str = r#""cache_control":{"type":"ephemeral"}"#;

enum Thinking {
    Unset,
    Off,
    Adaptive,
    Budget(u64),
}

pub fn write(source: &Source, headers: &mut Vec<(&'static str, &'static str)>) -> Writer {
    let Source { target, model, body, tools, conversation, .. } = source;
    let quirks = target.quirks;
    let limit = target.max_output_tokens.or(body.max_output_tokens).or(quirks.output_limit);
    let max_tokens = limit.unwrap_or(DEFAULT_MAX_TOKENS);
    headers.push(("anthropic-version", "2023-06-01"));
    let mut out = Writer::with_capacity(source.capacity);
    out.open("{").field("model", model).field("stream", true).field("max_tokens", max_tokens);

    if !tools.list.is_empty() {
        tools.write("{", "input_schema", "}", &mut out);
        let choice = match body.tool_choice {
            Some("required") => "any",
            Some("none") => "none",
            _ => "auto",
        };
        let is_serial = body.parallel_tool_calls == Some(false) && choice != "none" && !quirks.no_parallel_flag;
        out.key("tool_choice").open("{").field("type", choice);
        out.optional("disable_parallel_tool_use", is_serial.then_some(true)).close("}");
    }

    let instruction = source.schema_instruction();
    if !conversation.system.is_empty() || instruction.is_some() {
        out.key("system").open("[");
        for text in conversation.system.iter().chain(&instruction) {
            write_text(text, &mut out);
        }
        if !quirks.no_cache_hints {
            out.amend(BREAKPOINT);
        }
        out.close("]");
    }

    out.key("messages").open("[");
    let mut used_ids = HashSet::new();
    for (index, turn) in conversation.turns.iter().enumerate() {
        let ids: Vec<_> = turn.calls.iter().map(|call| id_of(call, &mut used_ids)).collect();
        if turn.has_reply() {
            write_reply(turn, &ids, &mut out);
        }
        write_user(turn, &ids, &mut out);
        // The last turn is written to the cache. The one before is where the last request ended.
        if index + 2 >= conversation.turns.len() && !quirks.no_cache_hints {
            out.amend(BREAKPOINT);
        }
        out.close("]}");
    }
    out.close("]");

    let mut effort = None;
    match thinking_of(source, max_tokens) {
        Thinking::Unset => {}
        Thinking::Off => {
            out.raw(r#""thinking":{"type":"disabled"}"#);
        }
        Thinking::Budget(tokens) => {
            out.open(r#""thinking":{"type":"enabled""#).field("budget_tokens", tokens).close("}");
        }
        Thinking::Adaptive => {
            effort = source.effort().map(|effort| if effort == "minimal" { "low" } else { effort });
            out.open(r#""thinking":{"type":"adaptive","display":"summarized""#);
            // A found tool or a compaction changes what came before the thinking, which would be an error.
            if !quirks.no_binding {
                out.raw(r#""block_binding":{"prefix_mismatch_behavior":"drop_block"}"#);
                headers.push(("anthropic-beta", "thinking-binding-controls-2026-08-01"));
            }
            out.close("}");
        }
    }
    let format = source.schema();
    if effort.is_some() || format.is_some() {
        out.key("output_config").open("{").optional("effort", effort);
        if let Some(format) = format {
            out.open(r#""format":{"type":"json_schema""#).field("schema", narrowed(format.schema)).close("}");
        }
        out.close("}");
    }
    out.close("}");
    out
}

fn thinking_of(source: &Source, max_tokens: u64) -> Thinking {
    static BEFORE_ADAPTIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"claude-(3|\w+-4($|[-.][015]\b|[-@]20))").expect("the pattern is valid"));
    let turns = &source.conversation.turns;
    let takes_budget = BEFORE_ADAPTIVE.is_match(source.model) != source.target.quirks.other_thinking;
    // A forced call leaves no room for thinking.
    if source.body.tool_choice == Some("required") {
        return Thinking::Unset;
    }
    let budget = match source.effort() {
        Some("none") => return Thinking::Off,
        None if takes_budget => return Thinking::Unset,
        None => {
            let thinks = source.model.contains("claude") || turns.iter().any(|turn| !turn.reasoning.is_empty());
            return if thinks { Thinking::Adaptive } else { Thinking::Unset };
        }
        Some(_) if !takes_budget => return Thinking::Adaptive,
        Some("minimal") => MIN_BUDGET,
        Some("low") => 4000,
        Some("medium") => 10_000,
        Some("high") => 16_000,
        Some(_) => 24_000,
    };
    // These models refuse to start thinking in the middle of a run of calls that began without it.
    let run_start = turns.iter().rev().take_while(|turn| !turn.calls.is_empty()).last();
    let budget = budget.min(max_tokens / 4 * 3);
    if budget < MIN_BUDGET || run_start.is_some_and(|turn| turn.reasoning.is_empty()) {
        return Thinking::Unset;
    }
    Thinking::Budget(budget)
}

fn write_reply(turn: &Turn, ids: &[Cow<str>], out: &mut Writer) {
    let mut calls = turn.calls.iter().zip(ids);
    let mut has_text = false;
    out.open(r#"{"role":"assistant","content":["#);
    for replay in turn.reasoning.iter().filter_map(|json| serde_json::from_str::<Replay<&RawValue>>(json).ok()) {
        has_text |= replay.has_text;
        for block in replay.blocks {
            if block.get() != CALL_PLACE {
                out.raw(block.get());
            } else if let Some((call, id)) = calls.next() {
                write_call(call, id, out);
            }
        }
    }
    for text in turn.said.iter().filter(|_| !has_text) {
        write_text(text, out);
    }
    for (call, id) in calls {
        write_call(call, id, out);
    }
    out.close("]}");
}

fn write_call(call: &Call, id: &str, out: &mut Writer) {
    out.open(r#"{"type":"tool_use""#).field("id", id).field("name", &call.name);
    out.key("input").raw(&call.arguments).close("}");
}

/// Leaves the message open after its last block.
fn write_user(turn: &Turn, ids: &[Cow<str>], out: &mut Writer) {
    out.open(r#"{"role":"user","content":["#);
    for (call, id) in turn.calls.iter().zip(ids) {
        out.open(r#"{"type":"tool_result""#).field("tool_use_id", id).key("content").open("[");
        for part in &call.result {
            write_part(part, out);
        }
        out.close("]}");
    }
    for part in &turn.user {
        write_part(part, out);
    }
}

fn write_part(part: &Part, out: &mut Writer) {
    let url = match part {
        Part::Text(text) => return write_text(text, out),
        Part::Image { url, .. } => url,
    };
    out.open(r#"{"type":"image","source":{"#);
    match url.split_once(";base64,").filter(|_| url.escaped().starts_with("data:")) {
        Some((start, data)) => {
            out.field("type", "base64").field("media_type", start.decode().trim_start_matches("data:"));
            out.key("data").text(&data)
        }
        None => out.field("type", "url").key("url").text(url),
    };
    out.close("}}");
}

fn write_text(text: &Text, out: &mut Writer) {
    out.open(r#"{"type":"text","text":"#).text(text).close("}");
}

/// Another upstream's ids may have other characters, or repeat.
fn id_of<'a>(call: &'a Call, used: &mut HashSet<Cow<'a, str>>) -> Cow<'a, str> {
    let mut id = Cow::Borrowed(&*call.id);
    if id.is_empty() || id.len() > MAX_ID || !id.chars().all(is_name_character) || used.contains(&id) {
        id = format!("toolu_{}", fingerprint(&format!("{} {id}", used.len()), 24)).into();
    }
    used.insert(id.clone());
    id
}
