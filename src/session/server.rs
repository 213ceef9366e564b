//! A Codex for threads to run on, which is started again if it dies.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use super::closed;
use super::connection::{Connection, within_start_limit};
use crate::event::{ErrorCode, Failure, Redactor};
use crate::executor::{ENVIRONMENT_ID, Executor};
use crate::gateway::selection::LOGIN_VARIABLE;
use crate::install::Install;
use crate::process::{EXIT_PATIENCE, Environment, Mark, WireLog, off_thread};
use crate::protocol::request::LogIn;
use crate::rpc::Client;

/// How long a close waits for what its threads left to be cleared up. The clearing goes on afterwards.
const CLEARING_LIMIT: Duration = Duration::from_secs(5);

pub struct Server {
    pub install: Install,
    /// The process's variables: the install's, without the gateways' keys.
    process_env: Environment,
    pub executor: Option<Arc<Executor>>,
    pub wire_log: WireLog,
    pub lifetime: Lifetime,
    process: Mutex<Process>,
    /// Fires when the last process has exited, and sets off the `watches` that are left.
    closed: CancellationToken,
    watches: TaskTracker,
    /// Variables of the process in which any thread has kept a key. The other threads must not see them either.
    pub secret_variables: parking_lot::Mutex<BTreeSet<String>>,
    /// The secrets of all its threads so far, which a stored turn must not show either.
    pub secrets: parking_lot::Mutex<Redactor>,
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
    pub fn new(
        install: Install,
        process_env: Environment,
        executor: Option<Arc<Executor>>,
        wire_log: WireLog,
        lifetime: Lifetime,
    ) -> Self {
        Self {
            install,
            process_env,
            executor,
            wire_log,
            lifetime,
            process: Process::NotStarted.into(),
            closed: CancellationToken::new(),
            watches: TaskTracker::new(),
            secret_variables: Default::default(),
            secrets: Default::default(),
        }
    }

    pub async fn client(&self) -> Result<Client, Failure> {
        Ok(self.connection().await?.client.clone())
    }

    /// Without its executor Codex would still run a turn, with no commands. It gives up on one that is slow to
    /// answer, and connects again when it is asked about it.
    pub(super) async fn join_executor(&self, client: &Client) -> Result<(), Failure> {
        if self.executor.as_ref().is_none_or(|executor| executor.has_codex()) {
            return Ok(());
        }
        let params = serde_json::json!({ "environmentId": ENVIRONMENT_ID });
        match client.request_untyped("environment/info", &params).await {
            Ok(_) => Ok(()),
            Err(error) => {
                let message = format!("Codex did not connect to the executor: {}", Failure::from(error));
                Err(Failure::of(ErrorCode::ExecutorUnavailable, message))
            }
        }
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
            connection.hang_up(patience).await;
            self.closed.cancel();
            connection.close(Duration::ZERO).await;
        }
        self.closed.cancel();
        self.watches.close();
        if let Some(executor) = &self.executor {
            executor.close().await;
        }
        let _ = tokio::time::timeout(CLEARING_LIMIT, self.watches.wait()).await;
    }

    /// Closes a turn's own server once that turn has ended by itself. Looking for strays takes several processes,
    /// so that is waited for only if it will also remove files from the user's folders, or may do so on an executor.
    pub async fn close_after_turn(self: Arc<Self>, mark: Mark) {
        if let Process::Started(connection) = &*self.process.lock().await {
            connection.hang_up(EXIT_PATIENCE).await;
        }
        let has_executor = self.executor.is_some();
        let closing = tokio::spawn(async move { self.close(Duration::ZERO).await });
        if has_executor || off_thread(move || mark.has_placeholders()).await.unwrap_or(true) {
            let _ = closing.await;
        }
    }

    /// Ends what a thread has left behind when the guard is dropped, the server closes or the host dies.
    pub(super) async fn watch(&self, mark: &Mark) -> Result<Option<DropGuard>, Failure> {
        let watch = mark.watch().await.map_err(|error| {
            Failure::of(ErrorCode::CodexCrashed, format!("The thread could not be started: {error}."))
        })?;
        let is_over = self.closed.child_token();
        // A turn's own server closes right after its thread, and may start a sandbox until then.
        let guard = (self.lifetime == Lifetime::ManyTurns).then(|| is_over.clone().drop_guard());
        self.watches.spawn(async move {
            is_over.cancelled().await;
            watch.end().await;
        });
        Ok(guard)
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
        if let Some(executor) = &self.executor {
            executor.bind(&self.install, &mut launch.env)?;
        }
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
