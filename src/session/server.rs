//! A Codex for threads to run on, which is started again if it dies.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;

use super::closed;
use super::connection::{Connection, within_start_limit};
use crate::event::Failure;
use crate::gateway::selection::LOGIN_VARIABLE;
use crate::install::Install;
use crate::process::{Environment, WireLog};
use crate::protocol::request::LogIn;
use crate::rpc::Client;

pub struct Server {
    pub install: Install,
    /// The process's variables: the install's, without the gateways' keys.
    process_env: Environment,
    pub wire_log: WireLog,
    pub lifetime: Lifetime,
    process: Mutex<Process>,
    /// Variables of the process in which any thread has kept a key. The other threads must not see them either.
    pub secret_variables: parking_lot::Mutex<BTreeSet<String>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Lifetime {
    /// The end of the process ends all that the turn started.
    OneTurn {
        grace: Duration,
    },
    ManyTurns,
}

enum Process {
    NotStarted,
    Started(Arc<Connection>),
    Closed,
}

impl Server {
    /// The process starts on first use.
    pub fn new(install: Install, process_env: Environment, wire_log: WireLog, lifetime: Lifetime) -> Self {
        Self {
            install,
            process_env,
            wire_log,
            lifetime,
            process: Process::NotStarted.into(),
            secret_variables: Default::default(),
        }
    }

    pub async fn client(&self) -> Result<Client, Failure> {
        Ok(self.connection().await?.client.clone())
    }

    /// A login may expire while a server stays.
    pub async fn renew_login(&self) {
        if self.lifetime == Lifetime::ManyTurns {
            self.install.renew_login().await;
        }
    }

    pub async fn close(&self, patience: Duration) {
        let mut process = self.process.lock().await;
        if let Process::Started(connection) = std::mem::replace(&mut *process, Process::Closed) {
            connection.close(patience).await;
        }
    }

    /// Starts a new process if the last one died.
    pub(super) async fn connection(&self) -> Result<Arc<Connection>, Failure> {
        let mut process = self.process.lock().await;
        match &*process {
            Process::Closed => return Err(closed()),
            Process::Started(connection) if !connection.client.has_ended() => return Ok(connection.clone()),
            _ => {}
        }
        let connection = Arc::new(self.start_process().await?);
        *process = Process::Started(connection.clone());
        Ok(connection)
    }

    async fn start_process(&self) -> Result<Connection, Failure> {
        // Otherwise a released thread stays in memory, and keeps its old settings.
        let mut settings = vec!["thread_unload_delay_secs=0".to_owned()];
        // Unlike exec, the server ignores this variable. It logs in with it in memory, leaving the user's login alone.
        let key = self.install.env.filled(LOGIN_VARIABLE);
        if key.is_some() {
            settings.push(r#"cli_auth_credentials_store="ephemeral""#.to_owned());
        }
        let mut launch = Connection::launch(&self.install, &settings);
        launch.env = self.process_env.clone();
        if let Lifetime::OneTurn { grace } = self.lifetime {
            launch.grace = grace;
        }
        let connection = Connection::open(launch, self.wire_log.clone()).await?;
        if let Some(key) = key {
            within_start_limit(connection.client.request(&LogIn::ApiKey { api_key: key.trim() })).await?;
        }
        Ok(connection)
    }
}
