//! Translates the notifications of one turn and its sub-agents into events, usage and an ending.

use memchr::memmem;

use super::item::{Agent, Items};
use super::quota::quota_of;
use super::requests::Requests;
use super::review::Reviewer;
use super::{Context, failure};
use crate::event::{ErrorCode, Event, Failure, NoticeKind, Quota, Usage};
use crate::operation::{Activity, END_OF_TURN, Ending, Landmark, Origin, Progress, Summary};
use crate::protocol::item::{Fields, Item, Stage};
use crate::protocol::log::{Record, RecordKind};
use crate::protocol::notification::{HookRun, Notification, Turn, TurnStatus};

pub const UNREADABLE: &str = "Codex sent a message that cannot be read. Set CODEX_HOST_LOG to see such messages.";

pub struct Translator {
    thread_id: String,
    turn_id: String,
    items: Items,
    requests: Requests,
    zone: Option<String>,
    /// Why a hook has refused the prompt, until the model answers another.
    refusal: Option<String>,
    quota: Quota,
    reviewer: Option<Reviewer>,
    pub has_started: bool,
    pub ending: Option<Ending>,
}

impl Translator {
    /// `thread_total` is the last count of the thread's earlier turns.
    pub fn new(context: Context, thread_id: String, turn_id: String, thread_total: Usage) -> Self {
        let mut requests = Requests::default();
        requests.thread_total = thread_total;
        let zone = context.zone.clone();
        let items = Items::new(context);
        Self {
            thread_id,
            turn_id,
            items,
            requests,
            zone,
            refusal: None,
            quota: Quota::default(),
            reviewer: None,
            has_started: false,
            ending: None,
        }
    }

    pub fn for_review(self) -> Self {
        Self { reviewer: Some(Reviewer::default()), ..self }
    }

    /// False if the line cannot be read.
    pub fn push(&mut self, line: &str, progress: &mut Progress) -> bool {
        if self.ending.is_some() {
            return true;
        }
        if let Ok(notification) = serde_json::from_str(line) {
            self.translate::<Item>(notification, progress);
        } else if let Ok(notification) = serde_json::from_str(line) {
            self.translate::<Fields>(notification, progress);
        } else {
            self.items.warn(UNREADABLE.to_owned(), &mut progress.events);
            return false;
        }
        progress.replies.append(&mut self.requests.replies);
        true
    }

    /// Reads only what matters once nobody is listening, so that a long backlog passes quickly.
    pub fn skim(&mut self, line: &str) {
        let matters = ["thread/tokenUsage/updated", "turn/completed", "rawResponse/completed", "\"Replied\""];
        if matters.iter().any(|mark| memmem::find(line.as_bytes(), mark.as_bytes()).is_some()) {
            self.push(line, &mut Progress::default());
        }
    }

