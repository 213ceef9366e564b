//! Follows a turn's model requests: whether one is awaited, and what they have used.

use super::failure;
use crate::event::{Credential, ErrorCategory, ErrorCode, Event, Usage};
use crate::operation::{Activity, Reply, Uncounted};
use crate::protocol::notification::Count;

/// About what Codex's instructions and tools come to.
const LEAST_INPUT: u64 = 10_000;

#[derive(Default)]
pub struct Requests {
    pub activity: Activity,
    /// By Codex's log, which has every request, also a sub-agent's and a compaction's.
    logged: Usage,
    /// By the wire, which has fewer, but has them also when a wrapper hides the log.
    counted: Usage,
    /// Requests that have had no event yet. The log tells of a reply before the wire has shown it.
    unshown: Vec<Usage>,
    /// Requests that have not been passed on for pricing yet.
    pub replies: Vec<Reply>,
    /// The thread's running total. It only tells a new count from a repeated one: a full context resets it.
    pub thread_total: Usage,
    pub context_tokens: Option<u64>,
    pub login: Option<Credential>,
    pub uncounted: Uncounted,
    /// Of the thread's latest whole reply.
    pub latest: Usage,
    has_had_response: bool,
}

impl Requests {
    pub fn responding(&mut self, is_own: bool) {
        self.uncounted.replies += 1;
        if is_own {
            self.activity = Activity::Receiving;
            self.has_had_response = true;
            self.uncounted.latest = Some(self.guess());
        }
    }

    /// A request repeats the one before it, and its reply.
    fn guess(&self) -> Usage {
        let Usage { input_tokens, output_tokens, cache_read_tokens, .. } = self.latest;
        let input_tokens = if input_tokens == 0 { LEAST_INPUT } else { input_tokens.saturating_add(output_tokens) };
        Usage { input_tokens, cache_read_tokens, ..Usage::default() }
    }

    /// OpenAI sends these errors in a stream, in place of a reply, and does not bill them.
    pub fn note_error(&mut self, message: &str) {
        let retried = message.strip_prefix("Reconnecting...").and_then(|rest| rest.split_once('('));
        let cause = retried.map_or(message, |(_, cause)| cause);
        let code = failure::of_turn(Some(cause), None).code;
        let is_refusal = matches!(code.category(), ErrorCategory::RateLimit | ErrorCategory::ContextWindow)
            || matches!(code, ErrorCode::Overloaded | ErrorCode::InvalidRequest);
        if is_refusal && self.uncounted.latest.take().is_some() {
            self.uncounted.replies = self.uncounted.replies.saturating_sub(1);
        }
    }

    pub fn retrying(&mut self) {
        self.activity = Activity::AwaitingModel;
        if let Some(usage) = self.uncounted.latest.take() {
            self.replies.push(Reply { model: None, usage, is_own: true, is_cut: true });
        }
    }

    /// A reply without usage is not logged, so only its calls show that it is over.
    pub fn call_returned(&mut self) {
        if self.activity == Activity::Receiving {
            self.activity = Activity::AwaitingModel;
        }
    }

    pub fn has_asked_model(&self) -> bool {
        self.has_had_response || self.usage() != Usage::default()
    }

    /// `is_own` is false for a sub-agent's request, which says nothing of this thread's context.
    pub fn replied(&mut self, usage: Usage, model: Option<String>, is_own: bool, out: &mut Vec<Event>) {
        out.push(Event::ReplyEnd { usage, model: model.clone(), cost_usd: None, is_subagent: !is_own });
        self.replies.push(Reply { model, usage, is_own, is_cut: false });
        self.uncounted.replies = self.uncounted.replies.saturating_sub(1);
        self.logged = self.logged.plus(usage);
        if is_own {
            self.uncounted.latest = None;
            self.latest = usage;
            self.context_tokens = Some(usage.input_tokens);
            self.unshown.push(usage);
        }
    }

    /// Takes the server's count, and shows the requests up to it.
    pub fn count(&mut self, count: Count, out: &mut Vec<Event>) {
        let (total, last) = (Usage::from(count.total), Usage::from(count.last));
        let is_repeated = std::mem::replace(&mut self.thread_total, total) == total;
        if !is_repeated && last != Usage::default() {
            self.counted = self.counted.plus(last);
            if self.logged == Usage::default() {
                self.context_tokens = Some(last.input_tokens);
                self.unshown.push(last);
                out.push(Event::ReplyEnd { usage: last, model: None, cost_usd: None, is_subagent: false });
                self.replies.push(Reply { model: None, usage: last, is_own: true, is_cut: false });
            }
        }
        self.show(out);
    }

    /// Takes exec's one count, of the whole thread.
    pub fn count_thread(&mut self, total: Usage) {
        self.counted = total.since(self.thread_total);
    }

    pub fn show(&mut self, out: &mut Vec<Event>) {
        out.extend(self.unshown.drain(..).map(|usage| Event::Usage { usage, model: None, cost_usd: None }));
    }

    pub fn usage(&self) -> Usage {
        if self.logged == Usage::default() { self.counted } else { self.logged }
    }
}
