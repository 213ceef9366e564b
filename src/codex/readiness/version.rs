//! Whether the program is a Codex that starts, and is new enough.

use super::call::call;
use super::report::{Check, Id};
use crate::codex::Install;

/// The oldest Codex that is supported.
pub const OLDEST_VERSION: &str = "0.169.0";

const INSTALL: &str = "npm install -g @openai/codex@latest";

/// The version, or the failed `installed` check.
pub async fn installed(install: &Install) -> Result<String, Check> {
    let cure = format!("Run \"{INSTALL}\", or set codexPath.");
    let program = install.program.display();
    let answer = call(install.launch(["--version"])).await.map_err(|failure| Id::Installed.fail_as(&failure, &cure))?;
    if !answer.succeeded() {
        return Err(Id::Installed.fail(format!("{program} does not start: {}", answer.complaint()), cure));
    }
    let stdout = String::from_utf8_lossy(&answer.stdout);
    let version = stdout.lines().find_map(|line| line.strip_prefix("codex-cli ")?.split_whitespace().next());
    version.map(str::to_owned).ok_or_else(|| Id::Installed.fail(format!("{program} is not the Codex CLI."), cure))
}

pub fn check(version: &str) -> Check {
    let update = format!("Run \"{INSTALL}\".");
    match numbers(version) {
        // A build from source calls itself 0.0.0.
        None | Some([0, 0, 0]) => Id::Version.warn(format!("Codex {version} is not a release."), update),
        found if found < numbers(OLDEST_VERSION) => {
            Id::Version.fail(format!("Codex {version} is too old: {OLDEST_VERSION} or newer is needed."), update)
        }
        _ => Id::Version.pass(format!("Codex {version} is supported.")),
    }
}

fn numbers(version: &str) -> Option<[u64; 3]> {
    let mut parts = version.split(['.', '-', '+']).map(|part| part.parse().ok());
    Some([parts.next()??, parts.next()??, parts.next()??])
}

#[cfg(test)]
mod tests {
    use super::super::report::Status::{Fail, Pass, Warn};
    use super::*;

    #[test]
    fn versions_compare_by_number() {
        let cases = [(OLDEST_VERSION, Pass), ("0.1000.0-alpha.2", Pass), ("1.0.0", Pass), ("0.99.0", Fail)];
        for (version, status) in cases.into_iter().chain([("0.0.0", Warn), ("nightly", Warn)]) {
            assert_eq!(check(version).status, status, "{version}");
        }
    }
}
