//! Gateways as Codex providers, and their temporary merge into a managed `config.toml`.

mod literal;
mod providers;
mod read;

pub use literal::{toml_key, toml_literal};
pub use providers::{PROVIDERS_VARIABLE, Placeholder, Provider, Providers, ProvidersError};
pub use read::{ReadError, read_values};
