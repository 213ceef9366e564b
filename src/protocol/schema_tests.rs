//! Checks the wire types against the schema that the pinned Codex generates.

use std::process::Command;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::account::*;
use super::asked::{Answer, Asked};
use super::history::*;
use super::item::{Fields, Item};
use super::notification::{Address, Notification, OF_A_TURN};
use super::request::*;
use crate::event::Usage;
use crate::options::{ReviewTarget, Sandbox};

const ASKED: [(&str, &str); 5] = [
    ("item/commandExecution/requestApproval", "CommandExecutionRequestApproval"),
    ("item/fileChange/requestApproval", "FileChangeRequestApproval"),
    ("item/permissions/requestApproval", "PermissionsRequestApproval"),
    ("item/tool/requestUserInput", "ToolRequestUserInput"),
    ("mcpServer/elicitation/request", "McpServerElicitationRequest"),
];

static DEFINITIONS: LazyLock<Value> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let codex = concat!(env!("CARGO_MANIFEST_DIR"), "/node_modules/@openai/codex/bin/codex.js");
    let mut generate = Command::new("node");
    generate
        .args([codex, "app-server", "generate-json-schema", "--experimental", "--out"])
        .arg(folder.path())
        .env("CODEX_HOME", folder.path());
    assert!(generate.output().unwrap().status.success());
    let read = |name: &str| serde_json::from_slice::<Value>(&std::fs::read(folder.path().join(name)).unwrap()).unwrap();
    let mut definitions = read("codex_app_server_protocol.v2.schemas.json")["definitions"].take();
    // The bundle leaves out what the server asks.
    for name in ASKED.iter().flat_map(|(_, name)| [format!("{name}Params"), format!("{name}Response")]) {
        let mut schema = read(&format!("{name}.json"));
        let own = schema.as_object_mut().unwrap().shift_remove("definitions").unwrap_or(json!({}));
        definitions.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
        definitions[name] = schema;
    }
    definitions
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
    for method in OF_A_TURN {
        let least = variant("ServerNotification", "method", method, Fill::Least).to_string();
        let most = variant("ServerNotification", "method", method, Fill::Most).to_string();
        for line in [&least, &most] {
            serde_json::from_str::<Notification<Fields>>(line)
                .map(drop)
                .unwrap_or_else(|error| panic!("{error} in {line}"));
        }
        let params = serde_json::from_str::<Value>(&most).unwrap()["params"].to_string();
        assert!(serde_json::from_str::<Address>(&params).unwrap().thread_id.is_some(), "{method}");
    }
}

/// Closes each object, as Codex would pass over a misspelt field in silence.
fn without_unknown_fields(schema: &mut Value) {
    // An image's fields are spread over its choices, none of which has them all.
    if schema["properties"].is_object() && schema["anyOf"].is_array() {
        return;
    }
    let is_whole_object = schema["properties"].is_object() && schema.get("oneOf").is_none();
    match schema {
        Value::Array(items) => items.iter_mut().for_each(without_unknown_fields),
        Value::Object(fields) => fields.values_mut().for_each(without_unknown_fields),
        _ => {}
    }
    if is_whole_object {
        schema["additionalProperties"] = false.into();
    }
}

fn message<Params: Request>(params: Params) -> Value {
    json!({ "id": 1, "method": Params::METHOD, "params": params })
}

