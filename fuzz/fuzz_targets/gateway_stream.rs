//! Whatever a gateway streams, Codex gets JSON events, no call of a failed reply, and a history that every
//! dialect can write as JSON. The first byte picks the upstream, and the second the size of the chunks.
#![no_main]

use codex_host::gateway::dialect::{Dialect, Quirks, Request, Target, classify_words, translate_request};
use serde_json::value::RawValue;
use serde_json::{Value, json};

const UPSTREAMS: [(Dialect, &str); 4] =
    [(Dialect::Responses, "gpt-5.5"), (Dialect::Responses, "m"), (Dialect::Chat, "m"), (Dialect::Anthropic, "m")];

fn translate((dialect, model): (Dialect, &str), body: Vec<u8>) -> Option<Request> {
    let address = &"http://gateway.test".parse().unwrap();
    let quirks = Quirks::default();
    let storage = Default::default();
    let target =
        Target { dialect, identity: "", address, model: Some(model), max_output_tokens: None, quirks, storage };
    translate_request(&body.into(), &target).ok()
}

fn request(upstream: (Dialect, &str), input: &[Value]) -> Option<Request> {
    let tools = json!([
        { "type": "custom", "name": "apply_patch" },
        { "type": "tool_search" },
        { "type": "namespace", "name": "mcp__a", "tools": [{ "type": "function", "name": "run" }] },
    ]);
    translate(upstream, json!({ "model": "m", "tools": tools, "input": input }).to_string().into())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [pick, size, stream @ ..] = input else { return };
    let upstream = UPSTREAMS[usize::from(*pick) % UPSTREAMS.len()];
    // The same bytes as a request: if they are JSON, so is their translation.
    if let (Some(sent), Ok(_)) = (translate(upstream, stream.to_vec()), serde_json::from_slice::<Value>(stream)) {
        serde_json::from_slice::<&RawValue>(&sent.body).unwrap();
    }

    let mut reader = request(upstream, &[]).unwrap().reader;
    let mut out = Vec::new();
    for chunk in stream.chunks(usize::from(*size) + 1) {
        reader.push(chunk, &mut out);
    }
    let ending = reader.finish(&mut out);

    let mut history = Vec::new();
    let mut has_completed = false;
    for line in str::from_utf8(&out).unwrap().split_terminator("\n\n") {
        let data = line.strip_prefix("data: ").unwrap();
        assert!(!data.contains(['\n', '\r']));
        serde_json::from_str::<&RawValue>(data).unwrap();
        has_completed |= data.starts_with(r#"{"type":"response.completed""#);
        if data.starts_with(r#"{"type":"response.output_item.done""#) {
            history.push(serde_json::from_str::<Value>(data).unwrap()["item"].take());
        }
    }
    assert_eq!(has_completed, ending.fault.is_none());
    let calls = ["function_call", "custom_tool_call", "tool_search_call"];
    assert!(has_completed || history.iter().all(|item| calls.iter().all(|call| item["type"] != *call)));

    for next in UPSTREAMS.into_iter().filter_map(|upstream| request(upstream, &history)) {
        serde_json::from_slice::<&RawValue>(&next.body).unwrap();
    }
    assert!(!classify_words(Some(400), &String::from_utf8_lossy(stream)).message.is_empty());
});
