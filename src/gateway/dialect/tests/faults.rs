//! What a gateway's errors mean, and what is learnt from them.

use std::time::Duration;

use super::*;
use crate::event::ErrorCode::*;

#[test]
fn an_error_is_read_by_its_status_and_then_its_words() {
    let cases = [
        (400, r#"{"error":{"message":"prompt is too long: 9 tokens > 8 maximum"}}"#, ContextWindow),
        (500, r#"{"error":{"message":"Context size has been exceeded.","type":"server_error"}}"#, ContextWindow),
        (413, "", ContextWindow),
        (413, r#"{"error":{"message":"Too large for your tier","code":"rate_limit_exceeded"}}"#, RateLimited),
        (429, r#"{"error":{"message":"Pay up","code":"insufficient_quota"}}"#, QuotaExceeded),
        (429, r#"{"error":{"message":"Later","code":"resource_unavailable"}}"#, FlexUnavailable),
        (429, r#"[{"error":{"message":"You exceeded your quota","status":"RESOURCE_EXHAUSTED"}}]"#, RateLimited),
        (400, r#"{"error":{"message":"Your credit balance is too low"}}"#, QuotaExceeded),
        (402, r#"{"error":"No credits"}"#, QuotaExceeded),
        (400, r#"{"code":"invalid-argument","error":"Incorrect API key provided."}"#, Unauthorized),
        (401, r#"{"detail":"No quota for this key"}"#, Unauthorized),
        (403, r#"{"error":{"message":"No","code":"unsupported_country_region_territory"}}"#, RegionBlocked),
        (403, "No", Forbidden),
        (404, r#"{"error":{"type":"not_found_error","message":"model: x"}}"#, ModelNotFound),
        (400, r#"{"error":{"message":"Bad","param":"Not supported model x"}}"#, ModelNotFound),
        (400, r#"{"message":"x is not a valid model ID"}"#, ModelNotFound),
        (400, r#"{"error":{"message":"'max_tokens' is not supported with this model."}}"#, InvalidRequest),
        (404, r#"{"detail":"Not Found"}"#, EndpointNotFound),
        (400, r#"{"error":{"message":"No","code":"content_filter"}}"#, ContentRefused),
        (502, "upstream said status 403: invalid API key", ServerError),
        (529, "", Overloaded),
    ];
    for (status, body, code) in cases {
        let fault = classify(status, &Default::default(), body.as_bytes());
        assert_eq!((fault.code, fault.status), (code, Some(status)), "{body}");
        assert!(!fault.message.is_empty() && !fault.message.starts_with(['{', '[']), "{body}");
    }
}

#[test]
fn only_an_outage_a_rate_limit_or_a_spent_quota_goes_to_another_gateway() {
    let passed_on = |status| classify_words(Some(status), "").may_fail_over();
    assert!([402, 408, 429, 500, 503].into_iter().all(passed_on));
    assert!(![400, 401, 403, 404, 413].into_iter().any(passed_on));
}

#[test]
fn the_wait_comes_from_a_header_or_from_the_words() {
    let wait = |headers: &[(&str, &str)], body: &str| {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        classify(429, &headers, body.as_bytes()).retry_after.map(|wait| Duration::as_millis(&wait))
    };
    assert_eq!(wait(&[("retry-after", "17")], "try again in 1s"), Some(17_000));
    assert_eq!(wait(&[("retry-after", "1"), ("retry-after-ms", "250")], ""), Some(250));
    assert_eq!(wait(&[("retry-after", "1"), ("retry-after-ms", "0")], ""), Some(1000));
    assert_eq!(wait(&[("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT")], ""), Some(0));
    assert_eq!(wait(&[("retry-after", "-1e999")], "Please try again in 1m30.5s."), Some(90_500));
    assert_eq!(wait(&[], "Slow down"), None);
}

#[test]
fn learning_from_the_same_refusal_ends() {
    let everything = "encrypted namespace adaptive effort signature image json_schema stream_options max_tokens: 2 > 1";
    for first in every_upstream() {
        let attempts = std::iter::successors(Some(first), |upstream| upstream.refusing(everything));
        assert!((2..10).contains(&attempts.take(10).count()));
    }
}

#[test]
fn a_refused_effort_is_an_error_unless_it_was_meant_for_another_model() {
    let refusal = "reasoning_effort is not supported";
    assert!(upstream(Chat, "m").refusing(refusal).is_none());
    let fallback = Upstream { replacement: Some("m"), ..upstream(Chat, "gpt-5.5") }.refusing(refusal).unwrap();
    assert_eq!(fallback.body(json!({ "reasoning": { "effort": "low" } })).get("reasoning_effort"), None);
}

#[test]
fn a_refused_schema_goes_into_the_prompt() {
    let text = json!({ "text": { "format": { "name": "out", "schema": { "title": "SCHEMA" } } } });
    for upstream in &every_upstream()[1..] {
        let body = upstream.refusing("json_schema is not supported").unwrap().body(text.clone()).to_string();
        assert!(body.contains(r#"\"SCHEMA\""#) && !body.contains("json_schema"), "{body}");
    }
}

#[test]
fn a_schema_that_would_stop_every_call_goes_into_the_prompt() {
    let format = json!({ "format": { "schema": { "title": "SCHEMA" } } });
    let fields = json!({ "text": format, "tools": tools() });
    let is_enforced =
        |upstream: Upstream, fields: &Value| upstream.body(fields.clone()).get("response_format").is_some();
    let vllm = hyper::HeaderMap::from_iter([(hyper::header::SERVER, "uvicorn".parse().unwrap())]);
    let after_vllm = |upstream: Upstream| upstream.request(fields.clone()).shape.after_headers(&vllm);

    let unknown = upstream(Chat, "m");
    let known = Upstream { quirks: after_vllm(unknown).unwrap().lasting(), ..unknown };
    assert!(is_enforced(unknown, &fields) && is_enforced(known, &json!({ "text": format })));
    assert!(!is_enforced(known, &fields) && !is_enforced(unknown.at("http://localhost:11434/v1"), &fields));
    assert!(known.body(fields.clone())["messages"][0].to_string().contains("SCHEMA"));
    assert_eq!((after_vllm(known), after_vllm(upstream(Chat, "gpt-5.5"))), (None, None));
}

#[test]
fn a_long_message_is_never_cut_inside_a_key() {
    let message = classify_words(Some(500), &format!("{} sk-{}", "word ".repeat(395), "x".repeat(99))).message;
    assert!(message.starts_with("word word") && !message.contains("sk-"));
}

#[test]
fn a_plans_usage_limit_says_when_it_ends() {
    let error = json!({ "type": "usage_limit_reached", "resets_at": jiff::Timestamp::now().as_second() + 3600 });
    let fault = classify_words(Some(429), &json!({ "error": error }).to_string());
    assert_eq!(fault.code, UsageLimit);
    assert!((3000..=3600).contains(&fault.retry_after.unwrap().as_secs()));
}

#[test]
fn openais_refusal_of_tools_with_an_effort_names_the_cure() {
    let refusal = "Function tools with reasoning_effort are not supported for gpt-5.5 in /v1/chat/completions.";
    let cure = classify_words(Some(400), refusal).cure();
    assert_eq!(cure, Some(r#"Set the provider's wire_api to "responses", or reasoningEffort to "none"."#));
}

#[test]
fn a_response_that_fails_for_its_input_is_not_retried() {
    let code_of = |code| Fault::of_event(&json!({ "code": code, "message": "No." })).code;
    for code in ["invalid_image", "invalid_base64_image", "image_too_large", "data_residency_mismatch"] {
        assert_eq!(code_of(code), InvalidRequest, "{code}");
    }
    assert_eq!(["bio_policy", "image_content_policy_violation"].map(code_of), [ContentRefused; 2]);
}
