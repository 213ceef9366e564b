//! The gateways that serve models.

pub mod dialect;
pub mod providers;
pub mod selection;

pub use providers::{PROVIDERS_VARIABLE, Placeholder, Provider, Providers, ProvidersError};
