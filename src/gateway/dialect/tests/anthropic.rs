//! Anthropic's thinking, caching and counting.

use super::*;

fn claude() -> Upstream {
    upstream(Anthropic, "claude-opus-5")
}

fn with_effort(upstream: Upstream, effort: &str) -> Value {
    upstream.body(json!({ "reasoning": { "effort": effort } }))
}

#[test]
fn thinking_comes_back_unchanged_and_in_its_place() {
    let content = json!([
        { "type": "redacted_thinking", "data": "R" },
        { "type": "text", "text": "First." },
        { "type": "tool_use", "id": "a", "name": "run", "input": { "n": 1 } },
        { "type": "thinking", "thinking": "H\"m", "signature": "S" },
        { "type": "tool_use", "id": "b", "name": "run", "input": {} },
    ]);
    let read = claude().read(&[
        block(0, content[0].clone()),
        block(1, content[1].clone()),
        block(2, json!({ "type": "tool_use", "id": "a", "name": "run", "input": {} })),
        block_delta(2, json!({ "partial_json": "{\"n\":" })),
        block_delta(2, json!({ "partial_json": "1}" })),
        block(3, json!({ "type": "thinking", "thinking": "" })),
        block_delta(3, json!({ "thinking": "H\"m" })),
        block_delta(3, json!({ "signature": "S" })),
        block(4, content[4].clone()),
        stop("tool_use"),
    ]);
    assert_eq!(claude().body(read.next())["messages"][1]["content"], content);
}

#[test]
fn input_includes_the_cache_and_the_last_report_wins() {
    let first = json!({ "input_tokens": 0, "cache_read_input_tokens": 40, "cache_creation_input_tokens": 5 });
    let start = json!({ "type": "message_start", "message": { "model": "claude-x", "usage": first } });
    let mut last = stop("end_turn");
    last["usage"] = json!({ "input_tokens": 30, "cache_read_input_tokens": 10, "output_tokens": 7 });
    let read = claude().read(&[start.clone(), last]);
    assert_eq!((read.tokens(), read.ending.model.as_deref()), ([45, 10, 5, 7, 0], Some("claude-x")));

    let error = json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } });
    let failed = claude().read(&[start, error]);
    assert_eq!((failed.code(), failed.tokens()[0]), (Some(ErrorCode::Overloaded), 45));
}

#[test]
fn each_request_starts_with_the_last_and_marks_where_that_ended() {
    let steps = [
        vec![message("developer", "Rules."), user("Go.")],
        vec![call("a", "run", "{}"), output("a", json!("ok"))],
        vec![message("assistant", "Done."), message("developer", "New rules."), user("More.")],
        vec![call("a", "run", "{}"), output("a", json!([image()]))],
    ];
    let mark = r#","cache_control":{"type":"ephemeral"}"#;
    let mut earlier = String::new();
    for count in 1..=steps.len() {
        let sent = claude().request(json!({ "tools": tools(), "input": steps[..count].concat() })).body;
        let sent = str::from_utf8(&sent).unwrap();
        let marked: Vec<_> = sent.match_indices(mark).map(|(at, _)| sent[..at].replace(mark, "")).collect();
        assert_eq!(marked.len(), count.min(2) + 1);
        assert!(marked[0].ends_with("\"Rules.\""));
        assert!(count == 1 || marked[1] == earlier, "{sent}");
        earlier = marked[marked.len() - 1].clone();
    }
}

#[test]
fn effort_is_adaptive_thinking_or_a_budget_by_the_model() {
    let adaptive = with_effort(claude(), "minimal");
    assert_eq!(adaptive["thinking"]["type"], "adaptive");
    assert_eq!(adaptive["output_config"], json!({ "effort": "low" }));
    assert_eq!(with_effort(upstream(Anthropic, "claude-sonnet-4-6"), "high")["thinking"]["type"], "adaptive");
    assert_eq!(with_effort(claude(), "none")["thinking"], json!({ "type": "disabled" }));

    let always_thinks = r#""thinking.type.disabled" is not supported for this model. Thinking defaults to adaptive."#;
    assert!(claude().refusing(always_thinks).is_none());

    let alias = upstream(Anthropic, "alias").refusing("adaptive thinking is not supported on this model").unwrap();
    let older = ["claude-3-7-sonnet", "claude-sonnet-4-20250514", "claude-haiku-4-5"];
    for model in older.map(|model| upstream(Anthropic, model)).into_iter().chain([alias]) {
        let body = with_effort(Upstream { max_output_tokens: Some(8000), ..model }, "high");
        assert_eq!(body["thinking"], json!({ "type": "enabled", "budget_tokens": 6000 }));
        assert_eq!(body.get("output_config"), None);
    }
}

#[test]
fn the_default_output_limit_gives_way_to_the_models() {
    let refusal = "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens";
    assert_eq!(claude().refusing(refusal).unwrap().body(json!({}))["max_tokens"], 8192);
    assert!(Upstream { max_output_tokens: Some(32_000), ..claude() }.refusing(refusal).is_none());
}

#[test]
fn another_models_ids_are_made_valid_and_unique() {
    let step = [call("functions.run:0", "run", "{}"), output("functions.run:0", json!(""))];
    let body = claude().body(json!({ "input": ([&[user("Go.")][..], &step, &step].concat()) }));
    let id = |index: usize, key: &str| body["messages"][index]["content"][0][key].as_str().unwrap();
    assert!(id(1, "id").starts_with("toolu_") && id(1, "id") != id(3, "id"));
    assert_eq!([id(1, "id"), id(3, "id")], [id(2, "tool_use_id"), id(4, "tool_use_id")]);
}