    fn translate<I: Into<Item>>(&mut self, notification: Notification<I>, progress: &mut Progress) {
        use Notification::*;
        let out = &mut progress.events;
        match notification {
            Log(record) => self.record(record, progress),
            Warning { message } => self.items.warn(message, out),
            McpServerStatus { name, status, error } if status == "failed" => {
                let cause = error.unwrap_or_else(|| "Codex gave no reason".to_owned());
                self.items
                    .warn(format!("The MCP server {name:?} did not start, so its tools are missing: {cause}"), out);
            }
            McpServerStatus { .. } => {}
            ModelRerouted { from_model, to_model } => {
                self.items.warn(format!("The provider answered with {to_model} in place of {from_model}."), out);
            }
            Limits { rate_limits } => {
                let quota = quota_of(rate_limits);
                if !quota.windows.is_empty() && quota != self.quota {
                    self.quota = quota.clone();
                    out.push(Event::Quota { quota });
                }
            }
            RawItem { item } => {
                if matches!(item, crate::protocol::history::RawItem::Output { .. }) {
                    self.requests.activity = Activity::AwaitingModel;
                }
                if let Some(record) = self.reviewer.as_mut().and_then(|reviewer| reviewer.push(item)) {
                    self.items.unlisted(&record, Agent { thread_id: Some(&self.thread_id), is_root: true }, out);
                }
            }
            RawReply { usage } => {
                self.requests.replied(usage.unwrap_or_default().into(), None, true, out);
                self.requests.show(out);
            }
            HookCompleted { thread_id, run } => self.hook(&thread_id, run, progress),
            ItemStarted { thread_id, turn_id, item } => self.item(&thread_id, &turn_id, item, Stage::Started, progress),
            ItemCompleted { thread_id, turn_id, item } => {
                self.item(&thread_id, &turn_id, item, Stage::Completed, progress);
            }
            OutputDelta { thread_id, item_id, delta } => {
                self.items.calls.output(&self.agent(&thread_id).qualify(&item_id), delta, out);
            }
            Usage { thread_id, .. } if thread_id != self.thread_id => self.items.settle(self.agent(&thread_id), out),
            Usage { thread_id, turn_id, token_usage } if turn_id == self.turn_id => {
                self.items.settle(self.agent(&thread_id), out);
                self.requests.count(token_usage, out);
                if self.requests.activity == Activity::Acting {
                    self.requests.activity = Activity::AwaitingModel;
                }
            }
            // A resumed thread repeats its last count.
            Usage { token_usage, .. } => {
                self.requests.thread_total = token_usage.total.into();
                self.requests.latest = token_usage.last.into();
            }
            // An earlier turn may report late.
            TurnStarted { turn: Turn { id: turn_id, .. } }
            | TurnCompleted { turn: Turn { id: turn_id, .. } }
            | TextDelta { turn_id, .. }
            | ThinkingDelta { turn_id, .. }
            | ThinkingPart { turn_id, .. }
            | Plan { turn_id, .. }
            | Error { turn_id, .. }
                if turn_id != self.turn_id => {}
            TurnStarted { .. } => self.has_started = true,
            TurnCompleted { turn } => self.ending = Some(self.end(turn)),
            TextDelta { item_id, delta, .. } => {
                self.heard_from_model();
                self.items.text.stream(item_id, delta, out);
            }
            ThinkingDelta { item_id, delta, .. } => {
                self.heard_from_model();
                self.items.thinking.stream(item_id, delta, out);
            }
            ThinkingPart { summary_index: 0, .. } => {}
            ThinkingPart { item_id, .. } => self.items.thinking.stream(item_id, "\n".into(), out),
            Plan { plan, .. } => self.items.plan(plan, out),
            Error { error, will_retry, .. } => {
                self.items.abandon_speech(out);
                self.requests.note_error(&error.describe());
                // A review that cannot begin has no `turn/completed`.
                if self.reviewer.as_ref().is_some_and(|reviewer| !reviewer.has_begun) {
                    let message = format!("The review cannot begin: {}", error.describe());
                    self.ending = Some(Err(Failure::of(ErrorCode::InvalidInput, message)));
                } else if will_retry {
                    self.requests.retrying();
                    out.push(Event::Notice { kind: NoticeKind::Retry, message: error.describe() });
                }
            }
        }
    }

