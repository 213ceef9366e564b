//! Keeps account of a turn's events, so that every tool call is whole and the final message is known.

use std::collections::HashMap;

use crate::event::{Event, Phase, ToolResult};

#[derive(Default)]
pub struct Ledger {
    /// The names of the calls that have no result yet, and their order, by id.
    running: HashMap<String, (u64, String)>,
    calls: u64,
    message: Option<String>,
    is_thinking: bool,
    has_final_answer: bool,
    /// Whether the model has said or done anything.
    pub has_output: bool,
    pub thread_id: Option<String>,
    pub final_text: String,
}

impl Ledger {
    pub fn record(&mut self, event: &Event) {
        match event {
            Event::ThreadStarted { thread_id } => return self.thread_id = Some(thread_id.clone()),
            Event::Notice { .. }
            | Event::Usage { .. }
            | Event::Quota { .. }
            | Event::Compaction
            | Event::ReplyEnd { .. } => {
                return;
            }
            Event::TextDelta { text } => self.message.get_or_insert_default().push_str(text),
            Event::TextEnd { phase, abandoned } => {
                let message = self.message.take().unwrap_or_default();
                let is_afterword = self.has_final_answer && *phase == Some(Phase::Commentary);
                if !abandoned && !is_afterword && !message.trim().is_empty() {
                    self.final_text = message;
                    self.has_final_answer = *phase == Some(Phase::FinalAnswer);
                }
            }
            Event::ThinkingDelta { .. } => self.is_thinking = true,
            Event::ThinkingEnd => self.is_thinking = false,
            Event::ToolCallStart { tool_call_id, tool_name, .. } => {
                self.calls += 1;
                self.running.insert(tool_call_id.clone(), (self.calls, tool_name.clone()));
            }
            Event::ToolResult { tool_call_id, .. } => drop(self.running.remove(tool_call_id)),
            _ => {}
        }
        self.has_output = true;
    }

    /// Whether this is the result of a call that has been shown.
    pub fn awaits(&self, result: &Event) -> bool {
        matches!(result, Event::ToolResult { tool_call_id, .. } if self.running.contains_key(tool_call_id))
    }

    /// The events that end whatever is still open.
    pub fn closing_events(&self) -> Vec<Event> {
        let mut running: Vec<_> = self.running.iter().collect();
        running.sort_by_key(|(_, (order, _))| *order);
        let results = running.into_iter().map(|(id, (_, name))| Event::ToolResult {
            tool_call_id: id.clone(),
            tool_name: name.clone(),
            result: ToolResult::error("The turn ended before this call finished."),
        });
        let text = self.message.as_ref().map(|_| Event::TextEnd { phase: None, abandoned: true });
        self.is_thinking.then_some(Event::ThinkingEnd).into_iter().chain(text).chain(results).collect()
    }
}
