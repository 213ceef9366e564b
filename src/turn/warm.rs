//! Servers and threads as the host holds them: one turn at a time, and a close that ends what runs.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::prepare::prepare;
use super::supervisor::Started;
use super::{Lender, Lending, Turn, TurnInput};
use crate::event::Failure;
use crate::install::Install;
use crate::options::{CodexOptions, Prompt, ThreadOptions};
use crate::plan::Wire;
use crate::process::off_thread;
use crate::session::{Server, ServerRun, Thread, closed};

pub struct WarmServer {
    server: Arc<Server>,
    closing: CancellationToken,
    turns: TaskTracker,
}

pub struct WarmThread {
    server: Arc<WarmServer>,
    thread: Arc<Thread>,
    /// For forks.
    options: ThreadOptions,
    /// Given up on release: it holds the host's functions, which may hold this thread.
    lent: Mutex<Option<(Lender, Lending)>>,
    closing: CancellationToken,
    latest_turn: Mutex<Weak<Turn>>,
}

impl WarmServer {
    /// `shutdown` closes it, as `close` does.
    pub async fn start(options: CodexOptions, shutdown: CancellationToken) -> Result<Arc<Self>, Failure> {
        let install = off_thread(move || Install::find(&options)).await??;
        let server = shutdown.run_until_cancelled(Server::start(install)).await.ok_or_else(closed)??;
        let warm = Arc::new(Self { server: server.into(), closing: shutdown, turns: TaskTracker::new() });
        let (closing, weak) = (warm.closing.clone(), Arc::downgrade(&warm));
        tokio::spawn(async move {
            closing.cancelled().await;
            if let Some(warm) = weak.upgrade() {
                warm.close().await;
            }
        });
        Ok(warm)
    }

    /// A turn on a thread that is released afterwards.
    pub fn run_turn(self: &Arc<Self>, options: ThreadOptions, lending: Option<Lending>, input: TurnInput) -> Arc<Turn> {
        if self.closing.is_cancelled() {
            return refused(input, closed());
        }
        let server = self.clone();
        self.track(Turn::spawn(input, self.closing.child_token(), |turn, prompt| async move {
            let thread = server.open(options, lending, false).await?;
            let started = thread.start(&turn, prompt).await?;
            Ok(Started { release: Box::pin(async move { thread.release().await }), ..started })
        }))
    }

    pub async fn open_thread(
        self: &Arc<Self>,
        options: ThreadOptions,
        lending: Option<Lending>,
    ) -> Result<WarmThread, Failure> {
        self.closing.run_until_cancelled(self.open(options, lending, false)).await.ok_or_else(closed)?
    }

    pub async fn close(&self) {
        self.closing.cancel();
        self.turns.close();
        self.turns.wait().await;
        self.server.close().await;
    }

    async fn open(
        self: &Arc<Self>,
        options: ThreadOptions,
        lending: Option<Lending>,
        forks: bool,
    ) -> Result<WarmThread, Failure> {
        let (install, others) = (&self.server.install, self.server.secret_variables.lock().clone());
        let (settings, lender) = prepare(install, options.clone(), Wire::Server, lending.clone(), &others).await?;
        let own = settings.hidden.iter().filter(|name| install.env.get(name).is_some());
        self.server.secret_variables.lock().extend(own.cloned());
        let settings = Arc::new(settings);
        let thread = Thread::open(self.server.clone(), settings.clone(), forks).await.map_err(|mut failure| {
            settings.redactor.failure(&mut failure);
            failure
        })?;
        Ok(WarmThread {
            server: self.clone(),
            thread: thread.into(),
            options,
            lent: lender.zip(lending).into(),
            closing: self.closing.child_token(),
            latest_turn: Mutex::default(),
        })
    }

    fn track(&self, turn: Arc<Turn>) -> Arc<Turn> {
        let tracked = turn.clone();
        self.turns.spawn(async move { _ = tracked.outcome().await });
        turn
    }
}

impl Drop for WarmServer {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

/// As when its only turn is aborted before it has begun.
impl Drop for WarmThread {
    fn drop(&mut self) {
        self.thread.release();
    }
}

impl WarmThread {
    pub fn id(&self) -> String {
        self.thread.id()
    }

    pub fn run_turn(self: &Arc<Self>, input: TurnInput) -> Arc<Turn> {
        if self.closing.is_cancelled() {
            return refused(input, closed());
        }
        if self.running_turn().is_some() {
            let message =
                format!("Thread {} is busy with a turn. Wait for it, steer it, or fork the thread.", self.id());
            return refused(input, Failure::session(message));
        }
        let thread = self.clone();
        let start = |turn, prompt| async move {
            let started = thread.start(&turn, prompt).await?;
            // The host may drop its thread while the turn runs.
            Ok(Started { release: Box::pin(async move { drop(thread) }), ..started })
        };
        let turn = self.server.track(Turn::spawn(input, self.closing.child_token(), start));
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
        if self.options.ephemeral && self.thread.history().is_some() {
            return Err(Failure::session("Codex forks a thread from its file, and an ephemeral thread has none."));
        }
        let lending = self.lent.lock().as_ref().map(|(_, lending)| lending.clone());
        let options = ThreadOptions { thread_id: self.thread.history(), ..self.options.clone() };
        self.closing.run_until_cancelled(self.server.open(options, lending, true)).await.ok_or_else(closed)?
    }

    pub async fn close(&self) {
        self.closing.cancel();
        if let Some(turn) = self.running_turn() {
            turn.outcome().await;
        }
        self.release().await;
    }

    async fn start(&self, turn: &Arc<Turn>, prompt: Prompt) -> Result<Started<ServerRun>, Failure> {
        let settings = &self.thread.settings;
        turn.adopt(settings);
        let prompt = prompt.checked(&settings.cwd)?;
        let (session, events) = self.thread.acquire().await?;
        // Only now has the last turn settled, so that none of its calls can pass for this one's.
        self.lent.lock().iter().for_each(|(lender, _)| lender.serve(turn));
        turn.feed.push(events);
        let run = ServerRun::start(self.thread.clone(), session, prompt).await?;
        Ok(Started { run, is_guarded: settings.hooks.is_some(), release: Box::pin(async {}) })
    }

    async fn release(&self) {
        self.thread.release();
        let lent = self.lent.lock().take();
        if let Some((lender, _)) = lent {
            lender.bridge.close().await;
        }
    }

    fn running_turn(&self) -> Option<Arc<Turn>> {
        self.latest_turn.lock().upgrade().filter(|turn| !turn.outcome.initialized())
    }
}

/// A turn that fails at once, through the same events as any other.
fn refused(input: TurnInput, failure: Failure) -> Arc<Turn> {
    Turn::spawn(input, CancellationToken::new(), |_, _| async { Err::<Started<ServerRun>, _>(failure) })
}
