//! OpenAI's own Responses API, and the servers that copy it loosely.

use super::*;

fn openai() -> Upstream {
    upstream(Responses, "gpt-5.5")
}

fn with_id(mut item: Value, id: &str) -> Value {
    item["id"] = id.into();
    item
}

#[test]
fn openais_models_get_codexs_request_byte_for_byte() {
    let body = json!({ "model": "gpt-5.5", "input": [user("Go.")], "tools": tools(), "new_field": 1 }).to_string();
    let request = openai().translate(&body).unwrap();
    assert!(request.is_native && request.body == body);

    let fallback = Upstream { replacement: Some("gpt-5.4"), max_output_tokens: Some(9), ..openai() };
    let expected = body.replace(r#""gpt-5.5""#, r#""gpt-5.4","max_output_tokens":9"#);
    assert_eq!(fallback.translate(&body).unwrap().body, expected);
}

#[test]
fn a_server_that_refuses_or_skips_native_tools_gets_plain_ones() {
    let is_plain = |upstream: Upstream| !upstream.request(json!({})).is_native;
    assert!(is_plain(upstream(Responses, "gpt-oss-20b")));
    assert!(is_plain(openai().refusing("Cannot determine type of 'item'").unwrap()));
    assert!(is_plain(openai().refusing("tools.3.type: Invalid literal value").unwrap()));
    assert!(openai().refusing("Unsupported value: 'xhigh'").is_none());

    let headers = hyper::HeaderMap::from_iter([(hyper::header::SERVER, "llama.cpp".parse().unwrap())]);
    let quirks = openai().request(json!({})).shape.after_headers(&headers).unwrap();
    assert_eq!(Upstream { quirks, ..openai() }.request(json!({})).shape.after_headers(&headers), None);
}

#[test]
fn reasoning_stored_without_a_seal_is_left_out_with_the_ids_that_need_it() {
    let stored = json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "OLD" });
    let prompt = with_id(user("Go."), "msg_1");
    let input = json!([stored, with_id(call("a", "run", "{}"), "fc_1"), output("a", json!("ok")), prompt]);
    let sent = openai().body(json!({ "input": input }));
    assert_eq!(sent["input"], json!([call("a", "run", "{}"), output("a", json!("ok")), prompt]));
}

#[test]
fn reasoning_that_nothing_follows_is_left_out() {
    let reasoning = done(json!({ "type": "reasoning", "encrypted_content": "SIGNED" }));
    for upstream in [openai(), upstream(Responses, "m")] {
        let lone = upstream.read(&[reasoning.clone(), completed()]);
        assert!(!upstream.body(lone.next()).to_string().contains("SIGNED"));
        let last = upstream.read(&[done(message("assistant", "Hi")), reasoning.clone(), completed()]);
        assert_eq!(upstream.body(last.next())["input"][1]["encrypted_content"], "SIGNED");
    }
}

#[test]
fn a_compaction_goes_back_only_to_its_maker() {
    let compaction = json!({ "type": "compaction", "encrypted_content": "SUMMARY" });
    let next = openai().read(&[done(compaction.clone()), completed()]).next();
    assert_eq!(openai().body(next.clone())["input"][1], compaction);
    for other in [openai().at("http://other.test"), upstream(Chat, "m")] {
        let sent = other.body(next.clone()).to_string();
        assert!(!sent.contains("SUMMARY") && sent.contains("Another model summarized"));
    }
    assert_eq!(openai().body(json!({ "input": [compaction] }))["input"][0], compaction);
}

#[test]
fn what_codex_would_drop_is_mended() {
    let read = openai().read(&[
        done(json!({ "type": "message", "content": [{ "type": "refusal", "refusal": "No." }] })),
        done(json!({ "type": "function_call", "call_id": "a", "name": "run", "arguments": { "n": 1 } })),
        json!({ "type": "response.completed", "response": { "usage": { "input_tokens": 3, "output_tokens_details": {} } } }),
    ]);
    assert_eq!((read.text(), read.ending.is_refusal), ("No.".into(), true));
    assert_eq!(read.calls(), [call("a", "run", "{\"n\":1}")]);
    let response = &read.events[read.events.len() - 1]["response"];
    assert!(response["id"].is_string());
    assert_eq!(response["usage"]["total_tokens"], 3);
    assert_eq!(response["usage"]["output_tokens_details"]["reasoning_tokens"], 0);
}

#[test]
fn items_that_only_the_last_event_has_are_delivered_once() {
    let items = [call("a", "run", "{}"), with_id(message("assistant", "Hi!"), "msg_2"), call("b", "run", "{}")];
    let read = openai().read(&[
        done(items[0].clone()),
        json!({ "type": "response.output_text.delta", "item_id": "msg_1", "delta": "Hi" }),
        json!({ "type": "response.completed", "response": { "output": items } }),
    ]);
    assert_eq!((read.text(), read.calls().len()), ("Hi!".into(), 2));
    assert_eq!(read.items()[1]["id"], "msg_1");
}

#[test]
fn ids_that_change_with_every_event_are_one_message() {
    let text = |id| json!({ "type": "response.output_text.delta", "item_id": id, "output_index": 0, "delta": id });
    let mut last = done(with_id(message("assistant", "ab"), "c"));
    last["output_index"] = 0.into();
    let items = openai().read(&[text("a"), text("b"), last, completed()]).items();
    assert_eq!((items.len(), &items[0]["id"]), (1, &json!("a")));
}

