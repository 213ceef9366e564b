//! A thread that is loaded on a server, with the tools that the host has given it.

use std::sync::Arc;

use parking_lot::Mutex;

use super::handle::Setup;
use super::meter::{Meter, Metered};
use super::prepare::{self, Prepared};
use super::prompt;
use super::uplink::Uplink;
use crate::event::Failure;
use crate::host::{HostTools, ToolServer};
use crate::options::{Prompt, ThreadOptions};
use crate::plan::Held;
use crate::session::{Server, ServerTurn, Thread};

/// Dropping it releases the thread.
pub struct OpenThread {
    pub thread: Arc<Thread>,
    /// Given up on release: it holds the host's functions, which may hold this thread.
    tools: Mutex<Option<Arc<ToolServer>>>,
    held: Mutex<Option<Held>>,
    uplink: Mutex<Uplink>,
}

impl OpenThread {
    pub async fn open(
        server: &Arc<Server>,
        options: &ThreadOptions,
        tools: Option<HostTools>,
        forks: bool,
    ) -> Result<Arc<Self>, Failure> {
        server.answering(Box::pin(Self::load(server, options, tools, forks))).await
    }

    async fn load(
        server: &Arc<Server>,
        options: &ThreadOptions,
        tools: Option<HostTools>,
        forks: bool,
    ) -> Result<Arc<Self>, Failure> {
        let Prepared { plan, tools, held, uplink } = prepare::for_server(server, options, tools).await?;
        let thread = Thread::open(server.clone(), plan.clone(), forks).await.map_err(|mut failure| {
            plan.redactor.failure(&mut failure);
            failure
        })?;
        if let Some(tools) = &tools {
            tools.check_connected()?;
        }
        Ok(Arc::new(Self {
            thread: Arc::new(thread),
            tools: Mutex::new(tools),
            held: Mutex::new(Some(held)),
            uplink: Mutex::new(uplink),
        }))
    }

    pub async fn start(&self, setup: &Setup, prompt: Prompt) -> Result<Metered<ServerTurn>, Failure> {
        setup.use_plan(&self.thread.plan);
        let prompt = prompt::checked(prompt, &self.thread.plan.cwd).await?;
        self.thread.server.renew_login().await;
        let (lease, events) = self.thread.server.answering(self.thread.lease()).await?;
        // Only now has the last turn settled, so that none of its calls can pass for this one's.
        setup.use_tools(self.tools.lock().clone());
        setup.show(events);
        let relay = self.uplink.lock().relay.clone();
        let meter = Meter::start(relay.as_deref(), &self.thread.plan, lease.model(), setup.allowance)?;
        let started = ServerTurn::start(self.thread.clone(), lease, prompt);
        Ok(meter.around(self.thread.server.answering(started).await?))
    }

    pub async fn release(&self) {
        self.thread.release();
        self.held.lock().take();
        let tools = self.tools.lock().take();
        if let Some(tools) = tools {
            tools.close().await;
        }
        let uplink = std::mem::take(&mut *self.uplink.lock());
        uplink.close().await;
    }
}

impl Drop for OpenThread {
    fn drop(&mut self) {
        self.thread.release();
    }
}
