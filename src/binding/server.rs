//! `startCodexServer`, its servers and their threads.

use std::sync::Arc;

use napi::bindgen_prelude::PromiseRaw;
use napi::{Env, Result};
use napi_derive::napi;

use crate::context::lifetime;
use crate::host::{Callback, lending};
use crate::json::{parse, rejected};
use crate::turn::{TurnHandle, input};
use codex_host::turn::{WarmServer, WarmThread};

#[napi]
pub struct ServerHandle {
    server: Arc<WarmServer>,
}

#[napi]
pub struct ThreadHandle {
    thread: Arc<WarmThread>,
}

#[napi(catch_unwind)]
pub fn start_server(env: &Env, options: String) -> Result<PromiseRaw<'_, ServerHandle>> {
    let starting = WarmServer::start(parse(&options)?, lifetime(env)?);
    env.spawn_future(async { Ok(ServerHandle { server: starting.await.map_err(rejected)? }) })
}

#[napi]
impl ServerHandle {
    #[napi(catch_unwind)]
    pub fn start_turn(&self, options: String, prompt: String, host: Option<Callback>) -> Result<TurnHandle> {
        let (thread, lending, input) = (parse(&options)?, lending(&options, host)?, input(&options, prompt)?);
        Ok(TurnHandle::start(|| self.server.run_turn(thread, lending, input)))
    }

    #[napi]
    pub async fn open_thread(&self, options: String, host: Option<Callback>) -> Result<ThreadHandle> {
        let (thread, lending) = (parse(&options)?, lending(&options, host)?);
        Ok(ThreadHandle { thread: self.server.open_thread(thread, lending).await.map_err(rejected)?.into() })
    }

    #[napi]
    pub async fn close(&self) {
        self.server.close().await;
    }
}

#[napi]
impl ThreadHandle {
    #[napi]
    pub fn id(&self) -> String {
        self.thread.id()
    }

    #[napi(catch_unwind)]
    pub fn start_turn(&self, options: String, prompt: String) -> Result<TurnHandle> {
        let input = input(&options, prompt)?;
        Ok(TurnHandle::start(|| self.thread.run_turn(input)))
    }

    #[napi(catch_unwind)]
    pub fn steer<'env>(&self, env: &'env Env, text: String) -> Result<PromiseRaw<'env, ()>> {
        let steered = self.thread.steer(text);
        env.spawn_future(async { steered.await.map_err(rejected) })
    }

    #[napi]
    pub async fn fork(&self) -> Result<ThreadHandle> {
        Ok(Self { thread: self.thread.fork().await.map_err(rejected)?.into() })
    }

    #[napi]
    pub async fn close(&self) {
        self.thread.close().await;
    }
}
