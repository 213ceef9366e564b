//! Translates items, and the records of the log that stand in for missing ones, once for both wires.

mod calls;
mod describe;
mod recorded;
mod speech;

use std::collections::HashSet;

use calls::{Calls, Key};
use serde::Deserialize;
use speech::Speech;

use super::Context;
use crate::event::{Event, NoticeKind, Phase, ToolCall, ToolResult};
use crate::gateway::relay::ABANDONED_MARK;
use crate::operation::{Landmark, Progress};
use crate::protocol::item::{Item, Stage, Step};
use crate::protocol::log::ToolRecord;

/// Enough of a message to tell whether it is a question that was logged.
const OPENING: usize = 200;

/// Who acts.
#[derive(Clone, Copy)]
pub struct Agent<'a> {
    /// None on exec, whose items have neither a thread nor the id of their call.
    pub thread_id: Option<&'a str>,
    pub is_root: bool,
}

impl Agent<'_> {
    /// Gateways repeat ids, also between threads.
    pub fn qualify(&self, id: &str) -> String {
        self.thread_id.map_or_else(|| id.to_owned(), |thread_id| format!("{thread_id}/{id}"))
    }

    fn key(&self, call_id: &str, call: &ToolCall) -> Key {
        match self.thread_id {
            Some(_) => self.qualify(call_id),
            None => call.likeness().to_owned(),
        }
    }
}

/// The model's last message, if it may be its answer.
struct Answer {
    opening: String,
    /// Without this, a later call shows that it was a note.
    is_declared_final: bool,
}

pub struct Items {
    pub context: Context,
    pub calls: Calls,
    pub text: Speech,
    pub thinking: Speech,
    plan: Vec<Step>,
    answer: Option<Answer>,
    question: Option<String>,
    /// The calls that the sandbox has denied, until their results are logged.
    denied: HashSet<String>,
    /// How the last tool that failed began its output.
    last_failure: String,
    warnings: HashSet<String>,
}

impl Items {
    pub fn new(context: Context) -> Self {
        Self {
            calls: Calls::new(context.id_prefix.clone(), context.ids.clone()),
            context,
            text: Speech::text(),
            thinking: Speech::thinking(),
            plan: Vec::new(),
            answer: None,
            question: None,
            denied: HashSet::new(),
            last_failure: String::new(),
            warnings: HashSet::new(),
        }
    }

    pub fn push(&mut self, item: Item, stage: Stage, agent: Agent, progress: &mut Progress) {
        let out = &mut progress.events;
        match item {
            Item::Input => {}
            Item::Error { message } => self.warn(message, out),
            // What a sub-agent says is for its parent.
            Item::AgentMessage { .. } | Item::Reasoning { .. } | Item::Compaction if !agent.is_root => {}
            // The relay has the notice's words.
            Item::AgentMessage { id, .. } if id.starts_with(ABANDONED_MARK) => {
                self.abandon_speech(out);
                out.push(Event::Notice { kind: NoticeKind::Retry, message: String::new() });
            }
            Item::AgentMessage { .. } | Item::Reasoning { .. } | Item::Compaction if stage == Stage::Started => {}
            Item::Compaction => out.push(Event::Compaction),
            Item::TodoList { items } => self.plan(items, out),
            Item::AgentMessage { id, text, phase, delivery } => {
                let phase = if delivery.is_some() { Some(Phase::Commentary) } else { Phase::deserialize(phase).ok() };
                self.message(&id, text, phase, out);
            }
            Item::Reasoning { id, text, summary, content } => {
                // Its deltas may be the summary or the content, so they cannot be held against either.
                if !self.thinking.end_as_streamed(&id, Event::ThinkingEnd, out) {
                    let text = text.unwrap_or_else(|| if summary.is_empty() { content } else { summary }.join("\n"));
                    self.thinking.complete(&id, text, Event::ThinkingEnd, out);
                }
            }
            Item::McpToolCall { id, server, tool, .. } if Some(&server) == self.context.bridge_name.as_ref() => {
                if stage == Stage::Started {
                    self.note_action(agent);
                    progress.landmarks.push(Landmark(if agent.thread_id.is_some() {
                        agent.qualify(&id)
                    } else {
                        tool
                    }));
                }
            }
            action => self.action(action, stage, agent, out),
        }
    }

    fn message(&mut self, id: &str, text: String, phase: Option<Phase>, out: &mut Vec<Event>) {
        let is_declared_final = phase == Some(Phase::FinalAnswer);
        if phase == Some(Phase::Commentary) {
            self.answer.take_if(|answer| !answer.is_declared_final);
        } else if !text.trim().is_empty() {
            self.answer = Some(Answer { opening: opening(&text).to_owned(), is_declared_final });
        }
        self.text.complete(id, text, Event::TextEnd { phase, abandoned: false }, out);
    }

