//! Makes one whole tool call of each action, from its item, from its record in Codex's log, or from both.

use std::collections::HashMap;

use crate::event::{Block, DetailsKind, Event, ToolCall, ToolResult};
use crate::operation::Ids;
use crate::protocol::item::Stage;

/// By which a record finds its item. On the server that is the call's id. Exec's items have none, so there it is
/// what the call does.
pub type Key = String;

#[derive(Default)]
pub struct Calls {
    id_prefix: String,
    ids: Ids,
    made: u64,
    /// By the item's id, which a gateway may give again while a command is in the background.
    running: HashMap<String, Vec<Running>>,
    /// Records of failures, for which an item may still come.
    unclaimed: Vec<(Key, ToolCall, ToolResult)>,
    /// Items that failed before their record came. A patch waits for it, as its item does not say why.
    failed: Vec<(Key, Option<(Shown, ToolResult)>)>,
}

struct Running {
    shown: Shown,
    key: Key,
    /// Tells apart the calls of one id.
    detail: String,
    is_in_background: bool,
    /// What it had printed when it went to the background.
    output: ToolResult,
    has_streamed: bool,
}

#[derive(Clone)]
struct Shown {
    id: String,
    name: String,
}

impl Shown {
    fn result(self, result: ToolResult) -> Event {
        Event::ToolResult { tool_call_id: self.id, tool_name: self.name, result }
    }
}

impl Calls {
    pub fn new(id_prefix: String, ids: Ids) -> Self {
        Self { id_prefix, ids, ..Self::default() }
    }

    /// `describe` and `result` are called only if they are shown.
    pub fn item(
        &mut self,
        item_id: String,
        stage: Stage,
        describe: impl FnOnce() -> (Key, ToolCall),
        result: impl FnOnce() -> ToolResult,
        out: &mut Vec<Event>,
    ) {
        let running = self.take_running(&item_id, stage, describe, out);
        if stage == Stage::Started {
            self.running.entry(item_id).or_default().push(running);
            return;
        }
        let (Running { shown, key, .. }, mut result) = (running, result());
        let is_patch = shown.name == "apply_patch";
        match self.unclaimed.iter().position(|(unclaimed, ..)| *unclaimed == key) {
            Some(index) => {
                let (_, _, recorded) = self.unclaimed.remove(index);
                if is_patch && result.is_error {
                    result.content = recorded.content;
                }
            }
            None if result.is_error && is_patch => return self.failed.push((key, Some((shown, result)))),
            None if result.is_error => self.failed.push((key, None)),
            None => {}
        }
        out.push(shown.result(result));
    }

    /// The call that the item goes on with, or a new one.
    fn take_running(
        &mut self,
        item_id: &str,
        stage: Stage,
        describe: impl FnOnce() -> (Key, ToolCall),
        out: &mut Vec<Event>,
    ) -> Running {
        let mut namesakes = self.running.remove(item_id).unwrap_or_default();
        let is_only_one = matches!(&namesakes[..], [only] if !only.is_in_background);
        let running = namesakes.pop_if(|_| is_only_one).unwrap_or_else(|| {
            let (key, call) = describe();
            let detail = call.detail().to_owned();
            match namesakes.iter().position(|running| stage == Stage::Completed && running.detail == detail) {
                Some(index) => namesakes.remove(index),
                None => Running {
                    shown: self.start(Some(&key), call, out),
                    key,
                    detail,
                    is_in_background: false,
                    output: ToolResult::text(""),
                    has_streamed: false,
                },
            }
        });
        if !namesakes.is_empty() {
            self.running.insert(item_id.to_owned(), namesakes);
        }
        running
    }

    /// Takes the record of a call that failed in a way that may have given no item.
    pub fn failure(&mut self, key: Key, call: ToolCall, recorded: ToolResult, out: &mut Vec<Event>) {
        let Some(index) = self.failed.iter().position(|(failed, _)| *failed == key) else {
            return self.unclaimed.push((key, call, recorded));
        };
        if let (_, Some((shown, result))) = self.failed.remove(index) {
            out.push(shown.result(ToolResult { content: recorded.content, ..result }));
        }
    }

