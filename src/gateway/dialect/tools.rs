//! Offers every kind of Codex's tools as a plain function.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::Fault;
use super::json::{Text, Writer};
use super::request::{Body, unreadable};
use super::seal::fingerprint;

const MAX_NAME: usize = 64;
const DEFAULT_NAMESPACE: &str = "functions";
/// Its tools ask OpenAI to encrypt the messages between agents.
pub const AGENTS_NAMESPACE: &str = "collaboration";
pub const SEARCH: &str = "tool_search";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Function,
    /// Takes raw text, which a plain function gets as `input`.
    Freeform,
    Search,
}

/// A tool as Codex knows it, and as the upstream does.
#[derive(Clone)]
pub struct Name {
    pub kind: Kind,
    pub namespace: Option<String>,
    pub name: String,
    pub flat: String,
}

#[derive(Deserialize)]
struct Declared<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    name: Option<String>,
    #[serde(borrow)]
    description: Option<Text<'a>>,
    parameters: Option<&'a RawValue>,
    format: Option<Grammar>,
    #[serde(default)]
    tools: Vec<Declared<'a>>,
}

#[derive(Deserialize)]
struct Grammar {
    definition: Option<String>,
}

pub struct Tool<'a> {
    pub name: Name,
    /// What its namespace says of itself, on the first tool only.
    preface: Option<Text<'a>>,
    declared: Declared<'a>,
}

#[derive(Default)]
pub struct Tools<'a> {
    pub list: Vec<Tool<'a>>,
    places: HashMap<(Option<String>, String), usize>,
    flat_names: HashSet<String>,
}

impl<'a> Tools<'a> {
    pub fn of(body: &Body<'a>) -> Result<Self, Fault> {
        let lists = |kind| body.input.iter().filter(move |item| item.kind == kind).filter_map(|item| item.tools);
        let mut tools = Self::default();
        for list in body.tools.into_iter().chain(lists("additional_tools")) {
            tools.add(list)?;
        }
        // A request for a summary has no tools, whatever was found before.
        if !tools.list.is_empty() {
            for list in lists("tool_search_output") {
                tools.add(list)?;
            }
        }
        Ok(tools)
    }

    pub fn add(&mut self, list: &'a str) -> Result<(), Fault> {
        for mut declared in serde_json::from_str::<Vec<Declared>>(list).map_err(|_| unreadable())? {
            if declared.kind != "namespace" {
                self.add_one(None, None, declared);
                continue;
            }
            let mut preface = declared.description.filter(|text| !text.escaped().starts_with("Tools in the "));
            let namespace = declared.name.take().filter(|name| name != DEFAULT_NAMESPACE);
            for member in declared.tools {
                self.add_one(namespace.clone(), preface.take(), member);
            }
        }
        Ok(())
    }

    fn add_one(&mut self, namespace: Option<String>, preface: Option<Text<'a>>, mut declared: Declared<'a>) {
        let (kind, name) = match (declared.kind, declared.name.take()) {
            ("function", Some(name)) => (Kind::Function, name),
            ("custom", Some(name)) => (Kind::Freeform, name),
            (SEARCH, _) => (Kind::Search, SEARCH.to_owned()),
            // The rest, such as web search, run on OpenAI's servers.
            _ => return,
        };
        let key = (namespace.clone(), name.clone());
        if self.places.contains_key(&key) {
            return;
        }
        let mut flat = flatten(namespace.as_deref(), &name);
        if self.flat_names.contains(&flat) {
            flat = shorten(&flat, &format!("{key:?}"));
        }
        self.flat_names.insert(flat.clone());
        self.places.insert(key, self.list.len());
        self.list.push(Tool { name: Name { kind, namespace, name, flat }, preface, declared });
    }

    /// Writes `tools`. Each stands between `start` and `end`, with its schema under `schema_key`.
    pub fn write(&self, start: &str, schema_key: &str, end: &str, out: &mut Writer) {
        out.key("tools").open("[");
        for tool in &self.list {
            tool.write(schema_key, out.open(start));
            out.close(end);
        }
        out.close("]");
    }

