//! Runs one short Codex command to its end.

use std::time::Duration;

use tokio::time::timeout;

use crate::config::Tree;
use crate::event::{ErrorCategory, Failure};
use crate::install::Install;
use crate::process::{Exit, Launch};
use crate::translate::failure;

/// These commands take milliseconds, but may first wait five seconds for the network.
const PATIENCE: Duration = Duration::from_secs(10);
const OUTPUT_LIMIT: usize = 64 << 20;

pub struct Answer {
    pub exit: Exit,
    pub stdout: Vec<u8>,
}

/// `codex ARGS` with those settings of `config` that `keys` names. Others may hold a secret, and argv is public.
pub fn with_settings(install: &Install, args: &[&str], config: &Tree, keys: &[&str]) -> Launch {
    let mut chosen = config.clone();
    chosen.0.retain(|key, _| keys.contains(&key.as_str()));
    let settings = chosen.arguments();
    install.launch(args.iter().map(ToString::to_string).chain(settings))
}

pub async fn call(launch: Launch) -> Result<Answer, Failure> {
    let program = launch.program.clone();
    let (child, _, mut output) = Install::spawn(launch).await?;
    let answer = async {
        let mut stdout = Vec::new();
        while let Some(bytes) = output.read().await {
            stdout.extend_from_slice(bytes);
            if stdout.len() > OUTPUT_LIMIT {
                return None;
            }
        }
        Some(Answer { exit: child.exited().await, stdout })
    };
    let (category, problem) = match timeout(PATIENCE, answer).await {
        Ok(Some(answer)) => return Ok(answer),
        Ok(None) => (ErrorCategory::Crash, format!("printed more than {} MiB", OUTPUT_LIMIT >> 20)),
        Err(_) => (ErrorCategory::Timeout, format!("gave no answer within {} seconds", PATIENCE.as_secs())),
    };
    child.stop().await;
    let cure = "Check that it is Codex, and that nothing blocks it.";
    Err(Failure::new(category, format!("{} {problem}. {cure}", program.display())))
}

impl Answer {
    pub fn succeeded(&self) -> bool {
        self.exit.status.is_some_and(|status| status.success())
    }

    /// Why it did not succeed.
    pub fn failure(&self) -> Failure {
        failure::of_exit(&self.exit, false)
    }

    /// What it said on stderr, on one line.
    pub fn complaint(&self) -> String {
        let failure = self.failure();
        let text = failure.stderr.unwrap_or(failure.message);
        let lines = text.lines().filter(|line| !line.starts_with("WARNING:"));
        lines
            .map(|line| line.trim_start_matches("Error: "))
            .flat_map(str::split_whitespace)
            .collect::<Vec<_>>()
            .join(" ")
    }
}
