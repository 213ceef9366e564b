//! `prepareCodexRuntimeConfig` and `stripManagedCodexProviderBlocks`.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use napi_derive::napi;
use serde::{Deserialize, Serialize};

use crate::json::{Rejection, parse, reply};
use codex_host::event::Failure;
use codex_host::merge::{self, Lease, RuntimeConfigError};
use codex_host::process::Environment;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Input {
    env: Environment,
    codex_home: Option<PathBuf>,
}

impl From<RuntimeConfigError> for Rejection {
    fn from(error: RuntimeConfigError) -> Self {
        Failure::config(error.to_string()).into()
    }
}

/// One run's merge, from `prepare` to `cleanup`.
#[napi]
#[derive(Default)]
pub struct RuntimeConfig {
    lease: Arc<OnceLock<Option<Lease>>>,
}

#[napi]
impl RuntimeConfig {
    #[napi(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Replies with the notes.
    #[napi]
    pub async fn prepare(&self, input: String) -> napi::Result<String> {
        let lease = Arc::clone(&self.lease);
        blocking(move || {
            let Input { env, codex_home } = parse(&input)?;
            let prepared = merge::prepare(&env, codex_home.as_deref())?;
            lease.get_or_init(|| prepared.lease);
            Ok(prepared.notes)
        })
        .await
    }

    #[napi]
    pub async fn cleanup(&self) -> napi::Result<String> {
        let lease = Arc::clone(&self.lease);
        blocking(move || Ok(lease.get().and_then(Option::as_ref).map(Lease::release).transpose()?)).await
    }
}

#[napi(catch_unwind)]
pub fn strip_managed_codex_provider_blocks(content: String) -> String {
    merge::strip_managed_blocks(&content)
}

async fn blocking<Value: Serialize>(
    work: impl FnOnce() -> Result<Value, Rejection> + Send + 'static,
) -> napi::Result<String> {
    tokio::task::spawn_blocking(|| reply(work())).await.map_err(|panic| napi::Error::from_reason(panic.to_string()))?
}
