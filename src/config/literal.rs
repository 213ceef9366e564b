//! Spells JSON values as one line of TOML. toml_edit would choose multi-line and literal strings.

use serde_json::Value;

/// Objects become inline tables. TOML has no null: one is dropped, or is `{}` when it is the whole value.
pub fn toml_literal(value: &Value) -> String {
    match value {
        Value::Null => "{}".to_owned(),
        Value::String(text) => basic_string(text),
        // TOML integers are signed 64-bit.
        Value::Number(number) if number.is_u64() && !number.is_i64() => format!("{number}.0"),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().filter(|item| !item.is_null()).map(toml_literal).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(object) => {
            let pairs: Vec<_> = object
                .iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| format!("{} = {}", toml_key(key), toml_literal(value)))
                .collect();
            if pairs.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", pairs.join(", ")) }
        }
    }
}

/// One segment of a key, quoted only where TOML needs it.
pub fn toml_key(key: &str) -> String {
    let bare = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    if bare { key.to_owned() } else { basic_string(key) }
}

/// Every escape that serde_json writes is TOML too, and DEL is the only one that TOML adds.
fn basic_string(text: &str) -> String {
    Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}
