//! Translates the lines of `codex exec --json`, and the records of its log, into events and an ending.

use super::item::{Agent, Items};
use super::requests::Requests;
use super::{Context, failure};
use crate::event::{Event, NoticeKind, Usage};
use crate::operation::{Activity, Ending, Landmark, Origin, Progress, Summary};
use crate::process::Exit;
use crate::protocol::exec::{ItemLine, Line};
use crate::protocol::item::{Item, Stage};
use crate::protocol::log::{Record, RecordKind};

const ROOT: Agent = Agent { thread_id: None, is_root: true };

pub struct Translator {
    items: Items,
    requests: Requests,
    zone: Option<String>,
    /// An error that the next line shows to be fatal or not.
    undecided: Option<String>,
    /// A quick call can return before the reply that made it is whole.
    has_call_returned: bool,
    pub thread_id: Option<String>,
    pub ending: Option<Ending>,
}

impl Translator {
    /// `thread_total` is what a resumed thread has used before.
    pub fn new(context: Context, thread_total: Usage) -> Self {
        let mut requests = Requests::default();
        requests.thread_total = thread_total;
        Self {
            zone: context.zone.clone(),
            items: Items::new(context),
            requests,
            undecided: None,
            has_call_returned: false,
            thread_id: None,
            ending: None,
        }
    }

    /// False if the line cannot be read.
    pub fn push(&mut self, line: &str, progress: &mut Progress) -> bool {
        if self.ending.is_some() {
            return true;
        }
        if let Ok(ItemLine { stage, item }) = serde_json::from_str(line) {
            self.item(item, stage, progress);
        } else if let Ok(line) = serde_json::from_str(line) {
            self.line(line, progress);
        } else {
            let warning = "Codex printed a line that is not a JSON event. Set CODEX_HOST_LOG to see such lines.";
            self.items.warn(warning.to_owned(), &mut progress.events);
            return false;
        }
        true
    }

    fn item(&mut self, item: Item, stage: Stage, progress: &mut Progress) {
        self.settle_as_warning(progress);
        // A failed call's own item may follow its record, so only what the model does next shows that it has none.
        let is_next_step = match item {
            Item::AgentMessage { .. } | Item::Reasoning { .. } => true,
            Item::CommandExecution { .. } | Item::McpToolCall { .. } => stage == Stage::Started,
            _ => false,
        };
        if is_next_step {
            self.items.settle(ROOT, &mut progress.events);
        }
        self.items.push(item, stage, ROOT, progress);
    }

    fn line(&mut self, line: Line, progress: &mut Progress) {
        if !matches!(line, Line::TurnFailed { .. }) {
            self.settle_as_warning(progress);
        }
        match line {
            Line::ThreadStarted { thread_id } => {
                self.items.context.ids.name_thread(&thread_id);
                self.thread_id = Some(thread_id.clone());
                progress.events.push(Event::ThreadStarted { thread_id });
            }
            Line::UnknownStarted { item } => self.item(item.into(), Stage::Started, progress),
            Line::UnknownCompleted { item } => self.item(item.into(), Stage::Completed, progress),
            Line::Error { message } => {
                self.requests.note_error(&message);
                if message.starts_with("Reconnecting...") {
                    self.requests.retrying();
                    progress.replies.append(&mut self.requests.replies);
                    progress.events.push(Event::Notice { kind: NoticeKind::Retry, message });
                } else {
                    self.undecided = Some(message);
                }
            }
            Line::TurnCompleted { usage } => {
                self.requests.count_thread(usage.unwrap_or_default().into());
                self.ending = Some(Ok(()));
            }
            Line::TurnFailed { error } => {
                let message = error.map(|error| error.message).or(self.undecided.take());
                self.ending = Some(Err(failure::of_turn(message.as_deref(), self.zone.as_deref())));
            }
            Line::Other => {}
        }
    }

    pub fn record(&mut self, record: Record, progress: &mut Progress) {
        let is_root = self.thread_id.as_ref() == Some(&record.thread_id);
        self.requests.login = record.login.or(self.requests.login);
        match record.kind {
            RecordKind::Responding => {
                self.requests.responding(is_root);
                self.has_call_returned &= !is_root;
            }
            RecordKind::Replied(model, tokens) => {
                self.requests.replied(tokens.into(), model, is_root, &mut progress.events);
                progress.replies.append(&mut self.requests.replies);
                self.requests.show(&mut progress.events);
                if is_root {
                    self.requests.activity =
                        if self.has_call_returned { Activity::AwaitingModel } else { Activity::Acting };
                }
            }
            RecordKind::Denied { call_id } => self.items.denied(call_id),
            RecordKind::Returned(tool) => {
                self.items.returned(&tool, Agent { thread_id: None, is_root }, &mut progress.events);
                if is_root && !tool.is_from_script() {
                    self.has_call_returned = true;
                    self.requests.activity = Activity::AwaitingModel;
                }
            }
        }
    }

    fn settle_as_warning(&mut self, progress: &mut Progress) {
        if let Some(message) = self.undecided.take() {
            self.items.warn(message, &mut progress.events);
        }
    }

    pub fn activity(&self) -> Activity {
        if self.items.calls.has_running_in_foreground() { Activity::Acting } else { self.requests.activity }
    }

    /// Exec prints an item for the root's calls of a tool, and nothing for a sub-agent's or for a blocked action.
    pub fn landmark_of(&self, origin: &Origin) -> Option<Landmark> {
        let is_root = origin.thread_id.is_some() && (self.thread_id.is_none() || origin.thread_id == self.thread_id);
        origin.tool.clone().filter(|_| is_root && origin.call_id.is_some()).map(Landmark)
    }

    /// The ending of a Codex that exited without printing one.
    pub fn exited(&self, exit: &Exit) -> Ending {
        Err(match &self.undecided {
            Some(message) => failure::of_turn(Some(message), self.zone.as_deref()),
            None => failure::of_exit(exit, self.thread_id.is_some()),
        })
    }

    pub fn finish(&mut self, progress: &mut Progress) -> Summary {
        let is_answered = self.items.is_answered();
        self.items.settle(ROOT, &mut progress.events);
        Summary {
            usage: self.requests.usage(),
            context_tokens: self.requests.context_tokens,
            is_answered,
            has_asked_model: self.requests.has_asked_model(),
            uncounted: self.requests.uncounted,
            login: self.requests.login,
            ..Summary::default()
        }
    }
}
