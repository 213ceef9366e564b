//! Gets a thread ready on either wire: its settings, its bridge, and proof that Codex is fit for them.

use super::lender::{Lender, Lending};
use crate::event::Failure;
use crate::install::Install;
use crate::install::version::Evidence;
use crate::options::ThreadOptions;
use crate::plan::{Settings, Wire};
use crate::process::off_thread;
use crate::session::check_hooks;

pub async fn prepare(
    install: &Install,
    options: ThreadOptions,
    wire: Wire,
    lending: Option<Lending>,
) -> Result<(Settings, Option<Lender>), Failure> {
    let found = install.clone();
    let (settings, lender, version) = off_thread(move || {
        let mut settings = Settings::new(&found, &options, wire)?;
        let lender = lending.map(|lending| Lender::start(lending, &mut settings)).transpose()?;
        Ok::<_, Failure>((settings, lender, Evidence::gather(&found.program)))
    })
    .await??;
    version.check(install, settings.hooks.is_some()).await?;
    if let Some(hooks) = &settings.hooks {
        check_hooks(install, hooks).await?;
    }
    Ok((settings, lender))
}
