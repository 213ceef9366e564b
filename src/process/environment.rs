//! The variables that a call runs with.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

/// Comes from JavaScript, because a worker's `process.env` is invisible to Rust.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "BTreeMap<String, String>")]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(&canonical(name)).map(String::as_str)
    }

    /// The value, unless it is unset or blank.
    pub fn filled(&self, name: &str) -> Option<&str> {
        self.get(name).filter(|value| !value.trim().is_empty())
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.0.insert(canonical(name), value.into());
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(&canonical(name));
    }

    /// Adds the variables of a dotenv file that are not set yet. As in Codex, a file cannot set `CODEX_*`.
    pub fn lay_over(&mut self, dotenv: &Path) {
        let file = dotenv.is_file().then(|| dotenvy::from_path_iter(dotenv).ok()).flatten();
        for (name, value) in file.into_iter().flatten().flatten() {
            if !name.to_uppercase().starts_with("CODEX_") {
                self.0.entry(canonical(&name)).or_insert(value);
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }
}

impl<Name: AsRef<str>, Text: Into<String>> FromIterator<(Name, Text)> for Environment {
    fn from_iter<Pairs: IntoIterator<Item = (Name, Text)>>(pairs: Pairs) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (canonical(name.as_ref()), value.into())).collect())
    }
}

impl From<BTreeMap<String, String>> for Environment {
    fn from(variables: BTreeMap<String, String>) -> Self {
        variables.into_iter().collect()
    }
}

fn canonical(name: &str) -> String {
    if cfg!(windows) { name.to_uppercase() } else { name.to_owned() }
}
