//! What Codex asks of the host: its tools, its guard's say, and a person's.

mod channel;
pub mod guard;
pub mod mcp;
pub mod person;
mod service;

use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;

pub use channel::{Channel, Message};
use guard::hook::Action;
use mcp::{Bridge, ToolSpec, Toolset};
use serde_json::Value;
use service::{Place, Service};

use crate::event::{ErrorCategory, ErrorCode, Failure, ToolResult};
use crate::executor::Executor;
use crate::install::version::OLDEST_WITH_GUARD;
use crate::options::CallerId;
use crate::plan::BridgeAddress;
use crate::process::Mark;

pub type HostFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// The host's own functions.
pub trait Host: Send + Sync {
    /// Dropping the future fires the call's signal.
    fn execute<'a>(
        &'a self,
        caller: CallerId,
        id: &'a str,
        name: &'a str,
        arguments: &'a Value,
    ) -> HostFuture<'a, ToolResult>;
    /// What the guard returned, or what it threw.
    fn guard<'a>(&'a self, caller: CallerId, action: &'a Action) -> HostFuture<'a, Result<Value, String>>;
    /// The same, of `onApproval`.
    fn approve<'a>(&'a self, caller: CallerId, request: &'a Value) -> HostFuture<'a, Result<Value, String>>;
    /// The same, of `onQuestion`.
    fn answer<'a>(&'a self, caller: CallerId, request: &'a Value) -> HostFuture<'a, Result<Value, String>>;
}

/// The functions that a host gives to a thread.
#[derive(Clone)]
pub struct HostTools {
    pub tools: Vec<ToolSpec>,
    /// The names of those that end the turn.
    pub ending_tools: Vec<String>,
    pub namespace: Option<String>,
    pub is_guarded: bool,
    pub host: Arc<dyn Host>,
}

impl HostTools {
    /// A person is reached by the server's own pipe.
    pub fn needs_bridge(&self) -> bool {
        self.is_guarded || !self.tools.is_empty()
    }
}

/// [`HostTools`] on a port of their own.
pub struct ToolServer {
    bridge: Bridge,
    service: Arc<Service>,
    pub address: BridgeAddress,
}

impl ToolServer {
    /// Blocks while it checks the schemas.
    pub fn start(HostTools { tools, ending_tools, namespace, is_guarded, host }: HostTools) -> Result<Self, Failure> {
        let toolset = Toolset::shared(tools)?;
        let can_end_turn = !ending_tools.is_empty();
        let service = Service {
            toolset: toolset.clone(),
            ending_tools,
            is_guarded,
            host,
            place: Default::default(),
            turn: Default::default(),
        };
        let service = Arc::new(service);
        let bridge = Bridge::start(toolset, service.clone()).map_err(|error| {
            Failure::new(ErrorCategory::Crash, format!("The tool bridge could not start on 127.0.0.1: {error}"))
        })?;
        let address = BridgeAddress {
            url: bridge.url().to_owned(),
            token: bridge.token().clone(),
            namespace,
            is_guarded,
            can_end_turn,
        };
        Ok(Self { bridge, service, address })
    }

    /// Calls are refused until this is known. `name` is the bridge's among Codex's MCP servers.
    pub fn settle_in(
        &self,
        name: &str,
        cwd: PathBuf,
        home: Option<&Path>,
        executor: Option<Arc<Executor>>,
        mark: Option<Mark>,
    ) {
        let hook_names = self.service.toolset.names().map(|tool| format!("mcp__{name}__{tool}").replace('-', "_"));
        self.service.place.get_or_init(|| Place {
            cwd,
            home: home.map(PathBuf::from),
            executor,
            hook_names: hook_names.collect(),
            mark,
        });
    }

    /// From now on calls belong to this turn, and are refused once it is over.
    pub fn serve(&self, turn: Channel) {
        *self.service.turn.lock() = Some(turn);
    }

    /// Fails if Codex has passed over the bridge, as it does when a managed policy lists the MCP servers to use.
    pub fn check_connected(&self) -> Result<(), Failure> {
        if self.bridge.has_had_client() {
            return Ok(());
        }
        let message = "Codex did not connect to the host's tools and guard. If requirements.toml lists the \
                       mcp_servers that are allowed, ask its administrator to allow this one.";
        Err(Failure::of(ErrorCode::McpServerFailed, message))
    }

    pub async fn close(&self) {
        self.bridge.close().await;
    }
}

pub fn unguarded(cause: &str) -> Failure {
    let message = format!(
        "The guard could not be installed, so the turn was stopped: {cause}. \
         Use Codex {OLDEST_WITH_GUARD} or newer, and check that no policy turns hooks off."
    );
    Failure::of(ErrorCode::GuardUnavailable, message)
}
