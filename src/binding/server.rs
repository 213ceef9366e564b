//! `startCodexServer`, its servers and their threads.

use std::sync::Arc;

use napi::bindgen_prelude::PromiseRaw;
use napi::{Env, Result};
use napi_derive::napi;
use parking_lot::Mutex;

use crate::callback::{Callbacks, GivenCallbacks, callbacks};
use crate::caller::Tracing;
use crate::context::lifetime;
use crate::executor::with_executor;
use crate::host::host_tools_if_any;
use crate::rejection::{OrThrow, promise};
use crate::turn::TurnHandle;
use codex_host::options::{
    Fixed, ForkOptions, OpenCall, ReviewTarget, ServerCall, ServerTurnCall, ThreadTurnCall, WorkCall, parse_options,
};
use codex_host::turn::{WarmServer, WarmThread};

#[napi]
pub struct ServerHandle {
    pub(crate) server: Arc<WarmServer>,
    pub(crate) fixed: Fixed,
    /// Given up on close: they hold the host's functions, which may hold this server.
    default_callbacks: Mutex<Callbacks>,
}

#[napi]
pub struct ThreadHandle {
    thread: Arc<WarmThread>,
    fixed: Fixed,
    tracing: Tracing,
}

#[napi(catch_unwind)]
pub fn start_server<'env>(
    env: &'env Env,
    options: String,
    given: GivenCallbacks<'env>,
) -> Result<PromiseRaw<'env, ServerHandle>> {
    let ServerCall { codex, defaults, fixed } = ServerCall::parse(&options).or_throw(env)?;
    let mut callbacks = callbacks(given);
    let codex = with_executor(codex, &mut callbacks);
    let default_callbacks = Mutex::new(callbacks);
    let starting = WarmServer::start(codex, defaults, lifetime(env)?);
    promise(env, async { starting.await.map(|server| ServerHandle { server, fixed, default_callbacks }) })
}

#[napi]
impl ServerHandle {
    #[napi(catch_unwind)]
    pub fn start_turn(
        &self,
        env: &Env,
        options: String,
        prompt: Option<String>,
        given: GivenCallbacks<'_>,
        caller: u32,
    ) -> Result<TurnHandle> {
        let ServerTurnCall { thread, host, mut input } =
            ServerTurnCall::parse(&options, prompt, &self.fixed).or_throw(env)?;
        let callbacks = self.with_defaults(given);
        input.caller = Tracing::of(&host, &callbacks).caller(caller, &callbacks);
        let tools = host_tools_if_any(host, callbacks);
        Ok(TurnHandle::start(|| self.server.run_turn(thread, tools, input)))
    }

    #[napi(catch_unwind)]
    pub fn open_thread<'env>(
        &self,
        env: &'env Env,
        options: String,
        given: GivenCallbacks<'env>,
    ) -> Result<PromiseRaw<'env, ThreadHandle>> {
        let OpenCall { thread, host, fixed } = OpenCall::parse(&options, &self.fixed).or_throw(env)?;
        let callbacks = self.with_defaults(given);
        let tracing = Tracing::of(&host, &callbacks);
        let tools = host_tools_if_any(host, callbacks);
        let server = self.server.clone();
        promise(env, async move {
            let opened = server.open_thread(thread, tools).await;
            opened.map(|thread| ThreadHandle { thread: thread.into(), fixed, tracing })
        })
    }

    #[napi]
    pub async fn close(&self) {
        self.server.close().await;
        self.default_callbacks.lock().clear();
    }

    fn with_defaults(&self, given: GivenCallbacks<'_>) -> Callbacks {
        let mut merged = self.default_callbacks.lock().clone();
        merged.extend(callbacks(given));
        merged
    }
}

#[napi]
impl ThreadHandle {
    #[napi]
    pub fn id(&self) -> String {
        self.thread.id()
    }

    #[napi(catch_unwind)]
    pub fn start_turn(
        &self,
        env: &Env,
        options: String,
        prompt: Option<String>,
        given: GivenCallbacks<'_>,
        caller: u32,
    ) -> Result<TurnHandle> {
        let ThreadTurnCall { mut input, choice } =
            ThreadTurnCall::parse(&options, prompt, &self.fixed, &self.id()).or_throw(env)?;
        input.caller = self.tracing.caller(caller, &callbacks(given));
        Ok(TurnHandle::start(|| self.thread.run_turn(input, choice)))
    }

    #[napi(catch_unwind)]
    pub fn compact(&self, env: &Env, options: String, caller: u32) -> Result<TurnHandle> {
        let WorkCall { mut input } = WorkCall::parse(&options, "compact").or_throw(env)?;
        input.caller = self.tracing.caller(caller, &Callbacks::new());
        Ok(TurnHandle::start(|| self.thread.compact(input)))
    }

    #[napi(catch_unwind)]
    pub fn review(&self, env: &Env, target: String, options: String, caller: u32) -> Result<TurnHandle> {
        let target = ReviewTarget::parse(&target).or_throw(env)?;
        let WorkCall { mut input } = WorkCall::parse(&options, "review").or_throw(env)?;
        input.caller = self.tracing.caller(caller, &Callbacks::new());
        Ok(TurnHandle::start(|| self.thread.review(target, input)))
    }

    #[napi(catch_unwind)]
    pub fn revert<'env>(&self, env: &'env Env, turn_id: String) -> Result<PromiseRaw<'env, ()>> {
        promise(env, self.thread.revert(turn_id))
    }

    #[napi(catch_unwind)]
    pub fn steer<'env>(&self, env: &'env Env, text: String) -> Result<PromiseRaw<'env, ()>> {
        promise(env, self.thread.steer(text))
    }

    #[napi(catch_unwind)]
    pub fn fork<'env>(&self, env: &'env Env, options: String) -> Result<PromiseRaw<'env, ThreadHandle>> {
        let ForkOptions { turn_id } = parse_options(&options, "fork").or_throw(env)?;
        let parent = self.thread.clone();
        let (fixed, tracing) = (self.fixed.for_fork(), self.tracing.clone());
        promise(env, async move {
            parent.fork(turn_id.as_deref()).await.map(|fork| Self { thread: fork.into(), fixed, tracing })
        })
    }

    #[napi]
    pub async fn close(&self) {
        self.thread.close().await;
    }
}
