//! `startToolBridge`.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use napi::bindgen_prelude::PromiseRaw;
use napi::{Env, Result};
use napi_derive::napi;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::callback::{GivenCallbacks, callbacks};
use crate::context::lifetime;
use crate::host::lending;
use crate::rejection::{OrThrow, promise};
use codex_host::event::Failure;
use codex_host::options::BridgeCall;
use codex_host::plan::for_bridge_alone;
use codex_host::process::off_thread;
use codex_host::turn::Lender;

/// The bridge serves until it is closed, also if the host keeps only its address.
#[napi]
pub struct BridgeHandle {
    description: String,
    closing: CancellationToken,
    lender: Weak<Lender>,
}

#[napi(catch_unwind)]
pub fn start_bridge<'env>(
    env: &'env Env,
    options: String,
    functions: GivenCallbacks<'env>,
) -> Result<PromiseRaw<'env, BridgeHandle>> {
    let closing = lifetime(env)?;
    let BridgeCall { host, process_env: given } = BridgeCall::parse(&options).or_throw(env)?;
    let lending = lending(host, callbacks(functions));
    promise(env, async move {
        let (lender, address) = off_thread(move || Lender::start(lending)).await??;
        let added = for_bridge_alone(&address, &given)?;
        let home = ["HOME", "USERPROFILE"].into_iter().find_map(|name| given.filled(name)).map(PathBuf::from);
        lender.place(&added.bridge_name, std::env::current_dir().unwrap_or_default(), home);
        let lender = Arc::new(lender);
        let description = json!({
            "url": lender.bridge.url(),
            "token": lender.bridge.token().expose(),
            "codexArgs": added.args,
            "codexEnv": added.env,
        });
        let handle = BridgeHandle {
            description: description.to_string(),
            closing: closing.clone(),
            lender: Arc::downgrade(&lender),
        };
        tokio::spawn(async move {
            closing.cancelled().await;
            lender.bridge.close().await;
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
        if let Some(lender) = self.lender.upgrade() {
            lender.bridge.close().await;
        }
        self.closing.cancel();
    }
}
