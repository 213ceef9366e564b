//! The shapes in which strict mode lets a model answer, and how each is written as a schema.

use serde_json::{Map, Value, json};

#[derive(Clone)]
pub struct Shape {
    pub form: Form,
    /// Those that strict mode takes as they are, such as `description` and `maxItems`.
    pub keywords: Map<String, Value>,
}

#[derive(Clone)]
pub enum Form {
    /// A string, number, boolean or null, which the keywords describe.
    Scalar,
    /// Any value, as JSON in a string.
    Json,
    List(Box<Shape>),
    Object(Vec<Field>),
    /// An array, as an object with a field for each position.
    Tuple(Vec<Field>),
    /// An object whose one field is the value, since the root must be an object.
    Wrapped(Box<Field>),
    /// With no choices, no value fits.
    Either(Vec<Shape>),
    /// By its place in [`Shapes::definitions`].
    Defined(usize),
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub shape: Shape,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Required,
    /// Strict mode requires every field, so null stands for its absence.
    Optional,
    /// A list of what the other fields do not name: a tuple's further items, or an object's `{ key, value }` pairs.
    Rest,
}

pub struct Shapes {
    pub root: Shape,
    pub definitions: Vec<(String, Shape)>,
}

impl From<Form> for Shape {
    fn from(form: Form) -> Self {
        Self { form, keywords: Map::new() }
    }
}

impl Shape {
    pub fn scalar(kind: &str) -> Self {
        Self { form: Form::Scalar, keywords: Map::from_iter([("type".to_owned(), kind.into())]) }
    }

    pub fn either(mut choices: Vec<Self>) -> Self {
        choices.retain(|choice| !choice.is_impossible());
        if choices.len() == 1 { choices.remove(0) } else { Form::Either(choices).into() }
    }

    pub fn is_impossible(&self) -> bool {
        matches!(&self.form, Form::Either(choices) if choices.is_empty())
    }

    /// Puts `text` before what the description says already.
    pub fn described(mut self, text: &str) -> Self {
        let known = self.keywords.get("description").and_then(Value::as_str);
        let description = known.map_or_else(|| text.to_owned(), |known| format!("{text}\n{known}"));
        self.keywords.insert("description".into(), description.into());
        self
    }
}

impl Field {
    pub fn required(name: impl Into<String>, shape: Shape) -> Self {
        Self { name: name.into(), shape, role: Role::Required }
    }
}

impl Shapes {
    pub fn strict(&self) -> Value {
        let mut schema = self.write(&self.root);
        if !self.definitions.is_empty() {
            schema["$defs"] = self.write_definitions();
        }
        schema
    }

    pub fn write_definitions(&self) -> Value {
        self.definitions.iter().map(|(name, shape)| (name, self.write(shape))).collect()
    }

    pub fn write(&self, shape: &Shape) -> Value {
        let mut schema = match &shape.form {
            Form::Scalar => json!({}),
            Form::Json => json!({ "type": "string" }),
            Form::List(item) => json!({ "type": "array", "items": self.write(item) }),
            Form::Object(fields) | Form::Tuple(fields) => self.write_object(fields),
            Form::Wrapped(field) => self.write_object(std::slice::from_ref(field)),
            Form::Either(choices) if choices.is_empty() => json!({ "type": "null" }),
            Form::Either(choices) => json!({ "anyOf": Value::from_iter(choices.iter().map(|it| self.write(it))) }),
            Form::Defined(index) => {
                let reference = json!({ "$ref": format!("#/$defs/{}", self.definitions[*index].0) });
                // Nothing may stand beside a `$ref`.
                if shape.keywords.is_empty() { reference } else { json!({ "anyOf": [reference] }) }
            }
        };
        for (keyword, value) in &shape.keywords {
            schema[keyword] = value.clone();
        }
        schema
    }

    fn write_object(&self, fields: &[Field]) -> Value {
        let properties: Value = fields.iter().map(|field| (&field.name, self.write_field(field))).collect();
        let required: Value = fields.iter().map(|field| field.name.as_str()).collect();
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    }

    fn write_field(&self, field: &Field) -> Value {
        let mut schema = self.write(&field.shape);
        if !self.is_null_absence(field) {
            return schema;
        }
        let absent = json!({ "type": "null" });
        match schema.get_mut("anyOf").and_then(Value::as_array_mut) {
            Some(choices) => choices.push(absent),
            None => schema = json!({ "anyOf": [schema, absent] }),
        }
        schema
    }

    /// A null stays a null where the host's schema allows one.
    pub fn is_null_absence(&self, field: &Field) -> bool {
        field.role == Role::Optional && !self.allows_null(&field.shape, &mut Vec::new())
    }

    fn allows_null(&self, shape: &Shape, visited: &mut Vec<usize>) -> bool {
        match &shape.form {
            Form::Scalar => shape.keywords.get("type").is_some_and(|kind| kind == "null"),
            Form::Either(choices) => choices.iter().any(|choice| self.allows_null(choice, visited)),
            Form::Defined(index) if !visited.contains(index) => {
                visited.push(*index);
                self.allows_null(&self.definitions[*index].1, visited)
            }
            _ => false,
        }
    }
}
