//! A running turn, as the host holds it and as the code that starts it sets it up.

use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{SetOnce, mpsc, oneshot};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::clock::until;
use super::feed::Feed;
use super::meter::Allowance;
use super::supervisor::{Job, Supervisor};
use crate::event::{Event, Failure, NoticeKind, Outcome};
use crate::executor::Link;
use crate::host::ToolServer;
use crate::operation::{Ending, Operation};
use crate::options::Timeouts;
use crate::plan::Plan;

/// How long a consumer is still waited for after an abort or the hard timeout.
const CONSUMER_PATIENCE: Duration = Duration::from_secs(1);

pub type Steer = (String, oneshot::Sender<Ending>);

pub struct Turn {
    pub(super) feed: Arc<Feed>,
    pub(super) timeouts: Timeouts,
    pub(super) began: Instant,
    pub cancel: CancellationToken,
    steers: mpsc::UnboundedSender<Steer>,
    outcome: SetOnce<Outcome>,
}

/// What the start of an operation leaves for its supervisor, also when it fails or is cut short half way.
#[derive(Clone)]
pub struct Setup {
    pub channel: crate::host::Channel,
    pub allowance: Allowance,
    /// Fires before the cleanups if the host's side has ended the turn.
    pub was_cut: CancellationToken,
    gathered: Arc<Mutex<Gathered>>,
}

#[derive(Default)]
pub struct Gathered {
    pub plan: Option<Arc<Plan>>,
    /// The Codex home that stores the turn, unless it is ephemeral.
    pub stored_in: Option<PathBuf>,
    pub tools: Option<Arc<ToolServer>>,
    /// The turn ends with it.
    pub link: Option<Arc<Link>>,
    /// To be shown before the operation's own.
    pub events: Vec<Event>,
    /// Run last to first, before the host hears that the turn is over.
    pub cleanups: Vec<Pin<Box<dyn Future<Output = ()> + Send>>>,
}

impl Setup {
    pub(super) fn new(channel: crate::host::Channel, allowance: Allowance) -> Self {
        Self { channel, allowance, was_cut: CancellationToken::new(), gathered: Arc::default() }
    }

    pub fn use_plan(&self, plan: &Arc<Plan>, codex_home: &Path) {
        self.show(plan.warnings.iter().map(Event::warning));
        let mut gathered = self.gathered.lock();
        gathered.plan = Some(plan.clone());
        gathered.stored_in = (!plan.ephemeral).then(|| codex_home.to_owned());
    }

    /// Opens the link to the plan's executor again if it has been cut, and tells of that.
    pub async fn use_executor(&self, plan: &Plan) -> Result<(), Failure> {
        let Some(keeper) = &plan.keeper else { return Ok(()) };
        let link = keeper.stand_by().await?;
        self.gathered.lock().link = Some(link);
        let notice = |cut: Failure| Event::Notice {
            kind: NoticeKind::Retry,
            message: format!("{} It is open again, and the commands that were left running have ended.", cut.message),
        };
        self.show(keeper.take_cut().map(notice));
        Ok(())
    }

    /// Keeps the sandbox's placeholders in place until the turn is over.
    pub async fn reserve_places(&self, plan: &Arc<Plan>) -> Result<(), Failure> {
        let released = plan.clone();
        self.at_end(async move { released.release_places().await });
        plan.reserve_places().await
    }

    /// From now on the calls of these tools belong to this turn.
    pub fn use_tools(&self, tools: Option<Arc<ToolServer>>) {
        if let Some(tools) = &tools {
            tools.serve(self.channel.clone());
        }
        self.gathered.lock().tools = tools;
    }

    pub fn show(&self, events: impl IntoIterator<Item = Event>) {
        self.gathered.lock().events.extend(events);
    }

    pub fn at_end(&self, cleanup: impl Future<Output = ()> + Send + 'static) {
        self.gathered.lock().cleanups.push(Box::pin(cleanup));
    }

    pub(super) fn take(&self) -> Gathered {
        std::mem::take(&mut self.gathered.lock())
    }
}

impl Turn {
    /// Returns at once, with the operation that `start` gives running in a task of its own.
    pub(super) fn spawn<Op, Start>(job: Job, cancel: CancellationToken, start: impl FnOnce(Setup) -> Start) -> Arc<Self>
    where
        Op: Operation + 'static,
        Start: Future<Output = Result<Op, Failure>> + Send + 'static,
    {
        if job.is_aborted {
            cancel.cancel();
        }
        let (steers, steered) = mpsc::unbounded_channel();
        let (timeouts, began) = (job.timeouts, Instant::now());
        let turn = Arc::new(Self { feed: Arc::default(), timeouts, began, cancel, steers, outcome: SetOnce::new() });
        let (supervisor, setup) = Supervisor::new(turn.clone(), job, steered);
        let supervised = tokio::spawn(supervisor.run(start(setup.clone()), setup));
        // A second task, so that even a panic ends the turn.
        let ended = turn.clone();
        tokio::spawn(async move {
            let outcome = supervised.await.unwrap_or_else(|panic| Outcome::failed(panic.into()));
            ended.feed.end(outcome.last_event(), || drop(ended.outcome.set(outcome)));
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
        self.cancel.run_until_cancelled(until(self.hard_deadline())).await;
        self.outcome().await;
        tokio::time::sleep(CONSUMER_PATIENCE).await;
    }

    pub(super) fn has_ended(&self) -> bool {
        self.outcome.initialized()
    }

    pub(super) fn steer(&self, text: String) -> oneshot::Receiver<Ending> {
        let (reply, receiver) = oneshot::channel();
        // A turn that is over drops the reply, which tells the caller.
        let _ = self.steers.send((text, reply));
        receiver
    }

    pub(super) fn hard_deadline(&self) -> Option<Instant> {
        self.timeouts.hard.map(|hard| self.began + hard)
    }
}
