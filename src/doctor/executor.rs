//! Opens the link to an executor, and tries what a turn needs behind it.

use std::sync::Arc;

use super::report::{Check, Id};
use super::sandbox::{LINUX_CURE, describe};
use super::setup::FIX_CONFIG;
use crate::event::{ErrorCode, Failure};
use crate::executor::{Executor, Far};
use crate::install::Install;
use crate::options::ThreadOptions;
use crate::plan::{Facts, Plan, Route, Setting, Wire};

const CURE: &str = "Check that it runs \"codex exec-server\" and needs no password.";

pub async fn check(executor: &Arc<Executor>, install: &Install, options: &ThreadOptions) -> Vec<Check> {
    let far = match executor.reach().await {
        Ok(far) => far,
        Err(failure) if failure.code == ErrorCode::ExecutorUnavailable => {
            return vec![Id::Executor.fail(failure.message, CURE)];
        }
        Err(failure) => return vec![Id::Executor.fail_as(&failure, CURE)],
    };
    let reached =
        Id::Executor.pass(format!("The executor answers, and its Codex {} is supported.", far.machine.version));
    let found = match plan(executor, install, options).await {
        Ok(plan) => check_sandbox(&far, &plan).await,
        Err(failure) => Id::Config.fail_as(&failure, FIX_CONFIG),
    };
    vec![reached, found]
}

/// Nothing is made for it, so a check changes nothing there.
async fn plan(executor: &Arc<Executor>, install: &Install, options: &ThreadOptions) -> Result<Plan, Failure> {
    executor.bind(install, &mut install.env.clone())?;
    let facts = Facts::gather_on(Some(executor), install, options, None).await?;
    // A faulty provider is another check's finding.
    Plan::with_route(&facts, options, Setting::alone(Wire::Server), Route::to_openai())
}

async fn check_sandbox(far: &Far, plan: &Plan) -> Check {
    let abilities = describe(plan.abilities());
    if plan.has_full_access() {
        return Id::Sandbox.pass(format!("Commands run on the executor with full access. {abilities}"));
    }
    match far.try_sandbox(&plan.cwd).await {
        Ok(()) => Id::Sandbox.pass(format!("The executor's sandbox starts. {abilities}")),
        Err(failure) => {
            let complaint = failure.stderr.unwrap_or(failure.message);
            Id::Sandbox
                .fail(format!("The executor's sandbox cannot start, so no command will run: {complaint}"), LINUX_CURE)
        }
    }
}
