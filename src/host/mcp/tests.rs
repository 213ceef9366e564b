//! The checks on tools, arguments and results. `__test__/bridge` drives the server with a real client.

use serde_json::json;

use super::calls::{CallKey, Calls};
use super::*;

fn toolset(names: &[&str], schema: &Value) -> Result<Toolset, String> {
    let spec = |name: &&str| ToolSpec {
        name: name.to_string(),
        description: String::new(),
        input_schema: serde_json::value::to_raw_value(&schema).unwrap(),
    };
    Toolset::new(names.iter().map(spec).collect()).map_err(|failure| failure.message)
}

#[test]
fn unusable_names_are_refused() {
    let refusal = |names: &[&str]| toolset(names, &json!({})).unwrap_err();
    for name in ["", "a b", "a.b", "é", &"a".repeat(65)] {
        assert!(refusal(&[name]).starts_with("invalid tool name"), "{name}");
    }
    assert!(refusal(&["a", "b", "a"]).starts_with("duplicate tool name \"a\""));
    assert!(refusal(&["a-b", "a_b"]).starts_with("tools \"a-b\" and \"a_b\""));
    assert!(toolset(&["a", "A", &"a".repeat(64)], &json!({})).is_ok());
}

#[test]
fn unusable_schemas_are_refused() {
    let schemas = [
        json!(null),
        json!(true),
        json!({ "type": "string" }),
        json!({ "properties": { "a": { "type": "text" } } }),
        json!({ "properties": { "a": { "pattern": "(" } } }),
        json!({ "properties": { "a": { "$ref": "#/$defs/missing" } } }),
    ];
    for schema in schemas {
        assert!(toolset(&["t"], &schema).unwrap_err().starts_with("tool \"t\": inputSchema"), "{schema}");
    }
}

#[test]
fn tuples_of_either_draft_and_recursive_schemas_are_checked() {
    let schemas = [
        json!({ "properties": { "a": { "prefixItems": [{ "type": "object" }] } } }),
        json!({ "properties": { "a": { "items": [{ "type": "object" }] } } }),
        json!({ "properties": { "a": { "items": { "$ref": "#" } } }, "allOf": [{ "$ref": "#" }] }),
    ];
    for schema in schemas {
        let tools = toolset(&["t"], &schema).unwrap();
        assert_eq!(tools.check("t", &json!({ "a": [{}] })), Ok(()));
        assert!(tools.check("t", &json!({ "a": [1] })).unwrap_err().contains("arguments/a/0"));
    }
}

#[test]
fn a_refusal_names_each_problem_and_stays_short() {
    let schema = json!({ "required": ["a"], "additionalProperties": { "type": "number" } });
    let tools = toolset(&["t", "u"], &schema).unwrap();
    insta::assert_snapshot!(tools.check("t", &json!({ "b": "x" })).unwrap_err(), @r#"
    Invalid arguments for t:
    - arguments: "a" is a required property
    - arguments/b: the value is not of type "number"
    The tool did not run. Correct the arguments and call it again.
    "#);
    assert_eq!(tools.check("v", &json!({})).unwrap_err(), "Unknown tool \"v\". The tools are: t, u.");

    let long = "é".repeat(10_000);
    let arguments = (0..100).map(|index| (format!("{index}{long}"), json!(long))).collect();
    assert!(tools.check("t", &Value::Object(arguments)).unwrap_err().len() < 6_000);
    assert!(tools.check(&long, &json!({})).unwrap_err().len() < 1_000);
}

#[test]
fn structured_content_alone_gets_a_text_block() {
    let expected = ToolResult {
        details: Some(crate::event::DetailsKind::Tool.of(json!({ "a": 1 }))),
        ..ToolResult::text(r#"{"a":1}"#)
    };
    assert_eq!(parse_result(r#"{"structuredContent":{"a":1}}"#), expected);
}

#[test]
fn a_malformed_result_is_an_error_that_names_the_fault() {
    let cases = [
        ("null", "returned nothing"),
        ("[1]", "neither a string"),
        ("{", "not usable JSON"),
        (r#"{"answer":1}"#, "neither content"),
        (r#"{"content":"x"}"#, "not an array"),
        (r#"{"content":[],"isError":1}"#, "isError is not"),
        (r#"{"structuredContent":[]}"#, "not an object"),
        (r#"{"content":["x"]}"#, "content[0] needs a `type`"),
        (r#"{"content":[{"type":"text","text":1}]}"#, "a string `text`"),
        (r#"{"content":[{"type":"image","data":"data:image/png;base64,AA==","mimeType":"image/png"}]}"#, "base64"),
    ];
    for (json, fault) in cases {
        let result = parse_result(json);
        assert!(result.is_error && result.content[0].text().unwrap().contains(fault), "{json}: {result:?}");
    }
}

fn key(session: Option<u16>) -> CallKey {
    CallKey { session: session.map(Into::into), id: rmcp::model::RequestId::Number(1) }
}

#[test]
fn a_cancellation_that_overtakes_its_call_still_cancels_it() {
    let (calls, mine, other) = (Calls::default(), CancellationToken::new(), CancellationToken::new());
    calls.cancel(key(Some(1)));
    let _running = [calls.begin(key(Some(2)), other.clone()), calls.begin(key(Some(1)), mine.clone())];
    assert!(mine.is_cancelled() && !other.is_cancelled());
}

#[test]
fn without_sessions_only_an_unambiguous_cancellation_counts() {
    let (calls, first, second) = (Calls::default(), CancellationToken::new(), CancellationToken::new());
    let (running, _still_running) = (calls.begin(key(None), first.clone()), calls.begin(key(None), second.clone()));
    calls.cancel(key(None));
    assert!(!second.is_cancelled());
    running.finish();
    calls.cancel(key(None));
    assert!(!first.is_cancelled() && second.is_cancelled());
}

#[test]
fn a_tool_whose_schema_changed_is_checked_against_the_new_one() {
    let requiring = |field: &str| {
        let input_schema = serde_json::value::to_raw_value(&json!({ "required": [field] })).unwrap();
        Toolset::shared(vec![ToolSpec { name: "tool".into(), description: String::new(), input_schema }]).unwrap()
    };
    let accepted = ["a", "a", "b"].map(|field| requiring(field).check("tool", &json!({ "a": 1 })).is_ok());
    assert_eq!(accepted, [true, true, false]);
}
