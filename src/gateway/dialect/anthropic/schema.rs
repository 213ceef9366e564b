//! Fits an output schema to Anthropic, which refuses bounds and patterns that OpenAI's strict mode takes.

use serde_json::value::RawValue;
use serde_json::{Map, Value};

const BOUNDS: [&str; 9] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];

/// The model is told of the bounds in the descriptions, and the rest is still enforced.
pub fn narrowed(schema: &RawValue) -> Value {
    let mut schema = serde_json::from_str(schema.get()).unwrap_or_default();
    narrow(&mut schema);
    schema
}

fn narrow(schema: &mut Value) {
    let Value::Object(keywords) = schema else { return };
    for (keyword, value) in keywords.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties" | "$defs", Value::Object(named)) => named.values_mut().for_each(narrow),
            ("anyOf", Value::Array(choices)) => choices.iter_mut().for_each(narrow),
            ("items", item) => narrow(item),
            _ => {}
        }
    }

    let mut told = Map::new();
    for bound in BOUNDS {
        if let Some(value) = keywords.shift_remove(bound) {
            told.insert(bound.to_owned(), value);
        }
    }
    let has_word_boundary = |pattern: &str| pattern.contains(r"\b") || pattern.contains(r"\B");
    if keywords.get("pattern").and_then(Value::as_str).is_some_and(has_word_boundary) {
        told.extend(keywords.shift_remove_entry("pattern"));
    }
    if told.is_empty() {
        return;
    }
    let rules = format!("JSON Schema: {}", Value::Object(told));
    let description = match keywords.get("description").and_then(Value::as_str) {
        Some(known) => format!("{known}\n{rules}"),
        None => rules,
    };
    keywords.insert("description".into(), description.into());
}
