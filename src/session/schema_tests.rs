//! Checks the wire types against the schema that the pinned Codex generates.

use std::process::Command;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::wire::{Address, Envelope, HooksListed, Notification, ThreadOpened, TurnOpened};
use crate::event::Usage;
use crate::protocol::item::{Fields, Item};

static DEFINITIONS: LazyLock<Value> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let codex = concat!(env!("CARGO_MANIFEST_DIR"), "/node_modules/@openai/codex/bin/codex.js");
    let mut generate = Command::new("node");
    generate
        .args([codex, "app-server", "generate-json-schema", "--out"])
        .arg(folder.path())
        .env("CODEX_HOME", folder.path());
    assert!(generate.output().unwrap().status.success());
    let bundle = std::fs::read(folder.path().join("codex_app_server_protocol.v2.schemas.json")).unwrap();
    serde_json::from_slice::<Value>(&bundle).unwrap()["definitions"].take()
});

#[derive(Clone, Copy, PartialEq)]
enum Fill {
    /// Only required fields, and null wherever it is allowed.
    Least,
    /// Every field.
    Most,
}

fn example(schema: &Value, fill: Fill, depth: u8) -> Value {
    let of = |schema| example(schema, fill, depth + 1);
    if let Some(reference) = schema["$ref"].as_str() {
        return of(&DEFINITIONS[reference.rsplit('/').next().unwrap()]);
    }
    let choices = ["allOf", "anyOf", "oneOf"].iter().find_map(|key| schema[key].as_array());
    let types: Vec<_> = schema["type"].as_array().map_or(vec![&schema["type"]], |types| types.iter().collect());
    let is_nullable =
        types.contains(&&json!("null")) || choices.is_some_and(|all| all.contains(&json!({ "type": "null" })));
    if (fill == Fill::Least && is_nullable) || depth > 30 {
        return Value::Null;
    }
    if let Some(choices) = choices.filter(|_| schema.get("properties").is_none()) {
        return of(&choices[0]);
    }
    match types[0].as_str() {
        Some("string") => schema["enum"].get(0).cloned().unwrap_or(json!("text")),
        Some("integer" | "number") => json!(1),
        Some("boolean") => json!(true),
        Some("array") => json!([of(&schema["items"])]),
        Some("object") => {
            let is_wanted = |name: &String| {
                fill == Fill::Most || schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)))
            };
            let fields = schema["properties"].as_object().into_iter().flatten().filter(|(name, _)| is_wanted(name));
            fields.map(|(name, field)| (name.clone(), of(field))).collect::<Map<_, _>>().into()
        }
        _ => json!({}),
    }
}

/// The variant of `union` whose `tag` is `name`.
fn variant(union: &str, tag: &str, name: &str, fill: Fill) -> Value {
    let variants = DEFINITIONS[union]["oneOf"].as_array().unwrap();
    let found = variants.iter().find(|variant| variant["properties"][tag]["enum"][0] == name);
    example(found.unwrap_or_else(|| panic!("{union} has no {name}")), fill, 0)
}

#[test]
fn every_notification_that_we_read_parses_and_routes() {
    let source = include_str!("wire.rs");
    let listed = &source[source.find("pub enum Notification").unwrap()..source.find("pub struct Turn {").unwrap()];
    let methods: Vec<_> = listed.split('"').skip(1).step_by(2).filter(|name| !name.is_empty()).collect();
    assert!(methods.len() >= 14);
    for method in methods {
        let least = variant("ServerNotification", "method", method, Fill::Least).to_string();
        let most = variant("ServerNotification", "method", method, Fill::Most).to_string();
        for line in [&least, &most] {
            serde_json::from_str::<Notification<Fields>>(line)
                .map(drop)
                .unwrap_or_else(|error| panic!("{error} in {line}"));
        }
        let params = serde_json::from_str::<Envelope>(&most).unwrap().params.unwrap();
        assert!(serde_json::from_str::<Address>(params.get()).unwrap().thread_id.is_some(), "{method}");
    }
}

#[test]
fn every_reply_that_we_read_parses() {
    for fill in [Fill::Least, Fill::Most] {
        let reply = |name: &str| example(&DEFINITIONS[name], fill, 0);
        for name in ["ThreadStartResponse", "ThreadResumeResponse", "ThreadForkResponse"] {
            assert_eq!(ThreadOpened::deserialize(reply(name)).unwrap().thread.id, "text");
        }
        assert_eq!(
            TurnOpened::deserialize(reply("TurnStartResponse")).unwrap().turn.root_turn_id.is_some(),
            fill == Fill::Most
        );
        assert!(HooksListed::deserialize(reply("HooksListResponse")).is_ok());
    }
}

#[test]
fn no_known_item_falls_back_to_a_generic_call_or_loses_a_field() {
    let item = |kind, fill| {
        Item::deserialize(variant("ThreadItem", "type", kind, fill)).unwrap_or_else(|error| panic!("{kind}: {error}"))
    };
    for kind in [
        "agentMessage",
        "plan",
        "reasoning",
        "commandExecution",
        "fileChange",
        "mcpToolCall",
        "webSearch",
        "userMessage",
        "hookPrompt",
    ] {
        item(kind, Fill::Least);
        item(kind, Fill::Most);
    }
    assert!(matches!(
        item("commandExecution", Fill::Most),
        Item::CommandExecution { aggregated_output: Some(_), exit_code: Some(1), .. }
    ));
    assert!(
        matches!(item("mcpToolCall", Fill::Most), Item::McpToolCall { result: Some(result), error: Some(_), .. } if result.structured_content.is_some())
    );

    let counted =
        <Notification>::deserialize(variant("ServerNotification", "method", "thread/tokenUsage/updated", Fill::Most));
    let Ok(Notification::Usage { token_usage, .. }) = counted else { panic!("not a count") };
    let all =
        Usage { input_tokens: 1, output_tokens: 1, cache_read_tokens: 1, cache_write_tokens: 1, reasoning_tokens: 1 };
    assert_eq!(Usage::from(token_usage.total), all);
}
