//! Runs a Codex's commands and patches on another machine, through `codex exec-server`.
//!
//! ```text
//! Codex ─ endpoint (loopback WebSocket) ─ link ─ transport ─► codex exec-server
//!                        our own scripts ──┘
//! ```
//! Codex keeps one connection to the endpoint, while the link behind it may be cut and opened again.

mod endpoint;
mod file_system;
mod keeper;
mod link;
mod machine;
mod mcp_servers;
mod script;
mod sharing;
mod survey;
mod transport;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use endpoint::Endpoint;
pub use file_system::FileSystem;
pub use keeper::{Keeper, Step};
pub use link::Link;
pub use machine::Machine;
use mcp_servers::{McpServers, TAG_VARIABLE};
pub use survey::examine;
use transport::Transport;

use crate::event::{ErrorCode, Failure, Secret};
use crate::install::{Install, bypass_proxy_for_loopback};
use crate::options::ExecutorOption;
use crate::process::Environment;

/// Binds a whole Codex process to one executor, and leaves it no way to run a command here.
pub const URL_VARIABLE: &str = "CODEX_EXEC_SERVER_URL";

/// What Codex calls that executor.
pub const ENVIRONMENT_ID: &str = "remote";

/// How long a close waits for the far side to be cleared up. Its keepers go on without the link.
const CLEARING_LIMIT: Duration = Duration::from_secs(5);

/// A link that has been greeted, with what it said of its machine.
#[derive(Clone)]
pub struct Far {
    pub link: Arc<Link>,
    pub machine: Arc<Machine>,
}

/// Dropping it cuts the link.
pub struct Executor {
    transport: Transport,
    endpoint: Endpoint,
    shared: Arc<Shared>,
    /// Held while a link is being opened. Has the last failure to do so, with its time.
    opening: tokio::sync::Mutex<Option<(Instant, Failure)>>,
    /// Why the last link ended, until a turn has told of it.
    untold_cut: Mutex<Option<Failure>>,
    /// Sets off the keepers that are left, for which `clearing` waits.
    closing: CancellationToken,
    clearing: TaskTracker,
    closed: CancellationToken,
}

/// What the endpoint needs of its executor.
#[derive(Default)]
struct Shared {
    /// The latest link, which may have been cut.
    far: watch::Sender<Option<Far>>,
    /// By a thread's mark: fires when its keeper has done its orders, before which none of its commands may start.
    open_orders: Mutex<HashMap<String, CancellationToken>>,
    mcp_servers: McpServers,
}

impl Executor {
    /// Connects on first use. `env` is for the executor's command, or names the way to its address.
    pub fn new(option: ExecutorOption, env: Environment) -> Result<Arc<Self>, Failure> {
        if cfg!(windows) {
            return Err(Failure::config("The option executor does not work on a Windows host. Run the host in WSL."));
        }
        let (shared, closed) = (Arc::<Shared>::default(), CancellationToken::new());
        Ok(Arc::new(Self {
            transport: Transport::new(option, env),
            endpoint: Endpoint::start(shared.clone(), closed.clone())?,
            shared,
            opening: Default::default(),
            untold_cut: Mutex::default(),
            closing: CancellationToken::new(),
            clearing: TaskTracker::new(),
            closed,
        }))
    }

    /// Gives a Codex the variables with which it runs everything through this executor.
    pub fn bind(&self, install: &Install, env: &mut Environment) -> Result<(), Failure> {
        let rival = install.home.join("environments.toml");
        if rival.exists() {
            return Err(Failure::config(format!(
                "With {}, Codex would pass over the executor. Remove that file, or set codexHome.",
                rival.display()
            )));
        }
        // Some of these name another executor, and rank above the address.
        let names = env.iter().map(|(name, _)| name.clone());
        for name in Vec::from_iter(names.filter(|name| name.starts_with("CODEX_EXEC_SERVER_"))) {
            env.remove(&name);
        }
        self.shared.mcp_servers.use_codex(install, env.clone());
        env.set(URL_VARIABLE, self.endpoint.url().expose());
        bypass_proxy_for_loopback(env);
        Ok(())
    }

    /// The variable with which an MCP server runs on this machine, although Codex asks the executor for it.
    pub fn tag_for_this_machine(&self) -> (&str, &str) {
        (TAG_VARIABLE, &self.shared.mcp_servers.tag)
    }

    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        self.transport.token().into_iter().chain([&self.endpoint.token])
    }

    /// Whether a Codex has connected, and has been greeted.
    pub fn has_codex(&self) -> bool {
        self.endpoint.has_codex()
    }

    /// The link, which is opened if there is none or it has been cut.
    pub async fn reach(&self) -> Result<Far, Failure> {
        let asked_at = Instant::now();
        let mut last_failure = self.opening.lock().await;
        if let Some(far) = self.shared.live() {
            return Ok(far);
        }
        // Turns that have waited for one attempt share its failure.
        if let Some((_, failure)) = last_failure.as_ref().filter(|(failed_at, _)| *failed_at > asked_at) {
            return Err(failure.clone());
        }
        let last = self.shared.far.borrow().clone();
        if let Some(last) = last {
            let cause = last.link.gone().await;
            *self.untold_cut.lock() = Some(cause);
        }
        let closed = || Failure::of(ErrorCode::ThreadClosed, "The executor's server has been closed. Open a new one.");
        let opening = self.closed.run_until_cancelled(machine::greet(&self.transport, &self.closed));
        let opened = opening.await.ok_or_else(closed)?.map_err(|mut failure| {
            self.transport.redact(&mut failure);
            failure
        });
        match &opened {
            Ok(far) => drop(self.shared.far.send_replace(Some(far.clone()))),
            Err(failure) => *last_failure = Some((Instant::now(), failure.clone())),
        }
        opened
    }

    /// Ends all that its threads have started on the far side, and then the link.
    pub async fn close(&self) {
        self.closing.cancel();
        self.clearing.close();
        let _ = timeout(CLEARING_LIMIT, self.clearing.wait()).await;
        self.closed.cancel();
        self.endpoint.closed().await;
        let far = self.shared.far.borrow().clone();
        if let Some(far) = far {
            far.link.gone().await;
        }
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        self.closed.cancel();
    }
}

impl Shared {
    fn live(&self) -> Option<Far> {
        self.far.borrow().clone().filter(|far| !far.link.is_cut())
    }
}
