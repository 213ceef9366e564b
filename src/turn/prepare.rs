//! Gets a thread ready on either wire: its settings, its bridge, and proof that Codex is fit for them.

use std::collections::BTreeSet;

use super::lender::{Lender, Lending};
use crate::event::Failure;
use crate::install::Install;
use crate::install::version::Evidence;
use crate::options::ThreadOptions;
use crate::plan::{Facts, Plan, Setting, Wire};
use crate::process::off_thread;
use crate::session::check_hooks;

pub async fn prepare(
    install: &Install,
    options: ThreadOptions,
    wire: Wire,
    lending: Option<Lending>,
    others_secret_variables: &BTreeSet<String>,
) -> Result<(Plan, Option<Lender>), Failure> {
    let facts = Facts::gather(install, &options, None).await?;
    let program = install.program.clone();
    let (lent, version) = off_thread(move || (lending.map(Lender::start), Evidence::gather(&program))).await?;
    let (lender, bridge) = lent.transpose()?.unzip();
    let settings = Plan::new(&facts, &options, Setting { wire, bridge: bridge.as_ref(), others_secret_variables })?;
    settings.make_folders().await?;
    if let Some((lender, name)) = lender.as_ref().zip(settings.bridge_name.as_ref()) {
        lender.place(name, settings.cwd.clone(), settings.user_home.clone());
    }
    version.check(install, settings.hooks.is_some()).await?;
    if let Some(hooks) = &settings.hooks {
        check_hooks(install, hooks).await?;
    }
    Ok((settings, lender))
}
