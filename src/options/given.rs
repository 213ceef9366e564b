//! A call's options by name, each still as JSON, from which the typed groups are read.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::value::{Error as PlainError, MapDeserializer};
use serde::de::{DeserializeOwned, Error, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::OptionError;

#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Given(BTreeMap<String, Arc<RawValue>>);

impl Given {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Parses the options that are fields of `Group`, and no others.
    pub fn read<Group: DeserializeOwned>(&self) -> Result<Group, OptionError> {
        let fields = || {
            let given = names_of::<Group>().iter().filter_map(|name| Some((*name, &**self.0.get(*name)?)));
            MapDeserializer::<_, serde_json::Error>::new(given)
        };
        // Keeping track of the path costs the main thread, so only a failure is read again with it.
        Ok(Group::deserialize(fields()).or_else(|_| serde_path_to_error::deserialize(fields()))?)
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.remove(name);
        self
    }

    /// These options, and those of `defaults` that they do not name.
    pub fn or(&self, defaults: &Self) -> Self {
        let mut merged = defaults.clone();
        merged.0.extend(self.0.clone());
        merged
    }

    /// Whether `name` has the same value here as in `other`. An empty list or object is the same as none.
    pub fn repeats(&self, name: &str, other: &Self) -> bool {
        let here = self.0.get(name).map_or("null", |json| json.get());
        let there = other.0.get(name).map_or("null", |json| json.get());
        let is_empty = |json| matches!(json, "null" | "[]" | "{}");
        if here == there || (is_empty(here) && is_empty(there)) {
            return true;
        }
        // The keys of an object may come in another order.
        let parsed = |json| serde_json::from_str::<Value>(json).ok();
        parsed(here).is_some_and(|value| Some(value) == parsed(there))
    }

    pub fn is_text(&self, name: &str, text: &str) -> bool {
        self.0.get(name).is_some_and(|json| serde_json::from_str::<String>(json.get()).is_ok_and(|it| it == text))
    }
}

/// The names of a group's options, which serde tells to whoever it asks for that struct.
pub(super) fn names_of<Group: DeserializeOwned>() -> &'static [&'static str] {
    let mut names: &[&str] = &[];
    drop(Group::deserialize(NameCatcher(&mut names)));
    names
}

struct NameCatcher<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for NameCatcher<'_> {
    type Error = PlainError;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, PlainError> {
        *self.0 = fields;
        self.deserialize_any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, PlainError> {
        Err(PlainError::custom(""))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
