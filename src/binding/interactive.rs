//! A server's calls about history and the account, and `server.request`.

use std::sync::Arc;

use napi::bindgen_prelude::PromiseRaw;
use napi::{Env, Result};
use napi_derive::napi;
use parking_lot::Mutex;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::rejection::{OrThrow, promise};
use crate::server::ServerHandle;
use codex_host::event::{ErrorCode, Failure};
use codex_host::options::{Fixed, LoginCall, parse_options};
use codex_host::session::{Login, Server};
use codex_host::turn::WarmServer;

#[napi]
pub struct ServerCalls {
    warm: Arc<WarmServer>,
    fixed: Fixed,
}

#[napi]
pub struct LoginHandle {
    login: Mutex<Option<Login>>,
    cancelled: CancellationToken,
}

#[napi]
impl ServerCalls {
    #[napi(constructor)]
    pub fn new(handle: &ServerHandle) -> Self {
        Self { warm: handle.server.clone(), fixed: handle.fixed.clone() }
    }

    #[napi(catch_unwind)]
    pub fn list_threads<'env>(
        &self,
        env: &'env Env,
        filter: String,
        cursor: Option<String>,
    ) -> Result<PromiseRaw<'env, String>> {
        let filter = parse_options(&filter, "listThreads").or_throw(env)?;
        let (warm, (defaults, _)) = (self.warm.clone(), self.fixed.defaults().or_throw(env)?);
        self.call(env, |server| async move {
            server.list_threads(filter, cursor, &warm.known_secrets(&defaults).await).await
        })
    }

    #[napi(catch_unwind)]
    pub fn read_thread<'env>(&self, env: &'env Env, id: String) -> Result<PromiseRaw<'env, String>> {
        let (warm, (defaults, host)) = (self.warm.clone(), self.fixed.defaults().or_throw(env)?);
        self.call(env, |_| async move { warm.read_thread(&id, &defaults, host.tool_namespace).await })
    }

    #[napi(catch_unwind)]
    pub fn rename_thread<'env>(&self, env: &'env Env, id: String, name: String) -> Result<PromiseRaw<'env, String>> {
        self.call(env, |server| async move { server.rename_thread(&id, &name).await })
    }

    #[napi(catch_unwind)]
    pub fn archive_thread<'env>(&self, env: &'env Env, id: String) -> Result<PromiseRaw<'env, String>> {
        self.call(env, |server| async move { server.archive_thread(&id).await })
    }

    #[napi(catch_unwind)]
    pub fn unarchive_thread<'env>(&self, env: &'env Env, id: String) -> Result<PromiseRaw<'env, String>> {
        self.call(env, |server| async move { server.unarchive_thread(&id).await })
    }

    #[napi(catch_unwind)]
    pub fn delete_thread<'env>(&self, env: &'env Env, id: String) -> Result<PromiseRaw<'env, String>> {
        self.call(env, |server| async move { server.delete_thread(&id).await })
    }

    #[napi(catch_unwind)]
    pub fn account<'env>(&self, env: &'env Env) -> Result<PromiseRaw<'env, String>> {
        self.call(env, |server| async move { server.account().await })
    }

    /// Gives nothing when there is no person to wait for.
    #[napi(catch_unwind)]
    pub fn login<'env>(&self, env: &'env Env, options: String) -> Result<PromiseRaw<'env, Option<LoginHandle>>> {
        let LoginCall { login } = parse_options(&options, "login").or_throw(env)?;
        let server = self.warm.server.clone();
        let handle = |login| LoginHandle { login: Mutex::new(Some(login)), cancelled: CancellationToken::new() };
        promise(env, async move { server.log_in(login).await.map(|login| login.map(handle)) })
    }

    #[napi(catch_unwind)]
    pub fn logout<'env>(&self, env: &'env Env) -> Result<PromiseRaw<'env, String>> {
        self.call(env, |server| async move { server.log_out().await })
    }

    #[napi(catch_unwind)]
    pub fn quota<'env>(&self, env: &'env Env) -> Result<PromiseRaw<'env, String>> {
        self.call(env, |server| async move { server.quota().await })
    }

    #[napi(catch_unwind)]
    pub fn request<'env>(&self, env: &'env Env, method: String, params: String) -> Result<PromiseRaw<'env, String>> {
        let params = serde_json::from_str(&params)?;
        self.call(env, |server| async move { server.request(&method, &params).await })
    }

    fn call<'env, Work, Value>(
        &self,
        env: &'env Env,
        work: impl FnOnce(Arc<Server>) -> Work,
    ) -> Result<PromiseRaw<'env, String>>
    where
        Work: Future<Output = std::result::Result<Value, Failure>> + Send + 'static,
        Value: Serialize,
    {
        let work = work(self.warm.server.clone());
        promise(env, async move {
            let unwritable = |error: serde_json::Error| Failure::of(ErrorCode::InternalError, error.to_string());
            serde_json::to_string(&work.await?).map_err(unwritable)
        })
    }
}

#[napi]
impl LoginHandle {
    #[napi(catch_unwind)]
    pub fn prompt(&self) -> Result<String> {
        Ok(serde_json::to_string(&self.login.lock().as_ref().map(|login| &login.prompt))?)
    }

    /// Also resolves on `cancel`.
    #[napi(catch_unwind)]
    pub fn completed<'env>(&self, env: &'env Env) -> Result<PromiseRaw<'env, ()>> {
        let (login, cancelled) = (self.login.lock().take(), self.cancelled.clone());
        promise(env, async move {
            let Some(mut login) = login else { return Ok(()) };
            cancelled.run_until_cancelled(login.completed()).await.unwrap_or(Ok(()))
        })
    }

    #[napi]
    pub fn cancel(&self) {
        self.cancelled.cancel();
    }
}
