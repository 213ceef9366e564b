//! Reads what an upstream says when it fails, and says it to Codex.

use std::sync::LazyLock;
use std::time::Duration;

use hyper::HeaderMap;
use regex_lite::Regex;
use serde_json::{Value, json};

use super::{sse, usage};
use crate::event::ErrorCode::{self, *};
use crate::event::{Failure, Usage};

const MAX_MESSAGE: usize = 2000;

/// Why an attempt gave no whole reply.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub code: ErrorCode,
    /// The upstream's own words where it had any. They may quote a key.
    pub message: String,
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
}

impl Fault {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), status: None, retry_after: None }
    }

    /// An outage, a rate limit or a spent quota. A refused request or key is not passed on.
    pub fn may_fail_over(&self) -> bool {
        self.code.is_retryable() || self.code == QuotaExceeded
    }

    pub fn cure(&self) -> Option<&'static str> {
        match self.code {
            Unauthorized => Some("Check the gateway's key."),
            ModelNotFound => Some("Set model to one that the gateway has."),
            EndpointNotFound => Some("Check the provider's base_url, which usually ends in /v1, and its wire_api."),
            ContextWindow => Some(
                "The thread no longer fits the model's context window. Set its contextWindow in models, so that Codex compacts in time.",
            ),
            IncompleteReply => Some("Raise the model's maxOutputTokens in models, or ask for less at once."),
            InvalidRequest if self.message.contains("tools with reasoning_effort") => {
                Some(r#"Set the provider's wire_api to "responses", or reasoningEffort to "none"."#)
            }
            _ => None,
        }
    }

    /// Writes the event that ends Codex's request for good, so that its retries never multiply the relay's.
    pub fn tell_codex(&self, usage: Option<Usage>, out: &mut Vec<u8>) {
        let usage = usage.map(usage::for_codex);
        let event = if self.code == IncompleteReply {
            let details = json!({ "reason": "max_output_tokens" });
            json!({ "type": "response.incomplete", "response": { "incomplete_details": details, "usage": usage } })
        } else {
            // The first makes Codex compact. The second is the only final code whose message Codex keeps.
            let code = if self.code == ContextWindow { "context_length_exceeded" } else { "invalid_prompt" };
            let error = json!({ "code": code, "message": self.message });
            json!({ "type": "response.failed", "response": { "error": error, "usage": usage } })
        };
        sse::write(&event, out);
    }

    /// An error that came inside a stream.
    pub(super) fn of_event(event: &Value) -> Self {
        let error = error_of(event);
        let numbers = ["status_code", "status", "code"].into_iter().map(|key| &error[key]);
        let mut statuses = numbers.filter_map(|value| value.as_u64().or_else(|| value.as_str()?.parse().ok()));
        let status = statuses.find(|status| (400..600).contains(status)).map(|status| status as u16);
        read(status, Some(event), "The gateway reported an error and gave no reason.", ServerError)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        let message = match fault.cure() {
            Some(cure) => format!("{}. {cure}", fault.message.trim_end_matches('.')),
            None => fault.message,
        };
        let retry_after_ms = fault.retry_after.map(|wait| u64::try_from(wait.as_millis()).unwrap_or(u64::MAX));
        Self { retry_after_ms, http_status: fault.status, ..Self::of(fault.code, message) }
    }
}

/// An answer whose status is not a success.
pub fn classify(status: u16, headers: &HeaderMap, body: &[u8]) -> Fault {
    let mut fault = classify_words(Some(status), &String::from_utf8_lossy(body));
    fault.retry_after = retry_after(headers).or(fault.retry_after);
    fault
}

/// A body, or only its message. With no status and no telling words, the code is `Unknown`.
pub fn classify_words(status: Option<u16>, body: &str) -> Fault {
    let parsed = serde_json::from_str(body).ok();
    read(status, parsed.as_ref(), body.trim(), Unknown)
}

fn read(status: Option<u16>, body: Option<&Value>, text: &str, otherwise: ErrorCode) -> Fault {
    let error = body.map_or(&Value::Null, error_of);
    let mut message = message_of(error).or_else(|| title_of(text)).unwrap_or_else(|| text.to_owned());
    message.truncate(start_of(&message, MAX_MESSAGE).len());
    if let Some(status) = status.filter(|_| message.is_empty()) {
        message = format!("The gateway answered {status} and gave no reason.");
    }
    let labels = [&error["code"], &error["type"], &error["status"], &error["metadata"]["error_type"]];
    let labels: Vec<_> = labels.into_iter().filter_map(Value::as_str).collect();
    let code = code_of(status, &format!("{} {message}", labels.join(" ")).to_lowercase()).unwrap_or(otherwise);
    Fault { code, retry_after: time_to_reset(error).or_else(|| stated_delay(&message)), message, status }
}

/// Never ends inside a word: half a key would not be known for one, and so not be hidden.
pub(super) fn start_of(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    let start = &text[..text.floor_char_boundary(limit)];
    start.trim_end_matches(|character: char| character.is_ascii_graphic() && !"\"',".contains(character))
}

fn error_of(body: &Value) -> &Value {
    // Gemini wraps its error in a list.
    let body = body.get(0).unwrap_or(body);
    body.get("error").filter(|error| error.is_object()).unwrap_or(body)
}

