//! The vendors behind Chat Completions.

use super::*;

fn read(events: &[Value]) -> Read {
    upstream(Chat, "m").read(events)
}

fn calling(call: Value) -> Value {
    delta(json!({ "tool_calls": [call] }))
}

fn used(usage: Value) -> Read {
    read(&[finish("stop"), json!({ "choices": [], "usage": usage })])
}

#[test]
fn parallel_calls_are_told_apart_by_index_or_by_id() {
    let part = |index: Option<u8>, id: &str, name: &str, arguments: &str| {
        calling(json!({ "index": index, "id": id, "function": { "name": name, "arguments": arguments } }))
    };
    let (one, two) = (Some(1), Some(2));
    let streams = [
        // Interleaved, with empty ids and names after the first.
        vec![part(one, "a", "run", "{\"n\":"), part(two, "b", "run", ""), part(one, "", "", "1}")],
        // Gemini has no index.
        vec![part(None, "a", "run", "{\"n\":1}"), part(None, "b", "run", "null")],
        // One index for all, and the name repeated.
        vec![part(one, "a", "run", "{\"n\":"), part(one, "a", "run", "1}"), part(one, "b", "run", "{}")],
    ];
    for mut events in streams {
        events.push(finish("stop"));
        assert_eq!(read(&events).calls(), [call("a", "run", "{\"n\":1}"), call("b", "run", "{}")]);
    }
}

#[test]
fn a_call_gets_a_new_id_if_it_has_none_or_one_of_the_history() {
    let reader = upstream(Chat, "m").request(json!({ "input": [user("Go."), call("call_0", "run", "{}")] })).reader;
    let events = [
        calling(json!({ "index": 0, "id": "call_0", "function": { "name": "run", "arguments": { "n": 1 } } })),
        calling(json!({ "index": 1, "function": { "name": "run" } })),
        finish("tool_calls"),
    ];
    let calls = read_bytes(reader, stream(&events).as_bytes(), 64).calls();
    assert!(calls.iter().all(|call| call["call_id"].as_str().unwrap().len() == 37));
    assert_ne!(calls[0]["call_id"], calls[1]["call_id"]);
    assert_eq!(calls[0]["arguments"], "{\"n\":1}");
}

#[test]
fn without_a_finish_reason_the_reply_must_look_whole() {
    let end = json!("[DONE]");
    let usage = json!({ "choices": [], "usage": { "completion_tokens": 1 } });
    let text = delta(json!({ "content": "Hi" }));
    let run = |arguments: &str| calling(json!({ "function": { "name": "run", "arguments": arguments } }));
    for whole in [text.clone(), run("{}")] {
        assert_eq!(read(&[whole, usage.clone(), end.clone()]).code(), None);
    }
    let running_count = json!({ "choices": text["choices"], "usage": usage["usage"] });
    let cuts = [
        vec![],
        vec![text.clone()],
        vec![running_count],
        vec![usage.clone(), text],
        vec![run("{}")],
        vec![run(""), usage.clone()],
        vec![run("{\"n\":"), usage],
    ];
    for mut events in cuts {
        events.push(end.clone());
        let read = read(&events);
        assert_eq!((read.code(), read.items()), (Some(ErrorCode::StreamCut), vec![]), "{events:?}");
    }
}

#[test]
fn reasoning_goes_back_in_the_field_that_it_came_in() {
    for field in ["reasoning_content", "reasoning"] {
        let read = read(&[delta(json!({ field: "H" })), delta(json!({ field: "m", "content": "Hi" })), finish("stop")]);
        assert_eq!(read.reasoning(), "Hm");
        let sent = upstream(Chat, "m").body(read.next());
        assert_eq!(sent["messages"][1], json!({ "role": "assistant", "content": "Hi", field: "Hm" }));
    }
}

#[test]
fn openrouters_fragments_are_joined_with_their_signature() {
    let detail = |key: &str, value: &str| json!([{ "type": "reasoning.text", "index": 0, key: value }]);
    let read = read(&[
        delta(json!({ "reasoning": "H", "reasoning_details": detail("text", "H") })),
        delta(json!({ "reasoning": "m", "reasoning_details": detail("text", "m") })),
        delta(json!({ "reasoning_details": detail("signature", "S"), "content": "Hi" })),
        delta(json!({ "reasoning_details": [{ "type": "reasoning.encrypted", "index": 0, "data": "D" }] })),
        finish("stop"),
    ]);
    assert_eq!(read.reasoning(), "Hm");
    let expected = json!([
        { "type": "reasoning.text", "index": 0, "text": "Hm", "signature": "S" },
        { "type": "reasoning.encrypted", "index": 0, "data": "D" },
    ]);
    assert_eq!(upstream(Chat, "m").body(read.next())["messages"][1]["reasoning_details"], expected);
}

