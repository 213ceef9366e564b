//! The tools that a host lends, checked once, and the check of each call's arguments.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::{Arc, OnceLock};

use jsonschema::{Draft, ValidationError, Validator};
use parking_lot::Mutex;
use rmcp::model::Tool;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::event::Failure;

const LONGEST_NAME: usize = 64;
const MOST_PROBLEMS: usize = 8;
const MOST_NAMES: usize = 40;
const LONGEST_QUOTE: usize = 300;

/// A tool as the host describes it.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// Unparsed, as specs are read on the main thread.
    pub input_schema: Box<RawValue>,
}

impl PartialEq for ToolSpec {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.description, self.input_schema.get())
            == (&other.name, &other.description, other.input_schema.get())
    }
}

/// Tools whose names and schemas are known to be usable.
#[derive(Debug, Default)]
pub struct Toolset {
    listed: Vec<Tool>,
    /// Each tool's place in the list. Validators are large and most tools are never called, so one is kept
    /// only from its first use.
    validators: HashMap<String, (usize, OnceLock<Option<Validator>>)>,
}

impl Toolset {
    /// Hosts lend the same tools turn after turn, so the last set is not checked again.
    pub fn shared(specs: Vec<ToolSpec>) -> Result<Arc<Self>, Failure> {
        static LAST: Mutex<Option<(Vec<ToolSpec>, Arc<Toolset>)>> = Mutex::new(None);
        if let Some((_, toolset)) = LAST.lock().as_ref().filter(|(known, _)| *known == specs) {
            return Ok(toolset.clone());
        }
        let toolset = Arc::new(Self::new(specs.clone())?);
        *LAST.lock() = Some((specs, toolset.clone()));
        Ok(toolset)
    }

    pub fn new(specs: Vec<ToolSpec>) -> Result<Self, Failure> {
        check_names(&specs)?;
        let mut toolset = Self::default();
        for ToolSpec { name, description, input_schema } in specs {
            let schema = checked(&input_schema)
                .map_err(|problem| Failure::config(format!("tool {name:?}: inputSchema {problem}")))?;
            toolset.validators.insert(name.clone(), (toolset.listed.len(), OnceLock::new()));
            toolset.listed.push(Tool::new(name, description, Arc::new(schema)));
        }
        Ok(toolset)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.validators.contains_key(name)
    }

    /// In the host's order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.listed.iter().map(|tool| tool.name.as_ref())
    }

    /// The error tells the model how to repair its call.
    pub fn check(&self, name: &str, arguments: &Value) -> Result<(), String> {
        let validator = self.validator(name).ok_or_else(|| self.unknown(name))?;
        if validator.is_valid(arguments) {
            return Ok(());
        }
        let mut message = format!("Invalid arguments for {name}:\n");
        let mut errors = validator.iter_errors(arguments);
        for error in errors.by_ref().take(MOST_PROBLEMS) {
            // Masked, because a wrong value may be megabytes long and the model has just written it.
            let problem = clip(error.masked_with("the value").to_string());
            let _ = writeln!(message, "- arguments{}: {problem}", clip(error.instance_path().to_string()));
        }
        if errors.next().is_some() {
            message.push_str("- and more\n");
        }
        Err(message + "The tool did not run. Correct the arguments and call it again.")
    }

    pub(super) fn listed(&self) -> &[Tool] {
        &self.listed
    }

    fn validator(&self, name: &str) -> Option<&Validator> {
        let (index, validator) = self.validators.get(name)?;
        validator.get_or_init(|| build(&self.listed[*index].schema_as_json_value()).ok()).as_ref()
    }

    fn unknown(&self, name: &str) -> String {
        let name = clip(name.to_owned());
        let known = self.names().take(MOST_NAMES).collect::<Vec<_>>().join(", ");
        match self.listed.len() {
            0 => format!("Unknown tool {name:?}. This server has no tools."),
            1..=MOST_NAMES => format!("Unknown tool {name:?}. The tools are: {known}."),
            count => format!("Unknown tool {name:?}. The tools are: {known} and {} more.", count - MOST_NAMES),
        }
    }
}

fn check_names(specs: &[ToolSpec]) -> Result<(), Failure> {
    let mut seen = HashMap::with_capacity(specs.len());
    for ToolSpec { name, .. } in specs {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
        if name.is_empty() || name.len() > LONGEST_NAME || !name.bytes().all(allowed) {
            return Err(Failure::config(format!(
                "invalid tool name {:?}. Use 1 to {LONGEST_NAME} ASCII letters, digits, \"_\" or \"-\".",
                clip(name.clone())
            )));
        }
        if let Some(other) = seen.insert(name.replace('-', "_"), name) {
            return Err(Failure::config(if other == name {
                format!("duplicate tool name {name:?}. Give each tool its own name.")
            } else {
                format!("tools {other:?} and {name:?} are duplicates to Codex, which reads \"-\" as \"_\". Rename one.")
            }));
        }
    }
    Ok(())
}

/// The schema as it is listed, or the rest of a sentence that starts with "inputSchema".
fn checked(schema: &RawValue) -> Result<Map<String, Value>, String> {
    const NOT_AN_OBJECT: &str = "must describe an object. Use { type: \"object\", properties: { … } }.";
    let mut schema: Value = serde_json::from_str(schema.get()).map_err(|_| "is nested too deeply. Flatten it.")?;
    // MCP clients refuse the whole list when one schema leaves out its type.
    if schema.as_object_mut().is_some_and(|fields| *fields.entry("type").or_insert("object".into()) != "object") {
        return Err(NOT_AN_OBJECT.into());
    }
    let validator = validator_of(&schema);
    let Value::Object(fields) = schema else { return Err(NOT_AN_OBJECT.into()) };
    validator.map(|_| fields)
}

/// The error is the rest of a sentence that starts with the schema's name.
pub fn validator_of(schema: &Value) -> Result<Validator, String> {
    build(schema).map_err(|error| {
        let (place, problem) = (clip(error.instance_path().to_string()), clip(error.to_string()));
        format!("is not a valid, self-contained JSON Schema. Correct it at #{place}: {problem}")
    })
}

fn build(schema: &Value) -> Result<Validator, ValidationError<'static>> {
    // A schema that names its draft gets that draft's rule. In a Standard Schema's, the library checks the formats.
    let options = || match schema.get("$schema") {
        Some(_) => jsonschema::options().offline(),
        None => jsonschema::options().offline().should_validate_formats(true),
    };
    options().build(schema).or_else(|error| match schema.get("$schema") {
        Some(_) => Err(error),
        // MCP's default is 2020-12, but TypeBox writes draft 7 tuples without saying so.
        None => options().with_draft(Draft::Draft7).build(schema).map_err(|_| error),
    })
}

fn clip(mut text: String) -> String {
    if text.len() > LONGEST_QUOTE {
        text.truncate(text.floor_char_boundary(LONGEST_QUOTE));
        text.push('…');
    }
    text
}
