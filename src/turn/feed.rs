//! The queue from which the host takes a turn's events.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::event::Event;

/// Past this many queued bytes, Codex is not read.
const CAPACITY: usize = 256 << 10;

/// Deltas that follow a batch this closely wait for company, as each batch wakes the main thread.
const DELTA_INTERVAL: Duration = Duration::from_millis(8);

pub struct Feed {
    state: Mutex<State>,
    /// Something that the consumer waits for has happened.
    filled: Notify,
    emptied: Notify,
}

struct State {
    queue: Vec<Event>,
    weight: usize,
    has_only_deltas: bool,
    has_ended: bool,
    next_deltas_at: Instant,
}

impl Default for Feed {
    fn default() -> Self {
        let state = State {
            queue: Vec::new(),
            weight: 0,
            has_only_deltas: true,
            has_ended: false,
            next_deltas_at: Instant::now(),
        };
        Self { state: state.into(), filled: Notify::new(), emptied: Notify::new() }
    }
}

impl Feed {
    /// Never waits: the producer asks for [`Feed::room`] before it reads more.
    pub fn push(&self, events: Vec<Event>) {
        let mut state = self.state.lock();
        if events.is_empty() || state.has_ended {
            return;
        }
        let was_empty = state.queue.is_empty();
        state.has_only_deltas &= events.iter().all(Event::is_delta);
        state.weight += events.iter().map(Event::weight).sum::<usize>();
        state.queue.extend(events);
        if was_empty || !state.has_only_deltas || state.weight >= CAPACITY {
            self.filled.notify_one();
        }
    }

    /// `settle` runs before the host can see the last event.
    pub fn end(&self, last: Event, settle: impl FnOnce()) {
        let mut state = self.state.lock();
        state.queue.push(last);
        state.has_ended = true;
        settle();
        self.filled.notify_one();
    }

    pub fn has_room(&self) -> bool {
        self.state.lock().weight < CAPACITY
    }

    pub async fn room(&self) {
        while !self.has_room() {
            self.emptied.notified().await;
        }
    }

    /// The queued events, once there are any. Empty after the last one.
    pub async fn take(&self) -> Vec<Event> {
        loop {
            let wait_until = {
                let mut state = self.state.lock();
                let now = Instant::now();
                let may_wait = state.has_only_deltas && state.weight < CAPACITY && now < state.next_deltas_at;
                if state.has_ended || !(state.queue.is_empty() || may_wait) {
                    state.weight = 0;
                    state.has_only_deltas = true;
                    state.next_deltas_at = now + DELTA_INTERVAL;
                    self.emptied.notify_one();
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
