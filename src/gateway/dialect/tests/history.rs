//! Codex's history, in the order that other APIs demand.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Each chat message as "role: content".
fn lines(upstream: Upstream, input: Value) -> Vec<String> {
    let body = upstream.body(json!({ "input": input }));
    let line = |message: &Value| {
        let content = message["content"].as_str().map_or_else(|| message["content"].to_string(), str::to_owned);
        format!("{}: {}", message["role"].as_str().unwrap(), content.replace("\n\n", "|"))
    };
    body["messages"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn results_follow_their_calls_and_later_rules_stay_in_place() {
    let input = json!([
        message("developer", "A"),
        message("developer", "B"),
        user("Go."),
        call("a", "run", "{}"),
        message("assistant", "Between."),
        call("b", "run", "{}"),
        call("lost", "run", "{}"),
        output("b", json!("2")),
        message("developer", "Later."),
        output("a", json!("1")),
        output("a", json!("more")),
        message("assistant", "Done."),
        output("b", json!("late")),
        message("assistant", "Seen."),
    ]);
    let expected = [
        "system: A|B",
        "user: Go.",
        "assistant: Between.",
        "tool: 1|more",
        "tool: 2",
        "tool: aborted",
        "user: Later.",
        "assistant: Done.",
        "user: [More output from an earlier tool call:]|late",
        "assistant: Seen.",
        "user: Continue.",
    ];
    assert_eq!(lines(upstream(Chat, "m"), input), expected);
}

#[test]
fn a_results_image_moves_to_a_user_message_or_is_withheld_from_a_model_without_eyes() {
    let input = json!([user("Go."), call("a", "run", "{}"), output("a", json!([image()]))]);
    let seeing = lines(upstream(Chat, "m"), input.clone());
    assert_eq!(
        seeing[3],
        r#"user: [{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA","detail":"high"}}]"#
    );

    let blind = upstream(Chat, "m").refusing("unknown variant `image_url`").unwrap();
    assert_eq!(lines(blind, input)[2..], ["tool: [An image, which this model cannot be shown.]"]);
    let prompt = json!([{ "type": "message", "role": "user", "content": [image()] }]);
    assert!(lines(blind, prompt)[0].contains("AAAA"));
    assert_eq!(blind.quirks.lasting(), Quirks::default());
}

#[test]
fn a_prompt_whose_image_was_refused_does_not_fail_the_next() {
    let blind = upstream(Chat, "m").refusing("unknown variant `image_url`").unwrap();
    let input = json!([{ "type": "message", "role": "user", "content": [image()] }, user("Never mind.")]);
    assert_eq!(lines(blind, input), ["user: [An image, which this model cannot be shown.]|Never mind."]);
}

#[test]
fn a_call_with_broken_arguments_does_not_spoil_later_requests() {
    let body = upstream(Anthropic, "m").body(json!({ "input": [user("Go."), call("a", "run", "{\"n\":")] }));
    assert_eq!(body["messages"][1]["content"][0]["input"], json!({ "invalid_json": "{\"n\":" }));
}

#[test]
fn a_request_that_cannot_be_read_is_refused_without_being_quoted() {
    for upstream in every_upstream() {
        let fault = upstream.translate(r#"{"model":"gpt-5.5","input":["sk-secret"]}"#).err().unwrap();
        assert!(fault.code == ErrorCode::InvalidRequest && !fault.message.contains("sk-"));
    }
}

fn any_item() -> impl Strategy<Value = Value> {
    (0..7, "[ab]", any::<String>()).prop_map(|(kind, id, text)| match kind {
        0 => user(&text),
        1 => message("assistant", &text),
        2 => message("developer", &text),
        3 => call(&id, &text, &text),
        4 => json!({ "type": "custom_tool_call", "call_id": id, "name": "exec", "input": text }),
        5 => json!({ "type": "reasoning", "summary": [], "encrypted_content": text }),
        _ => output(&id, json!([{ "type": "input_text", "text": text }, image()])),
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_history_is_json_in_which_turns_alternate_and_calls_are_answered(input in prop::collection::vec(any_item(), 0..12)) {
        let [.., body] = every_upstream().map(|upstream| upstream.body(json!({ "input": input })));
        let messages = body["messages"].as_array().unwrap();
        prop_assert_eq!(messages.len() % 2, 1);
        let ids = |message: &Value, key: &str| -> Vec<Value> {
            message["content"].as_array().unwrap().iter().filter_map(|block| block.get(key).cloned()).collect()
        };
        for (index, message) in messages.iter().enumerate() {
            prop_assert_eq!(&message["role"], ["user", "assistant"][index % 2]);
            prop_assert!(!ids(message, "type").is_empty());
            if index % 2 == 1 {
                prop_assert_eq!(ids(message, "id"), ids(&messages[index + 1], "tool_use_id"));
            }
        }
    }
}
