//! Questions for a person, from the model or from an MCP server's form, and the reading of their answers.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::operation::CallIds;
use crate::protocol::asked::{AsideQuestion, AskedOption, AskedQuestion, Chosen, Elicitation};

/// The question of a form that has no fields.
const CONFIRM: &str = "confirm";
const YES: &str = "yes";
const NO: &str = "no";

#[derive(Serialize)]
pub struct QuestionRequest {
    #[serde(flatten)]
    pub ids: CallIds,
    pub questions: Vec<Question>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mcp: Option<McpAsker>,
}

/// The MCP server that asks.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct McpAsker {
    server: String,
    message: String,
    /// A page that the server wants the person to visit.
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
}

/// One thing that a person is asked.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Question {
    /// The key of its answer.
    id: String,
    /// A short title.
    header: String,
    question: String,
    /// An answer is an option's `label`. Empty when the answer is free text.
    options: Vec<QuestionOption>,
    /// Whether free text is an answer too.
    allows_text: bool,
    /// Whether the answer may be a list of options.
    allows_several: bool,
    is_required: bool,
    /// Whether to hide what is typed.
    is_secret: bool,
}

/// One answer to choose.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct QuestionOption {
    label: String,
    description: String,
}

impl From<AskedQuestion> for Question {
    fn from(AskedQuestion { id, header, question, options, is_other, is_secret }: AskedQuestion) -> Self {
        let option = |AskedOption { label, description }| QuestionOption { label, description };
        let options: Vec<_> = options.into_iter().flatten().map(option).collect();
        Self {
            id,
            header,
            question,
            allows_text: is_other || options.is_empty(),
            options,
            is_secret,
            ..Self::default()
        }
    }
}

impl Question {
    /// It has no id but its place.
    pub fn aside(index: usize, asked: &AsideQuestion) -> Self {
        let option = |label: &String| QuestionOption { label: label.clone(), description: String::new() };
        let options = asked.options.iter().flatten().map(option).collect();
        Self { id: index.to_string(), question: asked.title.clone(), options, allows_text: true, ..Self::default() }
    }
}

/// Reads what `onQuestion` returned. Nothing, like an empty text, is no answer.
pub fn answers(returned: Value) -> Result<BTreeMap<String, Chosen>, String> {
    const WRONG: &str = "it must return an object with a string, or a list of strings, for each question's id";
    let given: Option<Map<String, Value>> = serde_json::from_value(returned).map_err(|_| WRONG)?;
    let mut answers = BTreeMap::new();
    for (id, answer) in given.into_iter().flatten() {
        let texts = match answer {
            Value::Null => Vec::new(),
            Value::String(text) if text.is_empty() => Vec::new(),
            Value::String(text) => vec![text],
            list => serde_json::from_value(list).map_err(|_| WRONG)?,
        };
        if !texts.is_empty() {
            answers.insert(id, Chosen { answers: texts });
        }
    }
    Ok(answers)
}

/// An MCP server's request for input.
pub struct Form(pub Elicitation);

impl Form {
    pub fn request(&self, ids: CallIds) -> QuestionRequest {
        let Elicitation { server_name, message, url, .. } = &self.0;
        let mut questions: Vec<_> = self.fields().map(|(name, field)| self.question(name, field)).collect();
        if questions.is_empty() {
            questions.push(Question {
                id: CONFIRM.to_owned(),
                header: server_name.clone(),
                question: message.clone(),
                options: yes_and_no(),
                is_required: true,
                ..Question::default()
            });
        }
        let mcp = McpAsker { server: server_name.clone(), message: message.clone(), url: url.clone() };
        QuestionRequest { ids, questions, mcp: Some(mcp) }
    }

    /// The answers in the types of their fields. None if the person has declined.
    pub fn fill(&self, answers: &BTreeMap<String, Chosen>) -> Result<Option<Map<String, Value>>, String> {
        if self.fields().next().is_none() {
            return Ok(answers.get(CONFIRM).filter(|chosen| chosen.answers == [YES]).map(|_| Map::new()));
        }
        let filled = self.fields().filter_map(|(name, field)| Some((name.clone(), typed(answers.get(name)?, field))));
        let content: Map<_, _> = filled.collect();
        if content.is_empty() {
            return Ok(None);
        }
        if let Ok(validator) = jsonschema::options().offline().build(&self.0.requested_schema)
            && let Err(error) = validator.validate(&Value::Object(content.clone()))
        {
            return Err(format!(
                "its answer does not fit the form at \"{}\": {}",
                error.instance_path(),
                error.masked()
            ));
        }
        Ok(Some(content))
    }

    fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.requested_schema["properties"].as_object().into_iter().flatten()
    }

    fn question(&self, name: &str, field: &Value) -> Question {
        let allows_several = field["type"] == "array";
        let options = match field["type"].as_str() {
            Some("boolean") => yes_and_no(),
            _ => options_of(if allows_several { &field["items"] } else { field }),
        };
        let header = field["title"].as_str().unwrap_or(name);
        Question {
            id: name.to_owned(),
            header: header.to_owned(),
            question: field["description"].as_str().unwrap_or(header).to_owned(),
            allows_text: options.is_empty(),
            options,
            allows_several,
            is_required: list(&self.0.requested_schema["required"]).any(|required| required == name),
            is_secret: false,
        }
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn yes_and_no() -> Vec<QuestionOption> {
    [YES, NO].map(|label| QuestionOption { label: label.to_owned(), description: String::new() }).into()
}

/// MCP has three spellings of a choice.
fn options_of(schema: &Value) -> Vec<QuestionOption> {
    let plain = list(&schema["enum"]).enumerate().map(|(index, value)| (value, &schema["enumNames"][index]));
    let titled = list(&schema["oneOf"]).chain(list(&schema["anyOf"])).map(|one| (&one["const"], &one["title"]));
    let option = |(value, title): (&Value, &Value)| {
        let description = title.as_str().unwrap_or_default().to_owned();
        Some(QuestionOption { label: value.as_str()?.to_owned(), description })
    };
    plain.chain(titled).filter_map(option).collect()
}

/// An answer that is not of its field's type stays as it is, for the schema to refuse.
fn typed(Chosen { answers }: &Chosen, field: &Value) -> Value {
    match (field["type"].as_str(), answers.as_slice()) {
        (Some("boolean"), [text]) if [YES, "true"].contains(&text.as_str()) => true.into(),
        (Some("boolean"), [text]) if [NO, "false"].contains(&text.as_str()) => false.into(),
        (Some("integer" | "number"), [text]) => {
            text.trim().parse().map_or_else(|_| text.as_str().into(), Value::Number)
        }
        (kind, [text]) if kind != Some("array") => text.as_str().into(),
        _ => answers.clone().into(),
    }
}
