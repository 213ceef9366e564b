//! Drives one turn on either wire: its timeouts, its cancellation and its single ending.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use super::feed::log_warning;
use super::{Outcome, Turn};
use crate::activity::ActivityLog;
use crate::event::{ErrorCategory, Event, Failure, NoticeKind, StopReason};
use crate::options::LogOptions;
use crate::process::off_thread;
use crate::session::{Steering, unguarded};
use crate::translate::Ending;
use crate::translate::Progress;
use crate::translate::Run;
use crate::translate::Tally;

const WRAP_UP: &str = "The time for this turn is nearly up. Finish the current step, leave the work in a \
                       consistent state, and reply with what is done and what remains.";

pub type Steer = (String, oneshot::Sender<Result<(), Failure>>);

/// A turn that Codex has been given.
pub struct Started<R> {
    pub run: R,
    pub is_guarded: bool,
    /// Gives back what the turn borrowed, before the host hears that it is over.
    pub release: Pin<Box<dyn Future<Output = ()> + Send>>,
}

/// Why the host's side ended a turn that Codex had not.
enum Cut {
    Cancelled,
    Failed(Failure),
}

pub struct Supervisor {
    pub turn: Arc<Turn>,
    pub steers: mpsc::UnboundedReceiver<Steer>,
    pub log: Option<LogOptions>,
    pub output_schema: Option<Value>,
    pub usage_events: bool,
}

impl Supervisor {
    pub async fn run<R: Run>(mut self, start: impl Future<Output = Result<Started<R>, Failure>>) -> Outcome {
        let turn = self.turn.clone();
        let mut activity_log_path = None;
        let start = async {
            activity_log_path = self.open_log().await;
            start.await
        };
        let mut clock = Clock { soft: turn.timeouts.soft.map(|soft| turn.began + soft), turn: &turn };
        let started = tokio::select! {
            biased;
            cut = clock.cut() => Err(cut),
            started = start => started.map_err(Cut::Failed),
        };

        let (ending, tally) = match started {
            Err(cut) => (Err(cut), Tally::default()),
            Ok(Started { mut run, is_guarded, release }) => {
                let mut ending = tokio::select! {
                    biased;
                    cut = clock.cut() => Err(cut),
                    ending = self.relay(&mut run, is_guarded) => ending,
                };
                turn.feed.seal();
                turn.over.cancel();
                let tally = run.finish(ending.as_mut().ok(), turn.timeouts.grace()).await;
                release.await;
                (ending, tally)
            }
        };

        let mut outcome = Outcome { activity_log_path, ..Outcome::of(&turn, tally) };
        match ending {
            Ok(Ok(())) => match self.output_schema.map(|schema| parse_output(&outcome.text, &schema)).transpose() {
                Ok(output) => outcome.output = output,
                Err(failure) => outcome.failure = Some(failure),
            },
            Err(Cut::Cancelled) => outcome.stop_reason = StopReason::Cancel,
            Ok(Err(failure)) | Err(Cut::Failed(failure)) => outcome.failure = Some(failure),
        }
        outcome
    }

    async fn open_log(&mut self) -> Option<String> {
        let LogOptions { dir, name } = self.log.take()?;
        let created = off_thread(move || ActivityLog::create(&dir, &name)).await.ok()?;
        let log = created.inspect_err(|error| self.turn.feed.push([log_warning(error)])).ok()?;
        let path = log.path().to_string_lossy().into_owned();
        self.turn.feed.log_to(log);
        Some(path)
    }

    /// Passes Codex's events on as fast as the host takes them, and the host's steers to Codex.
    async fn relay(&mut self, run: &mut impl Run, is_guarded: bool) -> Result<Ending, Cut> {
        let turn = &self.turn;
        let (mut progress, mut steering) = (Progress::default(), None::<Steering>);
        loop {
            let read = async {
                turn.feed.room().await;
                run.read(&mut progress).await
            };
            let ending = tokio::select! {
                biased;
                Some((text, reply)) = self.steers.recv(), if steering.is_some() => {
                    if let Some(steered) = steering.as_ref().map(|steering| steering.steer(text)) {
                        tokio::spawn(async { reply.send(steered.await) });
                    }
                    continue;
                }
                ending = read => ending,
            };
            steering = steering.or_else(|| run.steering());
            let is_wanted = |event: &Event| self.usage_events || !matches!(event, Event::Usage { .. });
            turn.feed.push(progress.events.drain(..).filter(is_wanted));
            turn.announced_calls.add_permits(std::mem::take(&mut progress.lent_calls));
            let is_unproven = is_guarded && !turn.are_hooks_live.load(Ordering::Acquire);
            if is_unproven && turn.feed.ledger(|ledger| ledger.has_output) {
                return Err(Cut::Failed(unguarded("Codex did not call its hook")));
            }
            if let Some(ending) = ending {
                return Ok(ending);
            }
            // A full inbox is always ready, and would keep the clock from being looked at.
            tokio::task::coop::consume_budget().await;
        }
    }
}

struct Clock<'a> {
    turn: &'a Turn,
    /// Until it has fired.
    soft: Option<Instant>,
}

impl Clock<'_> {
    /// Resolves when the turn must be cut short. Cancel-safe.
    async fn cut(&mut self) -> Cut {
        let Turn { feed, timeouts, cancel, .. } = self.turn;
        loop {
            let changed = feed.changed.notified();
            let idle_at = || feed.idle_since().zip(timeouts.idle).map(|(since, idle)| since + idle);
            tokio::select! {
                biased;
                () = cancel.cancelled() => return Cut::Cancelled,
                () = until(self.turn.hard_deadline()) => return timed_out("ran past its hard", timeouts.hard, "hardMs"),
                () = until(self.soft) => {
                    self.soft = None;
                    let message = format!("The turn has passed its soft timeout of {}.", spell(timeouts.soft));
                    feed.push([Event::Notice { kind: NoticeKind::SoftTimeout, message }]);
                    drop(self.turn.steer(WRAP_UP.to_owned()));
                }
                () = until(idle_at()) => if idle_at().is_some_and(|moment| moment <= Instant::now()) {
                    return timed_out("made no progress within its idle", timeouts.idle, "idleMs");
                },
                () = changed => {}
            }
        }
    }
}

pub async fn until(moment: Option<Instant>) {
    match moment {
        Some(moment) => sleep_until(moment).await,
        None => std::future::pending().await,
    }
}

fn timed_out(what: &str, limit: Option<Duration>, option: &str) -> Cut {
    let message = format!(
        "The turn {what} timeout of {}, and was stopped. Raise timeouts.{option} if it needs longer.",
        spell(limit)
    );
    Cut::Failed(Failure::new(ErrorCategory::Timeout, message))
}

fn spell(limit: Option<Duration>) -> String {
    format!("{} s", limit.unwrap_or_default().as_millis() as f64 / 1e3)
}

/// A gateway may drop the schema on the way to its model.
fn parse_output(text: &str, schema: &Value) -> Result<Value, Failure> {
    let wrong = |problem: String| {
        let message =
            format!("The final message {problem}. Check that the gateway and model support structured output.");
        Failure::new(ErrorCategory::Unknown, message)
    };
    let output = serde_json::from_str(text)
        .map_err(|error| wrong(format!("is not the JSON that outputSchema asks for ({error})")))?;
    if let Ok(Err(error)) = jsonschema::validator_for(schema).as_ref().map(|validator| validator.validate(&output)) {
        return Err(wrong(format!("does not match outputSchema at \"{}\": {}", error.instance_path(), error.masked())));
    }
    Ok(output)
}
