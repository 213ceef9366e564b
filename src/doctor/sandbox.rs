//! Has Codex load a turn's settings and run an empty command in its sandbox, which tests both.

use serde_json::json;

use super::call::{Answer, call};
use super::report::{Check, Id};
use super::setup::{FIX_CONFIG, Setup};
use crate::event::{ErrorCategory, Failure};
use crate::install::Install;
use crate::options::Sandbox;
use crate::plan::{Abilities, Plan};
use crate::process::Mark;

const EMPTY_COMMAND: [&str; 3] = if cfg!(windows) { ["cmd.exe", "/c", "exit"] } else { ["/bin/sh", "-c", ":"] };

pub const LINUX_CURE: &str = "Install bubblewrap and allow unprivileged user namespaces. In a container that is \
                              itself the sandbox, set sandbox to \"danger-full-access\".";

const CURE: &str = if cfg!(target_os = "linux") {
    LINUX_CURE
} else {
    "Run \"codex\" once to set its sandbox up, and start the host outside any other sandbox."
};

pub async fn check(install: &Install, setup: &Setup) -> Vec<Check> {
    let attempt = |mode| run_empty_command(install, &setup.trial, mode);
    let answer = match attempt(setup.trial.sandbox_mode()).await {
        Ok(answer) => answer,
        Err(failure) if failure.category == ErrorCategory::Timeout => {
            return vec![Id::Sandbox.fail_as(&failure, CURE)];
        }
        Err(failure) => return vec![Id::Config.fail_as(&failure, FIX_CONFIG)],
    };
    // What also fails without the sandbox is no fault of the sandbox. That attempt overrides these two settings.
    let names_mode = ["sandbox_mode", "default_permissions"].iter().any(|key| answer.exit.stderr.contains(key));
    let fails_anyway = async { !attempt(Some(Sandbox::DangerFullAccess)).await.is_ok_and(|bare| bare.succeeded()) };
    if !answer.succeeded() && (names_mode || fails_anyway.await) {
        return vec![Id::Config.fail(format!("Codex refuses its settings: {}", answer.complaint()), FIX_CONFIG)];
    }
    let path = install.home.join("config.toml");
    let config = Id::Config.pass(match path.exists() {
        true => format!("Codex accepts {}.", path.display()),
        false => format!("There is no {}, so Codex's defaults apply.", path.display()),
    });
    // This sandbox has only shown that Codex takes the settings.
    if install.has_executor {
        return vec![config];
    }
    let abilities = describe(setup.plan.abilities());
    let sandbox = if setup.plan.has_full_access() {
        Id::Sandbox.pass(format!("Commands run with full access, so no sandbox is needed. {abilities}"))
    } else if answer.succeeded() {
        Id::Sandbox.pass(format!("The sandbox starts. {abilities}"))
    } else {
        Id::Sandbox.fail(format!("The sandbox cannot start, so no command will run: {}", answer.complaint()), CURE)
    };
    vec![config, sandbox]
}

pub fn describe(Abilities { write, commit, network }: Abilities) -> String {
    let can = |is_able| if is_able { "can" } else { "cannot" };
    let commit = match commit {
        Some(is_able) => format!("{} commit", can(is_able)),
        None => "have no repository to commit to".to_owned(),
    };
    format!("Commands {} write in the workspace, {commit}, and {} reach the network.", can(write), can(network))
}

async fn run_empty_command(install: &Install, plan: &Plan, mode: Option<Sandbox>) -> Result<Answer, Failure> {
    let (mut launch, _) = plan.launch(install, &["sandbox"]);
    let _prepared = plan.prepare().await?;
    // With a shared mark, the clean-up after one attempt would kill the next.
    launch.mark = Mark::unique();
    if let Some(mode) = mode {
        launch.args.extend(["-c".into(), format!("sandbox_mode={}", json!(mode)).into()]);
    }
    launch.args.extend(["--"].into_iter().chain(EMPTY_COMMAND).map(Into::into));
    call(launch).await
}
