//! Threads and turns on a `codex app-server`.

mod background;
mod connection;
mod hook_check;
mod inbox;
mod liveness;
mod loaded;
mod requests;
mod router;
mod run;
mod server;
mod thread;

pub use hook_check::{check_hooks, list_hooks};
pub use run::ServerTurn;
pub use server::{Lifetime, Server};
pub use thread::Thread;

use crate::event::{ErrorCode, Failure};

pub fn closed() -> Failure {
    Failure::of(ErrorCode::ThreadClosed, "This thread or its server has been closed. Open a new one.")
}
