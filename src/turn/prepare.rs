//! Gets a thread ready on either wire: its settings, its bridge, and proof that Codex is fit for them.

use super::lender::{Lender, Lending};
use crate::codex::options::ThreadOptions;
use crate::codex::server::check_hooks;
use crate::codex::settings::{Settings, Wire};
use crate::codex::version::Evidence;
use crate::codex::{Install, off_thread};
use crate::event::Failure;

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
