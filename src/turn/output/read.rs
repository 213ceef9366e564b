//! Finds the strict shape for each part of a JSON Schema.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::combine::{Keywords, both, combine, names_in, resolve};
use super::keywords::{has_rules, pass_on, types_of, values_of};
use super::shape::{Field, Form, Role, Shape, Shapes};

/// Far more than a gateway takes. Choices that are combined multiply, so a small schema can get here.
const MOST_PARTS: usize = 50_000;
const DEEPEST: usize = 64;

/// The error is the rest of a sentence that starts with "outputSchema".
pub fn shapes_of(schema: &Value) -> Result<Shapes, String> {
    let mut reader = Reader::new(schema);
    let mut root = reader.read(schema);
    let mut definitions = Vec::new();
    while let Some((name, schema)) = reader.definitions.get(definitions.len()).cloned() {
        definitions.push((name, reader.read(schema)));
    }
    if reader.is_too_large {
        return Err("is too large or too deeply nested to send to a model. Simplify it.".into());
    }
    if let Form::Defined(index) = root.form {
        root = definitions[index].1.clone();
    }
    if !matches!(root.form, Form::Object(_) | Form::Tuple(_)) {
        root = Form::Wrapped(Field::required("value", root).into()).into();
    }
    Ok(Shapes { root, definitions })
}

struct Reader<'a> {
    root: &'a Value,
    /// With the name of each. They are read after the root.
    definitions: Vec<(String, &'a Value)>,
    places: HashMap<String, usize>,
    /// The references whose targets are being read in place.
    inlined: Vec<String>,
    parts: usize,
    depth: usize,
    is_too_large: bool,
}

impl<'a> Reader<'a> {
    fn new(root: &'a Value) -> Self {
        let (definitions, places, inlined) = Default::default();
        Self { root, definitions, places, inlined, parts: 0, depth: 0, is_too_large: false }
    }

    fn read(&mut self, schema: &Value) -> Shape {
        self.parts += 1;
        self.is_too_large |= self.parts > MOST_PARTS || self.depth > DEEPEST;
        if self.is_too_large {
            return Form::Json.into();
        }
        let (mut keywords, mut references) = (Keywords::new(), Vec::new());
        gather(schema, &mut keywords, &mut references);
        let description = keywords.shift_remove("description");
        self.depth += 1;
        let shape = self.with_references(keywords, references);
        self.depth -= 1;
        match description {
            Some(Value::String(text)) => shape.described(&text),
            _ => shape,
        }
    }

    fn with_references(&mut self, keywords: Keywords, references: Vec<String>) -> Shape {
        let Some(first) = references.first() else { return self.without_references(keywords) };
        if references.len() == 1 && !has_rules(&keywords) {
            return self.defined(first);
        }
        if let Some(recursive) = references.iter().find(|reference| self.inlined.contains(reference)) {
            return self.defined(recursive);
        }
        let mut parts: Vec<_> = references.iter().filter_map(|it| resolve(self.root, it)).cloned().collect();
        parts.push(keywords.into());
        let known = self.inlined.len();
        self.inlined.extend(references);
        let shape = self.read(&json!({ "allOf": parts }));
        self.inlined.truncate(known);
        shape
    }

    fn defined(&mut self, reference: &str) -> Shape {
        if let Some(index) = self.places.get(reference) {
            return Form::Defined(*index).into();
        }
        let Some(target) = resolve(self.root, reference) else { return any_value(&Keywords::new()) };
        let last_part = reference.rsplit('/').next().unwrap_or_default();
        let mut name = last_part.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        while name.is_empty() || self.definitions.iter().any(|(known, _)| *known == name) {
            name.push('_');
        }
        let index = self.definitions.len();
        self.places.insert(reference.to_owned(), index);
        self.definitions.push((name, target));
        Form::Defined(index).into()
    }

    fn without_references(&mut self, mut keywords: Keywords) -> Shape {
        if keywords.get("not").is_some_and(|not| *not == json!({}) || *not == true) {
            return Shape::either(Vec::new());
        }
        if let Some(Value::Array(choices)) = keywords.shift_remove("anyOf") {
            let shared = Value::Object(keywords);
            return Shape::either(choices.iter().map(|choice| self.read(&both(&shared, choice))).collect());
        }
        let Some(kinds) = types_of(&keywords) else { return any_value(&keywords) };
        Shape::either(kinds.into_iter().map(|kind| self.of_type(kind, &keywords)).collect())
    }

    fn of_type(&mut self, kind: &str, keywords: &Keywords) -> Shape {
        let mut shape = match kind {
            "object" => self.object(keywords),
            "array" => self.array(keywords),
            _ => Shape::scalar(kind),
        };
        match values_of(keywords, kind) {
            Some(values) if values.is_empty() => return Shape::either(Vec::new()),
            Some(values) if kind != "null" => drop(shape.keywords.insert("enum".into(), values.into())),
            _ => {}
        }
        pass_on(keywords, kind, shape)
    }

