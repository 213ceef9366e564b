//! Turns what Codex says about a failure into a category, a cure and a time to wait.

use std::sync::LazyLock;

use jiff::ZonedDateTime;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use regex_lite::Regex;

use crate::event::ErrorCategory::{self, Auth, Config, ContextWindow, Crash, Gateway, RateLimit, Session, Unknown};
use crate::event::Failure;
use crate::process::Exit;

/// A pattern, the category that it means, and the cure where Codex names none.
type Rule = (&'static str, ErrorCategory, &'static str);

const CHECK_KEY: &str = "Check the gateway's key, or run \"codex login\".";
const CHECK_URL: &str = "Check the provider's base_url, which usually ends in /v1, and the model's name.";

/// The first match wins, so an HTTP status comes before the words of a gateway's own message.
const TURN_RULES: &[Rule] = &[
    (r"^missing environment variable", Auth, "Set it in env."),
    (r"status:? 40[13]\b", Auth, CHECK_KEY),
    (r"status:? (402|429)\b", RateLimit, ""),
    (r"status:? 40[45]\b", Gateway, CHECK_URL),
    (r"context.?(window|length)|prompt is too long|exceeds the maximum length|status:? 413\b", ContextWindow, ""),
    (r"status:? [345]\d\d\b", Gateway, ""),
    (r"(usage|rate|spend).?limit|quota|too many requests|out of credits|spend cap", RateLimit, ""),
    (r"unauthorized|api.key|(access|refresh) token|(sign|log) in again|not logged in|authentication", Auth, CHECK_KEY),
    (r"connection failed|error sending request", Gateway, "Check that the gateway is up, and its base_url."),
    (r"stream (disconnected|closed)|high demand|at capacity|overloaded|timed out|retry limit|^\{", Gateway, ""),
];

/// For a Codex that refused to start a thread.
const START_RULES: &[Rule] = &[
    (
        r"no rollout found|thread not found|is archived",
        Session,
        "Start a new thread: this home does not have that one.",
    ),
    (r"active writer|is closing", Session, "Wait for the thread's other turn to end."),
    (
        r"saved permission profile `codex-host`",
        Config,
        "The thread ran with protectedPaths: pass them again, or set sandbox.",
    ),
    (r"is no longer configured", Session, "Pass the providers option again, or start a new thread."),
    (
        r"config|default_permissions|permission profile|instructions.file|mcp server|model.provider|unexpected argument|invalid value|output schema|CODEX_HOME",
        Config,
        "",
    ),
    (r"not logged in|log in|sign in", Auth, CHECK_KEY),
];

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("the pattern is valid")
}

fn apply(rules: &[Rule], message: &str) -> Option<Failure> {
    // A gateway may answer with a whole web page.
    let head = &message[..message.floor_char_boundary(4096)];
    let (_, category, cure) = rules.iter().find(|(source, ..)| pattern(source).is_match(head))?;
    let message =
        if cure.is_empty() { message.to_owned() } else { format!("{}. {cure}", message.trim_end_matches('.')) };
    Some(Failure::new(*category, message))
}

/// A turn that Codex reported as failed. `zone` is Codex's `TZ`, in which it prints times.
pub fn of_turn(message: Option<&str>, zone: Option<&str>) -> Failure {
    let message = message.unwrap_or("Codex failed the turn and gave no reason.");
    let mut failure = apply(TURN_RULES, message).unwrap_or_else(|| Failure::new(Unknown, message));
    if matches!(failure.category, RateLimit | Gateway) {
        let named = zone.and_then(|zone| TimeZone::get(zone).or_else(|_| TimeZone::posix(zone)).ok());
        let now = jiff::Timestamp::now().to_zoned_datetime(named.unwrap_or_else(TimeZone::system));
        failure.retry_after_ms = delay_ms(message).or_else(|| until_ms(message, &now));
    }
    failure
}

/// A turn that the app-server reported as failed, with its `codexErrorInfo`.
pub fn of_turn_error(message: &str, _info: Option<&serde_json::Value>, zone: Option<&str>) -> Failure {
    of_turn(Some(message), zone)
}

/// A request that the server refused.
pub fn of_request(message: &str) -> Failure {
    let message = without_values(message);
    apply(START_RULES, &message).unwrap_or_else(|| of_turn(Some(&message), None))
}

/// A Codex that exited without ending its work. Before it `had_started`, stderr may hold a refusal.
pub fn of_exit(exit: &Exit, had_started: bool) -> Failure {
    let stderr = readable(&exit.stderr);
    let refusal = stderr.match_indices("Error").chain(stderr.match_indices("error:")).map(|(at, _)| at);
    let refusal =
        refusal.filter(|at| !had_started && (*at == 0 || stderr[..*at].ends_with('\n'))).min().map(|at| &stderr[at..]);
    let failure = refusal.and_then(|text| apply(START_RULES, &unwrapped(text))).unwrap_or_else(|| {
        let status = exit.status.map_or_else(|| "status unknown".to_owned(), |status| status.to_string());
        // What a process last logged says nothing of the signal that killed it.
        let last_words =
            stderr.lines().next_back().filter(|_| exit.status.is_some_and(|status| status.code().is_some()));
        let cause = refusal.or(last_words).map(|cause| format!(": {cause}")).unwrap_or_default();
        Failure::new(Crash, format!("Codex exited before it finished ({status}){cause}"))
    });
    with_exit(failure, exit)
}

