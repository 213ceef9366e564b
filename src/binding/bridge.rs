//! `startToolBridge`.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use napi::bindgen_prelude::PromiseRaw;
use napi::{Env, Result};
use napi_derive::napi;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::context::lifetime;
use super::host::{Callback, lending};
use crate::codex::off_thread;
use crate::codex::settings::{Settings, Wire};
use crate::event::Failure;
use crate::turn::Lender;

/// The bridge serves until it is closed, also if the host keeps only its address.
#[napi]
pub struct BridgeHandle {
    description: String,
    closing: CancellationToken,
    lender: Weak<Lender>,
}

#[napi(catch_unwind)]
pub fn start_bridge(env: &Env, options: String, host: Callback) -> Result<PromiseRaw<'_, BridgeHandle>> {
    let closing = lifetime(env)?;
    let lending = lending(&options, Some(host))?.ok_or_else(|| Failure::config("A bridge needs tools."))?;
    env.spawn_future(async move {
        let mut settings = Settings::blank(Wire::Exec, std::env::current_dir().unwrap_or_default());
        let (lender, settings) = off_thread(move || (Lender::start(lending, &mut settings), settings)).await?;
        let lender = Arc::new(lender?);
        let args: Vec<_> =
            settings.config.assignments().into_iter().flat_map(|setting| ["-c".into(), setting]).collect();
        let description = json!({
            "url": lender.bridge.url(),
            "token": lender.bridge.token().expose(),
            "codexArgs": args,
            "codexEnv": settings.env.iter().collect::<BTreeMap<_, _>>(),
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
        Ok(handle)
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
