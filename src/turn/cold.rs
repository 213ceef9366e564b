//! A turn that starts its own Codex process.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::prepare::prepare;
use super::supervisor::Started;
use super::{Lending, Turn, TurnInput};
use crate::exec::ExecRun;
use crate::install::Install;
use crate::options::{CodexOptions, ThreadOptions};
use crate::plan::Wire;
use crate::process::off_thread;

pub fn run_cold(
    codex: CodexOptions,
    thread: ThreadOptions,
    lending: Option<Lending>,
    input: TurnInput,
    cancel: CancellationToken,
) -> Arc<Turn> {
    Turn::spawn(input, cancel, |turn, prompt| async move {
        let mut install = off_thread(move || Install::find(&codex)).await??;
        if lending.is_some() || !thread.mcp_servers.is_empty() {
            install.bypass_proxy_for_loopback();
        }
        let (settings, lender) = prepare(&install, thread, Wire::Exec, lending, &Default::default()).await?;
        turn.adopt(&settings);
        lender.iter().for_each(|lender| lender.serve(&turn));
        let (prompt, is_guarded) = (prompt.checked(&settings.cwd)?, settings.hooks.is_some());
        let (run, events) = ExecRun::start(install, Arc::new(settings), prompt, turn.timeouts.grace()).await?;
        turn.feed.push(events);
        let release = Box::pin(async move {
            if let Some(lender) = lender {
                lender.bridge.close().await;
            }
        });
        Ok(Started { run, is_guarded, release })
    })
}