/// Exec wraps the server's refusals in the names of its own calls.
fn unwrapped(refusal: &str) -> String {
    pattern(r"^Error: (thread/\w+( failed)?: )+| \(code -\d+\).*").replace_all(refusal, "").into_owned()
}

pub fn with_exit(failure: Failure, exit: &Exit) -> Failure {
    let stderr = Some(readable(&exit.stderr)).filter(|text| !text.is_empty());
    Failure { exit_code: exit.status.and_then(|status| status.code()), stderr, ..failure }
}

/// Drops colours, backtraces, and quoted lines of config.toml, which may hold a key.
fn readable(stderr: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?m)\x1b\[[0-9;]*m|^(\s*\d* \|.*|Stack backtrace:|\s+\d+: .*|Reading prompt from stdin\.\.\.)\r?(\n|\z)",
        )
    });
    without_values(NOISE.replace_all(stderr, "").trim())
}

/// A setting of the wrong type is quoted, and may be a key.
fn without_values(message: &str) -> String {
    pattern(r#"string "([^"\\]|\\.)*""#).replace_all(message, "string").into_owned()
}

fn delay_ms(message: &str) -> Option<u64> {
    let phrase = pattern(r"(?:try again in|retry after) ((?:[\d.]+ ?[a-z]+,? ?)+)").captures(message)?;
    let mut total = 0.0;
    for part in pattern(r"([\d.]+) ?(ms|milli|s|m|h|d)").captures_iter(&phrase[1]) {
        let unit = match &part[2].to_lowercase()[..] {
            "s" => 1e3,
            "m" => 6e4,
            "h" => 3.6e6,
            "d" => 8.64e7,
            _ => 1.0,
        };
        total += part[1].parse::<f64>().ok()? * unit;
    }
    (total > 0.0).then_some(total.round() as u64)
}

/// Codex prints "9:20 AM" for today and "Jan 4th, 2027 3:38 PM" otherwise.
fn until_ms(message: &str, now: &ZonedDateTime) -> Option<u64> {
    let found = pattern(r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)").captures(message)?;
    let moment = match found.get(1).zip(found.get(2)) {
        Some((day, year)) => {
            DateTime::strptime("%b %d %Y %I:%M %p", format!("{} {} {}", day.as_str(), year.as_str(), &found[3])).ok()?
        }
        None => now.date().to_datetime(Time::strptime("%I:%M %p", &found[3]).ok()?),
    };
    let wait = now.duration_until(&moment.to_zoned_datetime(now.time_zone().clone()).ok()?);
    // The seconds are cut off, and a retry that comes early fails again.
    Some(u64::try_from(wait.as_millis() + 59_000).unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delay_is_read_in_any_unit() {
        let cases = [("Please try again in 1.5s.", 1500), ("try again in 250ms", 250), ("Try again in 6m0s", 360_000)];
        for (message, expected) in cases.into_iter().chain([("Retry after 2 hours 3 minutes.", 7_380_000)]) {
            assert_eq!(delay_ms(message), Some(expected), "{message}");
        }
        assert_eq!(delay_ms("try again in a moment"), None);
    }

    #[test]
    fn a_clock_time_is_waited_out_to_the_end_of_its_minute() {
        let now = jiff::civil::date(2027, 1, 2)
            .at(9, 0, 0, 0)
            .to_zoned_datetime(TimeZone::fixed(jiff::tz::offset(5)))
            .unwrap();
        assert_eq!(until_ms("or try again at 9:20 AM.", &now), Some(20 * 60_000 + 59_000));
        assert_eq!(until_ms("Try again at Jan 3rd, 2027 12:00 PM.", &now), Some(27 * 3_600_000 + 59_000));
        assert_eq!(until_ms("try again at 8:00 AM", &now), Some(0));
    }

    #[test]
    fn the_status_wins_over_the_gateways_words() {
        assert_eq!(
            of_turn(Some("unexpected status 502 Bad Gateway: upstream API key pool empty"), None).category,
            Gateway
        );
        assert_eq!(of_turn(Some("unexpected status 401 Unauthorized: no quota for this key"), None).category, Auth);
        assert_eq!(of_turn(Some(r#"{"error":{"code":"context_length_exceeded"}}"#), None).category, ContextWindow);
        assert_eq!(of_turn(Some("something new"), None).category, Unknown);
    }

    #[test]
    fn a_quoted_line_of_the_config_is_dropped() {
        let stderr = "Error loading config.toml:\nconfig.toml:3:9: bad\n  |\n3 | token = \"sk-1\n  |   ^\n".to_owned();
        let failure = of_exit(&Exit { status: None, stderr }, false);
        assert_eq!(
            (failure.category, &failure.message[..]),
            (Config, "Error loading config.toml:\nconfig.toml:3:9: bad")
        );
    }
}
