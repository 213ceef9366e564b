//! The arguments of a tool call that are named like paths.

use serde_json::Value;

const PATH_KEYS: [&str; 5] = ["path", "filepath", "targetpath", "outputpath", "destination"];

pub fn paths(arguments: &Value) -> Vec<&str> {
    let mut paths = Vec::new();
    let mut pending = vec![(false, arguments)];
    while let Some((is_path, value)) = pending.pop() {
        match value {
            Value::String(path) if is_path && !is_url(path) => paths.push(path.as_str()),
            Value::Array(items) => pending.extend(items.iter().rev().map(|item| (is_path, item))),
            Value::Object(fields) => pending.extend(fields.iter().rev().map(|(key, field)| (names_path(key), field))),
            _ => {}
        }
    }
    paths
}

/// `file_path`, `filePath` and `file_paths` alike.
fn names_path(key: &str) -> bool {
    let key = key.replace(['_', '-'], "").to_ascii_lowercase();
    PATH_KEYS.contains(&key.strip_suffix('s').unwrap_or(&key))
}

fn is_url(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, _)| scheme.len() > 1 && scheme.chars().all(char::is_alphanumeric))
}
