//! Child processes that never outlive their owner.

mod child;
mod environment;
mod lines;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod output;
mod stderr;
mod wire_log;

use std::time::Duration;

pub use child::{Child, Exit, Launch};
pub use environment::Environment;
pub use lines::{LineTooLong, Lines};
pub use output::Output;
pub use wire_log::WireLog;

use crate::event::Failure;

/// How long a process has to stop by itself before it is killed.
pub const DEFAULT_GRACE: Duration = Duration::from_secs(1);

/// How long Codex may take to exit once its work is over.
pub const EXIT_PATIENCE: Duration = Duration::from_secs(2);

/// Runs blocking work off the async threads.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    Ok(tokio::task::spawn_blocking(work).await?)
}

/// The name of a variable that descendants inherit, by which they are found after leaving their process group.
#[derive(Clone)]
pub struct Mark(String);

impl Mark {
    pub fn unique() -> Self {
        Self(format!("CODEX_HOST_RUN_{:X}", uuid::Uuid::new_v4().simple()))
    }

    pub fn variable(&self) -> &str {
        &self.0
    }

    /// Kills every process that carries the mark.
    pub async fn sweep(&self) {
        let mark = self.clone();
        let sweep = move || os::Group::new(&mark, Duration::ZERO, &[]).map(|group| group.finish());
        // Whatever a failed sweep leaves ends with the Codex process that started it.
        let _ = tokio::task::spawn_blocking(sweep).await;
    }
}
