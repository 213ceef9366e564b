//! The time in which a relay serves one turn, and what it tells that turn.

use std::collections::HashSet;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::event::{Failure, ModelUsage, NoticeKind, Spending, Tracer};
use crate::gateway::account::{Account, Budget};
use crate::gateway::dialect::Omission;

/// As a turn's own default.
const USUAL_SILENCE: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub enum Report {
    /// A request has set out.
    Asked,
    /// A reply has grown, though Codex may show nothing of it yet.
    Alive,
    /// What one attempt used, also one that failed.
    Used { used: ModelUsage, is_subagent: bool, has_failed: bool },
    /// With `follows_text`, Codex is sent an [`super::ABANDONED_MARK`] where the notice belongs.
    Notice { kind: NoticeKind, message: String, follows_text: bool },
    /// The budget has refused a sub-agent's request, so the turn must end with this.
    Stopped(Failure),
}

/// The turn's end of the channel. Dropping it cuts the requests in flight, and the relay refuses new ones.
pub struct Serving {
    reports: mpsc::UnboundedReceiver<Report>,
    turn: Arc<Turn>,
}

/// The relay's end.
pub(super) struct Turn {
    reports: Option<mpsc::UnboundedSender<Report>>,
    pub silence: Duration,
    pub tracer: Option<Tracer>,
    /// No gateway is asked after this.
    pub over: CancellationToken,
    /// Codex has been stopped too. Until then a refusal could overtake the interrupt, and be stored as a failure.
    pub released: CancellationToken,
    pub exchanges: TaskTracker,
    pub account: Mutex<Account>,
    /// The requests that the budget let through and that have not ended.
    pub in_flight: watch::Sender<usize>,
    /// The gateway that served last. A turn stays with it, and so keeps its prompt cache.
    pub current: AtomicUsize,
    /// Why the thread's latest request failed. Codex passes on little of it.
    pub failure: Mutex<Option<Failure>>,
    /// Those that the host has been warned of. Every request of the turn has them again.
    pub omissions: Mutex<HashSet<Omission>>,
    /// Read when a gateway first needs it in place of an encrypted summary.
    pub transcript: OnceLock<Option<String>>,
}

impl Turn {
    pub fn begin(
        budget: Budget,
        silence: Duration,
        tracer: Option<Tracer>,
        released: CancellationToken,
    ) -> (Arc<Self>, Serving) {
        let (sender, reports) = mpsc::unbounded_channel();
        let turn = Self::new(budget, silence, tracer, Some(sender), released);
        (Arc::clone(&turn), Serving { reports, turn })
    }

    /// Stands for all turns of a Codex that the host runs itself.
    pub fn endless(released: CancellationToken) -> Arc<Self> {
        Self::new(Budget::default(), USUAL_SILENCE, None, None, released)
    }

    fn new(
        budget: Budget,
        silence: Duration,
        tracer: Option<Tracer>,
        reports: Option<mpsc::UnboundedSender<Report>>,
        released: CancellationToken,
    ) -> Arc<Self> {
        Arc::new(Self {
            reports,
            silence,
            tracer,
            over: released.child_token(),
            released,
            exchanges: TaskTracker::new(),
            account: Mutex::new(Account::new(budget)),
            in_flight: watch::Sender::new(0),
            current: AtomicUsize::new(0),
            failure: Mutex::default(),
            omissions: Mutex::default(),
            transcript: OnceLock::new(),
        })
    }

    pub fn is_endless(&self) -> bool {
        self.reports.is_none()
    }

    pub fn report(&self, report: Report) {
        if let Some(reports) = &self.reports {
            // The turn may have ended.
            let _ = reports.send(report);
        }
    }
}

impl Serving {
    pub async fn next(&mut self) -> Option<Report> {
        self.reports.recv().await
    }

    /// A report that has come already. One about a reply comes before Codex sees that reply end.
    pub fn ready(&mut self) -> Option<Report> {
        self.reports.try_recv().ok()
    }

    /// Whether a model request is waiting for its answer.
    pub fn is_waiting(&self) -> bool {
        *self.turn.in_flight.borrow() > 0
    }

    /// Cuts the requests in flight, and returns once what they used is counted.
    pub async fn stop(&self) {
        self.turn.over.cancel();
        self.turn.exchanges.close();
        self.turn.exchanges.wait().await;
    }

    /// The true cause, if Codex fails the turn.
    pub fn failure(&self) -> Option<Failure> {
        self.turn.failure.lock().clone()
    }

    pub fn spending(&self) -> Spending {
        self.turn.account.lock().spending().clone()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.turn.released.cancel();
    }
}
