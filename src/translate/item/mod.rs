//! Translates items into events, once for both wires.

mod call;
mod speech;

use std::collections::HashMap;

use crate::protocol::item::{Item, Step};
use serde::Deserialize;
use speech::Speech;

use super::Progress;
use crate::event::{Event, Phase, ToolCall, ToolResult};

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Started,
    Completed,
}

pub struct Items {
    /// Codex's own ids restart each turn, and a gateway's may repeat.
    id_prefix: String,
    calls_made: u64,
    /// The item's id to the call's id and name.
    running: HashMap<String, (String, String)>,
    pub text: Speech,
    pub thinking: Speech,
    /// The bridge's MCP server name.
    lent_server: Option<String>,
    plan: Vec<Step>,
}

impl Items {
    pub fn new(id_prefix: String, lent_server: Option<String>) -> Self {
        Self {
            id_prefix,
            calls_made: 0,
            running: HashMap::new(),
            text: Speech::text(),
            thinking: Speech::thinking(),
            lent_server,
            plan: Vec::new(),
        }
    }

    pub fn push(&mut self, item: Item, stage: Stage, progress: &mut Progress) {
        let out = &mut progress.events;
        let (id, (call, result)) = match item {
            Item::AgentMessage { .. } | Item::Reasoning { .. } | Item::Error { .. } if stage == Stage::Started => {
                return;
            }
            // The query is not known until the search is over.
            Item::WebSearch { query, .. } if stage == Stage::Started && query.is_empty() => return,
            Item::Input => return,
            Item::Error { message } => return out.push(Event::warning(message)),
            Item::TodoList { items } => return self.plan(items, out),
            Item::AgentMessage { id, text, phase } => {
                let end = Event::TextEnd { phase: Phase::deserialize(phase).ok(), abandoned: false };
                return self.text.complete(id, text, end, out);
            }
            Item::Reasoning { id, text, summary, content } => {
                let text = text.unwrap_or_else(|| if summary.is_empty() { content } else { summary }.join("\n"));
                return self.thinking.complete(id, text, Event::ThinkingEnd, out);
            }
            Item::McpToolCall { server, .. } if Some(&server) == self.lent_server.as_ref() => {
                return progress.lent_calls += usize::from(stage == Stage::Started);
            }
            Item::McpToolCall { id, server, tool, arguments, result, error, status } => {
                (id, call::mcp(format!("mcp__{server}__{tool}"), &arguments, result, error, status))
            }
            Item::CommandExecution { id, command, aggregated_output, exit_code, status } => {
                // The commonest call by far, so each half is built only when it is shown.
                let result = || call::command_result(aggregated_output, exit_code, status);
                return self.call(id, || call::command(&command), result, stage, out);
            }
            Item::FileChange { id, changes, status } => (id, call::file_change(changes, status)),
            Item::WebSearch { id, query, action } => (id, call::web_search(query, action)),
            Item::Other(mut fields) => {
                (fields.shift_remove("id").map(|id| id.to_string()).unwrap_or_default(), call::other(fields))
            }
        };
        self.call(id, || call, || result, stage, out);
    }

    /// Each new state of the plan is one finished call, so that a plan never looks like a running tool.
    pub fn plan(&mut self, steps: Vec<Step>, out: &mut Vec<Event>) {
        if steps != self.plan {
            let (call, result) = call::plan(&steps);
            self.call(String::new(), || call, || result, Stage::Completed, out);
            self.plan = steps;
        }
    }

    pub fn output(&self, item_id: &str, delta: String, out: &mut Vec<Event>) {
        if let Some((id, _)) = self.running.get(item_id) {
            out.push(Event::ToolOutputDelta { tool_call_id: id.clone(), delta });
        }
    }

    pub fn has_called(&self) -> bool {
        self.calls_made > 0
    }

    pub fn has_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// Ends what was being streamed and will never complete.
    pub fn abandon_speech(&mut self, out: &mut Vec<Event>) {
        self.thinking.abandon(out);
        self.text.abandon(out);
    }

    fn call(
        &mut self,
        item_id: String,
        call: impl FnOnce() -> ToolCall,
        result: impl FnOnce() -> ToolResult,
        stage: Stage,
        out: &mut Vec<Event>,
    ) {
        let (tool_call_id, tool_name) = self.running.remove(&item_id).unwrap_or_else(|| {
            let call = call();
            self.calls_made += 1;
            let known = (format!("{}_{}", self.id_prefix, self.calls_made), call.name.clone());
            out.extend(call.events(&known.0));
            known
        });
        match stage {
            Stage::Started => drop(self.running.insert(item_id, (tool_call_id, tool_name))),
            Stage::Completed => out.push(Event::ToolResult { tool_call_id, tool_name, result: result() }),
        }
    }
}
