//! Asks Codex whether it will run the guard's hooks, before any prompt is sent.
//!
//! Codex skips an untrusted hook in silence, and by the time that shows, the model may have acted.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::OnceCell;

use super::connection::Connection;
use super::wire::HooksListed;
use crate::event::Failure;
use crate::install::Install;
use crate::install::version::OLDEST_WITH_GUARD;
use crate::plan::hooks::Hooks;

/// The binary, when it last changed, the home and the hooks.
type Subject = (PathBuf, Option<SystemTime>, PathBuf, Hooks);

/// The check starts a process, so a pass is remembered. Each turn also proves its own hooks.
static PASSED: LazyLock<Mutex<HashMap<Subject, Arc<OnceCell<()>>>>> = LazyLock::new(Mutex::default);
const REMEMBERED: usize = 256;

pub async fn check_hooks(install: &Install, hooks: &Hooks) -> Result<(), Failure> {
    let changed = install.program.metadata().and_then(|file| file.modified()).ok();
    let passed = {
        let mut known = PASSED.lock();
        if known.len() > REMEMBERED {
            known.clear();
        }
        known.entry((install.program.clone(), changed, install.home.clone(), hooks.clone())).or_default().clone()
    };
    passed.get_or_try_init(|| ask(install, hooks)).await.copied()
}

async fn ask(install: &Install, hooks: &Hooks) -> Result<(), Failure> {
    let connection = Connection::open(install, &hooks.assignments).await?;
    let listed = connection.router.request::<HooksListed>("hooks/list", &json!({ "cwds": [install.home] })).await;
    connection.close().await;
    let listed = listed.map_err(|failure| unguarded(&format!("Codex cannot list its hooks ({failure})")))?;
    let known = || listed.data.iter().flat_map(|folder| &folder.hooks);
    let is_live = |key: &String| known().any(|hook| hook.key == *key && hook.enabled && hook.trust_status == "trusted");
    if hooks.keys.iter().all(is_live) {
        Ok(())
    } else {
        Err(unguarded("Codex does not trust or does not know its hook"))
    }
}

pub fn unguarded(cause: &str) -> Failure {
    Failure::config(format!(
        "The guard could not be installed, so the turn was stopped: {cause}. \
         Use Codex {OLDEST_WITH_GUARD} or newer, and check that no policy turns hooks off."
    ))
}
