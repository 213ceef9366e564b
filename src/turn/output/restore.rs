//! Puts an answer back into the shape of the host's schema. A part that is not in the strict shape stays as it is.

use std::collections::HashMap;

use jsonschema::Validator;
use serde_json::{Map, Value, json};

use super::shape::{Field, Form, Role, Shape, Shapes};

/// More than any parsed answer needs. A definition that is one of its own choices would never end.
const DEEPEST: usize = 512;

pub fn restore(shapes: &Shapes, answer: Value) -> Value {
    let definitions = shapes.write_definitions();
    Restorer { shapes, definitions, validators: HashMap::new(), depth: 0 }.restore(&shapes.root, answer)
}

struct Restorer<'a> {
    shapes: &'a Shapes,
    definitions: Value,
    /// Of the choices that have been tried.
    validators: HashMap<*const Shape, Option<Validator>>,
    depth: usize,
}

impl Restorer<'_> {
    fn restore(&mut self, shape: &Shape, value: Value) -> Value {
        if self.depth == DEEPEST {
            return value;
        }
        self.depth += 1;
        let restored = match (&shape.form, value) {
            (Form::Scalar, value) => respelt(shape, &value),
            (Form::Json, Value::String(text)) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
            (Form::List(item), Value::Array(items)) => items.into_iter().map(|it| self.restore(item, it)).collect(),
            (Form::Object(fields), Value::Object(given)) => self.object(fields, given).into(),
            (Form::Tuple(fields), Value::Object(given)) if has_exactly(fields, &given) => self.tuple(fields, given),
            (Form::Wrapped(field), Value::Object(mut given)) if has_exactly(std::slice::from_ref(field), &given) => {
                self.restore(&field.shape, given[&field.name].take())
            }
            (Form::Either(choices), value) => match self.choose(choices, &value) {
                Some(choice) => self.restore(choice, value),
                None => value,
            },
            (Form::Defined(index), value) => self.restore(&self.shapes.definitions[*index].1, value),
            (_, value) => value,
        };
        self.depth -= 1;
        restored
    }

    fn object(&mut self, fields: &[Field], given: Map<String, Value>) -> Map<String, Value> {
        let mut object = Map::new();
        for (name, value) in given {
            match fields.iter().find(|field| field.name == name) {
                Some(field) if value.is_null() && self.shapes.is_null_absence(field) => {}
                Some(field) if field.role == Role::Rest && is_list_of_pairs(&value) => {
                    for mut pair in items_of(self.restore(&field.shape, value)) {
                        let key = pair["key"].as_str().unwrap_or_default().to_owned();
                        object.entry(key).or_insert(pair["value"].take());
                    }
                }
                Some(field) if field.role != Role::Rest => drop(object.insert(name, self.restore(&field.shape, value))),
                _ => drop(object.insert(name, value)),
            }
        }
        object
    }

    fn tuple(&mut self, fields: &[Field], mut given: Map<String, Value>) -> Value {
        let mut items = Vec::new();
        for field in fields {
            let value = self.restore(&field.shape, given[&field.name].take());
            match field.role {
                Role::Rest => items.extend(items_of(value)),
                _ => items.push(value),
            }
        }
        items.into()
    }

    fn choose<'s>(&mut self, choices: &'s [Shape], value: &Value) -> Option<&'s Shape> {
        let exact = choices.iter().find(|choice| self.fits(choice, value));
        exact.or_else(|| choices.iter().find(|choice| self.fits(choice, &respelt(choice, value))))
    }

    fn fits(&mut self, choice: &Shape, value: &Value) -> bool {
        let validator = self.validators.entry(choice).or_insert_with(|| {
            let schema = json!({ "anyOf": [self.shapes.write(choice)], "$defs": self.definitions });
            jsonschema::validator_for(&schema).ok()
        });
        validator.as_ref().is_some_and(|validator| validator.is_valid(value))
    }
}

/// Claude may change the capitals of an enum's value, also where the schema is enforced.
fn respelt(shape: &Shape, value: &Value) -> Value {
    match (&shape.form, value) {
        (Form::Scalar, Value::String(text)) => {
            let Some(Value::Array(values)) = shape.keywords.get("enum") else { return value.clone() };
            let text = text.to_lowercase();
            let is_alike = |known: &&Value| known.as_str().is_some_and(|known| known.to_lowercase() == text);
            let mut alike = values.iter().filter(is_alike);
            alike.next().filter(|_| alike.next().is_none()).unwrap_or(value).clone()
        }
        (Form::Object(fields), Value::Object(given)) => {
            let mut object = given.clone();
            for field in fields {
                object.entry(&field.name).and_modify(|value| *value = respelt(&field.shape, value));
            }
            object.into()
        }
        _ => value.clone(),
    }
}

fn has_exactly(fields: &[Field], given: &Map<String, Value>) -> bool {
    given.len() == fields.len() && fields.iter().all(|field| given.contains_key(&field.name))
}

fn is_list_of_pairs(value: &Value) -> bool {
    let is_pair = |pair: &Value| pair["key"].is_string() && pair.get("value").is_some();
    value.as_array().is_some_and(|pairs| pairs.iter().all(is_pair))
}

fn items_of(list: Value) -> Vec<Value> {
    match list {
        Value::Array(items) => items,
        other => vec![other],
    }
}
