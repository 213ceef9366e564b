//! `prepareCodexRuntimeConfig` and `stripManagedCodexProviderBlocks`.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use napi::Env;
use napi::bindgen_prelude::{PromiseRaw, ToNapiValue};
use napi_derive::napi;
use serde::Deserialize;

use crate::rejection::{Rejection, promise};
use codex_host::event::Failure;
use codex_host::merge::{self, Lease, RuntimeConfigError};
use codex_host::options::OptionError;
use codex_host::process::{Environment, off_thread};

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

    /// Gives the notes. Other keys of the input are left alone, as Paperclip's function leaves them.
    #[napi(catch_unwind)]
    pub fn prepare<'env>(&self, env: &'env Env, input: String) -> napi::Result<PromiseRaw<'env, Vec<String>>> {
        let lease = Arc::clone(&self.lease);
        blocking(env, move || {
            let mut input = serde_json::Deserializer::from_str(&input);
            let Input { env, codex_home } = serde_path_to_error::deserialize(&mut input).map_err(OptionError::from)?;
            let prepared = merge::prepare(&env, codex_home.as_deref())?;
            lease.get_or_init(|| prepared.lease);
            Ok(prepared.notes)
        })
    }

    /// Gives a note for each file that it saved aside.
    #[napi(catch_unwind)]
    pub fn cleanup<'env>(&self, env: &'env Env) -> napi::Result<PromiseRaw<'env, Vec<String>>> {
        let lease = Arc::clone(&self.lease);
        blocking(env, move || match lease.get() {
            Some(Some(lease)) => Ok(lease.release()?),
            _ => Ok(Vec::new()),
        })
    }
}

#[napi(catch_unwind)]
pub fn strip_managed_codex_provider_blocks(content: String) -> String {
    merge::strip_managed_blocks(&content)
}

fn blocking<Value: ToNapiValue + Send + 'static>(
    env: &Env,
    work: impl FnOnce() -> Result<Value, Rejection> + Send + 'static,
) -> napi::Result<PromiseRaw<'_, Value>> {
    promise(env, async { off_thread(work).await? })
}
