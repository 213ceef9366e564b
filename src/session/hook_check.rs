//! Asks Codex whether it will run the guard's hooks, before any prompt is sent.
//!
//! Codex skips an untrusted hook in silence, and by the time that shows, the model may have acted.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::connection::Connection;
use crate::event::Failure;
use crate::host::unguarded;
use crate::install::Install;
use crate::plan::hooks::Hooks;
use crate::process::{EXIT_PATIENCE, WireLog};
use crate::protocol::request::{Hook, ListHooks};
use crate::rpc;

/// The binary, when it last changed, the home and the hooks.
type Subject = (PathBuf, Option<SystemTime>, PathBuf, Hooks);

/// The check starts a process, so a pass is remembered. Each turn also proves its own hooks.
static PASSED: LazyLock<Mutex<HashMap<Subject, Arc<OnceCell<()>>>>> = LazyLock::new(Mutex::default);
const REMEMBERED: usize = 256;

pub async fn check_hooks(install: &Install, hooks: &Hooks, wire_log: &WireLog) -> Result<(), Failure> {
    let changed = install.program.metadata().and_then(|file| file.modified()).ok();
    let passed = {
        let mut known = PASSED.lock();
        if known.len() > REMEMBERED {
            known.clear();
        }
        known.entry((install.program.clone(), changed, install.home.clone(), hooks.clone())).or_default().clone()
    };
    passed.get_or_try_init(|| ask(install, hooks, wire_log)).await.copied()
}

/// The hooks that Codex has in `cwd`, under the settings in `assignments`.
pub async fn list_hooks(
    install: &Install,
    assignments: &[String],
    cwd: &Path,
    wire_log: &WireLog,
) -> Result<Vec<Hook>, Failure> {
    let connection = Connection::open(Connection::launch(install, assignments), wire_log.clone()).await?;
    let listed = connection.client.request(&ListHooks { cwds: vec![cwd.to_owned()] }).await;
    connection.close(EXIT_PATIENCE).await;
    let listed =
        listed.map_err(|error| unguarded(&format!("Codex cannot list its hooks ({})", Failure::from(error))))?;
    // With a config that it refuses, Codex lists no hook.
    if let Some(error) = listed.data.iter().flat_map(|folder| &folder.errors).next() {
        return Err(rpc::Error::Refused(format!("Codex cannot load its config: {}", error.message)).into());
    }
    Ok(listed.data.into_iter().flat_map(|folder| folder.hooks).collect())
}

async fn ask(install: &Install, hooks: &Hooks, wire_log: &WireLog) -> Result<(), Failure> {
    let known = list_hooks(install, &hooks.assignments, &install.home, wire_log).await?;
    let is_live =
        |key: &String| known.iter().any(|hook| hook.key == *key && hook.enabled && hook.trust_status == "trusted");
    if hooks.keys.iter().all(is_live) {
        Ok(())
    } else {
        Err(unguarded("Codex does not trust or does not know its hook"))
    }
}
