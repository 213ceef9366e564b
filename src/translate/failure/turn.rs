//! Reads why a turn failed: from Codex's typed error, then the HTTP status, and only then the words.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::{CHECK_KEY, head, pattern, reset, sandbox, with_cure};
use crate::event::ErrorCode::{self, *};
use crate::event::Failure;
use crate::gateway::dialect::classify_words;

/// Codex may put the name of the step that failed before its sentence.
const START: &str = r"^(?:Error [\w ]+: )?";

/// Exec has no typed errors, and the server has none for some of these. Each is matched from its start, so that a
/// gateway's words, which come later, never pass for Codex's.
static SENTENCES: LazyLock<[(Regex, ErrorCode); 13]> = LazyLock::new(|| {
    [
        (r"missing environment variable", KeyMissing),
        (r"your (access|refresh) token|your authentication session|failed to refresh token", LoginExpired),
        (r"you.ve hit your usage limit", UsageLimit),
        (
            r"quota exceeded|your [\w ]+ (has reached its spend limit|is out of credits)|you hit your spend cap|to use codex with your chatgpt plan",
            QuotaExceeded,
        ),
        (r"rate limit exceeded", RateLimited),
        (r"flex capacity unavailable", FlexUnavailable),
        (r"selected model is at capacity|policy-restricted capacity", Overloaded),
        (r"we.re currently experiencing high demand", ServerError),
        (r"codex ran out of room|input exceeds the maximum length", ContextWindow),
        (r"access blocked by cloudflare", RegionBlocked),
        (r"connection failed|(stream disconnected before completion: )?error sending request|request timed out", ConnectionFailed),
        (r"(stream disconnected before completion: )?incomplete response returned", IncompleteReply),
        (r#"(\{"detail": ?")?the '[^']+' model is not supported"#, ModelNotFound),
    ]
    .map(|(words, code)| (pattern(&format!("{START}(?:{words})")), code))
});

/// A turn that exec reported as failed. `zone` is Codex's `TZ`.
pub fn of_turn(message: Option<&str>, zone: Option<&str>) -> Failure {
    of_turn_error(message.unwrap_or("Codex failed the turn and gave no reason."), None, zone)
}

/// A turn that the app-server reported as failed, with its `codexErrorInfo`.
pub fn of_turn_error(message: &str, info: Option<&Value>, zone: Option<&str>) -> Failure {
    let (kind, typed_status) = info.map_or(("", None), kind_and_status);
    let status = typed_status.or_else(|| stated_status(head(message)));
    if let Some(refusal) = sandbox::quoted_in(message).filter(|_| status.is_none()) {
        return refusal;
    }
    if let Some(outage) = of_renewal_outage(message) {
        return outage;
    }
    let said = classify_words(status, head(message));
    let sentence = SENTENCES.iter().find(|(words, _)| words.is_match(head(message))).map(|(_, code)| *code);
    let code = match (of_kind(kind), sentence) {
        // One type stands both for a limit that ends by itself and for credits that have run out.
        (Some(UsageLimit), Some(QuotaExceeded)) => QuotaExceeded,
        (Some(code), _) | (None, Some(code)) => code,
        (None, None) if said.code == Unknown => of_broken_link(kind, head(message)),
        (None, None) => said.code,
    };
    // The body of a 400 comes as it is.
    let message = if message.starts_with('{') { &said.message } else { message };
    let mut failure = with_cure(code, message, cure(code));
    failure.http_status = status;
    if failure.retryable {
        let stated = said.retry_after.and_then(|wait| wait.as_millis().try_into().ok());
        failure.retry_after_ms = stated.or_else(|| reset::wait_ms(head(message), zone));
    }
    failure
}

/// Codex calls any failure to renew a login `unauthorized`, also when only the service is down.
fn of_renewal_outage(message: &str) -> Option<Failure> {
    static OUTAGE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r"{START}(?:failed to refresh token: (5\d\d|429)\b|error sending request for url \([^)]*/token\))"
        ))
    });
    let status = OUTAGE.captures(head(message))?.get(1).and_then(|status| status.as_str().parse().ok());
    let code = if status.is_some() { ServerError } else { ConnectionFailed };
    let failure = with_cure(code, message, "The login service is not answering. Try again: the login still holds.");
    Some(Failure { http_status: status, ..failure })
}