#[test]
fn every_request_that_we_send_fits_the_schema() {
    let (thread_id, turn_id) = ("thread", "turn");
    let settings = ThreadSettings {
        cwd: "/work".into(),
        approval_policy: "never".into(),
        sandbox: Some(Sandbox::ReadOnly),
        model: Some("model".into()),
        model_provider: Some("provider".into()),
        config: Map::from_iter([("a".to_owned(), json!(1))]),
        ephemeral: true,
    };
    let stored = || StoredThread { thread_id: thread_id.into(), exclude_turns: true, settings: settings.clone() };
    let input = || {
        vec![
            Input::LocalImage { path: "/a.png".into() },
            Input::Image { url: "data:".into() },
            Input::Text { text: "Go.".into() },
        ]
    };
    let sandbox = TurnSandbox { sandbox_policy: Some(json!({ "type": "readOnly" })), permissions: Some("ours".into()) };
    let capabilities = Capabilities { experimental_api: true, opt_out_notification_methods: &["thread/started"] };
    let messages = [
        message(Initialize { client_info: ClientInfo { name: "name", version: "1" }, capabilities }),
        message(LogIn::ApiKey { api_key: "key" }),
        message(ListHooks { cwds: vec!["/work".into()] }),
        message(StartThread { settings: settings.clone(), experimental_raw_events: true }),
        // An ephemeral thread is forked, never resumed.
        message(ResumeThread(StoredThread {
            settings: ThreadSettings { ephemeral: false, ..settings.clone() },
            ..stored()
        })),
        message(ForkThread { source: stored(), last_turn_id: Some(turn_id) }),
        message(InjectItems { thread_id, items: vec![json!({})] }),
        message(EndCommands { thread_id }),
        message(ListCommands { thread_id, cursor: None }),
        message(EndCommand { thread_id, process_id: "1" }),
        message(Unsubscribe { thread_id }),
        message(StartTurn {
            thread_id: thread_id.into(),
            input: input(),
            output_schema: Some(json!({})),
            model: Some("model".into()),
            effort: Some("low".into()),
            sandbox,
        }),
        message(SteerTurn { thread_id, expected_turn_id: turn_id, input: input() }),
        message(InterruptTurn { thread_id, turn_id }),
        message(super::config::ConfigRead { cwd: "/work".into(), include_layers: true }),
        message(LogIn::Chatgpt),
        message(LogIn::ChatgptDeviceCode),
        message(ReadAccount {}),
        message(CancelLogin { login_id: "login" }),
        message(LogOut),
        message(ReadLimits),
        message(ListThreads {
            cursor: Some("cursor".into()),
            limit: 1,
            sort_key: "updated_at",
            model_providers: &[],
            source_kinds: &["exec"],
            archived: true,
            cwd: Some("/work".into()),
            search_term: Some("text".into()),
        }),
        message(ReadThread { thread_id, include_turns: true }),
        message(ListTurns { thread_id, cursor: None, limit: 1, sort_direction: "asc", items_view: "full" }),
        message(RenameThread { thread_id, name: "name" }),
        message(ArchiveThread { thread_id }),
        message(UnarchiveThread { thread_id }),
        message(DeleteThread { thread_id }),
        message(RevertThread { thread_id, before_turn_id: turn_id }),
        message(CompactThread { thread_id }),
        message(StartReview { thread_id, target: &ReviewTarget::UncommittedChanges }),
        message(StartReview { thread_id, target: &ReviewTarget::BaseBranch { branch: "main".into() } }),
        message(StartReview { thread_id, target: &ReviewTarget::Commit { sha: "abc".into() } }),
        message(StartReview { thread_id, target: &ReviewTarget::Custom { instructions: "Look.".into() } }),
    ];
    for method in [super::request::METHODS, super::account::METHODS, super::history::METHODS].into_iter().flatten() {
        assert!(messages.iter().any(|message| message["method"] == *method), "{method} has no example");
    }

    let mut schema = json!({ "$ref": "#/definitions/ClientRequest", "definitions": *DEFINITIONS });
    without_unknown_fields(&mut schema);
    let validator = jsonschema::draft7::new(&schema).unwrap();
    for message in messages {
        assert!(validator.is_valid(&message), "{message}");
    }
    assert!(!validator.is_valid(&json!({ "id": 1, "method": "hooks/list", "params": { "cwd": "/work" } })));
}

#[test]
fn every_request_for_a_person_parses_and_has_a_refusal() {
    for (method, name) in ASKED {
        for fill in [Fill::Least, Fill::Most] {
            let schema = &DEFINITIONS[format!("{name}Params")];
            let mut params = example(schema, fill, 0);
            if let Value::Object(variant) = example(&schema["oneOf"][0], fill, 0) {
                params.as_object_mut().unwrap().extend(variant);
            }
            let refusal: Answer = Asked::deserialize(json!({ "method": method, "params": params })).unwrap().refusal();
            let schema = json!({ "$ref": format!("#/definitions/{name}Response"), "definitions": *DEFINITIONS });
            assert!(jsonschema::draft7::is_valid(&schema, &json!(refusal)), "{method}");
        }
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
        assert_eq!(Page::<ThreadFacts>::deserialize(reply("ThreadListResponse")).unwrap().data[0].preview, "text");
        assert_eq!(Page::<TurnFacts>::deserialize(reply("ThreadTurnsListResponse")).unwrap().data[0].items.len(), 1);
        assert!(ThreadRead::deserialize(reply("ThreadReadResponse")).is_ok());
        assert!(TurnOpened::deserialize(reply("ReviewStartResponse")).is_ok());
        assert!(AccountRead::deserialize(reply("GetAccountResponse")).is_ok());
        assert!(LoginStarted::deserialize(reply("LoginAccountResponse")).is_ok());
        assert!(LoginCompleted::deserialize(reply("AccountLoginCompletedNotification")).is_ok());
        assert!(LimitsRead::deserialize(reply("GetAccountRateLimitsResponse")).is_ok());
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
        "contextCompaction",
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
