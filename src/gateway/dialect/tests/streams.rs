//! What holds for the stream of every dialect.

use super::*;

#[test]
fn a_reply_is_the_same_in_any_chunks_and_with_any_framing() {
    for upstream in every_upstream() {
        let clean = stream(&whole_reply(upstream.dialect));
        let framings = [
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            clean.replace("\n\n", "\n").replace("data: ", ": comment\nevent: x\ndata:"),
            clean.replace("data: {", "data: {\ndata: "),
            format!("data: ping\n\n{}", clean.trim_end()),
        ];
        for (framed, size) in framings.iter().flat_map(|framed| [(framed, 1), (framed, 4096)]) {
            let read = read_bytes(upstream.request(json!({})).reader, framed.as_bytes(), size);
            assert_eq!((read.code(), read.text(), read.reasoning()), (None, "Hé".into(), "Hm".into()), "{framed}");
            assert_eq!(read.calls(), [call("a", "run", "{}")]);
        }
    }
}

#[test]
fn a_stream_cut_at_any_byte_fails_and_leaves_nothing_for_the_next_request() {
    for upstream in every_upstream() {
        let whole = stream(&whole_reply(upstream.dialect));
        let untouched = upstream.body(json!({ "input": [user("Go."), user("More.")] }));
        for length in "data:".len()..whole.trim_end().len() {
            let read = read_bytes(upstream.request(json!({})).reader, &whole.as_bytes()[..length], 4096);
            assert_eq!(read.code(), Some(ErrorCode::StreamCut), "{length} bytes of {whole}");
            assert!(read.events.iter().all(|event| event["type"] != "response.completed"));
            assert_eq!(upstream.body(read.next()), untouched);
        }
    }
}

#[test]
fn text_goes_out_at_once_and_a_held_call_shows_life() {
    for upstream in every_upstream() {
        let mut reader = upstream.request(json!({})).reader;
        let mut push = |event: &Value| {
            let mut out = Vec::new();
            reader.push(stream(std::slice::from_ref(event)).as_bytes(), &mut out);
            events_of(&out).pop().unwrap()
        };
        let reply = whole_reply(upstream.dialect);
        let seen: Vec<_> = reply[..reply.len() - 1].iter().map(&mut push).collect();
        assert_eq!(seen[0]["delta"], "Hm");
        assert!(seen.iter().any(|event| event["delta"] == "Hé"));
        assert_eq!(seen[seen.len() - 1], json!({ "type": "response.in_progress" }));
    }
}

#[test]
fn a_ping_is_no_sign_of_life() {
    let mut out = Vec::new();
    let mut reader = upstream(Anthropic, "m").request(json!({})).reader;
    reader.push(b": waiting\n\ndata: {\"type\":\"ping\"}\n\n", &mut out);
    assert!(out.is_empty() && !reader.has_spoken());
}

#[test]
fn at_the_output_limit_the_text_stays_and_no_call_runs() {
    let details = json!({ "incomplete_details": { "reason": "max_output_tokens" } });
    for upstream in every_upstream() {
        let mut events = whole_reply(upstream.dialect);
        *events.last_mut().unwrap() = match upstream.dialect {
            Responses => json!({ "type": "response.incomplete", "response": details }),
            Chat => finish("length"),
            Anthropic => stop("max_tokens"),
        };
        let read = upstream.read(&events);
        assert_eq!((read.code(), read.text(), read.calls()), (Some(ErrorCode::IncompleteReply), "Hé".into(), vec![]));
    }
}

#[test]
fn reasoning_goes_back_only_to_the_upstream_that_made_it() {
    let others = every_upstream().map(|upstream| upstream.at("http://other.test/v1"));
    let upstreams = [&every_upstream()[..], &others, &[upstream(Chat, "another-model")]].concat();
    for (made_at, maker) in upstreams.iter().enumerate() {
        let next = maker.read(&whole_reply(maker.dialect)).next();
        for (sent_to, receiver) in upstreams.iter().enumerate() {
            let sent = receiver.body(next.clone()).to_string();
            assert_eq!(sent.matches("SIGNED").count(), usize::from(made_at == sent_to), "{sent}");
            assert_eq!(sent.contains("Hm"), made_at == sent_to);
            assert!(sent.contains("Hé") && !sent.contains("codex-host"));
        }
    }
}

#[test]
fn a_character_split_between_deltas_is_whole_in_the_message() {
    let half = |escape| json!(format!(r#"{{"choices":[{{"delta":{{"content":"{escape}"}}}}]}}"#));
    let events = stream(&[half(r"\ud83d"), half(r"\ude00"), half(r"\ud83d!"), finish("stop")]);
    let mut reader = upstream(Chat, "m").request(json!({})).reader;
    reader.push(events.as_bytes(), &mut Vec::new());
    let mut out = Vec::new();
    let read = Read { ending: reader.finish(&mut out), events: events_of(&out) };
    assert_eq!(read.text().replace('\u{fffd}', ""), "😀!");
}

#[test]
fn an_answer_that_is_no_stream_says_what_it_was() {
    let read = |body: &str| read_bytes(upstream(Chat, "m").request(json!({})).reader, body.as_bytes(), 9);
    assert_eq!(read("{\n\"error\": {\"message\": \"Invalid API key\"}\n}").code(), Some(ErrorCode::Unauthorized));
    let page = read("<html>\n<title>Sign in</title></html>").ending.fault.unwrap();
    assert_eq!(page.code, ErrorCode::EndpointNotFound);
    assert!(page.message.ends_with("Sign in"));
}

#[test]
fn a_reply_of_endless_items_is_stopped() {
    let calls = (0..5000).map(|index| delta(json!({ "tool_calls": [{ "index": index }] })));
    let reader = upstream(Chat, "m").request(json!({})).reader;
    let read = read_bytes(reader, stream(&calls.collect::<Vec<_>>()).as_bytes(), 1 << 20);
    assert_eq!(read.code(), Some(ErrorCode::OutputTooLarge));
}
