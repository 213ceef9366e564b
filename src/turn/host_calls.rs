//! Holds the calls that have reached the host until the wire has caught up with them.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::clock::until;
use super::recorder::Recorder;
use crate::event::Event;
use crate::operation::Landmark;

/// Some landmarks are never asked for, such as that of a call which Codex then fails to make.
const MOST_UNCLAIMED: usize = 4096;

/// A landmark comes within milliseconds. Should a Codex ever leave one out, its call must still run.
const LANDMARK_LIMIT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct HostCalls {
    waiting: Vec<Waiting>,
    unclaimed: VecDeque<Landmark>,
    /// How many tools and guards are at work.
    pub busy: usize,
}

pub struct Waiting {
    landmark: Option<Landmark>,
    /// From then on the call is shown as soon as the wire has nothing to read.
    due_at: Instant,
    events: Vec<Event>,
    shown: Option<oneshot::Sender<()>>,
}

impl HostCalls {
    pub fn add(&mut self, call: Waiting, recorder: &mut Recorder) {
        match self.unclaimed.iter().position(|landmark| call.landmark.as_ref() == Some(landmark)) {
            Some(index) => {
                self.unclaimed.remove(index);
                call.show(recorder);
            }
            None => self.waiting.push(call),
        }
    }

    pub fn reach(&mut self, landmark: Landmark, recorder: &mut Recorder) {
        match self.waiting.iter().position(|call| call.landmark.as_ref() == Some(&landmark)) {
            Some(index) => self.waiting.remove(index).show(recorder),
            None => {
                self.unclaimed.truncate(MOST_UNCLAIMED - 1);
                self.unclaimed.push_front(landmark);
            }
        }
    }

    /// Resolves when a call should no longer wait, and the runtime has looked at the pipes once more.
    pub async fn overdue(&self) {
        until(self.waiting.iter().map(|call| call.due_at).min()).await;
        tokio::task::yield_now().await;
    }

    pub fn show_overdue(&mut self, recorder: &mut Recorder) {
        let now = Instant::now();
        for call in self.waiting.extract_if(.., |call| call.due_at <= now) {
            call.show(recorder);
        }
    }

    /// At the end of the turn. A tool that has not begun never will.
    pub fn show_all(&mut self, recorder: &mut Recorder) {
        for call in self.waiting.drain(..) {
            recorder.push(call.events);
        }
    }
}

impl Waiting {
    pub fn new(landmark: Option<Landmark>, events: Vec<Event>, shown: Option<oneshot::Sender<()>>) -> Self {
        let patience = if landmark.is_some() { LANDMARK_LIMIT } else { Duration::ZERO };
        Self { landmark, due_at: Instant::now() + patience, events, shown }
    }

    fn show(self, recorder: &mut Recorder) {
        // The caller has given up, and its result has already been passed over.
        if self.shown.as_ref().is_some_and(oneshot::Sender::is_closed) {
            return;
        }
        recorder.push(self.events);
        if let Some(receipt) = self.shown {
            recorder.confirm(receipt);
        }
    }
}
