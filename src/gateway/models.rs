//! What the host says of its models: their limits and their prices.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::{Deserialize, Deserializer, de};

/// By the name under which a gateway is asked for the model.
pub type Models = BTreeMap<String, ModelSettings>;

/// What the host knows of a model.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ModelSettings {
    /// In tokens. Codex compacts the thread before it is full.
    pub context_window: Option<NonZeroU64>,
    /// The longest reply to ask a gateway for.
    pub max_output_tokens: Option<NonZeroU64>,
    /// Wins over the gateway's own figure and the built-in table.
    pub price: Option<Price>,
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, Deserialize, serde::Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Price {
    #[cfg_attr(test, ts(type = "number"))]
    pub input: Dollars,
    /// Also for reasoning.
    #[cfg_attr(test, ts(type = "number"))]
    pub output: Dollars,
    /// Default: `input`.
    #[cfg_attr(test, ts(type = "number"))]
    pub cache_read: Option<Dollars>,
    /// Default: `input`.
    #[cfg_attr(test, ts(type = "number"))]
    pub cache_write: Option<Dollars>,
}

/// Never negative.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Dollars(pub f64);

impl<'de> Deserialize<'de> for Dollars {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match f64::deserialize(deserializer)? {
            amount if amount >= 0.0 => Ok(Self(amount)),
            amount => Err(de::Error::invalid_value(de::Unexpected::Float(amount), &"dollars, 0 or more")),
        }
    }
}
