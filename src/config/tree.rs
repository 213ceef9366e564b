//! A tree of Codex settings, merged the way Codex merges its layers.

use serde_json::{Map, Value};

use crate::config::{parse_values, toml_key, toml_literal};
use crate::event::Failure;

#[derive(Clone, Default)]
pub struct Tree(pub Map<String, Value>);

impl Tree {
    /// The `config` option, whose top keys may be dotted, then `configOverrides` in the spelling of `codex -c`.
    pub fn of_options(config: &Map<String, Value>, overrides: &[String]) -> Result<Self, Failure> {
        let mut tree = Self::default();
        for (key, value) in config {
            tree.set_dotted(key, value.clone())?;
        }
        for (index, assignment) in overrides.iter().enumerate() {
            let (key, text) = assignment
                .split_once('=')
                .ok_or_else(|| Failure::config(format!("configOverrides[{index}] must be written as key=value.")))?;
            let parsed = parse_values(&format!("value = {text}"));
            let value = parsed.ok().and_then(|mut table| table.remove("value"));
            tree.set_dotted(key, value.unwrap_or_else(|| text.trim().into()))?;
        }
        Ok(tree)
    }

    fn set_dotted(&mut self, key: &str, value: Value) -> Result<(), Failure> {
        let keys = toml_edit::Key::parse(key.trim()).map_err(|_| {
            Failure::config(format!("The setting {key:?} is not a TOML key. Quote its odd parts, or nest objects."))
        })?;
        self.set(&keys.iter().map(|key| key.get()).collect::<Vec<_>>(), value);
        Ok(())
    }

    pub fn get(&self, path: &[&str]) -> Option<&Value> {
        let (first, rest) = path.split_first()?;
        rest.iter().try_fold(self.0.get(*first)?, |value, key| value.get(key))
    }

    pub fn text(&self, path: &[&str]) -> Option<&str> {
        self.get(path)?.as_str()
    }

    pub fn list(&self, path: &[&str]) -> &[Value] {
        self.get(path).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn set(&mut self, path: &[&str], value: impl Into<Value>) {
        let nest = |value, key: &&str| Value::Object(Map::from_iter([((*key).to_owned(), value)]));
        if let Value::Object(layer) = path.iter().rev().fold(value.into(), nest) {
            merge(&mut self.0, layer);
        }
    }

    pub fn lay(&mut self, layer: Self) {
        merge(&mut self.0, layer.0);
    }

    /// The path of a value that both trees set.
    pub fn overlap(&self, other: &Self) -> Option<String> {
        overlap(&self.0, &other.0)
    }

    /// One `key=value` for each leaf, as `codex -c` takes them.
    pub fn assignments(&self) -> Vec<String> {
        let mut assignments = Vec::new();
        for (key, value) in &self.0 {
            assign(key, value, &mut assignments);
        }
        assignments
    }

    /// The assignments as a command line, each after its `-c`.
    pub fn arguments(&self) -> impl Iterator<Item = String> + use<> {
        self.assignments().into_iter().flat_map(|assignment| ["-c".to_owned(), assignment])
    }

    pub fn to_toml(&self) -> String {
        self.0.iter().map(|(key, value)| format!("{} = {}\n", toml_key(key), toml_literal(value))).collect()
    }
}

/// Tables merge, anything else replaces, and null says nothing.
fn merge(base: &mut Map<String, Value>, layer: Map<String, Value>) {
    for (key, value) in layer {
        match value {
            Value::Null => {}
            Value::Object(table) => {
                let slot = base.entry(key).or_insert(Value::Null);
                let mut merged = if let Value::Object(existing) = slot.take() { existing } else { Map::new() };
                merge(&mut merged, table);
                *slot = merged.into();
            }
            value => drop(base.insert(key, value)),
        }
    }
}

fn overlap(ours: &Map<String, Value>, theirs: &Map<String, Value>) -> Option<String> {
    ours.iter().find_map(|(key, value)| match (value, theirs.get(key)?) {
        (Value::Object(ours), Value::Object(theirs)) => Some(format!("{key}.{}", overlap(ours, theirs)?)),
        _ => Some(key.clone()),
    })
}

fn assign(path: &str, value: &Value, out: &mut Vec<String>) {
    // Codex splits the path at every dot and knows no quoting, so other keys stay inside an inline table.
    let is_bare = |key: &String| toml_key(key) == *key;
    match value.as_object().filter(|table| !table.is_empty() && table.keys().all(is_bare)) {
        Some(table) => table.iter().for_each(|(key, value)| assign(&format!("{path}.{key}"), value, out)),
        None => out.push(format!("{path}={}", toml_literal(value))),
    }
}
