//! Turns what Codex says into events, usage and failures.

pub mod failure;
pub mod item;
pub mod meter;

use std::time::Duration;

pub use meter::Tally;

use crate::event::{Event, Failure};

impl From<crate::rpc::Error> for Failure {
    fn from(error: crate::rpc::Error) -> Self {
        match error {
            crate::rpc::Error::Refused(message) => failure::of_request(&message),
            crate::rpc::Error::Broken(failure) => failure,
        }
    }
}

/// One turn in progress, on either wire.
pub trait Run: Send {
    /// Waits for more of the turn, and gives its ending once there is one. Cancel-safe.
    fn read(&mut self, progress: &mut Progress) -> impl Future<Output = Option<Ending>> + Send;

    /// None until the turn can take more input, and always on a wire that cannot.
    fn steering(&self) -> Option<crate::session::Steering> {
        None
    }

    /// Ends whatever the turn started. `ending` is None when the host cut it short, and may gain detail.
    fn finish(self, ending: Option<&mut Ending>, grace: Duration) -> impl Future<Output = Tally> + Send;
}

pub type Ending = Result<(), Failure>;

/// What one read brought.
#[derive(Default)]
pub struct Progress {
    pub events: Vec<Event>,
    /// Calls of the host's own tools that Codex announced. The bridge makes their events.
    pub lent_calls: usize,
}
