//! Turns the calls that an upstream makes back into calls of Codex's tools.

use std::collections::HashSet;

use serde_json::{Value, json};
use uuid::Uuid;

use super::tools::{AGENTS_NAMESPACE, Kind, Name, Tools, flatten};

/// The longest call id that OpenAI takes, should the thread go there next.
const MAX_ID: usize = 64;

pub struct Calls {
    names: Vec<Name>,
    is_native: bool,
    /// Some servers number their calls from zero in every reply.
    used_ids: HashSet<String>,
}

impl Calls {
    pub fn native(tools: &Tools) -> Self {
        Self { is_native: true, ..Self::plain(tools, HashSet::new()) }
    }

    pub fn plain(tools: &Tools, used_ids: HashSet<String>) -> Self {
        Self { names: tools.list.iter().map(|tool| tool.name.clone()).collect(), is_native: false, used_ids }
    }

    /// The upstream's id if it is usable, else a new one.
    pub fn claim_id(&mut self, id: &str) -> String {
        if !id.is_empty() && id.len() <= MAX_ID && self.used_ids.insert(id.to_owned()) {
            return id.to_owned();
        }
        format!("call_{}", Uuid::new_v4().simple())
    }

    /// Mends a `function_call` or a `custom_tool_call` whose id has been claimed.
    pub fn restore(&self, mut item: Value) -> Value {
        let called = item["name"].as_str().unwrap_or_default().to_owned();
        let tool = self.find(item["namespace"].as_str(), &called);
        let kind = tool.map(|tool| tool.kind);
        if item["type"] == "function_call" {
            let arguments = arguments_of(&item["arguments"]);
            item = match kind {
                Some(Kind::Search) => return search_call(&item["call_id"], &arguments),
                Some(Kind::Freeform) => {
                    json!({ "type": "custom_tool_call", "call_id": item["call_id"], "input": input_of(arguments) })
                }
                Some(Kind::Function) | None => {
                    item["arguments"] = arguments.into();
                    item
                }
            };
        }
        let Some(tool) = tool else {
            // Codex tells the model that there is no such tool, but the name stays in the history.
            item["name"] = flatten(None, &called).into();
            return item;
        };
        item["name"] = tool.name.as_str().into();
        if tool.namespace.is_some() || item.get("namespace").is_some_and(|namespace| namespace != "functions") {
            item["namespace"] = json!(tool.namespace);
        }
        if !self.is_native && tool.namespace.as_deref() == Some(AGENTS_NAMESPACE) {
            // Without this, Codex takes the message for ciphertext.
            item["encrypted_function_args"] = json!([]);
        }
        item
    }

    /// The tool with this name, or else the only one that it can mean.
    fn find(&self, namespace: Option<&str>, called: &str) -> Option<&Name> {
        let namespace = namespace.filter(|namespace| !matches!(*namespace, "" | "functions"));
        let is_exact = |tool: &&Name| tool.name == called && tool.namespace.as_deref() == namespace;
        let is_flat = |tool: &&Name| namespace.is_none() && tool.flat == called;
        if let Some(tool) = self.names.iter().find(is_flat).or_else(|| self.names.iter().find(is_exact)) {
            return Some(tool);
        }

        let called = words(namespace, called.strip_prefix("functions.").unwrap_or(called));
        let whole = |tool: &Name| words(tool.namespace.as_deref(), &tool.name);
        only(self.names.iter().filter(|tool| whole(tool) == called)).or_else(|| {
            let fits = |tool: &&Name| called.ends_with(&words(None, &tool.name)) && whole(tool).ends_with(&called);
            only(self.names.iter().filter(fits))
        })
    }
}

fn only<T>(mut candidates: impl Iterator<Item = T>) -> Option<T> {
    candidates.next().filter(|_| candidates.next().is_none())
}

fn words(namespace: Option<&str>, name: &str) -> Vec<String> {
    let pieces = namespace.into_iter().chain([name]).flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
    pieces.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Broken JSON is left as it is: Codex does not run the call, and tells the model why.
fn arguments_of(arguments: &Value) -> String {
    match arguments {
        Value::Null => "{}".to_owned(),
        Value::String(text) if matches!(text.trim(), "" | "null") => "{}".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Models also pick a name of their own for the one argument, or send the text bare.
fn input_of(arguments: String) -> String {
    let input = match serde_json::from_str(&arguments) {
        Ok(Value::String(text)) => Some(text),
        Ok(Value::Object(fields)) => {
            let value = fields.get("input").or_else(|| only(fields.values()));
            value.and_then(Value::as_str).map(str::to_owned)
        }
        _ => None,
    };
    input.unwrap_or(arguments)
}

fn search_call(call_id: &Value, arguments: &str) -> Value {
    let parsed = serde_json::from_str(arguments).ok().filter(Value::is_object);
    let arguments = parsed.unwrap_or_else(|| json!({ "query": arguments }));
    json!({ "type": "tool_search_call", "call_id": call_id, "execution": "client", "arguments": arguments })
}
