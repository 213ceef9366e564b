//! Gateways as Codex providers, and their temporary merge into a managed `config.toml`.
//!
//! Text goes through `outline`, `blocks`, `merge`, `torn`, `dropped`, `restore` and `reinsert`, which touch no file.
//! `store` holds the effects, `recovery` reads what earlier runs left, and `runtime` orders the steps.

mod blocks;
mod dropped;
mod literal;
mod merge;
mod notes;
mod outline;
mod providers;
mod read;
mod record;
mod recovery;
mod reinsert;
mod restore;
mod runtime;
mod store;
mod torn;

pub use blocks::strip_managed_blocks;
pub use literal::{toml_key, toml_literal};
pub use providers::{PROVIDERS_VARIABLE, Placeholder, Provider, Providers, ProvidersError};
pub use read::{ReadError, parse_values, read_values};
pub use runtime::{Lease, Prepared, RuntimeConfigError, prepare};
