//! Codex's messages as types, with no logic.

pub mod account;
pub mod asked;
pub mod config;
pub mod exec;
pub mod history;
pub mod item;
pub mod log;
pub mod notification;
pub mod patch;
pub mod request;
#[cfg(test)]
mod schema_tests;

pub use request::{Request, ThreadSettings, TurnSandbox};
