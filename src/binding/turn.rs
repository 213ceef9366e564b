//! A turn for JavaScript to pull events from.

use std::sync::Arc;

use napi::bindgen_prelude::within_runtime_if_available;
use napi::{Env, Result};
use napi_derive::napi;
use tokio_util::sync::CancellationToken;

use crate::batch::{Batch, pack};
use crate::callback::{GivenCallbacks, callbacks};
use crate::caller::Tracing;
use crate::context::lifetime;
use crate::executor::with_executor;
use crate::host::host_tools_if_any;
use crate::rejection::OrThrow;
use codex_host::options::TurnCall;
use codex_host::turn::{Turn, run_once};

#[napi]
pub struct TurnHandle {
    turn: Arc<Turn>,
    closed: CancellationToken,
}

#[napi(catch_unwind)]
pub fn start_turn(
    env: &Env,
    options: String,
    prompt: Option<String>,
    given: GivenCallbacks<'_>,
    caller: u32,
) -> Result<TurnHandle> {
    let TurnCall { codex, thread, host, mut input } = TurnCall::parse(&options, prompt).or_throw(env)?;
    let mut callbacks = callbacks(given);
    let codex = with_executor(codex, &mut callbacks);
    input.caller = Tracing::of(&host, &callbacks).caller(caller, &callbacks);
    let tools = host_tools_if_any(host, callbacks);
    let cancel = lifetime(env)?;
    Ok(TurnHandle::start(|| run_once(codex, thread, tools, input, cancel)))
}

#[napi]
impl TurnHandle {
    pub fn start(start: impl FnOnce() -> Arc<Turn>) -> Self {
        Self { turn: within_runtime_if_available(start), closed: CancellationToken::new() }
    }

    #[napi]
    pub async fn next(&self) -> Result<Batch> {
        Ok(pack(self.turn.events().await)?)
    }

    #[napi]
    pub async fn outcome(&self) -> Result<String> {
        Ok(serde_json::to_string(self.turn.outcome().await)?)
    }

    /// Resolves when a stuck consumer should no longer be waited for, or on `close`.
    #[napi]
    pub async fn overdue(&self) {
        self.closed.run_until_cancelled(self.turn.overdue()).await;
    }

    #[napi]
    pub fn cancel(&self) {
        self.turn.cancel.cancel();
    }

    #[napi]
    pub fn close(&self) {
        self.cancel();
        self.closed.cancel();
    }
}

/// A stream that was left without a word is cancelled when it is collected.
impl Drop for TurnHandle {
    fn drop(&mut self) {
        self.close();
    }
}