    /// Shows the failures among `is_due` that have waited in vain, and tells whether there were any.
    pub fn settle(&mut self, is_due: impl Fn(&Key) -> bool, out: &mut Vec<Event>) -> bool {
        let waiting = self.failed.extract_if(.., |(key, _)| is_due(key)).filter_map(|(_, waiting)| waiting);
        out.extend(waiting.map(|(shown, result)| shown.result(result)));

        let unclaimed: Vec<_> = self.unclaimed.extract_if(.., |(key, ..)| is_due(key)).collect();
        let has_any = !unclaimed.is_empty();
        for (key, call, result) in unclaimed {
            let begun = self
                .running
                .values_mut()
                .find_map(|calls| calls.pop_if(|last| last.key == key && !last.is_in_background));
            self.running.retain(|_, calls| !calls.is_empty());
            let shown = begun.map_or_else(|| self.start(Some(&key), call, out), |running| running.shown);
            out.push(shown.result(result));
        }
        has_any
    }

    pub fn whole(&mut self, call_id: Option<&str>, call: ToolCall, result: ToolResult, out: &mut Vec<Event>) {
        let shown = self.start(call_id, call, out);
        out.push(shown.result(result));
    }

    pub fn output(&mut self, item_id: &str, delta: String, out: &mut Vec<Event>) {
        if let Some(running) = self.running.get_mut(item_id).and_then(|calls| calls.last_mut()) {
            running.has_streamed = true;
            out.push(Event::ToolOutputDelta { tool_call_id: running.shown.id.clone(), delta });
        }
    }

    /// The model has stopped waiting for this command, which goes on.
    pub fn left_in_background(&mut self, key: &Key, output: ToolResult, live: Option<&mut Vec<Event>>) {
        let mut in_foreground = self.running.values_mut().flatten().filter(|running| !running.is_in_background);
        if let Some(running) = in_foreground.find(|running| running.key == *key) {
            running.is_in_background = true;
            // Codex streams nothing of a command's first moments, in which a server may have said all that it will.
            if let (Some(out), [Block::Text { text }]) = (live, &output.content[..])
                && !running.has_streamed
                && !text.is_empty()
            {
                out.push(Event::ToolOutputDelta { tool_call_id: running.shown.id.clone(), delta: text.clone() });
            }
            running.output = output;
        }
    }

    /// Gives a result to the thread's own commands, which outlive the turn.
    pub fn leave_running(&self, thread_id: &str, out: &mut Vec<Event>) {
        for Running { shown, key, output, .. } in self.running.values().flatten() {
            if shown.name == "Bash" && key.starts_with(thread_id) {
                let details = Some(DetailsKind::Running.of(serde_json::json!({ "isRunning": true })));
                out.push(shown.clone().result(ToolResult { details, is_error: false, ..output.clone() }));
            }
        }
    }

    /// The id under which a running call has been shown.
    pub fn id_of(&self, item_id: &str) -> Option<String> {
        self.running.get(item_id)?.last().map(|running| running.shown.id.clone())
    }

    pub fn is_running(&self, item_id: &str) -> bool {
        self.running.contains_key(item_id)
    }

    pub fn has_made_any(&self) -> bool {
        self.made > 0
    }

    pub fn has_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn has_running_in_foreground(&self) -> bool {
        self.running.values().flatten().any(|running| !running.is_in_background)
    }

    fn start(&mut self, key: Option<&str>, call: ToolCall, out: &mut Vec<Event>) -> Shown {
        self.made += 1;
        // On the server a key is a thread's id, a slash and the call's own.
        let reserved =
            key.and_then(|key| self.ids.take_reserved(key).or_else(|| self.ids.take_reserved(key.split_once('/')?.1)));
        let shown = Shown {
            id: reserved.unwrap_or_else(|| format!("{}_{}", self.id_prefix, self.made)),
            name: call.name.clone(),
        };
        out.extend(call.events(&shown.id));
        shown
    }
}
