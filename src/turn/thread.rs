//! A thread as the host holds it: one turn at a time, steering, forks, reviews, and a close that ends what runs.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::answer::Expectation;
use super::handle::{Setup, Turn};
use super::open::OpenThread;
use super::prompt;
use super::server::{WarmServer, refused};
use super::supervisor::Job;
use crate::event::{ErrorCode, Failure};
use crate::host::HostTools;
use crate::operation::Operation;
use crate::options::{ModelChoice, ReviewTarget, Sandbox, ThreadOptions, TurnInput};
use crate::session::{Beginning, Work, closed};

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
        beginning: Beginning<'_>,
    ) -> Result<Self, Failure> {
        Ok(Self {
            open: server.adopt(OpenThread::open(&server.server, &options, tools.clone(), beginning).await?),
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

    pub fn run_turn(self: &Arc<Self>, input: TurnInput, choice: ModelChoice) -> Arc<Turn> {
        if let Err(failure) = self.check_free() {
            return refused(input, failure);
        }
        let (job, prompt) = prompt::split(input);
        self.spawn(job, |thread, setup| async move { thread.open.start(&setup, Work::Prompt(prompt, choice)).await })
    }

    pub fn compact(self: &Arc<Self>, input: TurnInput) -> Arc<Turn> {
        if let Err(failure) = self.check_free() {
            return refused(input, failure);
        }
        if self.open.thread.stored_id().is_none() {
            return refused(input, Failure::session("The thread has had no turn, so there is nothing to compact."));
        }
        let job = Job { expectation: Expectation::Nothing, ..prompt::split(input).0 };
        self.spawn(job, |thread, setup| async move { thread.open.start(&setup, Work::Compaction).await })
    }

    /// Codex reviews with all the rights of the thread, so this opens one that has none but to read.
    pub fn review(self: &Arc<Self>, target: ReviewTarget, input: TurnInput) -> Arc<Turn> {
        if let Err(failure) = self.check_free() {
            return refused(input, failure);
        }
        let options = ThreadOptions {
            thread_id: None,
            ephemeral: true,
            sandbox: Some(Sandbox::ReadOnly),
            writable_roots: Vec::new(),
            keep_background: false,
            mcp_servers: Default::default(),
            on_approval: None,
            on_question: None,
            is_reviewer: true,
            ..self.current_options()
        };
        let guard_alone = self.tools.lock().clone().map(|tools| HostTools { tools: Vec::new(), ..tools });
        let job = Job { expectation: Expectation::Review, ..prompt::split(input).0 };
        self.spawn(job, |thread, setup| async move {
            let reviewer = OpenThread::open(&thread.server.server, &options, guard_alone, Beginning::Reviewer).await?;
            let opened = reviewer.clone();
            setup.at_end(async move { opened.release().await });
            reviewer.start(&setup, Work::Review(target, thread.open.thread.clone())).await
        })
    }

    fn spawn<Op, Start>(self: &Arc<Self>, job: Job, start: impl FnOnce(Arc<Self>, Setup) -> Start) -> Arc<Turn>
    where
        Op: Operation + 'static,
        Start: Future<Output = Result<Op, Failure>> + Send + 'static,
    {
        let turn = self.server.track(Turn::spawn(job, self.closing.child_token(), |setup| {
            // The host may drop its thread while the turn runs.
            let kept = self.clone();
            setup.at_end(async move { drop(kept) });
            start(self.clone(), setup)
        }));
        *self.latest_turn.lock() = Arc::downgrade(&turn);
        turn
    }

    pub fn revert(&self, turn_id: String) -> impl Future<Output = Result<(), Failure>> + use<> {
        let (is_free, thread, closing) = (self.check_free(), self.open.thread.clone(), self.closing.clone());
        async move {
            is_free?;
            if thread.plan.ephemeral {
                return Err(Failure::session("Codex reverts a thread in its file, and an ephemeral thread has none."));
            }
            if thread.stored_id().is_none() {
                return Err(no_turn_yet());
            }
            closing.run_until_cancelled(thread.server.answering(thread.revert(&turn_id))).await.ok_or_else(closed)?
        }
    }

    /// Queues the text at once, so that steers keep the order of the calls.
    pub fn steer(&self, text: String) -> impl Future<Output = Result<(), Failure>> + use<> {
        let idle = || Failure::session("The thread has no running turn to steer. Start a turn with this text instead.");
        let reply = self.running_turn().map(|turn| turn.steer(text));
        async move { reply.ok_or_else(idle)?.await.map_err(|_| idle())? }
    }

    pub async fn fork(&self, last_turn_id: Option<&str>) -> Result<Self, Failure> {
        let thread_id = self.open.thread.stored_id();
        if self.options.ephemeral && thread_id.is_some() {
            let message = "Codex forks a thread from its file, and an ephemeral thread has none.";
            return Err(Failure::of(ErrorCode::ThreadUnusable, message));
        }
        if thread_id.is_none() && last_turn_id.is_some() {
            return Err(no_turn_yet());
        }
        let (options, tools) = (ThreadOptions { thread_id, ..self.current_options() }, self.tools.lock().clone());
        self.closing
            .run_until_cancelled(Self::open(&self.server, options, tools, Beginning::Fork(last_turn_id)))
            .await
            .ok_or_else(closed)?
    }

    pub async fn close(&self) {
        self.closing.cancel();
        if let Some(turn) = self.running_turn() {
            turn.outcome().await;
        }
        self.tools.lock().take();
        self.open.release().await;
    }

    fn check_free(&self) -> Result<(), Failure> {
        if self.closing.is_cancelled() {
            return Err(closed());
        }
        if self.running_turn().is_some() {
            let message =
                format!("Thread {} is busy with a turn. Wait for it, steer it, or fork the thread.", self.id());
            return Err(Failure::of(ErrorCode::ThreadBusy, message));
        }
        Ok(())
    }

    /// With what its turns have changed.
    fn current_options(&self) -> ThreadOptions {
        let (mut options, choice) = (self.options.clone(), self.open.thread.choice());
        options.model = choice.model.or(options.model);
        options.reasoning_effort = choice.reasoning_effort.or(options.reasoning_effort);
        options.instructions = choice.instructions.or(options.instructions);
        options
    }

    fn running_turn(&self) -> Option<Arc<Turn>> {
        self.latest_turn.lock().upgrade().filter(|turn| !turn.has_ended())
    }
}

fn no_turn_yet() -> Failure {
    Failure::of(ErrorCode::InvalidInput, "The thread has had no turn yet. Pass the turnId of one of its own turns.")
}
