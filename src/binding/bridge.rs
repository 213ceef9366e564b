//! `startToolBridge`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use napi::bindgen_prelude::PromiseRaw;
use napi::{Env, Result};
use napi_derive::napi;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::context::lifetime;
use crate::host::{Callback, lending};
use crate::json::{parse, rejected};
use codex_host::event::Failure;
use codex_host::install::Install;
use codex_host::options::CodexOptions;
use codex_host::plan::{Settings, Wire};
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
pub fn start_bridge(env: &Env, options: String, host: Callback) -> Result<PromiseRaw<'_, BridgeHandle>> {
    let closing = lifetime(env)?;
    let lending = lending(&options, Some(host))?.ok_or_else(|| rejected(Failure::config("A bridge needs tools.")))?;
    let given = parse::<CodexOptions>(&options)?.whole_env;
    env.spawn_future(async move {
        let mut settings = Settings::blank(Wire::Exec, std::env::current_dir().unwrap_or_default());
        // The host finds and starts this Codex, so only its variables are known.
        let mut codex = Install { program: PathBuf::new(), home: PathBuf::new(), env: given.clone() };
        codex.bypass_proxy_for_loopback();
        settings.env = codex.env;
        let (lender, settings) =
            off_thread(move || (Lender::start(lending, &mut settings), settings)).await.map_err(rejected)?;
        let lender = Arc::new(lender.map_err(rejected)?);
        let args: Vec<_> = settings.config.arguments().collect();
        let added = settings.env.iter().filter(|(name, value)| given.get(name) != Some(value.as_str()));
        let description = json!({
            "url": lender.bridge.url(),
            "token": lender.bridge.token().expose(),
            "codexArgs": args,
            "codexEnv": added.collect::<BTreeMap<_, _>>(),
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
