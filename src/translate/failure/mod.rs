//! Turns what Codex says about a failure into a code, a cure and a time to wait.

mod reset;
mod sandbox;
mod turn;

use std::sync::LazyLock;

use regex_lite::Regex;

pub use sandbox::of_command;
pub use turn::{of_turn, of_turn_error};

use crate::event::ErrorCode::{self, *};
use crate::event::Failure;
use crate::process::Exit;

const CHECK_KEY: &str = "Check the gateway's key, or run \"codex login\".";

/// For a Codex that refused to start a thread: its words, their meaning, and the cure where it names none.
static START_RULES: LazyLock<[(Regex, ErrorCode, &str); 8]> = LazyLock::new(|| {
    [
        (
            r"no rollout found|thread not found|thread not loaded|no archived rollout|is archived",
            ThreadNotFound,
            "Start a new thread: this home does not have that one.",
        ),
        (r"turn not found|lastTurnId", InvalidInput, "Pass the turnId of one of this thread's turns that has ended."),
        (r"forked history still references", ThreadUnusable, "Delete its forks first, or archive it."),
        (r"active writer|is closing", ThreadBusy, "Wait for the thread's other turn to end."),
        (r"is no longer configured", ThreadUnusable, "Pass the providers option again, or start a new thread."),
        (r"mcp servers? failed", McpServerFailed, ""),
        (
            r"config|default_permissions|permission profile|instructions.file|mcp server|model.provider|unexpected argument|invalid value|output schema|CODEX_HOME",
            InvalidConfig,
            "",
        ),
        (r"not logged in|log in|sign in", Unauthorized, CHECK_KEY),
    ]
    .map(|(words, code, cure)| (pattern(words), code, cure))
});

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("the pattern is valid")
}

/// A gateway may answer with a whole web page.
fn head(message: &str) -> &str {
    &message[..message.floor_char_boundary(4096)]
}

fn with_cure(code: ErrorCode, message: &str, cure: &str) -> Failure {
    if cure.is_empty() {
        return Failure::of(code, message);
    }
    Failure::of(code, format!("{}. {cure}", message.trim_end_matches('.')))
}

fn of_start(message: &str) -> Option<Failure> {
    if let Some(refusal) = sandbox::quoted_in(message) {
        return Some(refusal);
    }
    let (_, code, cure) = START_RULES.iter().find(|(words, ..)| words.is_match(head(message)))?;
    Some(with_cure(*code, message, cure))
}

/// A request that the server refused.
pub fn of_request(message: &str) -> Failure {
    let message = without_values(message);
    of_start(&message).unwrap_or_else(|| match of_turn(Some(&message), None) {
        // The request was ours to Codex, and no gateway's business.
        Failure { code: InvalidRequest, http_status: None, .. } => Failure::of(Unknown, message),
        failure => failure,
    })
}

/// A Codex that exited without ending its work. Before it `had_started`, stderr may hold a refusal.
pub fn of_exit(exit: &Exit, had_started: bool) -> Failure {
    let stderr = readable(&exit.stderr);
    let refusal = if had_started { None } else { refusal_in(&stderr) };
    let failure = refusal.and_then(|text| of_start(&unwrapped(text))).unwrap_or_else(|| {
        let status = exit.status.map_or_else(|| "status unknown".to_owned(), |status| status.to_string());
        // What a process last logged says nothing of the signal that killed it.
        let last_words =
            stderr.lines().next_back().filter(|_| exit.status.is_some_and(|status| status.code().is_some()));
        let cause = refusal.or(last_words).map(|cause| format!(": {cause}")).unwrap_or_default();
        Failure::of(CodexCrashed, format!("Codex exited before it finished ({status}){cause}"))
    });
    with_exit(failure, exit)
}

/// All from the first line that starts as an error.
fn refusal_in(stderr: &str) -> Option<&str> {
    let line_starts = std::iter::once(0).chain(stderr.match_indices('\n').map(|(at, _)| at + 1));
    line_starts.map(|at| &stderr[at..]).find(|rest| rest.starts_with("Error") || rest.starts_with("error:"))
}

/// Exec wraps the server's refusals in the names of its own calls.
fn unwrapped(refusal: &str) -> String {
    static WRAPPING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^Error: (thread/\w+( failed)?: )+| \(code -\d+\).*"));
    WRAPPING.replace_all(refusal, "").into_owned()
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
    static VALUE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"string "([^"\\]|\\.)*""#));
    VALUE.replace_all(message, "string").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_line_of_the_config_is_dropped() {
        let stderr = "Error loading config.toml:\nconfig.toml:3:9: bad\n  |\n3 | token = \"sk-1\n  |   ^\n".to_owned();
        let failure = of_exit(&Exit { status: None, stderr }, false);
        assert_eq!(
            (failure.code, &failure.message[..]),
            (InvalidConfig, "Error loading config.toml:\nconfig.toml:3:9: bad")
        );
    }
}
