//! A server as the host holds it: many threads and turns, and a close that ends them all.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::handle::Turn;
use super::open::OpenThread;
use super::thread::WarmThread;
use super::{prepare, prompt};
use crate::event::Failure;
use crate::host::HostTools;
use crate::options::{CodexOptions, ModelChoice, ThreadOptions, TurnInput};
use crate::process::EXIT_PATIENCE;
use crate::session::{Beginning, Lifetime, Server, ServerTurn, Work, closed};

pub struct WarmServer {
    pub server: Arc<Server>,
    pub(super) closing: CancellationToken,
    turns: TaskTracker,
    threads: Mutex<Vec<Weak<OpenThread>>>,
}

impl WarmServer {
    /// `shutdown` closes it, as `close` does.
    pub async fn start(
        options: CodexOptions,
        defaults: ThreadOptions,
        shutdown: CancellationToken,
    ) -> Result<Arc<Self>, Failure> {
        let server = prepare::server(options, &defaults, Lifetime::ManyTurns).await?;
        shutdown.run_until_cancelled(server.client()).await.ok_or_else(closed)??;
        let warm = Arc::new(Self { server, closing: shutdown, turns: TaskTracker::new(), threads: Mutex::default() });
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
    pub fn run_turn(self: &Arc<Self>, options: ThreadOptions, tools: Option<HostTools>, input: TurnInput) -> Arc<Turn> {
        if self.closing.is_cancelled() {
            return refused(input, closed());
        }
        let (warm, (job, prompt)) = (self.clone(), prompt::split(input));
        self.track(Turn::spawn(job, self.closing.child_token(), |setup| async move {
            let thread = OpenThread::open(&warm.server, &options, tools, Beginning::AsPlanned).await?;
            let opened = thread.clone();
            setup.at_end(async move {
                opened.release().await;
                // The host may drop its server while the turn runs.
                drop(warm);
            });
            thread.start(&setup, Work::Prompt(prompt, ModelChoice::default())).await
        }))
    }

    pub async fn open_thread(
        self: &Arc<Self>,
        options: ThreadOptions,
        tools: Option<HostTools>,
    ) -> Result<WarmThread, Failure> {
        self.closing
            .run_until_cancelled(WarmThread::open(self, options, tools, Beginning::AsPlanned))
            .await
            .ok_or_else(closed)?
    }

    pub async fn close(&self) {
        self.closing.cancel();
        self.turns.close();
        self.turns.wait().await;
        self.server.close(EXIT_PATIENCE).await;
        let threads = self.threads.lock().clone();
        for thread in threads.iter().filter_map(Weak::upgrade) {
            thread.release().await;
        }
    }

    /// The thread's ports and files go with the server, also if the host never closes it.
    pub(super) fn adopt(&self, thread: Arc<OpenThread>) -> Arc<OpenThread> {
        let mut threads = self.threads.lock();
        threads.retain(|known| known.strong_count() > 0);
        threads.push(Arc::downgrade(&thread));
        thread
    }

    pub(super) fn track(&self, turn: Arc<Turn>) -> Arc<Turn> {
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

/// A turn that fails at once, through the same events as any other.
pub(super) fn refused(input: TurnInput, failure: Failure) -> Arc<Turn> {
    Turn::spawn(prompt::split(input).0, CancellationToken::new(), |_| async { Err::<ServerTurn, _>(failure) })
}
