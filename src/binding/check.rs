//! `checkCodex` and `listCodexModels`.

use napi::bindgen_prelude::PromiseRaw;
use napi::{Env, Result};
use napi_derive::napi;
use serde::Serialize;

use crate::context::lifetime;
use crate::json::{parse, reply};
use codex_host::doctor;
use codex_host::event::Failure;

#[napi(catch_unwind)]
pub fn check_codex(env: &Env, options: String) -> Result<PromiseRaw<'_, String>> {
    settle(env, doctor::check(parse(&options)?, parse(&options)?, parse(&options)?))
}

#[napi(catch_unwind)]
pub fn list_models(env: &Env, options: String) -> Result<PromiseRaw<'_, String>> {
    settle(env, doctor::list_models(parse(&options)?, parse(&options)?))
}

/// Drops the work, and so stops its processes, if this thread's JavaScript ends first.
fn settle<Value: Serialize>(
    env: &Env,
    work: impl Future<Output = std::result::Result<Value, Failure>> + Send + 'static,
) -> Result<PromiseRaw<'_, String>> {
    let lifetime = lifetime(env)?;
    env.spawn_future(async move {
        let outcome = lifetime.run_until_cancelled(work).await;
        reply(outcome.ok_or_else(|| napi::Error::from_reason("The host has ended"))?.map_err(Into::into))
    })
}
