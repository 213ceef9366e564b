//! The gateways that serve models: which they are, how they are reached, and what they cost.

pub mod account;
pub mod address;
pub mod catalog;
pub mod chain;
pub mod client;
pub mod dialect;
pub mod models;
pub mod price;
pub mod providers;
pub mod relay;
pub mod selection;
pub mod upstream;

pub use address::Address;
pub use chain::Chain;
pub use models::Models;
pub use providers::{PROVIDERS_VARIABLE, Placeholder, Provider, Providers, ProvidersError};
pub use upstream::Gateway;
