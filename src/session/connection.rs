//! One `codex app-server` process and its pipes.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::router::Router;
use super::wire::Initialized;
use crate::event::{ErrorCategory, Failure};
use crate::install::Install;
use crate::install::version::Version;
use crate::process::EXIT_PATIENCE;
use crate::process::{Child, Lines, Output};
use crate::translate::failure;

const START_LIMIT: Duration = Duration::from_secs(60);

/// Frequent or large, and of no use here.
const UNWANTED: [&str; 5] = [
    "account/rateLimits/updated",
    "thread/started",
    "thread/status/changed",
    "turn/diff/updated",
    "item/fileChange/patchUpdated",
];

/// Dropping it stops the process.
pub struct Connection {
    pub router: Arc<Router>,
    child: Arc<Child>,
    _tasks: [AbortOnDropHandle<()>; 2],
}

impl Connection {
    /// `assignments` are settings for the whole process.
    pub async fn open(install: &Install, assignments: &[String]) -> Result<Self, Failure> {
        let settings = assignments.iter().flat_map(|assignment| ["-c", assignment]);
        let (child, mut stdin, output) =
            Install::spawn(install.launch(["app-server"].into_iter().chain(settings))).await?;
        let (outgoing, mut queued) = mpsc::unbounded_channel::<String>();
        let (router, child) = (Arc::new(Router::new(outgoing)), Arc::new(child));
        let writer = tokio::spawn(async move {
            while let Some(line) = queued.recv().await
                && stdin.write_all(line.as_bytes()).await.is_ok()
                && stdin.flush().await.is_ok()
            {}
        });

        // The experimental API is for `thread/backgroundTerminals/clean` alone.
        let hello = json!({
            "clientInfo": { "name": "codex_host", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": { "experimentalApi": true, "optOutNotificationMethods": UNWANTED },
        });
        let initialized = router.request::<Initialized>("initialize", &hello);
        let reader = tokio::spawn(read(output, child.clone(), router.clone()));
        let connection = Self { router, child, _tasks: [writer, reader].map(AbortOnDropHandle::new) };
        let user_agent = within_start_limit(initialized).await?.user_agent;
        // This tells the version also behind a script.
        user_agent.as_deref().and_then(Version::of_user_agent).map(|version| version.check(false)).transpose()?;
        connection.router.notify("initialized");
        Ok(connection)
    }

    pub async fn close(&self) {
        self.router.hang_up();
        self.child.finish(EXIT_PATIENCE).await;
        self.child.stop().await;
    }

    /// For a Codex that no longer answers. Its other turns fail, and the next one starts a new process.
    pub async fn abandon(&self) {
        self.router.die(&Failure::new(ErrorCategory::Crash, "Codex stopped answering, and was killed."));
        self.child.stop().await;
    }
}

pub async fn within_start_limit<T>(reply: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let late =
        |_| Failure::new(ErrorCategory::Timeout, "codex app-server did not answer within a minute of its start.");
    tokio::time::timeout(START_LIMIT, reply).await.map_err(late)?
}

async fn read(mut output: Output, child: Arc<Child>, router: Arc<Router>) {
    let (mut lines, mut has_spoken) = (Lines::default(), false);
    while let Some(chunk) = output.read().await {
        has_spoken = true;
        if let Err(too_long) = lines.push(chunk, |line| router.dispatch(line)) {
            child.stop().await;
            return router.die(&too_long.into());
        }
    }
    router.die(&failure::of_exit(&child.finish(EXIT_PATIENCE).await, has_spoken));
}
