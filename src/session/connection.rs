//! One `codex app-server` process, with the client that speaks to it.

use std::sync::Arc;
use std::time::Duration;

use memchr::memmem;
use tokio_util::task::AbortOnDropHandle;

use super::router::Router;
use crate::event::{ErrorCode, Failure};
use crate::install::Install;
use crate::install::version::Version;
use crate::process::{Child, EXIT_PATIENCE, Launch, Manner, Output, WireLog};
use crate::protocol::request::{Capabilities, ClientInfo, Initialize};
use crate::rpc::{self, Client, Handler, Receiver, Responder};
use crate::translate::{failure, log};

const START_LIMIT: Duration = Duration::from_secs(60);

/// Frequent or large, and of no use here.
const UNWANTED: &[&str] =
    &["hook/started", "thread/started", "thread/status/changed", "turn/diff/updated", "item/fileChange/patchUpdated"];

/// Dropping it stops the process.
pub struct Connection {
    pub client: Client,
    pub router: Arc<Router>,
    child: Arc<Child>,
    _reader: AbortOnDropHandle<()>,
}

impl Connection {
    /// `assignments` are settings for the whole process.
    pub fn launch(install: &Install, assignments: &[String]) -> Launch {
        let settings = assignments.iter().flat_map(|assignment| ["-c", assignment]);
        install.launch(["app-server"].into_iter().chain(settings))
    }

    pub async fn open(mut launch: Launch, wire_log: WireLog) -> Result<Self, Failure> {
        log::turn_on(&mut launch.env);
        let (child, stdin, output) = Install::spawn(launch).await?;
        let (child, client) = (Arc::new(child), Client::new(stdin, wire_log.clone()));
        let router = Arc::new(Router::new(client.clone()));
        let recorded = router.clone();
        log::read_from(&child, wire_log, move |record| recorded.record(record));

        let initialized = client.request(&Initialize {
            client_info: ClientInfo { name: "codex_host", version: env!("CARGO_PKG_VERSION") },
            capabilities: Capabilities { experimental_api: true, opt_out_notification_methods: UNWANTED },
        });
        let reader = tokio::spawn(read(output, child.clone(), client.clone(), router.clone()));
        let connection = Self { client, router, child, _reader: AbortOnDropHandle::new(reader) };
        // This tells the version also behind a script.
        let user_agent = within_start_limit(initialized).await?.user_agent;
        if let Some(version) = user_agent.as_deref().and_then(Version::of_user_agent) {
            version.check(false)?;
        }
        connection.client.notify("initialized");
        Ok(connection)
    }

    /// Lets the user's `notify` program outlast this Codex.
    pub fn spare_notify(&self) {
        self.child.set_manner(Manner::SpareGroup);
    }

    /// Codex exits when its stdin closes. After `patience` it is stopped.
    pub async fn hang_up(&self, patience: Duration) {
        self.client.hang_up();
        self.child.finish(patience).await;
    }

    /// Also waits until all that it started is gone.
    pub async fn close(&self, patience: Duration) {
        self.hang_up(patience).await;
        self.child.stop().await;
    }

    /// For a Codex that no longer answers. Its other turns fail, and the next one starts a new process.
    pub async fn abandon(&self) {
        end(
            &self.client,
            &self.router,
            &Failure::of(ErrorCode::CodexCrashed, "Codex stopped answering, and was killed."),
        );
        self.child.stop().await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        end(&self.client, &self.router, &super::closed());
    }
}

pub async fn within_start_limit<T>(reply: impl Future<Output = Result<T, rpc::Error>>) -> Result<T, Failure> {
    let late =
        |_| Failure::of(ErrorCode::CodexTimeout, "codex app-server did not answer within a minute of its start.");
    Ok(tokio::time::timeout(START_LIMIT, reply).await.map_err(late)??)
}

impl Handler for Arc<Router> {
    fn notification(&self, method: &str, params: &str, line: &str) {
        Router::notification(self, method, params, line);
    }

    fn request(&self, method: &str, params: &str, responder: Responder) {
        Router::request(self, method, params, responder);
    }

    fn unreadable(&self, _line: &str) {
        Router::unreadable(self);
    }
}

async fn read(mut output: Output, child: Arc<Child>, client: Client, router: Arc<Router>) {
    let mut receiver = Receiver::new(client.clone(), router.clone());
    let (mut has_spoken, mut is_inside_line) = (false, false);
    while let Some(chunk) = output.read().await {
        has_spoken = true;
        // A turn takes these to mean that it has had the log's records up to them.
        let marks = ["thread/tokenUsage/updated", "turn/completed"];
        if is_inside_line || marks.iter().any(|mark| memmem::find(chunk, mark.as_bytes()).is_some()) {
            child.stderr.catch_up().await;
        }
        is_inside_line = !chunk.ends_with(b"\n");
        if let Err(too_long) = receiver.push(chunk) {
            child.stop().await;
            return end(&client, &router, &too_long.into());
        }
    }
    end(&client, &router, &failure::of_exit(&child.finish(EXIT_PATIENCE).await, has_spoken));
}

fn end(client: &Client, router: &Router, cause: &Failure) {
    client.end(cause);
    router.close(cause);
}
