//! `startRelay`.

use napi::bindgen_prelude::PromiseRaw;
use napi::{Env, Result};
use napi_derive::napi;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::context::lifetime;
use crate::rejection::{OrThrow, promise};
use codex_host::event::Failure;
use codex_host::options::RelayCall;
use codex_host::process::off_thread;
use codex_host::turn::RelayAlone;

/// The relay serves until it is closed, also if the host keeps only its address.
#[napi]
pub struct RelayHandle {
    description: String,
    closing: CancellationToken,
    closed: CancellationToken,
}

#[napi(catch_unwind)]
pub fn start_relay(env: &Env, options: String) -> Result<PromiseRaw<'_, RelayHandle>> {
    let closing = lifetime(env)?;
    let call = RelayCall::parse(&options).or_throw(env)?;
    promise(env, async move {
        let alone = off_thread(move || RelayAlone::start(call)).await??;
        let address = alone.relay.address();
        let description = json!({
            "baseUrl": address.base_url,
            "token": address.token.expose(),
            "codexArgs": alone.codex.args,
            "codexEnv": alone.codex.env,
        });
        let closed = CancellationToken::new();
        let handle =
            RelayHandle { description: description.to_string(), closing: closing.clone(), closed: closed.clone() };
        tokio::spawn(async move {
            closing.cancelled().await;
            alone.relay.close().await;
            drop(alone);
            closed.cancel();
        });
        Ok::<_, Failure>(handle)
    })
}

#[napi]
impl RelayHandle {
    #[napi]
    pub fn describe(&self) -> String {
        self.description.clone()
    }

    #[napi]
    pub async fn close(&self) {
        self.closing.cancel();
        self.closed.cancelled().await;
    }
}
