//! Turns as the host meets them: one supervisor for any operation on either wire, with its limits and its log.

mod answer;
mod clock;
mod commands;
mod credential;
mod feed;
mod handle;
mod history;
mod host_calls;
mod image;
mod ledger;
mod meter;
mod once;
mod open;
mod output;
mod prepare;
mod prompt;
#[cfg(test)]
mod properties;
mod recorder;
mod relay_alone;
mod server;
mod supervisor;
mod thread;
mod trace;
mod uplink;

pub use handle::Turn;
pub use history::StoredTurn;
pub use once::run_once;
pub use relay_alone::RelayAlone;
pub use server::WarmServer;
pub use thread::WarmThread;
