//! What a schema's keywords say of its type, and which of them strict mode takes.

use serde_json::Value;

use super::combine::{Keywords, names_in};
use super::shape::{Form, Shape};

const OF_STRINGS: &[&str] = &["pattern", "format", "minLength", "maxLength"];
const OF_NUMBERS: &[&str] = &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
const OF_ARRAYS: &[&str] = &["minItems", "maxItems", "uniqueItems", "contains", "minContains", "maxContains"];
const OF_OBJECTS: &[&str] = &["minProperties", "maxProperties", "dependentRequired", "dependentSchemas"];
const OF_ANY: &[&str] = &["not", "if", "then", "else", "default", "examples"];

/// By these, a schema without a `type` shows which it means.
const SIGNS: [(&str, &[&str]); 4] = [
    ("object", &["properties", "required", "additionalProperties", "patternProperties", "propertyNames"]),
    ("array", &["items", "prefixItems", "minItems", "maxItems"]),
    ("string", OF_STRINGS),
    ("number", OF_NUMBERS),
];

const FORMATS: [&str; 9] = ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

/// Lookarounds, back references and Unicode classes.
const REFUSED_IN_PATTERNS: [&str; 7] = ["(?=", "(?!", "(?<", r"\1", r"\k<", r"\p{", r"\P{"];

const REFUSED_IN_VALUES: [char; 2] = ['"', '\n'];

/// Whether the keywords do more than annotate.
pub fn has_rules(keywords: &Keywords) -> bool {
    types_of(keywords).is_some() || ["anyOf", "enum", "not"].iter().any(|keyword| keywords.contains_key(*keyword))
}

/// None where only JSON text can hold the value.
pub fn types_of(keywords: &Keywords) -> Option<Vec<&str>> {
    let values = keywords.get("enum").and_then(Value::as_array);
    if values.is_some_and(|values| values.iter().any(|value| value.is_array() || value.is_object())) {
        return None;
    }
    if let Some(kinds) = keywords.get("type") {
        return Some(names_in(kinds));
    }
    if values.is_some() {
        return Some(vec!["string", "number", "boolean", "null"]);
    }
    let (kind, _) = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| keywords.contains_key(*sign)))?;
    Some(vec![kind])
}

/// Those of an `enum` that have this type.
pub fn values_of(keywords: &Keywords, kind: &str) -> Option<Vec<Value>> {
    let has_type = |value: &&Value| match kind {
        "string" => value.is_string(),
        "number" => value.is_number(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "boolean" => value.is_boolean(),
        "null" => value.is_null(),
        _ => false,
    };
    Some(keywords.get("enum")?.as_array()?.iter().filter(has_type).cloned().collect())
}

/// Gives the shape the rules that strict mode takes. The model is told of the others in the description.
pub fn pass_on(keywords: &Keywords, kind: &str, mut shape: Shape) -> Shape {
    let of_kind = match kind {
        "string" => OF_STRINGS,
        "number" | "integer" => OF_NUMBERS,
        "array" => OF_ARRAYS,
        "object" => OF_OBJECTS,
        "any" => &["enum"],
        _ => &[],
    };
    let mut told = Keywords::new();
    let is_refused = |value: &Value| value.as_str().is_some_and(|text| text.contains(REFUSED_IN_VALUES));
    if shape.keywords.get("enum").and_then(Value::as_array).is_some_and(|values| values.iter().any(is_refused)) {
        told.extend(shape.keywords.shift_remove_entry("enum"));
    }
    for (keyword, value) in keywords {
        if keyword == "title" || (of_kind.contains(&keyword.as_str()) && is_taken(keyword, value, &shape.form)) {
            shape.keywords.insert(keyword.clone(), value.clone());
        } else if of_kind.contains(&keyword.as_str()) || OF_ANY.contains(&keyword.as_str()) {
            told.insert(keyword.clone(), value.clone());
        }
    }
    if told.is_empty() { shape } else { shape.described(&format!("JSON Schema: {}", Value::Object(told))) }
}

fn is_taken(keyword: &str, value: &Value, form: &Form) -> bool {
    let text = value.as_str().unwrap_or_default();
    match (keyword, form) {
        ("format", _) => FORMATS.contains(&text),
        ("pattern", _) => !REFUSED_IN_PATTERNS.iter().any(|refused| text.contains(refused)),
        ("minItems" | "maxItems", Form::List(_)) => true,
        (_, Form::Scalar) => value.is_number(),
        _ => false,
    }
}
