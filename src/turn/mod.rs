//! Turns as the host meets them: one supervisor for any operation on either wire, with its limits and its log.

mod answer;
mod clock;
mod commands;
mod credential;
mod feed;
mod handle;
mod host_calls;
mod image;
mod ledger;
mod once;
mod open;
mod prepare;
mod prompt;
#[cfg(test)]
mod properties;
mod recorder;
mod server;
mod supervisor;
mod thread;

pub use handle::Turn;
pub use once::run_once;
pub use server::WarmServer;
pub use thread::WarmThread;
