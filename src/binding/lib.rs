//! The only code that imports napi. It converts values and holds no logic.

mod batch;
mod bridge;
mod check;
mod config;
mod context;
mod host;
mod json;
mod server;
mod turn;
