//! Runs the OpenAI Codex CLI for a Node host. `CONTRIBUTING.md` maps the modules.

pub mod activity;
pub mod config;
pub mod doctor;
pub mod event;
pub mod exec;
pub mod executor;
pub mod gateway;
pub mod host;
pub mod install;
#[cfg(test)]
mod layers;
pub mod merge;
pub mod operation;
pub mod options;
pub mod plan;
pub mod process;
pub mod protocol;
pub mod rpc;
pub mod session;
pub mod stored;
pub mod translate;
pub mod turn;
#[cfg(test)]
mod typescript;