#[test]
fn a_message_is_completed_before_the_next_one_streams() {
    let text = json!({ "type": "response.output_text.delta", "delta": "Two" });
    let read = openai().read(&[done(message("assistant", "One")), done(call("a", "run", "{}")), text]);
    assert_eq!((read.code(), read.text(), read.calls()), (Some(ErrorCode::StreamCut), "One".into(), vec![]));
}

#[test]
fn an_error_event_keeps_its_words_in_any_shape() {
    let error = json!({ "code": "insufficient_quota", "message": "Pay up" });
    let shapes = [
        json!({ "type": "error", "code": "insufficient_quota", "message": "Pay up" }),
        json!({ "type": "error", "error": error }),
        json!({ "error": error }),
        json!({ "type": "response.failed", "response": { "error": error } }),
    ];
    for event in shapes {
        assert_eq!(openai().read(&[event]).ending.fault, Some(Fault::new(ErrorCode::QuotaExceeded, "Pay up")));
    }
}

#[test]
fn each_call_runs_once_and_in_order_whatever_the_events_repeat() {
    let run = |id: &str, n: u8| call(id, "run", &format!(r#"{{"n":{n}}}"#));
    let cases = [
        (vec![run("b", 2)], vec![run("a", 1), run("b", 2)], vec![1, 2]),
        (vec![run("b", 2)], vec![run("x", 1), call("y", "run", r#"{ "n": 2 }"#)], vec![1, 2]),
        (vec![run("0", 2)], vec![run("0", 1), run("1", 2)], vec![1, 2]),
        (vec![run("b", 2)], vec![run("a", 1), call("b", "run", "")], vec![1, 2]),
        (vec![run("a", 1), run("b", 2)], vec![run("b", 2)], vec![1, 2]),
        (vec![run("a", 1), run("a", 1)], vec![], vec![1]),
        (vec![run("a", 1)], vec![run("a", 1), run("a", 1)], vec![1]),
        (vec![with_id(run("", 1), "fc_1"), with_id(run("", 1), "fc_1")], vec![], vec![1]),
        (vec![run("a", 1), run("a", 2)], vec![run("a", 1), run("a", 2)], vec![1, 2]),
        (vec![run("b", 1)], vec![run("a", 1), run("b", 1)], vec![1, 1]),
    ];
    for (finished, listed, expected) in cases {
        let mut events: Vec<_> = finished.into_iter().map(done).collect();
        events.push(json!({ "type": "response.completed", "response": { "output": listed } }));
        let ran: Vec<_> = openai().read(&events).calls().iter().map(|call| call["arguments"].clone()).collect();
        let expected: Vec<_> = expected.into_iter().map(|n| run("", n)["arguments"].clone()).collect();
        assert_eq!(ran, expected, "{events:?}");
    }
}

#[test]
fn a_fallback_that_refuses_the_effort_is_asked_without_it() {
    let fallback = Upstream { replacement: Some("gpt-4.1"), ..openai() };
    let fallback = fallback.refusing("Unsupported parameter: 'reasoning.effort' is not supported.").unwrap();
    let settings = json!({ "reasoning": { "effort": "low", "summary": "auto" }, "text": { "verbosity": "low" } });
    let sent = fallback.body(settings);
    assert_eq!((sent.get("reasoning"), sent.get("text")), (None, None));
}

#[test]
fn a_compaction_is_given_up_only_if_it_is_refused_without_the_reasoning_too() {
    let refusal = "The encrypted content could not be verified.";
    let once = openai().refusing(refusal).unwrap();
    let twice = once.refusing(refusal).unwrap();
    let unsealed = json!({ "type": "compaction", "encrypted_content": "SUMMARY" });
    for history in [openai().read(&[done(unsealed.clone()), completed()]).next(), json!({ "input": [unsealed] })] {
        assert!(once.body(history.clone()).to_string().contains("SUMMARY"));
        let sent = twice.body(history).to_string();
        assert!(!sent.contains("SUMMARY") && sent.contains("Another model summarized"));
    }
    assert_eq!(twice.quirks.lasting(), Quirks::default());
}

#[test]
fn one_bad_tool_does_not_turn_native_tools_off() {
    for refusal in [
        "Invalid schema for function 'customer': schema must have type 'object'. (tools[3].parameters)",
        "Invalid 'tools[3].name': string too long.",
        "Invalid 'tools': array too long.",
    ] {
        assert!(openai().refusing(refusal).is_none(), "{refusal}");
    }
}

#[test]
fn an_error_event_ends_the_reply_without_waiting_for_the_connection() {
    let error = json!({ "type": "error", "code": "insufficient_quota", "message": "Pay up" });
    let failed = json!({ "type": "response.failed", "response": { "usage": { "input_tokens": 3 } } });
    for (events, tokens) in [(vec![error.clone()], None), (vec![error, failed], Some(3))] {
        let mut reader = openai().request(json!({})).reader;
        assert!(reader.push(stream(&events).as_bytes(), &mut Vec::new()));
        let ending = reader.finish(&mut Vec::new());
        assert_eq!(ending.fault, Some(Fault::new(ErrorCode::QuotaExceeded, "Pay up")));
        assert_eq!(ending.usage.map(|usage| usage.input_tokens), tokens);
    }
}