#[test]
fn mistrals_content_may_be_a_list() {
    let content = json!([{ "type": "thinking", "thinking": [{ "text": "Hm" }] }, { "type": "text", "text": "4" }]);
    let read = read(&[delta(json!({ "content": content })), delta(json!({ "content": "2" })), finish("stop")]);
    assert_eq!((read.reasoning(), read.text()), ("Hm".into(), "42".into()));
}

#[test]
fn geminis_signatures_go_back_on_their_call_and_their_message() {
    let extra = |signature| json!({ "google": { "thought_signature": signature } });
    let read = read(&[
        calling(json!({ "id": "a", "function": { "name": "run" }, "extra_content": extra("CALL") })),
        delta(json!({ "extra_content": extra("TEXT") })),
        finish("stop"),
    ]);
    let own = &upstream(Chat, "m").body(read.next())["messages"][1];
    assert_eq!((&own["extra_content"], &own["tool_calls"][0]["extra_content"]), (&extra("TEXT"), &extra("CALL")));
    let google = upstream(Chat, "m").at("https://generativelanguage.googleapis.com/v1beta/openai");
    let foreign = &google.body(read.next())["messages"][1]["tool_calls"][0];
    assert_eq!(foreign["extra_content"], extra("skip_thought_signature_validator"));
}

#[test]
fn a_refusal_is_text_and_a_filter_is_a_fault() {
    let refused = read(&[delta(json!({ "refusal": "No." })), finish("stop")]);
    assert_eq!((refused.text(), refused.ending.is_refusal), ("No.".into(), true));
    assert_eq!(read(&[finish("content_filter")]).code(), Some(ErrorCode::ContentRefused));
}

#[test]
fn an_error_after_the_finish_reason_wins_and_keeps_its_usage() {
    let error = json!({ "error": { "code": 429, "message": "Slow" }, "usage": { "prompt_tokens": 9 } });
    let read = read(&[delta(json!({ "content": "Hi" })), finish("stop"), error, json!("[DONE]")]);
    assert_eq!((read.code(), read.tokens()[0], read.text()), (Some(ErrorCode::RateLimited), 9, String::new()));
}

#[test]
fn tokens_are_counted_as_codex_counts_them() {
    let hidden_reasoning = json!({ "prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 20 });
    assert_eq!(used(hidden_reasoning).tokens(), [10, 0, 0, 10, 8]);
    let deepseek = json!({ "prompt_tokens": 10, "prompt_cache_hit_tokens": 4, "completion_tokens": 2 });
    assert_eq!(used(deepseek).tokens(), [10, 4, 0, 2, 0]);
    let cache_apart = json!({ "prompt_tokens": 3, "cache_read_input_tokens": 4, "cache_creation_input_tokens": 5 });
    assert_eq!(used(cache_apart).tokens(), [12, 4, 5, 0, 0]);
    assert!(read(&[finish("stop")]).ending.usage.is_none());
}

#[test]
fn the_gateways_own_cost_is_in_dollars() {
    let cost = |usage| used(usage).ending.cost_usd;
    assert_eq!(cost(json!({ "cost": 0.25, "cost_details": { "upstream_inference_cost": 0.25 } })), Some(0.25));
    let own_key = json!({ "cost": 0.25, "is_byok": true, "cost_details": { "upstream_inference_cost": 5 } });
    assert_eq!(cost(own_key), Some(5.25));
    assert_eq!(cost(json!({ "cost_in_usd_ticks": 5_000_000_000_u64 })), Some(0.5));
    assert_eq!(cost(json!({ "cost_in_usd_ticks": 0 })), None);
}

#[test]
fn effort_has_each_vendors_name() {
    let body = |address| upstream(Chat, "m").at(address).body(json!({ "reasoning": { "effort": "high" } }));
    assert_eq!(body("https://example.test/v1")["reasoning_effort"], "high");
    assert_eq!(body("https://openrouter.ai/api/v1")["reasoning"], json!({ "effort": "high" }));
    assert_eq!(body("https://notopenrouter.ai/api/v1")["reasoning"], Value::Null);
    assert_eq!(body("https://api.deepseek.com")["thinking"], json!({ "type": "enabled" }));
    assert_eq!(body("https://dashscope.aliyuncs.com/v1")["enable_thinking"], true);
}

#[test]
fn the_output_limit_has_the_name_that_the_model_takes() {
    let limited = |model| Upstream { max_output_tokens: Some(9), ..upstream(Chat, model) };
    assert_eq!(limited("openai/gpt-5.5").body(json!({}))["max_completion_tokens"], 9);
    assert_eq!(limited("gpt-oss-20b").body(json!({}))["max_tokens"], 9);
    let taught = limited("alias").refusing("Use 'max_completion_tokens' instead.").unwrap();
    assert_eq!(taught.body(json!({}))["max_completion_tokens"], 9);
}
