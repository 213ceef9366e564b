//! Codex's messages as types, with no logic.

pub mod config;
pub mod item;
pub mod request;

pub use request::{Request, ThreadSettings, TurnSandbox};
