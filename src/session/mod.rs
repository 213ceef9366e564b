//! Threads and turns on one long-lived `codex app-server`.

mod connection;
mod hook_check;
mod inbox;
mod router;
mod run;
#[cfg(test)]
mod schema_tests;
mod subagents;
mod thread;
mod translate;
mod wire;

use std::collections::BTreeSet;
use std::sync::Arc;

use connection::{Connection, within_start_limit};
pub use hook_check::{check_hooks, unguarded};
pub use run::{ServerRun, Steering};
use serde::de::IgnoredAny;
use serde_json::json;
pub use thread::Thread;
use tokio::sync::Mutex;
pub use translate::Translator;

use crate::event::Failure;
use crate::gateway::selection::LOGIN_VARIABLE;
use crate::install::Install;

pub struct Server {
    pub install: Install,
    process: Mutex<Process>,
    /// Variables of the process in which any thread has kept a key.
    pub secret_variables: parking_lot::Mutex<BTreeSet<String>>,
}

enum Process {
    NotStarted,
    Started(Arc<Connection>),
    Closed,
}

impl Server {
    pub async fn start(mut install: Install) -> Result<Self, Failure> {
        install.bypass_proxy_for_loopback();
        let server = Self { install, process: Process::NotStarted.into(), secret_variables: Default::default() };
        server.connection().await?;
        Ok(server)
    }

    pub async fn close(&self) {
        let mut process = self.process.lock().await;
        if let Process::Started(connection) = std::mem::replace(&mut *process, Process::Closed) {
            connection.close().await;
        }
    }

    /// Starts a new process if the last one died.
    async fn connection(&self) -> Result<Arc<Connection>, Failure> {
        let mut process = self.process.lock().await;
        match &*process {
            Process::Closed => return Err(closed()),
            Process::Started(connection) if !connection.router.is_dead() => return Ok(connection.clone()),
            _ => {}
        }
        // Otherwise a released thread stays in memory, and keeps its old settings.
        let mut settings = vec!["thread_unload_delay_secs=0".to_owned()];
        // Unlike exec, the server ignores this variable. It logs in with it in memory, leaving the user's login alone.
        let key = self.install.env.filled(LOGIN_VARIABLE);
        settings.extend(key.map(|_| r#"cli_auth_credentials_store="ephemeral""#.to_owned()));
        let connection = Arc::new(Connection::open(&self.install, &settings).await?);
        if let Some(key) = key {
            let login = json!({ "type": "apiKey", "apiKey": key.trim() });
            within_start_limit(connection.router.request::<IgnoredAny>("account/login/start", &login)).await?;
        }
        *process = Process::Started(connection.clone());
        Ok(connection)
    }
}

pub fn closed() -> Failure {
    Failure::session("This thread or its server has been closed. Open a new one.")
}