    fn object(&mut self, keywords: &Keywords) -> Shape {
        let get = |keyword: &str| keywords.get(keyword).unwrap_or(&Value::Null);
        let (properties, further) = (get("properties"), get("additionalProperties"));
        let (required, only_names) = (names_in(get("required")), names_in(&get("propertyNames")["enum"]));
        let listed = properties.as_object().into_iter().flat_map(|it| it.keys().map(String::as_str));

        let (mut fields, mut seen) = (Vec::new(), HashSet::new());
        for name in listed.chain(required.iter().chain(&only_names).copied()).filter(|name| seen.insert(*name)) {
            let shape = self.read(properties.get(name).unwrap_or(further));
            let role = if required.contains(&name) { Role::Required } else { Role::Optional };
            if role == Role::Required || !shape.is_impossible() {
                fields.push(Field { name: name.to_owned(), shape, role });
            }
        }

        let mut pairs = Vec::new();
        for (pattern, value) in get("patternProperties").as_object().into_iter().flatten() {
            pairs.push(self.pair(&json!({ "pattern": pattern }), value));
        }
        // A schema that lists its properties and says nothing of others does not ask for any.
        let lists_its_keys = properties.as_object().is_some_and(|listed| !listed.is_empty()) || !pairs.is_empty();
        if only_names.is_empty() && !(further.is_null() && lists_its_keys) {
            pairs.push(self.pair(get("propertyNames"), further));
        }
        let pair = Shape::either(pairs);
        if !pair.is_impossible() {
            let mut name = "entries".to_owned();
            while seen.contains(name.as_str()) {
                name.push('_');
            }
            let shape = Shape::from(Form::List(pair.into())).described("This object's further keys and their values.");
            fields.push(Field { name, shape, role: Role::Rest });
        }
        Form::Object(fields).into()
    }

    fn pair(&mut self, key: &Value, value: &Value) -> Shape {
        let (key, value) = (self.read(&both(&json!({ "type": "string" }), key)), self.read(value));
        if key.is_impossible() || value.is_impossible() {
            return Shape::either(Vec::new());
        }
        Form::Object(vec![Field::required("key", key), Field::required("value", value)]).into()
    }

    fn array(&mut self, keywords: &Keywords) -> Shape {
        let get = |keyword: &str| keywords.get(keyword).unwrap_or(&Value::Null);
        let (positions, further) = match (get("prefixItems"), get("items")) {
            (Value::Array(positions), further) => (positions.as_slice(), further),
            // Draft 7's spelling.
            (_, Value::Array(positions)) => (positions.as_slice(), get("additionalItems")),
            (_, items) => (&[][..], items),
        };
        let item = self.read(further);
        if positions.is_empty() && !item.is_impossible() {
            return Form::List(item.into()).into();
        }

        let count = |keyword| get(keyword).as_u64().map(|count| count as usize);
        let most = count("maxItems").unwrap_or(usize::MAX);
        let longest = positions.len().min(most);
        let mut fields = Vec::new();
        let mut lengths = Vec::new();
        for (index, position) in positions[..longest].iter().enumerate() {
            if index >= count("minItems").unwrap_or(0) {
                self.parts += fields.len();
                lengths.push(Form::Tuple(fields.clone()).into());
            }
            fields.push(Field::required(index.to_string(), self.read(position)));
        }
        if most > longest && !item.is_impossible() {
            fields.push(Field { name: "rest".into(), shape: Form::List(item.into()).into(), role: Role::Rest });
        }
        lengths.push(Form::Tuple(fields).into());
        Shape::either(lengths)
    }
}

/// Joins a schema with its `allOf`, and sets its references aside.
fn gather(schema: &Value, into: &mut Keywords, references: &mut Vec<String>) {
    if *schema == false {
        into.insert("not".into(), true.into());
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let (keyword, value) = match (keyword.as_str(), value) {
            ("$defs" | "definitions", _) => continue,
            ("$ref", Value::String(reference)) => {
                references.push(reference.clone());
                continue;
            }
            ("allOf", Value::Array(parts)) => {
                parts.iter().for_each(|part| gather(part, into, references));
                continue;
            }
            ("oneOf", choices) => ("anyOf", choices.clone()),
            ("const", value) => ("enum", json!([value])),
            (keyword, value) => (keyword, value.clone()),
        };
        combine(into, Keywords::from_iter([(keyword.to_owned(), value)]));
    }
}

fn any_value(keywords: &Keywords) -> Shape {
    pass_on(keywords, "any", Form::Json.into()).described("A value written as JSON text.")
}