/// A kind is a name, or an object with one name for its key.
fn kind_and_status(info: &Value) -> (&str, Option<u16>) {
    let Some((kind, fields)) = info.as_object().and_then(|kinds| kinds.iter().next()) else {
        return (info.as_str().unwrap_or_default(), None);
    };
    (kind, fields["httpStatusCode"].as_u64().and_then(|status| status.try_into().ok()))
}

fn of_kind(kind: &str) -> Option<ErrorCode> {
    Some(match kind {
        "contextWindowExceeded" => ContextWindow,
        "usageLimitExceeded" => UsageLimit,
        "sessionBudgetExceeded"
        | "apiKeySpendLimitExceeded"
        | "projectSpendLimitExceeded"
        | "organizationSpendLimitExceeded" => QuotaExceeded,
        "rateLimitExceeded" => RateLimited,
        "flexUnavailable" => FlexUnavailable,
        "serverOverloaded" | "policyCapacityUnavailable" => Overloaded,
        "internalServerError" => ServerError,
        "modelNotFound" => ModelNotFound,
        "inferenceHookDenied" | "cyberPolicy" | "bioPolicy" | "misalignmentPolicyViolation" => ContentRefused,
        "unauthorized" => LoginExpired,
        "badRequest" => InvalidRequest,
        "sandboxError" => SandboxUnavailable,
        _ => return None,
    })
}

/// For a failure in which no gateway had a say.
fn of_broken_link(kind: &str, message: &str) -> ErrorCode {
    static CUT: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!("{START}(stream disconnected|error while reading the server response)")));
    match kind {
        "httpConnectionFailed" => ConnectionFailed,
        "responseStreamConnectionFailed" | "responseStreamDisconnected" => StreamCut,
        _ if CUT.is_match(message) => StreamCut,
        _ => Unknown,
    }
}

/// Only where Codex itself puts it, or the relay, whose words Codex stores with a failed turn.
fn stated_status(message: &str) -> Option<u16> {
    static STATED: LazyLock<Regex> = LazyLock::new(|| {
        let leads = r#"unexpected status|exceeded retry limit, last status:|access blocked by [^(]*\(status|provider "[^"]*" at \S+ answered"#;
        pattern(&format!(r"{START}(?:(?:{leads}) (\d{{3}})\b|(we.re currently experiencing high demand)|\{{)"))
    });
    let found = STATED.captures(message)?;
    match found.get(1) {
        Some(status) => status.as_str().parse().ok(),
        // Codex has this sentence for a 500 alone, and passes on the bare body of a 400 alone.
        None if found.get(2).is_some() => Some(500),
        None => Some(400),
    }
}

fn cure(code: ErrorCode) -> &'static str {
    match code {
        KeyMissing => "Set it in env.",
        Unauthorized => CHECK_KEY,
        Forbidden => "Check that the key or account may use this model.",
        LoginExpired => "Run \"codex login\".",
        RegionBlocked => "Use a network or a gateway that the provider serves.",
        ModelNotFound => "Set model to one that the gateway or account has.",
        EndpointNotFound => "Check the provider's base_url, which usually ends in /v1, and the model's name.",
        ConnectionFailed => "Check that the gateway is up, and its base_url.",
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_status_wins_over_the_gateways_words() {
        let code = |message| of_turn(Some(message), None).code;
        assert_eq!(code("unexpected status 502 Bad Gateway: upstream API key pool empty, status 403"), ServerError);
        assert_eq!(code("unexpected status 401 Unauthorized: no quota for this key"), Unauthorized);
        assert_eq!(code("Error running remote compact task: unexpected status 403 Forbidden: no"), Forbidden);
        assert_eq!(code("stream disconnected before completion: unexpected status 403"), StreamCut);
        assert_eq!(code(r#"{"error":{"code":"context_length_exceeded","message":"no"}}"#), ContextWindow);
        assert_eq!(code("something new"), Unknown);
    }

    #[test]
    fn the_type_wins_over_both() {
        let code = |info| of_turn_error("unexpected status 401: rate limit", Some(&info), None).code;
        assert_eq!(code(json!("modelNotFound")), ModelNotFound);
        assert_eq!(code(json!({ "httpConnectionFailed": { "httpStatusCode": 504 } })), ServerError);
        assert_eq!(code(json!({ "somethingNew": 1 })), Unauthorized);
    }
}
