//! Provider JSON is refused or becomes TOML that says the same, and no error holds a key.
#![no_main]

use codex_host::config::{toml_key, toml_literal};
use codex_host::gateway::Providers;
use codex_host::process::Environment;
use serde_json::Value;

/// Past this depth the TOML parser itself gives up.
const DEEPEST: usize = 64;

libfuzzer_sys::fuzz_target!(|json: &str| {
    const KEY: &str = "sk-\"'\\\n\u{7f}{env:KEY}";
    let providers = match Providers::parse(json, &Environment::from_iter([("KEY", KEY)])) {
        Ok(providers) => providers,
        Err(error) => return assert!(!error.to_string().contains(KEY)),
    };
    assert!(providers.iter().next().is_some());
    if json.matches(['[', '{']).count() > DEEPEST {
        return;
    }
    for provider in providers.iter() {
        let settings = Value::Object(provider.settings.clone());
        let line = format!("{} = {}", toml_key(&provider.id), toml_literal(&settings));
        assert!(!line.contains('\n'));
        let document: toml_edit::DocumentMut = line.parse().expect("the line is TOML");
        assert!(is_same(document[&provider.id].as_value().expect("it is inline"), &settings), "{line}");
    }
});

fn is_same(toml: &toml_edit::Value, json: &Value) -> bool {
    match json {
        Value::Null => false,
        Value::Bool(flag) => toml.as_bool() == Some(*flag),
        Value::String(text) => toml.as_str() == Some(text),
        Value::Number(number) if number.is_i64() => toml.as_integer() == number.as_i64(),
        Value::Number(number) => toml.as_float() == number.as_f64(),
        Value::Array(items) => toml.as_array().is_some_and(|array| {
            array.len() == items.len() && array.iter().zip(items).all(|(toml, json)| is_same(toml, json))
        }),
        Value::Object(object) => toml.as_inline_table().is_some_and(|table| {
            table.len() == object.len()
                && object.iter().all(|(key, json)| table.get(key).is_some_and(|toml| is_same(toml, json)))
        }),
    }
}
