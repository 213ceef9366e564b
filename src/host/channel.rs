//! The one channel by which the host's tools, guard and person report to the running turn.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use crate::event::{Event, Tracer};
use crate::operation::{Ids, Origin};
use crate::options::CallerId;

pub enum Message {
    /// Codex has called the prompt's hook, so it will call the guard's too.
    HooksAreLive,
    /// To be shown once the wire has reached the call. `shown` is answered when the events are in the log.
    Call {
        origin: Origin,
        events: Vec<Event>,
        shown: Option<oneshot::Sender<()>>,
    },
    Result(Event),
    /// The turn is to end with the calls of this reply. The sender is dropped once Codex has been told.
    EndTurn(oneshot::Sender<()>),
    /// A tool, the guard or a person has begun to work, which is not idleness.
    Busy,
    Done,
}

/// Closed once nothing that a tool does can matter to the turn.
#[derive(Clone)]
pub struct Channel {
    pub sender: mpsc::UnboundedSender<Message>,
    /// How long the guard has for each answer.
    pub guard_limit: Duration,
    pub ids: Ids,
    pub caller: CallerId,
    pub tracer: Option<Tracer>,
    /// Set by a tool that ends the turn.
    pub is_ending: Arc<AtomicBool>,
    /// What the model must be told after each compaction in this turn.
    pub recall: Arc<OnceLock<String>>,
}

impl Channel {
    pub(super) fn send(&self, message: Message) {
        // The callers learn of the turn's end by `closed`.
        let _ = self.sender.send(message);
    }

    /// The host counts as busy until the value is dropped.
    pub(super) fn busy(&self) -> impl Drop {
        self.send(Message::Busy);
        scopeguard::guard(self, |channel| channel.send(Message::Done))
    }
}
