//! The temporary merge of gateways into a managed `config.toml`: `prepareCodexRuntimeConfig`.
//!
//! Text goes through `outline`, `blocks`, `insert`, `torn`, `dropped`, `restore` and `reinsert`, which touch no file.
//! `store` holds the effects, `recovery` reads what earlier runs left, and `runtime` orders the steps.

mod blocks;
mod dropped;
mod insert;
mod notes;
mod outline;
mod record;
mod recovery;
mod reinsert;
mod restore;
mod runtime;
mod store;
mod torn;

pub use blocks::strip_managed_blocks;
pub use runtime::{Lease, Prepared, RuntimeConfigError, prepare};