fn message_of(error: &Value) -> Option<String> {
    let stated = [&error["message"], &error["error"], &error["detail"], error];
    let message = stated.into_iter().filter_map(Value::as_str).find(|text| !text.is_empty())?;
    // OpenRouter and others keep the cause beside a general message.
    let causes = [&error["metadata"]["raw"], &error["param"]];
    match causes.into_iter().filter_map(Value::as_str).find(|cause| !message.contains(cause)) {
        Some(cause) => Some(format!("{message} ({cause})")),
        None => Some(message.to_owned()),
    }
}

/// A proxy may answer with a whole web page.
fn title_of(text: &str) -> Option<String> {
    let title = text.strip_prefix('<')?.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    Some(title.map_or("A web page, not an answer of the API", |(title, _)| title.trim()).to_owned())
}

/// The statuses at which words are believed, the words, and what they mean. The first match wins.
type Rule = (&'static [u16], &'static str, ErrorCode);

const RULES: &[Rule] = &[
    (&[400, 403, 451], r"unsupported_country|(country|region|location|territory),? (is )?not supported", RegionBlocked),
    (
        &[400, 403, 429],
        r"insufficient.(quota|balance|credit|fund)|credit.balance|spend.limit|budget.(has been )?exceeded|out of credits|billing_",
        QuotaExceeded,
    ),
    (&[429], r"usage_limit_reached", UsageLimit),
    (&[429], r"resource_unavailable|flex capacity", FlexUnavailable),
    (&[413], r"rate.?limit", RateLimited),
    (
        &[400, 422, 500],
        r"context.(length|window|size|limit)|prompt (is )?too long|input is too long|too_many_prompt_tokens|maximum prompt length|input token count.*exceeds|exceeded model token limit|request_too_large",
        ContextWindow,
    ),
    (
        &[400, 403],
        r"(invalid|incorrect|wrong|missing|check the).{0,12}api.?key|api.?key (is )?(not valid|invalid|expired)|authentication_error",
        Unauthorized,
    ),
    (
        &[400, 404, 422],
        r"model.not.found|(invalid|unknown|unsupported|not supported).model\b|valid model|supported api model|not_found_error model:|deploymentnotfound|\bmodel\b.{0,100}(not exist|not found)",
        ModelNotFound,
    ),
    // What llama.cpp and OpenRouter say of a request that the model cannot take.
    (&[404, 500], r"support image input|image input is not supported", InvalidRequest),
    (&[400, 403], r"content.(filter|policy|management)|_policy\b|invalid_prompt|flagged", ContentRefused),
    (&[500, 502, 503], r"overloaded|at capacity", Overloaded),
    (&[], r"rate.?limit|too many requests|slow_down|resource_exhausted", RateLimited),
    (&[], r"permission_error", Forbidden),
    (&[], r"invalid.?(request|parameter|argument)", InvalidRequest),
    // The codes of a failed response that no retry can mend.
    (&[], r"^((invalid|unsupported|empty|failed_to_download)_(base64_)?image|image_|data_residency)", InvalidRequest),
    (&[], r"server_error|api_error", ServerError),
];

fn code_of(status: Option<u16>, words: &str) -> Option<ErrorCode> {
    static PATTERNS: LazyLock<Vec<Regex>> =
        LazyLock::new(|| RULES.iter().map(|rule| Regex::new(rule.1).expect("the pattern is valid")).collect());
    for ((statuses, _, code), pattern) in RULES.iter().zip(&*PATTERNS) {
        if status.is_none_or(|status| statuses.contains(&status)) && pattern.is_match(words) {
            return Some(*code);
        }
    }
    Some(match status? {
        401 | 407 => Unauthorized,
        402 => QuotaExceeded,
        403 => Forbidden,
        300..=399 | 404 | 405 | 410 | 501 => EndpointNotFound,
        413 => ContextWindow,
        429 => RateLimited,
        451 => RegionBlocked,
        498 | 503 | 529 => Overloaded,
        408 | 409 | 424 | 499.. => ServerError,
        _ => InvalidRequest,
    })
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds = |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    // Azure sends 0 ms beside a whole second.
    let exact = header("retry-after-ms").and_then(|text| seconds(text, 1e-3)).filter(|wait| !wait.is_zero());
    exact.or_else(|| {
        let text = header("retry-after")?;
        seconds(text, 1.0).or_else(|| {
            let moment = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
            Some(time_until(moment))
        })
    })
}

/// A gateway in front of a ChatGPT plan says when its limit ends.
fn time_to_reset(error: &Value) -> Option<Duration> {
    let moment = jiff::Timestamp::from_second(error["resets_at"].as_i64()?).ok()?;
    Some(time_until(moment))
}

fn time_until(moment: jiff::Timestamp) -> Duration {
    jiff::Timestamp::now().duration_until(moment).try_into().unwrap_or_default()
}

/// From "try again in 1m30.5s" or "retry after 2 seconds".
fn stated_delay(message: &str) -> Option<Duration> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"(?i)(?:try again in|retry (?:after|in)) ((?:[\d.]+ ?[a-z]+,? ?)+)", r"([\d.]+) ?(ms|milli|s|m|h|d)"]
            .map(|source| Regex::new(source).expect("the pattern is valid"))
    });
    let [phrase, amount] = &*PATTERNS;
    let mut milliseconds = 0.0;
    for part in amount.captures_iter(&phrase.captures(message)?[1].to_lowercase()) {
        let unit = match &part[2] {
            "s" => 1e3,
            "m" => 6e4,
            "h" => 3.6e6,
            "d" => 8.64e7,
            _ => 1.0,
        };
        milliseconds += part[1].parse::<f64>().ok()? * unit;
    }
    (milliseconds > 0.0).then(|| Duration::from_millis(milliseconds.round() as u64))
}
