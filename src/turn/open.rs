//! A thread that is loaded on a server, with the tools that the host has given it.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::handle::Setup;
use super::meter::{Meter, Metered};
use super::prepare::{self, Prepared};
use super::prompt;
use super::uplink::Uplink;
use crate::event::{Event, Failure};
use crate::host::person::Attendant;
use crate::host::{HostTools, ToolServer};
use crate::options::ThreadOptions;
use crate::plan::Held;
use crate::session::{Beginning, Server, ServerTurn, Thread, Work};

/// Dropping it releases the thread.
pub struct OpenThread {
    pub thread: Arc<Thread>,
    /// Given up on release: it holds the host's functions, which may hold this thread.
    tools: Mutex<Option<Arc<ToolServer>>>,
    attendant: Mutex<Option<Arc<Attendant>>>,
    held: Mutex<Option<Held>>,
    runtime: Handle,
    uplink: Mutex<Uplink>,
}

impl OpenThread {
    pub async fn open(
        server: &Arc<Server>,
        options: &ThreadOptions,
        tools: Option<HostTools>,
        beginning: Beginning<'_>,
    ) -> Result<Arc<Self>, Failure> {
        server.answering(Box::pin(Self::load(server, options, tools, beginning))).await
    }

    async fn load(
        server: &Arc<Server>,
        options: &ThreadOptions,
        tools: Option<HostTools>,
        beginning: Beginning<'_>,
    ) -> Result<Arc<Self>, Failure> {
        let host = tools.as_ref().map(|tools| tools.host.clone());
        let Prepared { plan, tools, held, uplink } = prepare::for_server(server, options, tools).await?;
        let link = match &plan.keeper {
            Some(keeper) => Some(keeper.stand_by().await?),
            None => None,
        };
        // Codex may read the instructions and skills now.
        plan.reserve_places().await?;
        let opened = Thread::open(server.clone(), plan.clone(), beginning).await;
        plan.release_places().await;
        let thread = opened.map_err(|mut failure| {
            plan.redactor.failure(&mut failure);
            failure
        })?;
        // Codex passes over the instructions and skills that it could not read.
        if let Some(link) = link.filter(|link| link.is_cut()) {
            return Err(link.gone().await);
        }
        if let Some(tools) = &tools {
            tools.check_connected()?;
        }
        Ok(Arc::new(Self {
            thread: Arc::new(thread),
            tools: Mutex::new(tools),
            attendant: Mutex::new(host.filter(|_| plan.approvals.has_person()).map(Attendant::new)),
            held: Mutex::new(Some(held)),
            runtime: Handle::current(),
            uplink: Mutex::new(uplink),
        }))
    }

    pub async fn start(&self, setup: &Setup, mut work: Work) -> Result<Metered<ServerTurn>, Failure> {
        setup.use_plan(&self.thread.plan, &self.thread.server.install.home);
        if let Work::Prompt(prompt, _) = &mut work {
            *prompt = prompt::checked(std::mem::take(prompt), &self.thread.plan).await?;
        }
        setup.use_executor(&self.thread.plan).await?;
        self.thread.server.renew_login().await;
        let (mut lease, mut events) = self.thread.server.answering(self.thread.lease()).await?;
        setup.reserve_places(&self.thread.plan).await?;
        let mut model = lease.model().map(str::to_owned);
        match &mut work {
            Work::Prompt(_, choice) => {
                // Sent with each turn, as a Codex that is started again has only the plan.
                *choice = std::mem::take(choice).or(self.thread.choice());
                model = choice.model.clone().or(model);
                if let Some(wanted) = &choice.instructions {
                    self.thread.server.answering(self.thread.instruct(&mut lease, wanted)).await?;
                }
                if let Some(message) = self.thread.recall_for_turn() {
                    setup.channel.recall.get_or_init(|| message);
                }
            }
            Work::Review(_, asker) => events = vec![Event::ThreadStarted { thread_id: asker.id() }],
            Work::Compaction => {}
        }
        // Only now has the last turn settled, so that none of its calls can pass for this one's.
        setup.use_tools(self.tools.lock().clone());
        setup.show(events);
        let relay = self.uplink.lock().relay.clone();
        let meter = Meter::start(relay.as_deref(), &self.thread.plan, model.as_deref(), setup)?;
        let attendant = self.attendant.lock().clone();
        let person = attendant.map(|attendant| attendant.for_turn(self.thread.plan.clone(), setup.channel.clone()));
        let started = ServerTurn::start(self.thread.clone(), lease, work, setup.channel.ids.clone(), person);
        Ok(meter.around(self.thread.server.answering(started).await?))
    }

    /// What the sandbox holds on disk must outlast the commands that it confines.
    fn end_background(&self) -> impl Future<Output = ()> + use<> {
        let (plan, held) = (self.thread.plan.clone(), self.held.lock().take());
        async move {
            if plan.keeps_background && held.is_some() {
                plan.sweep().await;
            }
            drop(held);
        }
    }

    pub async fn release(&self) {
        self.thread.release();
        self.end_background().await;
        self.attendant.lock().take();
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
        if self.thread.plan.keeps_background {
            self.runtime.spawn(self.end_background());
        }
    }
}
