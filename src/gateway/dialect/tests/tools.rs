//! Codex's tools as plain functions, and their calls on the way back.

use super::*;

fn offered(fields: Value) -> Vec<Value> {
    upstream(Anthropic, "m").body(fields)["tools"].as_array().cloned().unwrap_or_default()
}

fn names(fields: Value) -> Vec<String> {
    offered(fields).iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
}

/// What Codex gets for a call, which is the same from OpenAI's models and from others.
fn restored(name: &str, arguments: &str) -> Value {
    let [native, plain] = ["gpt-5.5", "m"]
        .map(|model| upstream(Responses, model).read(&[done(call("a", name, arguments)), completed()]).calls());
    assert_eq!(native, plain);
    plain[0].clone()
}

#[test]
fn every_tool_that_codex_runs_is_offered() {
    let expected =
        "run apply_patch mcp__host_tools__get_ticket mcp__host_tools__list mcp__files__list collaboration__spawn_agent";
    assert_eq!(names(json!({ "tools": tools() })).join(" "), format!("{expected} tool_search"));
    assert!(offered(json!({ "tools": tools() }))[1]["input_schema"].to_string().contains("start: hunk+"));

    let lent = json!({ "type": "additional_tools", "tools": [namespace("functions", &[function("exec")])] });
    assert_eq!(names(json!({ "input": [lent, user("Go.")] })), ["exec"]);
}

#[test]
fn a_found_tool_is_offered_once_but_not_for_a_summary() {
    let found =
        json!({ "type": "tool_search_output", "call_id": "s", "tools": [namespace("mcp__u", &[function("f")])] });
    let input = json!([user("Go."), { "type": "tool_search_call", "call_id": "s", "arguments": {} }, found, found]);
    assert_eq!(names(json!({ "tools": [function("run")], "input": input })), ["run", "mcp__u__f"]);
    assert!(names(json!({ "input": input })).is_empty());
}

#[test]
fn long_and_clashing_names_stay_apart_and_come_back() {
    let long = "x".repeat(70);
    let pairs = [("a", "b__c"), ("a__b", "c"), ("a", "b.c"), ("a", "b_c"), ("one", &long), ("two", &long)];
    let fields = json!({ "tools": pairs.map(|(outer, name)| namespace(outer, &[function(name)])) });
    for (flat, (outer, name)) in names(fields.clone()).iter().zip(pairs) {
        assert!(flat.len() <= 64 && !flat.contains('.'));
        let events = stream(&[done(call("a", flat, "{}")), completed()]);
        let calls = read_bytes(upstream(Responses, "m").request(fields.clone()).reader, events.as_bytes(), 64).calls();
        assert_eq!((&calls[0]["namespace"], &calls[0]["name"]), (&json!(outer), &json!(name)));
    }
}

#[test]
fn a_loose_name_runs_when_one_tool_fits() {
    let loose = ["get_ticket", "mcp__host_tools.get_ticket", "host_tools/get-ticket", "functions.GET_TICKET"];
    for name in loose {
        let call = restored(name, "{}");
        assert_eq!((&call["namespace"], &call["name"]), (&json!("mcp__host_tools"), &json!("get_ticket")), "{name}");
    }
    for name in ["list", "ticket", "mcp__other__get_ticket"] {
        assert_eq!(restored(name, "{}"), call("a", name, "{}"));
    }
}

#[test]
fn a_freeform_tool_gets_its_text_however_it_was_wrapped() {
    let expected = json!({ "type": "custom_tool_call", "call_id": "a", "input": "*** P", "name": "apply_patch" });
    for arguments in [r#"{"input":"*** P"}"#, r#"{"patch":"*** P"}"#, r#""*** P""#, "*** P"] {
        assert_eq!(restored("apply_patch", arguments), expected);
    }
}

#[test]
fn a_search_gets_an_object() {
    let expected =
        json!({ "type": "tool_search_call", "call_id": "a", "execution": "client", "arguments": { "query": "q" } });
    assert_eq!(restored("tool_search", r#"{"query":"q"}"#), expected);
}

#[test]
fn a_schema_has_an_object_and_no_union_at_its_root() {
    let branch = |tag, field: &str| json!({ "properties": { "kind": { "const": tag }, field: { "type": "string" } } });
    let tool = json!({ "type": "function", "name": "f", "parameters": { "oneOf": [branch(1, "a"), branch(2, "b")] } });
    let schema = &offered(json!({ "tools": [tool] }))[0]["input_schema"];
    assert_eq!((&schema["type"], schema.get("oneOf")), (&json!("object"), None));
    assert_eq!(schema["properties"], json!({ "kind": {}, "a": { "type": "string" }, "b": { "type": "string" } }));
    assert!(schema["description"].as_str().unwrap().contains(r#""const":2"#));
}
