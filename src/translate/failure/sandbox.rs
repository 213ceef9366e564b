//! Tells a sandbox that cannot start from a command that failed in it. Codex reports both alike.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{head, pattern};
use crate::event::{ErrorCode, Failure};

/// The line with which a sandbox's program gives up when the system refuses it.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let bubblewrap = "no permissions to creat|creating new namespace failed|setting up [ug]id map|\
                      loopback: failed rtm_|failed to make / slave|pivot_root|unshare user ns";
    pattern(&format!(r"(bwrap: ({bubblewrap})|sandbox-exec: sandbox_apply: ).*"))
});

/// Why no command can run, if that is all that this failed one printed.
pub fn of_command(output: &str) -> Option<Failure> {
    let line = REFUSAL.find(head(output))?.as_str();
    (line == output.trim_end()).then(|| refusal(line))
}

/// Codex also reads files such as AGENTS.md through the sandbox, and then quotes it among its own words.
pub(super) fn quoted_in(error: &str) -> Option<Failure> {
    Some(refusal(REFUSAL.find(head(error))?.as_str()))
}

fn refusal(line: &str) -> Failure {
    let cure = if line.starts_with("bwrap") {
        "Allow unprivileged user namespaces. In a container that is itself the sandbox, set sandbox to \
         \"danger-full-access\"."
    } else {
        "Start the host outside any other sandbox."
    };
    let message = format!("Codex's sandbox cannot start, so no command runs ({line}). {cure}");
    Failure::of(ErrorCode::SandboxUnavailable, message)
}
