//! `startToolBridge`.

use std::path::Path;
use std::sync::{Arc, Weak};

use napi::bindgen_prelude::PromiseRaw;
use napi::{Env, Result};
use napi_derive::napi;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::callback::{GivenCallbacks, callbacks};
use crate::context::lifetime;
use crate::host::host_tools;
use crate::rejection::{OrThrow, promise};
use codex_host::event::Failure;
use codex_host::host::ToolServer;
use codex_host::options::BridgeCall;
use codex_host::plan::for_bridge_alone;
use codex_host::process::off_thread;

/// The bridge serves until it is closed, also if the host keeps only its address.
#[napi]
pub struct BridgeHandle {
    description: String,
    closing: CancellationToken,
    server: Weak<ToolServer>,
}

#[napi(catch_unwind)]
pub fn start_bridge<'env>(
    env: &'env Env,
    options: String,
    functions: GivenCallbacks<'env>,
) -> Result<PromiseRaw<'env, BridgeHandle>> {
    let closing = lifetime(env)?;
    let BridgeCall { host, process_env: given } = BridgeCall::parse(&options).or_throw(env)?;
    let tools = host_tools(host, callbacks(functions));
    promise(env, async move {
        let server = off_thread(move || ToolServer::start(tools)).await??;
        let added = for_bridge_alone(&server.address, &given)?;
        let home = ["HOME", "USERPROFILE"].into_iter().find_map(|name| given.filled(name)).map(Path::new);
        server.settle_in(&added.bridge_name, std::env::current_dir().unwrap_or_default(), home, None, None);
        let server = Arc::new(server);
        let description = json!({
            "url": server.address.url,
            "token": server.address.token.expose(),
            "codexArgs": added.args,
            "codexEnv": added.env,
        });
        let handle = BridgeHandle {
            description: description.to_string(),
            closing: closing.clone(),
            server: Arc::downgrade(&server),
        };
        tokio::spawn(async move {
            closing.cancelled().await;
            server.close().await;
        });
        Ok::<_, Failure>(handle)
    })
}

#[napi]
impl BridgeHandle {
    #[napi]
    pub fn describe(&self) -> String {
        self.description.clone()
    }

    #[napi]
    pub async fn close(&self) {
        if let Some(server) = self.server.upgrade() {
            server.close().await;
        }
        self.closing.cancel();
    }
}