    fn agent<'a>(&self, thread_id: &'a str) -> Agent<'a> {
        Agent { thread_id: Some(thread_id), is_root: thread_id == self.thread_id }
    }

    fn item(&mut self, thread_id: &str, turn_id: &str, item: impl Into<Item>, stage: Stage, progress: &mut Progress) {
        let agent = self.agent(thread_id);
        let item = item.into();
        // An earlier turn's command may report its end late. But a script that it left goes on acting in this turn.
        let is_new = || match stage {
            Stage::Started => self.has_started,
            Stage::Completed => item.call_id().is_some_and(|id| self.items.calls.is_running(&agent.qualify(id))),
        };
        if !agent.is_root || turn_id == self.turn_id || is_new() {
            if let Some(reviewer) = &mut self.reviewer {
                reviewer.note(&item);
            }
            self.items.push(item, stage, agent, progress);
        }
    }

    fn heard_from_model(&mut self) {
        if self.requests.activity == Activity::AwaitingModel {
            self.requests.activity = Activity::Receiving;
        }
    }

    fn record(&mut self, Record { thread_id, kind, login }: Record, progress: &mut Progress) {
        let out = &mut progress.events;
        self.requests.login = login.or(self.requests.login);
        let agent = self.agent(&thread_id);
        match kind {
            RecordKind::Responding => self.requests.responding(agent.is_root),
            RecordKind::Replied(model, tokens) => {
                self.requests.replied(tokens.into(), model, agent.is_root, out);
                if agent.is_root {
                    self.requests.activity = Activity::Acting;
                }
            }
            RecordKind::Denied { call_id } => self.items.denied(call_id),
            RecordKind::Returned(tool) => {
                self.items.returned(&tool, agent, out);
                if agent.is_root && !tool.is_from_script() {
                    self.requests.call_returned();
                }
            }
        }
    }

    fn hook(&mut self, thread_id: &str, run: HookRun, progress: &mut Progress) {
        let agent = self.agent(thread_id);
        let is_for_call = run.event_name == "preToolUse";
        let reason = run.entries.iter().map(|entry| entry.text.trim()).collect::<Vec<_>>().join(" ");
        if run.status == "completed" || reason == END_OF_TURN {
            return;
        }
        if is_for_call {
            self.items.note_action(agent);
            let call_id = run.id.split_once(&format!("{}:", run.source_path)).map_or("", |(_, call_id)| call_id);
            progress.landmarks.push(Landmark(agent.qualify(call_id)));
        }
        let is_refusal = matches!(run.status.as_str(), "blocked" | "stopped");
        let source = &run.source_path;
        if is_refusal && agent.is_root && matches!(run.event_name.as_str(), "userPromptSubmit" | "sessionStart") {
            let refusal = format!("A hook in {source} refused the prompt: {reason}");
            self.items.warn(refusal.clone(), &mut progress.events);
            self.refusal = Some(refusal);
        // The guard's own refusals are shown as calls.
        } else if is_refusal && is_for_call && run.source.as_deref() != Some("sessionFlags") {
            self.items.warn(format!("A hook in {source} blocked a call: {reason}"), &mut progress.events);
        }
    }

    fn end(&mut self, turn: Turn) -> Ending {
        let zone = self.zone.as_deref();
        match (turn.status, turn.error) {
            (TurnStatus::Completed, _) => match self.refusal.take().filter(|_| !self.items.is_answered()) {
                Some(refusal) => Err(Failure::of(ErrorCode::PromptBlocked, refusal)),
                None => Ok(()),
            },
            (_, Some(error)) => Err(failure::of_turn_error(&error.describe(), error.codex_error_info.as_ref(), zone)),
            (TurnStatus::Interrupted, None) => {
                Err(failure::of_turn(Some("Codex interrupted the turn by itself."), zone))
            }
            (_, None) => Err(failure::of_turn(None, zone)),
        }
    }

    pub fn activity(&self) -> Activity {
        if self.items.calls.has_running_in_foreground() { Activity::Acting } else { self.requests.activity }
    }

    /// The server announces each call of a tool, and each hook that has blocked one, by the call's id.
    pub fn landmark_of(&self, origin: &Origin) -> Option<Landmark> {
        // A reviewer's hooks name a thread that the wire does not.
        let thread_id = origin.thread_id.as_deref().filter(|_| self.reviewer.is_none())?;
        Some(Landmark(self.agent(thread_id).qualify(origin.call_id.as_deref()?)))
    }

    pub fn tool_call_id(&self, thread_id: &str, item_id: &str) -> Option<String> {
        self.items.calls.id_of(&self.agent(thread_id).qualify(item_id))
    }

    pub fn has_called(&self) -> bool {
        self.items.calls.has_made_any()
    }

    pub fn has_running(&self) -> bool {
        self.items.calls.has_running()
    }

    pub fn thread_total(&self) -> Usage {
        self.requests.thread_total
    }

    pub fn leave_running(&self, out: &mut Vec<Event>) {
        self.items.calls.leave_running(&self.thread_id, out);
    }

    /// Shows what is still held back.
    pub fn flush(&mut self, progress: &mut Progress) {
        self.items.abandon_speech(&mut progress.events);
        self.items.calls.settle(|_| true, &mut progress.events);
        self.requests.show(&mut progress.events);
    }

    pub fn summary(&self) -> Summary {
        let (usage, context_tokens) = (self.requests.usage(), self.requests.context_tokens);
        Summary {
            usage,
            context_tokens,
            is_answered: self.items.is_answered(),
            has_asked_model: self.requests.has_asked_model(),
            uncounted: self.requests.uncounted,
            login: self.requests.login,
            review: self.reviewer.as_ref().and_then(|reviewer| reviewer.review.clone()),
            ..Summary::default()
        }
    }
}
