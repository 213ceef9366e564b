//! The one queue that a turn's events pass through, on their way to the log and to the host.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::ledger::Ledger;
use crate::activity::ActivityLog;
use crate::event::{Event, Failure, NoticeKind, Redactor};

/// Past this many queued bytes, Codex is not read.
const CAPACITY: usize = 256 << 10;

/// Deltas that follow a batch this closely wait for company, as each batch wakes the main thread.
const DELTA_INTERVAL: Duration = Duration::from_millis(8);

pub struct Feed {
    state: Mutex<State>,
    /// Something that the consumer waits for has happened.
    filled: Notify,
    /// There is room again, or the idle clock has moved.
    pub changed: Notify,
}

struct State {
    queue: Vec<Event>,
    weight: usize,
    has_only_deltas: bool,
    stage: Stage,
    ledger: Ledger,
    redactor: Redactor,
    /// Output that may be the start of a secret, by call.
    held_back: HashMap<String, String>,
    /// How many answers of the guard are awaited.
    questions: usize,
    log: Option<ActivityLog>,
    last_progress: Instant,
    next_deltas_at: Instant,
}

#[derive(PartialEq)]
enum Stage {
    Open,
    /// Only the last event is still to come.
    Sealed,
    Ended,
}

impl Default for Feed {
    fn default() -> Self {
        let state = State {
            queue: Vec::new(),
            weight: 0,
            has_only_deltas: true,
            stage: Stage::Open,
            ledger: Ledger::default(),
            redactor: Redactor::default(),
            held_back: HashMap::new(),
            questions: 0,
            log: None,
            last_progress: Instant::now(),
            next_deltas_at: Instant::now(),
        };
        Self { state: state.into(), filled: Notify::new(), changed: Notify::new() }
    }
}

impl Feed {
    pub fn redact_with(&self, redactor: Redactor) {
        self.state.lock().redactor = redactor;
    }

    pub fn log_to(&self, log: ActivityLog) {
        self.state.lock().log = Some(log);
    }

    /// Never waits: a producer that can wait asks for [`Feed::room`] first.
    pub fn push(&self, events: impl IntoIterator<Item = Event>) {
        let mut state = self.state.lock();
        if state.stage == Stage::Open {
            let (was_empty, was_busy) = (state.queue.is_empty(), state.ledger.is_tool_running());
            events.into_iter().for_each(|event| state.push(event));
            if !state.queue.is_empty() && (was_empty || !state.has_only_deltas || state.weight >= CAPACITY) {
                self.filled.notify_one();
            }
            if was_busy && !state.ledger.is_tool_running() {
                self.changed.notify_waiters();
            }
        }
    }

    /// Ends every open message and call, and refuses later events.
    pub fn seal(&self) {
        let mut state = self.state.lock();
        state.ledger.closing_events().into_iter().for_each(|event| state.push(event));
        state.stage = Stage::Sealed;
        self.filled.notify_one();
    }

    /// `settle` runs once the log is closed, and before the host can see the last event.
    pub fn end(&self, last: Event, settle: impl FnOnce()) {
        let mut state = self.state.lock();
        // Nothing may follow the last event, not even a warning about the log.
        let _ = state.log.take().map(|mut log| log.record(&last));
        state.push(last);
        state.stage = Stage::Ended;
        settle();
        self.filled.notify_one();
    }

    pub fn redact(&self, failure: &mut Failure) {
        self.state.lock().redactor.failure(failure);
    }

    pub fn ledger<T>(&self, read: impl FnOnce(&mut Ledger) -> T) -> T {
        read(&mut self.state.lock().ledger)
    }

    pub fn has_room(&self) -> bool {
        self.state.lock().weight < CAPACITY
    }

    pub async fn room(&self) {
        loop {
            let changed = self.changed.notified();
            if self.has_room() {
                return;
            }
            changed.await;
        }
    }

    /// Stops the idle clock until the value is dropped.
    pub fn await_answer(&self) -> impl Drop {
        self.state.lock().questions += 1;
        scopeguard::guard((), |()| {
            let mut state = self.state.lock();
            (state.questions, state.last_progress) = (state.questions - 1, Instant::now());
            self.changed.notify_waiters();
        })
    }

    /// None while a tool is running, the guard is deciding or the consumer is behind.
    pub fn idle_since(&self) -> Option<Instant> {
        let state = self.state.lock();
        (!state.ledger.is_tool_running() && state.questions == 0 && state.weight < CAPACITY)
            .then_some(state.last_progress)
    }

    /// The queued events, once there are any. Empty after the last one.
    pub async fn take(&self) -> Vec<Event> {
        loop {
            let wait_until = {
                let mut state = self.state.lock();
                let now = Instant::now();
                let may_wait = state.has_only_deltas && state.weight < CAPACITY && now < state.next_deltas_at;
                if state.stage == Stage::Ended || !(state.queue.is_empty() || may_wait) {
                    if state.weight >= CAPACITY {
                        state.last_progress = now;
                        self.changed.notify_waiters();
                    }
                    (state.weight, state.has_only_deltas, state.next_deltas_at) = (0, true, now + DELTA_INTERVAL);
                    return std::mem::take(&mut state.queue);
                }
                (!state.queue.is_empty()).then_some(state.next_deltas_at)
            };
            match wait_until {
                Some(deadline) => drop(timeout_at(deadline, self.filled.notified()).await),
                None => self.filled.notified().await,
            }
        }
    }
}

impl State {
    fn push(&mut self, mut event: Event) {
        if let Event::ToolOutputDelta { tool_call_id, delta } = &mut event {
            let held = self.held_back.entry(tool_call_id.clone()).or_default();
            delta.insert_str(0, held);
            self.redactor.text(delta);
            *held = self.redactor.hold_back(delta);
            if delta.is_empty() {
                return;
            }
        } else if let Event::ToolResult { tool_call_id, .. } = &event
            && let Some(delta) = self.held_back.remove(tool_call_id).filter(|held| !held.is_empty())
        {
            self.enqueue(Event::ToolOutputDelta { tool_call_id: tool_call_id.clone(), delta });
        }
        self.redactor.event(&mut event);
        self.enqueue(event);
    }

    fn enqueue(&mut self, event: Event) {
        self.ledger.record(&event);
        // Written before the host sees the event, so that the log holds all that the host acted on.
        let log_error = self.log.as_mut().and_then(|log| log.record(&event).err());
        if !matches!(event, Event::Notice { kind: NoticeKind::Retry | NoticeKind::SoftTimeout, .. }) {
            self.last_progress = Instant::now();
        }
        self.has_only_deltas &=
            matches!(event, Event::TextDelta { .. } | Event::ThinkingDelta { .. } | Event::ToolOutputDelta { .. });
        self.weight += event.weight();
        self.queue.push(event);
        if let Some(error) = log_error {
            self.log = None;
            self.push(log_warning(&error));
        }
    }
}

pub fn log_warning(error: &std::io::Error) -> Event {
    Event::warning(format!("The activity log cannot be written, so the turn goes on without it: {error}"))
}
