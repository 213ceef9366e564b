//! The option that names the machine on which commands run.

use std::pin::Pin;
use std::sync::Arc;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use url::Url;

use super::Function;
use crate::event::Secret;

/// The error is the host's own words.
pub type StreamFuture<'a, T> = Pin<Box<dyn Future<Output = Result<T, String>> + Send + 'a>>;

/// The host's function that gives a byte stream.
pub trait StreamOpener: Send + Sync {
    fn open(&self) -> StreamFuture<'_, Arc<dyn HostStream>>;
}

/// Dropping it ends the stream.
pub trait HostStream: Send + Sync {
    /// None at its end.
    fn read(&self) -> StreamFuture<'_, Option<String>>;
    fn write(&self, text: String) -> StreamFuture<'_, ()>;
}

#[derive(Clone)]
pub enum ExecutorOption {
    Command {
        command: String,
        args: Vec<String>,
    },
    Address {
        url: Url,
        token: Option<Secret>,
    },
    /// The binding puts the function in.
    Function(Option<Arc<dyn StreamOpener>>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    command: Option<String>,
    args: Option<Vec<String>>,
    url: Option<String>,
    token: Option<Secret>,
}

const FORMS: &str = "{ command, args }, { url, token } or a function";

impl ExecutorOption {
    /// A `null` where another machine was meant must not pass for this one.
    pub(super) fn never_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        deserializer.deserialize_any(AnyForm).map(Some)
    }
}

struct AnyForm;

impl<'de> Visitor<'de> for AnyForm {
    type Value = ExecutorOption;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(FORMS)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        match Function::deserialize(SeqAccessDeserializer::new(items)) {
            Ok(Function) => Ok(ExecutorOption::Function(None)),
            Err(_) => Err(A::Error::invalid_type(serde::de::Unexpected::Seq, &self)),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
        match Fields::deserialize(MapAccessDeserializer::new(fields))? {
            Fields { command: Some(command), args, url: None, token: None } => {
                Ok(ExecutorOption::Command { command, args: args.unwrap_or_default() })
            }
            Fields { url: Some(url), token, command: None, args: None } => match Url::parse(&url) {
                Ok(url) if matches!(url.scheme(), "ws" | "wss") && url.username().is_empty() => {
                    Ok(ExecutorOption::Address { url, token })
                }
                _ => Err(A::Error::custom("its url must be a ws:// or wss:// address, with no user name")),
            },
            _ => Err(A::Error::invalid_type(serde::de::Unexpected::Map, &self)),
        }
    }
}
