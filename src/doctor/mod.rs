//! Tells why Codex would not run, before a turn fails, and lists its models.

mod call;
mod executor;
mod login;
mod models;
mod probe;
mod report;
mod sandbox;
mod setup;
mod version;

use std::sync::Arc;

pub use models::{Model, bundled_models, list_models};
pub use report::Report;
use report::{Check, Id, Status};
use setup::{FIX_CONFIG, Setup};

use crate::event::{ErrorCategory, Failure, Redactor};
use crate::install::Install;
use crate::options::{CodexOptions, Sandbox, ThreadOptions};
use crate::plan::{Facts, executor_for};
use crate::process::off_thread;

pub struct CheckOptions {
    pub probe: bool,
    pub is_guarded: bool,
}

/// A bad setup is a failed check, never an error.
pub async fn check(codex: CodexOptions, thread: ThreadOptions, options: CheckOptions) -> Result<Report, Failure> {
    let failed = |check| Ok(Report::new(vec![check], None, &Redactor::default()));
    let to_find = codex.clone();
    let install = match off_thread(move || Install::find(&to_find)).await? {
        Ok(install) => Arc::new(install),
        Err(failure) => {
            let id = if failure.category == ErrorCategory::NotInstalled { Id::Installed } else { Id::Config };
            return failed(id.fail_as(&failure, FIX_CONFIG));
        }
    };
    install.renew_login().await;
    let (version, rest, far) = tokio::join!(
        version::installed(&install),
        check_setup(install.clone(), for_this_machine(&install, &thread), options.probe),
        check_executor(codex, &install, &thread),
    );
    let version = match version {
        Ok(version) => version,
        // What a broken program said to the other checks means nothing.
        Err(check) => return failed(check),
    };
    let (mut checks, redactor) = rest?;
    checks.extend(far);
    checks.extend([
        Id::Installed.pass(format!("Codex is {}.", install.program.display())),
        version::check(&version, options.is_guarded),
    ]);
    Ok(Report::new(checks, Some(version), &redactor))
}

/// With an executor the paths are not this machine's, so the rest is checked without them.
fn for_this_machine(install: &Install, options: &ThreadOptions) -> ThreadOptions {
    if !install.has_executor {
        return options.clone();
    }
    let (writable_roots, protected_paths, hidden_paths) = Default::default();
    let (cwd, sandbox) = (Some(std::env::temp_dir()), Some(Sandbox::ReadOnly));
    ThreadOptions { cwd, sandbox, writable_roots, protected_paths, hidden_paths, ..options.clone() }
}

async fn check_executor(codex: CodexOptions, install: &Install, options: &ThreadOptions) -> Vec<Check> {
    if !install.has_executor {
        return Vec::new();
    }
    let facts = Facts::gather(install, options, None).await.ok();
    match executor_for(codex, options, facts.as_ref()) {
        Ok(Some(executor)) => {
            let checks = executor::check(&executor, install, options).await;
            executor.close().await;
            checks
        }
        Ok(None) => Vec::new(),
        Err(failure) => vec![Id::Executor.fail_as(&failure, FIX_CONFIG)],
    }
}

async fn check_setup(
    install: Arc<Install>,
    options: ThreadOptions,
    probes: bool,
) -> Result<(Vec<Check>, Redactor), Failure> {
    let mut checks = Vec::new();
    let Some(setup) = Setup::read(&install, options, &mut checks).await.map(Arc::new) else {
        return Ok((checks, Redactor::default()));
    };

    let probes = probes && checks.iter().all(|check| check.status != Status::Fail);
    let probe = async { if probes { Some(probe::check(install.clone(), setup.clone()).await) } else { None } };
    let (sandbox, login, gateway) =
        tokio::join!(sandbox::check(&install, &setup), login::check(&install, &setup), probe);
    checks.extend(sandbox.into_iter().chain(login).chain(gateway));
    // Findings about settings that Codex refuses would only distract.
    if checks.iter().any(|check| (check.id, check.status) == (Id::Config, Status::Fail)) {
        checks.retain(|check| check.status == Status::Fail && check.id != Id::Gateway);
    }
    Ok((checks, setup.plan.redactor.clone()))
}
