//! The only code that imports napi. It converts values and holds no logic.

// napi registers nothing in a test build, where all of this would count as unused.
#![cfg(not(test))]

mod batch;
mod bridge;
mod callback;
mod caller;
mod check;
mod config;
mod context;
mod executor;
mod host;
mod interactive;
mod rejection;
mod relay;
mod server;
mod turn;
