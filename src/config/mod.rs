//! Codex's config as values: read from TOML, merged in layers, and spelt as TOML again.

mod literal;
pub mod read;
mod tree;

pub use literal::{toml_key, toml_literal};
pub use read::{ReadError, parse_values, read_values};
pub use tree::Tree;
