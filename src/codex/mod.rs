//! All that is known about Codex: where it is, how options become its settings, and its two wires.

pub mod exec;
pub mod failure;
mod install;
mod item;
mod locate;
mod meter;
pub mod options;
pub mod readiness;
mod resume;
mod rollout;
pub mod server;
pub mod settings;
pub mod version;

use std::time::Duration;

pub use install::Install;
pub use meter::Tally;

use crate::event::{Event, Failure};

/// How long Codex may take to exit once its work is over.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);

/// One turn in progress, on either wire.
pub trait Run: Send {
    /// Waits for more of the turn, and gives its ending once there is one. Cancel-safe.
    fn read(&mut self, progress: &mut Progress) -> impl Future<Output = Option<Ending>> + Send;

    /// None until the turn can take more input, and always on a wire that cannot.
    fn steering(&self) -> Option<server::Steering> {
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

/// Runs file work off the async threads.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    Ok(tokio::task::spawn_blocking(work).await?)
}
