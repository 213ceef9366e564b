//! The temporary merge of gateways into a managed `config.toml`: `prepareCodexRuntimeConfig`.
//!
//! Text goes through `outline`, `blocks`, `insert`, `dropped`, `managed`, `restore` and `reinsert`, which touch no file.
//! `store` holds the effects, `recovery` reads what earlier runs left, and `runtime` orders the steps.

mod blocks;
mod dropped;
mod insert;
mod managed;
mod notes;
mod outline;
mod record;
mod recovery;
mod reinsert;
mod restore;
mod runtime;
mod store;

pub use blocks::strip_managed_blocks;
pub use runtime::{Lease, Prepared, RuntimeConfigError, prepare};
