//! Merges the relay's reports with Codex's events. On a relayed gateway the relay's count is the turn's.

use std::collections::VecDeque;

use crate::event::{Event, Failure, NoticeKind, Usage};
use crate::gateway::relay::{Report, Serving};
use crate::operation::{Ending, Operation, Progress, Summary};
use crate::plan::Wire;

/// A report comes by a shorter way than Codex's events about the same reply, so some wait for their place.
pub struct Relayed {
    serving: Serving,
    wire: Wire,
    /// Until Codex has read the reply.
    reply_ends: Vec<Event>,
    /// Until Codex counts a request.
    usage_events: Vec<Event>,
    /// Until Codex shows the end of the text that was given up.
    notices: VecDeque<Event>,
}

impl Relayed {
    pub fn new(serving: Serving, wire: Wire) -> Self {
        let (reply_ends, usage_events, notices) = Default::default();
        Self { serving, wire, reply_ends, usage_events, notices }
    }

    pub fn is_waiting(&self) -> bool {
        self.serving.is_waiting()
    }

    /// Gives Codex's ending, and the budget's. Cancel-safe.
    pub async fn read(
        &mut self,
        operation: &mut impl Operation,
        progress: &mut Progress,
    ) -> (Option<Ending>, Option<Failure>) {
        let (ending, report) = tokio::select! {
            biased;
            ending = operation.read(progress) => (ending, None),
            report = self.serving.next() => (None, report),
        };
        let stop = self.merge(report, progress);
        (ending.map(|ending| ending.map_err(|failure| self.true_cause(failure))), stop)
    }

    /// Codex passes on little of a failure. One that is not of the request, such as a crash, stands.
    fn true_cause(&self, codexs: Failure) -> Failure {
        self.serving.failure().filter(|_| codexs.exit_code.is_none()).unwrap_or(codexs)
    }

    fn merge(&mut self, mut first: Option<Report>, progress: &mut Progress) -> Option<Failure> {
        let mut stop = None;
        let mut ahead = Vec::new();
        while let Some(report) = first.take().or_else(|| self.serving.ready()) {
            match report {
                Report::Asked => {}
                Report::Alive => progress.has_advanced = true,
                Report::Used { used, is_subagent, has_failed } => {
                    let (usage, model, cost_usd) = (used.usage, Some(used.model), used.cost_usd);
                    let end = Event::ReplyEnd { usage, model: model.clone(), cost_usd, is_subagent };
                    // Codex will not count it, and a host must not take it for a part of the next reply.
                    if has_failed && !is_subagent && self.usage_events.is_empty() {
                        ahead.extend([end, Event::Usage { usage, model, cost_usd }]);
                        continue;
                    }
                    // Codex says nothing of a reply that has no usage.
                    if is_subagent || usage == Usage::default() {
                        ahead.push(end);
                    } else {
                        self.reply_ends.push(end);
                    }
                    if !is_subagent {
                        self.usage_events.push(Event::Usage { usage, model, cost_usd });
                    }
                }
                Report::Notice { kind, message, follows_text: true } if self.wire == Wire::Server => {
                    self.notices.push_back(Event::Notice { kind, message });
                }
                Report::Notice { kind, message, .. } => ahead.push(Event::Notice { kind, message }),
                Report::Stopped(failure) => stop = Some(failure),
            }
        }
        progress.replies.clear();
        let codexs = std::mem::take(&mut progress.events);
        // What a notice tells came before any reply that Codex has seen since.
        let place = codexs.iter().position(|event| matches!(event, Event::ThreadStarted { .. })).map_or(0, |at| at + 1);
        for event in codexs {
            match event {
                Event::ReplyEnd { is_subagent: true, .. } => {}
                Event::ReplyEnd { .. } => progress.events.append(&mut self.reply_ends),
                Event::Usage { .. } => {
                    progress.events.append(&mut self.reply_ends);
                    progress.events.extend(self.notices.drain(..));
                    progress.events.append(&mut self.usage_events);
                }
                Event::Notice { kind: NoticeKind::Retry, message } if message.is_empty() => {
                    progress.events.extend(self.notices.pop_front());
                }
                event => progress.events.push(event),
            }
        }
        let place = place.min(progress.events.len());
        progress.events.splice(place..place, ahead);
        stop
    }

    /// No token is spent after this.
    pub async fn stop(&self) {
        self.serving.stop().await;
    }

    pub fn conclude(mut self, summary: Summary, progress: &mut Progress) -> Summary {
        self.merge(None, progress);
        progress.events.append(&mut self.reply_ends);
        progress.events.extend(self.notices.drain(..));
        progress.events.append(&mut self.usage_events);
        let spending = self.serving.spending();
        // A managed policy can send the thread to a provider of its own, past the relay.
        let usage = if spending.latest().is_some() { spending.usage } else { summary.usage };
        Summary { usage, spending, ..summary }
    }
}