    /// Also for a tool that the history has and the request no longer offers.
    pub fn flat_name(&self, namespace: Option<&str>, name: &str) -> String {
        let namespace = namespace.filter(|namespace| *namespace != DEFAULT_NAMESPACE);
        match self.places.get(&(namespace.map(str::to_owned), name.to_owned())) {
            Some(place) => self.list[*place].name.flat.clone(),
            None => flatten(namespace, name),
        }
    }
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// A name that every upstream takes.
pub fn flatten(namespace: Option<&str>, name: &str) -> String {
    let joined = match namespace {
        Some(namespace) => format!("{}__{name}", namespace.trim_end_matches('_')),
        None => name.to_owned(),
    };
    let flat = joined.replace(|character| !is_name_character(character), "_");
    if flat.is_empty() || flat.len() > MAX_NAME { shorten(&flat, &joined) } else { flat }
}

/// Keeps the end, which says what the tool does.
fn shorten(flat: &str, identity: &str) -> String {
    let mark = format!("t{}_", fingerprint(identity, 7));
    let start = flat.len().saturating_sub(MAX_NAME - mark.len());
    mark + &flat[start..]
}

impl Tool<'_> {
    /// Writes `name`, `description`, and the schema under `schema_key`.
    fn write(&self, schema_key: &str, out: &mut Writer) {
        let mut description = self.declared.description.as_ref().map(Text::borrowed);
        if self.name.kind == Kind::Freeform {
            let own = description.unwrap_or_default();
            let own = own.decode().replace("This is a FREEFORM tool, so do not wrap the patch in JSON.", "");
            description = Some(Text::new(&format!("{}\n\nPass the raw text as `input`.", own.trim_end())));
        }
        let paragraphs = self.preface.iter().chain(&description).filter(|text| !text.is_empty());
        out.field("name", &self.name.flat).key("description").paragraphs(paragraphs);
        out.key(schema_key).raw(&self.schema());
    }

    fn schema(&self) -> Cow<'_, str> {
        if self.name.kind == Kind::Freeform {
            let description = match self.declared.format.as_ref().and_then(|format| format.definition.as_ref()) {
                Some(grammar) => format!("The raw text, which follows this grammar:\n{grammar}"),
                None => "The raw text.".to_owned(),
            };
            let properties = json!({ "input": { "type": "string", "description": description } });
            return json!({ "type": "object", "properties": properties, "required": ["input"] }).to_string().into();
        }
        let schema = self.declared.parameters.map_or("{}", RawValue::get);
        if self.name.namespace.as_deref() == Some(AGENTS_NAMESPACE) {
            return schema.replace(r#","encrypted":true"#, "").into();
        }
        let is_plain = schema.starts_with(r#"{"type":"object","properties":"#) && !schema.contains(r#"Of":"#);
        if is_plain { schema.into() } else { as_object_schema(schema).to_string().into() }
    }
}

/// Upstreams want an object with properties at the root, and no union there.
fn as_object_schema(schema: &str) -> Value {
    let mut root: Map<String, Value> = serde_json::from_str(schema).unwrap_or_default();
    let mut properties = root.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for keyword in ["anyOf", "oneOf", "allOf"] {
        let Some(branches) = root.shift_remove(keyword) else { continue };
        let own = branches.as_array().into_iter().flatten().filter_map(|branch| branch["properties"].as_object());
        for (name, property) in own.flatten() {
            match properties.get_mut(name) {
                // Branches disagree, as on a tag, so the description below decides.
                Some(earlier) if earlier != property => *earlier = json!({}),
                Some(_) => {}
                None => {
                    properties.insert(name.clone(), property.clone());
                }
            }
        }
        let earlier = root.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{earlier}\nThe arguments must fit {}", json!({ keyword: branches }));
        root.insert("description".into(), description.trim_start().into());
    }
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    root.into()
}
