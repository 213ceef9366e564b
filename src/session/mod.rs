//! Threads and turns on a `codex app-server`.

mod account;
mod asking;
mod background;
mod connection;
mod history;
mod hook_check;
mod inbox;
mod liveness;
mod loaded;
mod passthrough;
mod requests;
mod router;
mod run;
mod server;
mod thread;
mod work;

pub use account::{Account, Login, LoginPrompt};
pub use history::ThreadSummary;
pub use hook_check::{check_hooks, list_hooks};
pub use run::ServerTurn;
pub use server::{Lifetime, Server};
pub use thread::{Beginning, Thread};
pub use work::Work;

use crate::event::{ErrorCode, Failure};

pub fn closed() -> Failure {
    Failure::of(ErrorCode::ThreadClosed, "This thread or its server has been closed. Open a new one.")
}
