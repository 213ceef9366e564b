//! Turns as the host meets them: one supervisor for both wires, with the host's tools, guard and log.

mod cold;
mod feed;
mod ledger;
mod lender;
mod prepare;
#[cfg(test)]
mod properties;
mod supervisor;
mod warm;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use cold::run_cold;
use feed::Feed;
pub use lender::{Host, HostFuture, Lender, Lending};
use serde_json::Value;
use supervisor::{Started, Steer, Supervisor, until};
use tokio::sync::{Semaphore, SetOnce, mpsc, oneshot};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
pub use warm::{WarmServer, WarmThread};

use crate::event::{Event, Failure, Outcome, ProviderUsed, StopReason};
use crate::options::{Prompt, Timeouts, TurnInput};
use crate::plan::Plan;
use crate::translate::Run;
use crate::translate::Tally;

/// How long a consumer is still waited for after an abort or the hard timeout.
const CONSUMER_PATIENCE: Duration = Duration::from_secs(1);

pub struct Turn {
    feed: Feed,
    timeouts: Timeouts,
    began: Instant,
    pub cancel: CancellationToken,
    /// Fires when nothing more that Codex or a tool does can matter.
    over: CancellationToken,
    steers: mpsc::UnboundedSender<Steer>,
    /// Calls of the host's tools that Codex's own stream has reached.
    announced_calls: Semaphore,
    are_hooks_live: AtomicBool,
    provider: OnceLock<ProviderUsed>,
    outcome: SetOnce<Outcome>,
}

impl Turn {
    /// Returns at once, with the turn running in a task of its own.
    fn spawn<R, Start>(
        input: TurnInput,
        cancel: CancellationToken,
        start: impl FnOnce(Arc<Self>, Prompt) -> Start,
    ) -> Arc<Self>
    where
        R: Run + 'static,
        Start: Future<Output = Result<Started<R>, Failure>> + Send + 'static,
    {
        if input.is_aborted {
            cancel.cancel();
        }
        let (steers, steered) = mpsc::unbounded_channel();
        let turn = Arc::new(Self {
            feed: Feed::default(),
            timeouts: input.timeouts,
            began: Instant::now(),
            cancel,
            over: CancellationToken::new(),
            steers,
            announced_calls: Semaphore::new(0),
            are_hooks_live: AtomicBool::new(false),
            provider: OnceLock::new(),
            outcome: SetOnce::new(),
        });
        let output_schema = input.output_schema.map(Value::Object);
        let start = start(
            turn.clone(),
            Prompt { text: input.prompt, images: input.images, output_schema: output_schema.clone() },
        );
        let supervisor = Supervisor {
            turn: turn.clone(),
            steers: steered,
            log: input.activity_log,
            output_schema,
            usage_events: input.usage_events,
        };
        let supervised = tokio::spawn(supervisor.run(start));
        // A second task, so that even a panic ends the turn.
        let ended = turn.clone();
        tokio::spawn(async move {
            let failed =
                |panic| Outcome { failure: Some(Failure::from(panic)), ..Outcome::of(&ended, Tally::default()) };
            ended.end(supervised.await.unwrap_or_else(failed));
        });
        turn
    }

    /// The next events. Empty after the last one.
    pub async fn events(&self) -> Vec<Event> {
        self.feed.take().await
    }

    pub async fn outcome(&self) -> &Outcome {
        self.outcome.wait().await
    }

    /// Resolves when a consumer that is stuck should no longer hold the turn up.
    pub async fn overdue(&self) {
        tokio::select! { () = self.cancel.cancelled() => {}, () = until(self.hard_deadline()) => {} }
        self.outcome().await;
        tokio::time::sleep(CONSUMER_PATIENCE).await;
    }

    fn steer(&self, text: String) -> oneshot::Receiver<Result<(), Failure>> {
        let (reply, receiver) = oneshot::channel();
        // A turn that is over drops the reply, which tells the caller.
        let _ = self.steers.send((text, reply));
        receiver
    }

    fn hard_deadline(&self) -> Option<Instant> {
        self.timeouts.hard.map(|hard| self.began + hard)
    }

    fn adopt(&self, settings: &Plan) {
        self.feed.redact_with(settings.redactor.clone());
        self.feed.push(settings.warnings.iter().map(Event::warning));
        if let Some(provider) = settings.provider_used() {
            self.provider.get_or_init(|| provider);
        }
    }

    fn end(&self, mut outcome: Outcome) {
        self.feed.seal();
        self.over.cancel();
        outcome.failure.iter_mut().for_each(|failure| self.feed.redact(failure));
        let last = match outcome.failure.clone() {
            Some(Failure { message, category, retry_after_ms, .. }) => {
                Event::Error { message, category, retry_after_ms }
            }
            None => Event::Completion { usage: outcome.usage, stop_reason: outcome.stop_reason },
        };
        self.feed.end(last, || drop(self.outcome.set(outcome)));
    }
}

impl Outcome {
    fn of(turn: &Turn, Tally { usage, context_tokens }: Tally) -> Self {
        let (text, thread_id) =
            turn.feed.ledger(|ledger| (std::mem::take(&mut ledger.final_text), ledger.thread_id.clone()));
        let (provider, stop_reason) = (turn.provider.get().cloned(), StopReason::Stop);
        Self {
            text,
            output: None,
            stop_reason,
            thread_id,
            usage,
            context_tokens,
            provider,
            activity_log_path: None,
            failure: None,
        }
    }
}
