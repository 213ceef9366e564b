//! Holds the calls that have reached the host until the wire has caught up with them.

use std::collections::VecDeque;

use tokio::sync::oneshot;

use super::recorder::Recorder;
use crate::event::Event;
use crate::operation::Landmark;

/// Some landmarks are never asked for, such as that of a call which Codex then fails to make.
const MOST_UNCLAIMED: usize = 4096;

#[derive(Default)]
pub struct HostCalls {
    waiting: Vec<Waiting>,
    unclaimed: VecDeque<Landmark>,
    /// How many tools and guards are at work.
    pub busy: usize,
}

pub struct Waiting {
    /// Without one, the call is shown as soon as the wire has nothing to read.
    pub landmark: Option<Landmark>,
    pub events: Vec<Event>,
    pub shown: Option<oneshot::Sender<()>>,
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

    pub fn has_any_without_landmark(&self) -> bool {
        self.waiting.iter().any(|call| call.landmark.is_none())
    }

    pub fn show_those_without_landmark(&mut self, recorder: &mut Recorder) {
        for call in self.waiting.extract_if(.., |call| call.landmark.is_none()) {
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
