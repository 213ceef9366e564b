//! Makes one schema of several that all apply, and finds what a `$ref` names. Strict mode has no `allOf`.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

pub type Keywords = Map<String, Value>;

/// Where both have a rule that cannot be joined, the first stands. The answer is still checked against both.
pub fn combine(into: &mut Keywords, other: Keywords) {
    for (keyword, theirs) in other {
        let Some(ours) = into.get_mut(&keyword) else {
            into.insert(keyword, theirs);
            continue;
        };
        match (keyword.as_str(), ours, theirs) {
            ("properties", Value::Object(ours), Value::Object(theirs)) => {
                for (name, schema) in theirs {
                    ours.entry(name).and_modify(|known| *known = both(known, &schema)).or_insert(schema);
                }
            }
            ("required", Value::Array(ours), Value::Array(theirs)) => ours.extend(theirs),
            ("enum", Value::Array(ours), Value::Array(theirs)) => ours.retain(|value| theirs.contains(value)),
            ("items", ours @ Value::Object(_), theirs @ Value::Object(_)) => *ours = both(ours, &theirs),
            ("anyOf", Value::Array(ours), theirs) => {
                for choice in ours {
                    *choice = both(choice, &json!({ "anyOf": theirs }));
                }
            }
            ("type", ours, theirs) => *ours = common_types(ours, &theirs),
            _ => {}
        }
    }
}

pub fn both(first: &Value, second: &Value) -> Value {
    json!({ "allOf": [first, second] })
}

/// The names in the value of `type` or `required`.
pub fn names_in(value: &Value) -> Vec<&str> {
    let list = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    list.iter().filter_map(Value::as_str).collect()
}

fn common_types(ours: &Value, theirs: &Value) -> Value {
    let theirs = names_in(theirs);
    let common = |kind| match kind {
        _ if theirs.contains(&kind) => Some(kind),
        "number" if theirs.contains(&"integer") => Some("integer"),
        "integer" if theirs.contains(&"number") => Some("integer"),
        _ => None,
    };
    names_in(ours).into_iter().filter_map(common).collect()
}

pub fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    match reference.strip_prefix('#') {
        Some(pointer) if pointer.is_empty() || pointer.starts_with('/') => {
            root.pointer(&percent_decode_str(pointer).decode_utf8_lossy())
        }
        Some(anchor) => find(root, "$anchor", anchor),
        None => find(root, "$id", reference),
    }
}

fn find<'a>(value: &'a Value, keyword: &str, name: &str) -> Option<&'a Value> {
    match value {
        Value::Object(_) if value[keyword] == name => Some(value),
        Value::Object(fields) => fields.values().find_map(|field| find(field, keyword, name)),
        Value::Array(items) => items.iter().find_map(|item| find(item, keyword, name)),
        _ => None,
    }
}
