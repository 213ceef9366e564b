//! Keeps the MCP servers that are programs on this machine, with their keys.
//!
//! A Codex that is bound to an executor starts no program by itself. So the plan assigns each such server to the
//! executor with a tag among its variables, and the endpoint hands what has that tag to an exec-server of ours here.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::link::{Envelope, Link};
use super::machine::initialize;
use super::transport::{Transport, unavailable};
use crate::event::Failure;
use crate::install::Install;
use crate::options::ExecutorOption;
use crate::process::Environment;

pub const TAG_VARIABLE: &str = "CODEX_HOST_RUNS_HERE";

pub struct McpServers {
    /// The value of [`TAG_VARIABLE`]. No command has it.
    pub tag: String,
    transport: Mutex<Option<Arc<Transport>>>,
}

impl Default for McpServers {
    fn default() -> Self {
        Self { tag: uuid::Uuid::new_v4().simple().to_string(), transport: Mutex::default() }
    }
}

impl McpServers {
    /// `env` is that of the Codex whose servers they are.
    pub fn use_codex(&self, install: &Install, env: Environment) {
        let command = install.program.to_string_lossy().into_owned();
        let args = Vec::from(["exec-server", "--listen", "stdio"].map(String::from));
        *self.transport.lock() = Some(Arc::new(Transport::new(ExecutorOption::Command { command, args }, env)));
    }

    pub fn is_started_by(&self, request: &Envelope) -> bool {
        request.process().env.get(TAG_VARIABLE) == Some(&self.tag)
    }

    pub async fn open_link(&self, closed: CancellationToken) -> Result<Arc<Link>, Failure> {
        let transport = self.transport.lock().clone().ok_or_else(|| unavailable("it has no Codex yet"))?;
        let link = Link::open(&transport, closed).await?;
        initialize(&link).await?;
        Ok(link)
    }
}
