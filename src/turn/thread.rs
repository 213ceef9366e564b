//! A thread as the host holds it: one turn at a time, steering, forks, and a close that ends what runs.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::handle::Turn;
use super::open::OpenThread;
use super::prompt;
use super::server::{WarmServer, refused};
use crate::event::{ErrorCode, Failure};
use crate::host::HostTools;
use crate::options::{ThreadOptions, TurnInput};
use crate::session::closed;

pub struct WarmThread {
    server: Arc<WarmServer>,
    open: Arc<OpenThread>,
    /// For forks. The tools are given up on close, as they may hold this thread.
    options: ThreadOptions,
    tools: Mutex<Option<HostTools>>,
    closing: CancellationToken,
    latest_turn: Mutex<Weak<Turn>>,
}

impl WarmThread {
    pub(super) async fn open(
        server: &Arc<WarmServer>,
        options: ThreadOptions,
        tools: Option<HostTools>,
        forks: bool,
    ) -> Result<Self, Failure> {
        Ok(Self {
            open: server.adopt(OpenThread::open(&server.server, &options, tools.clone(), forks).await?),
            server: server.clone(),
            options,
            tools: Mutex::new(tools),
            closing: server.closing.child_token(),
            latest_turn: Mutex::default(),
        })
    }

    pub fn id(&self) -> String {
        self.open.thread.id()
    }

    pub fn run_turn(self: &Arc<Self>, input: TurnInput) -> Arc<Turn> {
        if self.closing.is_cancelled() {
            return refused(input, closed());
        }
        if self.running_turn().is_some() {
            let message =
                format!("Thread {} is busy with a turn. Wait for it, steer it, or fork the thread.", self.id());
            return refused(input, Failure::of(ErrorCode::ThreadBusy, message));
        }
        let (thread, (job, prompt)) = (self.clone(), prompt::split(input));
        let turn = self.server.track(Turn::spawn(job, self.closing.child_token(), |setup| async move {
            let open = thread.open.clone();
            // The host may drop its thread while the turn runs.
            setup.at_end(async move { drop(thread) });
            open.start(&setup, prompt).await
        }));
        *self.latest_turn.lock() = Arc::downgrade(&turn);
        turn
    }

    /// Queues the text at once, so that steers keep the order of the calls.
    pub fn steer(&self, text: String) -> impl Future<Output = Result<(), Failure>> + use<> {
        let idle = || Failure::session("The thread has no running turn to steer. Start a turn with this text instead.");
        let reply = self.running_turn().map(|turn| turn.steer(text));
        async move { reply.ok_or_else(idle)?.await.map_err(|_| idle())? }
    }

    pub async fn fork(&self) -> Result<Self, Failure> {
        let thread_id = self.open.thread.stored_id();
        if self.options.ephemeral && thread_id.is_some() {
            let message = "Codex forks a thread from its file, and an ephemeral thread has none.";
            return Err(Failure::of(ErrorCode::ThreadUnusable, message));
        }
        let (options, tools) = (ThreadOptions { thread_id, ..self.options.clone() }, self.tools.lock().clone());
        self.closing.run_until_cancelled(Self::open(&self.server, options, tools, true)).await.ok_or_else(closed)?
    }

    pub async fn close(&self) {
        self.closing.cancel();
        if let Some(turn) = self.running_turn() {
            turn.outcome().await;
        }
        self.tools.lock().take();
        self.open.release().await;
    }

    fn running_turn(&self) -> Option<Arc<Turn>> {
        self.latest_turn.lock().upgrade().filter(|turn| !turn.has_ended())
    }
}
