//! Runs the OpenAI Codex CLI for a Node host. `docs/architecture.md` maps the modules.

pub mod activity;
pub mod codex;
pub mod config;
pub mod event;
pub mod guard;
pub mod mcp;
pub mod process;
pub mod turn;
