//! The running calls, so that a cancellation finds the one that it names.

use std::collections::{HashMap, VecDeque};

use hyper::header::HeaderValue;
use parking_lot::Mutex;
use rmcp::model::RequestId;
use tokio_util::sync::CancellationToken;

const MOST_EARLY_CANCELLATIONS: usize = 256;

/// Every client counts its requests from the same number, so the id alone names no call.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CallKey {
    pub session: Option<HeaderValue>,
    pub id: RequestId,
}

#[derive(Default)]
pub struct Calls(Mutex<State>);

#[derive(Default)]
struct State {
    running: HashMap<CallKey, Vec<CancellationToken>>,
    /// A cancellation travels on its own connection, so it can overtake its call.
    early: VecDeque<CallKey>,
}

/// A call's place among the running ones. Dropped before [`Running::finish`], it cancels the call.
pub struct Running<'a> {
    calls: &'a Calls,
    key: CallKey,
    token: CancellationToken,
    finished: bool,
}

impl Calls {
    pub fn begin(&self, key: CallKey, token: CancellationToken) -> Running<'_> {
        let mut state = self.0.lock();
        if let Some(index) = state.early.iter().position(|early| *early == key) {
            state.early.remove(index);
            token.cancel();
        }
        state.running.entry(key.clone()).or_default().push(token.clone());
        Running { calls: self, key, token, finished: false }
    }

    pub fn cancel(&self, key: CallKey) {
        let mut state = self.0.lock();
        match state.running.get(&key).map(Vec::as_slice) {
            Some([token]) => token.cancel(),
            // Only within a session is an id never used again.
            None if key.session.is_some() => {
                state.early.truncate(MOST_EARLY_CANCELLATIONS - 1);
                state.early.push_front(key);
            }
            // Clients without a session cannot be told apart, and a guess could stop the wrong one's call.
            _ => {}
        }
    }
}

impl Running<'_> {
    pub fn finish(mut self) {
        self.finished = true;
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if !self.finished {
            self.token.cancel();
        }
        let mut state = self.calls.0.lock();
        if let Some(tokens) = state.running.get_mut(&self.key) {
            tokens.retain(|token| *token != self.token);
            if tokens.is_empty() {
                state.running.remove(&self.key);
            }
        }
    }
}
