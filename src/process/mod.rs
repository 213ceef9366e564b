//! Child processes that never outlive their owner.

mod child;
mod environment;
mod lines;
mod mark;
#[cfg(target_os = "linux")]
mod orphans;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod output;
pub mod placeholders;
#[cfg(unix)]
mod reservation;
mod scratch;
mod stderr;
#[cfg(target_os = "linux")]
mod traces;
mod wire_log;
mod work;

use std::time::Duration;

pub use child::{Child, Exit, Launch, Manner};
pub use environment::Environment;
pub use lines::{LINE_LIMIT, LineTooLong, Lines};
pub use mark::{Mark, Watch};
pub use output::Output;
pub use scratch::ScratchFile;
pub use wire_log::WireLog;
pub use work::{commands_stall, listed_commands_stall};

use crate::event::Failure;

/// The script that ends what a child or a thread has started.
pub const WATCHDOG: &str = include_str!("watchdog.sh");

/// How long a process has to stop by itself before it is killed.
pub const DEFAULT_GRACE: Duration = Duration::from_secs(1);

/// How long Codex may take to exit once its work is over.
pub const EXIT_PATIENCE: Duration = Duration::from_secs(2);

/// Runs blocking work off the async threads.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    Ok(tokio::task::spawn_blocking(work).await?)
}
