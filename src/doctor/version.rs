//! Whether the program is a Codex that starts, and is new enough.

use super::call::call;
use super::report::{Check, Id, Status};
use crate::install::Install;
use crate::install::version::{UPDATE, Version};

/// The version, or the failed `installed` check.
pub async fn installed(install: &Install) -> Result<String, Check> {
    let cure = format!("Run \"{UPDATE}\", or set codexPath.");
    let program = install.program.display();
    let answer = call(install.launch(["--version"])).await.map_err(|failure| Id::Installed.fail_as(&failure, &cure))?;
    if !answer.succeeded() {
        return Err(Id::Installed.fail(format!("{program} does not start: {}", answer.complaint()), cure));
    }
    let stdout = String::from_utf8_lossy(&answer.stdout);
    let version = stdout.lines().find_map(|line| line.strip_prefix("codex-cli ")?.split_whitespace().next());
    version.map(str::to_owned).ok_or_else(|| Id::Installed.fail(format!("{program} is not the Codex CLI."), cure))
}

pub fn check(text: &str, is_guarded: bool) -> Check {
    let update = format!("Run \"{UPDATE}\".");
    let Some(version) = Version::parse(text) else {
        return Id::Version.warn(format!("Codex {text} is not a release."), update);
    };
    match (version.check(is_guarded), version.check(true)) {
        (Err(failure), _) => Id::Version.fail_as(&failure, &update),
        (_, Err(failure)) => Check { status: Status::Warn, ..Id::Version.fail_as(&failure, &update) },
        _ => Id::Version.pass(format!("Codex {text} is supported.")),
    }
}
