//! Tells a sandbox that cannot start from a command that failed in it. Codex reports both alike.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{head, pattern};
use crate::event::{ErrorCode, Failure};

/// What the sandbox's programs say when the system refuses them, before the command has begun.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let bubblewrap = "(no permissions to creat|creating new namespace failed|setting up [ug]id map|loopback: failed rtm_\
                      |failed to make / slave|pivot_root|unshare user ns)";
    pattern(&format!(r"^(bwrap: {bubblewrap}|sandbox-exec: sandbox_apply: )[^\n]*\s*$"))
});

/// Why no command can run, if that is all that the `output` of this failed one says.
pub fn of_command(output: &str) -> Option<Failure> {
    let is_refusal =
        (output.starts_with("bwrap") || output.starts_with("sandbox-exec")) && REFUSAL.is_match(head(output));
    let cure = if output.starts_with("bwrap") {
        "Allow unprivileged user namespaces. In a container that is itself the sandbox, set sandbox to \
         \"danger-full-access\"."
    } else {
        "Start the host outside any other sandbox."
    };
    is_refusal.then(|| {
        let message = format!("Codex's sandbox cannot start, so no command runs ({}). {cure}", head(output).trim());
        Failure::of(ErrorCode::SandboxUnavailable, message)
    })
}
