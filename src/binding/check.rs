//! `checkCodex` and `listCodexModels`.

use napi::bindgen_prelude::PromiseRaw;
use napi::{Env, Result};
use napi_derive::napi;
use serde::Serialize;

use crate::callback::{GivenCallbacks, callbacks};
use crate::context::lifetime;
use crate::executor::with_executor;
use crate::rejection::{OrThrow, promise};
use codex_host::doctor::{self, CheckOptions};
use codex_host::event::{ErrorCategory, Failure};
use codex_host::options::{CheckCall, ModelsCall};

#[napi(catch_unwind)]
pub fn check_codex<'env>(
    env: &'env Env,
    options: String,
    given: GivenCallbacks<'env>,
) -> Result<PromiseRaw<'env, String>> {
    let CheckCall { turn, probe } = CheckCall::parse(&options).or_throw(env)?;
    let codex = with_executor(turn.codex, &mut callbacks(given));
    settle(env, doctor::check(codex, turn.thread, CheckOptions { probe, is_guarded: turn.host.guard.is_some() }))
}

#[napi(catch_unwind)]
pub fn list_models(env: &Env, options: String) -> Result<PromiseRaw<'_, String>> {
    let ModelsCall { codex, thread } = ModelsCall::parse(&options).or_throw(env)?;
    settle(env, doctor::list_models(codex, thread))
}

/// Gives the value as JSON. Drops the work, and so stops its processes, if this thread's JavaScript ends first.
fn settle<Value: Serialize>(
    env: &Env,
    work: impl Future<Output = std::result::Result<Value, Failure>> + Send + 'static,
) -> Result<PromiseRaw<'_, String>> {
    let lifetime = lifetime(env)?;
    promise(env, async move {
        let value =
            lifetime.run_until_cancelled(work).await.ok_or_else(|| Failure::session("The host has ended."))??;
        serde_json::to_string(&value).map_err(|error| Failure::new(ErrorCategory::Unknown, error.to_string()))
    })
}
