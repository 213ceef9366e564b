use serde_json::{Value, json};

use super::Judge::JsonSchema;
use super::OutputSchema;

fn parsed(schema: Value, answer: Value) -> Value {
    OutputSchema::new(&schema).unwrap().parse(&answer.to_string(), JsonSchema).unwrap()
}

fn object(name: &str, value: Value) -> Value {
    json!({ "type": "object", "properties": { name: value }, "required": [name], "additionalProperties": false })
}

#[test]
fn a_schema_that_is_strict_already_is_sent_as_it_is() {
    let mut schema = object("steps", json!({ "type": "array", "items": { "$ref": "#/$defs/step" }, "maxItems": 3 }));
    let text = json!({ "type": "string", "description": "When.", "format": "date" });
    schema["$defs"] = json!({ "step": object("format", json!({ "anyOf": [text, { "type": "null" }] })) });
    assert_eq!(OutputSchema::new(&schema).unwrap().strict(), schema);
}

#[test]
fn a_rule_that_strict_mode_lacks_is_told_to_the_model_and_still_checked() {
    let schema =
        OutputSchema::new(&json!({ "type": "string", "pattern": "^(?!x)", "description": "A name." })).unwrap();
    let sent = json!({ "type": "string", "description": "A name.\nJSON Schema: {\"pattern\":\"^(?!x)\"}" });
    assert_eq!(schema.strict()["properties"]["value"], sent);
    assert!(schema.parse(r#"{"value":"x"}"#, JsonSchema).unwrap_err().message.contains("does not match"));
}

#[test]
fn an_answer_in_the_hosts_own_shape_is_taken_as_it_is() {
    for (schema, answer) in [
        (json!({ "type": "object" }), json!({ "entries": [1], "value": null })),
        (json!({ "type": "array", "items": { "type": "number" } }), json!([1])),
        (json!({ "properties": { "a": { "type": "string" }, "b": {} } }), json!({ "b": { "c": 1 } })),
        (json!({ "anyOf": [{ "required": ["value"], "type": "object" }, { "type": "null" }] }), json!({ "value": 1 })),
    ] {
        assert_eq!(parsed(schema, answer.clone()), answer);
    }
}

#[test]
fn an_object_that_lists_no_properties_takes_any() {
    let answer = json!({ "entries": [{ "key": "a", "value": "[1]" }] });
    assert_eq!(parsed(json!({ "type": "object", "properties": {} }), answer), json!({ "a": [1] }));
}

#[test]
fn references_by_id_and_beside_other_rules_may_be_recursive() {
    let next = json!({ "$ref": "Node", "type": "object" });
    let schema = json!({ "$id": "Node", "type": "object", "properties": { "next": next } });
    assert_eq!(parsed(schema, json!({ "next": { "next": { "next": null } } })), json!({ "next": { "next": {} } }));
    let endless = json!({ "anyOf": [{ "$ref": "#" }, { "type": "string" }] });
    assert_eq!(parsed(endless, json!({ "value": "a" })), "a");
}

#[test]
fn json_is_read_from_one_markdown_fence_but_not_from_two() {
    let schema = OutputSchema::new(&json!({ "properties": { "a": { "type": "string" } } })).unwrap();
    for text in ["```json\n{\"a\":\"```\"}\n```", "Here:\r\n````\r\n{\"a\":\"```\"}\r\n````\r\nDone."] {
        assert_eq!(schema.parse(text, JsonSchema).unwrap(), json!({ "a": "```" }));
    }
    assert!(schema.parse("```json\n{}\n```\nor\n```json\n{}\n```", JsonSchema).is_err());
}

#[test]
fn a_schema_that_is_wrong_or_multiplies_without_bound_is_refused() {
    let refusal = |schema: Value| OutputSchema::new(&schema).err().unwrap().message;
    assert!(refusal(json!({ "required": 1 })).starts_with("outputSchema is not a valid"));
    let choice = json!({ "anyOf": [{ "type": "string" }, { "minLength": 1 }] });
    assert!(refusal(json!({ "allOf": vec![choice; 40] })).contains("too large"));
}

#[test]
fn a_format_is_checked_unless_the_schema_names_a_draft_in_which_it_only_annotates() {
    let mut schema = object("link", json!({ "type": "string", "format": "uri" }));
    let is_taken = |schema: &Value, link: &str| {
        OutputSchema::new(schema).unwrap().parse(&json!({ "link": link }).to_string(), JsonSchema).is_ok()
    };
    assert!(is_taken(&schema, "https://example.com/a") && !is_taken(&schema, "not a url"));
    assert!(is_taken(&object("link", json!({ "type": "string", "format": "our-own" })), "anything"));
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    assert!(is_taken(&schema, "not a url"));
}

#[test]
fn an_enums_value_gets_its_capitals_back_unless_that_is_a_guess() {
    let kinds = |values: Value| object("kind", json!({ "enum": values }));
    let either = object("one", json!({ "anyOf": [kinds(json!(["In review"])), { "type": "null" }] }));
    assert_eq!(parsed(either, json!({ "one": { "kind": "In Review" } })), json!({ "one": { "kind": "In review" } }));
    assert!(OutputSchema::new(&kinds(json!(["ab", "AB"]))).unwrap().parse(r#"{"kind":"Ab"}"#, JsonSchema).is_err());
}

#[test]
fn an_enum_with_a_quote_is_only_described() {
    let schema = OutputSchema::new(&object("size", json!({ "enum": ["5\""] }))).unwrap();
    assert_eq!(schema.strict()["properties"]["size"].get("enum"), None);
    assert!(schema.parse(r#"{"size":"6"}"#, JsonSchema).is_err());
}