    fn action(&mut self, item: Item, stage: Stage, agent: Agent, out: &mut Vec<Event>) {
        let (id, (call, result)) = match item {
            // The commonest call by far, so each half is built only when it is shown.
            Item::CommandExecution { id, command, aggregated_output, exit_code, status } => {
                let result = || describe::command_result(aggregated_output, exit_code, status);
                return self.call(&id, stage, agent, || describe::command(&command), result, out);
            }
            // The query is not known until the search is over.
            Item::WebSearch { query, .. } if stage == Stage::Started && query.is_empty() => return,
            Item::WebSearch { id, query, action } => (id, describe::web_search(query, action)),
            Item::FileChange { id, changes, status } => (id, describe::file_change(changes, status)),
            Item::McpToolCall { id, server, tool, arguments, result, error, status } => {
                (id, describe::mcp(format!("mcp__{server}__{tool}"), &arguments, result, error, status))
            }
            Item::Other(mut fields) => {
                let id = fields.shift_remove("id").and_then(|id| id.as_str().map(str::to_owned));
                (id.unwrap_or_default(), describe::other(fields))
            }
            _ => return,
        };
        self.call(&id, stage, agent, || call, || result, out);
    }

    fn call(
        &mut self,
        id: &str,
        stage: Stage,
        agent: Agent,
        call: impl FnOnce() -> ToolCall,
        result: impl FnOnce() -> ToolResult,
        out: &mut Vec<Event>,
    ) {
        let item_id = agent.qualify(id);
        if stage == Stage::Started && !self.calls.is_running(&item_id) {
            self.note_action(agent);
        }
        let describe = || {
            let call = call();
            (agent.key(id, &call), call)
        };
        self.calls.item(item_id, stage, describe, result, out);
    }

    pub fn denied(&mut self, call_id: String) {
        self.denied.insert(call_id);
    }

    /// Takes the record of a call that has returned to the model.
    pub fn returned(&mut self, record: &ToolRecord, agent: Agent, out: &mut Vec<Event>) {
        let is_denied = self.denied.remove(&record.call_id);
        let has_items = agent.thread_id.is_some() || agent.is_root;
        let is_hosts = Some(&record.mcp_server) == self.context.bridge_name.as_ref();
        if agent.is_root {
            self.question = record.question().or(self.question.take());
        }
        if record.is_script_ended_by(&self.last_failure) {
            return;
        }
        if !record.is_success && !record.is_plumbing() {
            self.last_failure = opening(&record.output).to_owned();
        }
        if !has_items {
            if !(is_hosts || (record.is_plumbing() && record.is_success)) {
                let (call, result) = record.describe(&self.context.cwd);
                self.calls.whole(Some(&record.call_id), call, result, out);
            }
        } else if record.has_left_command_running() {
            let (call, output) = record.describe(&self.context.cwd);
            self.calls.left_in_background(&agent.key(&record.call_id, &call), output, agent.thread_id.map(|_| out));
        } else if is_denied || (!record.is_success && record.mcp_server.is_empty()) {
            let (call, result) = record.describe(&self.context.cwd);
            // On exec the next patch's item would pass for this one's.
            if agent.thread_id.is_none() && record.is_patch_that_never_ran() {
                self.note_action(agent);
                return self.calls.whole(Some(&record.call_id), call, result, out);
            }
            self.calls.failure(agent.key(&record.call_id, &call), call, result, out);
        }
    }

    /// Shows a call that is known only from the model's own items, if a live turn would have shown it.
    pub fn unlisted(&mut self, record: &ToolRecord, agent: Agent, out: &mut Vec<Event>) {
        if let Some(steps) = record.plan() {
            return self.plan(steps, out);
        }
        if let Some((call, result)) = record.describe_unlisted(&self.context.cwd) {
            self.note_action(agent);
            self.calls.whole(Some(&record.call_id), call, result, out);
        }
    }

    /// A stored item has no start, by which a live one shows that the message before it was a note.
    pub fn note_if_action(&mut self, item: &Item, agent: Agent) {
        if !matches!(item, Item::AgentMessage { .. } | Item::Reasoning { .. } | Item::Input | Item::Compaction) {
            self.note_action(agent);
        }
    }

    /// Shows the agent's failed calls that had no item. Call it once their items would have come.
    pub fn settle(&mut self, agent: Agent, out: &mut Vec<Event>) {
        let prefix = agent.qualify("");
        if self.calls.settle(|key| key.starts_with(&prefix), out) {
            self.note_action(agent);
        }
    }

    /// Each new state of the plan is one finished call, so that a plan never looks like a running tool.
    pub fn plan(&mut self, steps: Vec<Step>, out: &mut Vec<Event>) {
        if steps != self.plan {
            let (call, result) = describe::plan(&steps);
            self.calls.whole(Some("update_plan"), call, result, out);
            self.plan = steps;
        }
    }

    /// Codex tells of some faults twice.
    pub fn warn(&mut self, message: String, out: &mut Vec<Event>) {
        const REMEMBERED: usize = 256;
        if self.warnings.len() >= REMEMBERED || self.warnings.insert(message.clone()) {
            out.push(Event::warning(message));
        }
    }

    /// Ends what was being streamed and will never complete.
    pub fn abandon_speech(&mut self, out: &mut Vec<Event>) {
        self.thinking.abandon(out);
        self.text.abandon(out);
    }

    /// On exec, only the log tells a question from an answer.
    pub fn is_answered(&self) -> bool {
        let is_question = |answer: &Answer| {
            self.question
                .as_ref()
                .is_some_and(|question| answer.opening.lines().next() == opening(question).lines().next())
        };
        self.answer.as_ref().is_some_and(|answer| !is_question(answer))
    }

    pub fn note_action(&mut self, agent: Agent) {
        self.answer.take_if(|answer| agent.is_root && !answer.is_declared_final);
    }
}

fn opening(text: &str) -> &str {
    &text[..text.floor_char_boundary(OPENING)]
}
