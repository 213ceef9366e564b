//! The ids by which a host knows a turn and its calls, shared by the wire and by those who ask the host about them.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;

use crate::event::ToolCall;

/// A call that the guard allows may never be shown.
const MOST_RESERVED: usize = 256;

#[derive(Clone, Default)]
pub struct Ids(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    thread_id: Option<String>,
    turn_id: Option<String>,
    /// The thread on which Codex does the work. For a review, that is not the host's.
    worker: Option<String>,
    /// Newest first, each after the keys by which a wire may know its call.
    reserved: VecDeque<([String; 2], String)>,
}

/// Where an action or a request belongs.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct CallIds {
    /// The turn's thread, also when a sub-agent acts.
    pub thread_id: String,
    /// Absent on exec.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<String>,
    /// The same id as in the turn's events.
    pub tool_call_id: String,
    /// The sub-agent's own thread, if one acts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent_id: Option<String>,
}

impl Ids {
    pub fn name_thread(&self, thread_id: &str) {
        let mut state = self.0.lock();
        state.thread_id = Some(thread_id.to_owned());
        state.worker = Some(thread_id.to_owned());
    }

    /// For work that Codex does on a hidden thread, and does not store.
    pub fn name_thread_of_review(&self, thread_id: &str) {
        self.0.lock().thread_id = Some(thread_id.to_owned());
    }

    pub fn name_turn(&self, turn_id: &str) {
        self.0.lock().turn_id = Some(turn_id.to_owned());
    }

    pub fn turn_id(&self) -> Option<String> {
        self.0.lock().turn_id.clone()
    }

    /// `actor` is the thread that Codex says the call comes from.
    pub fn of_call(&self, actor: Option<&str>, tool_call_id: String) -> CallIds {
        let state = self.0.lock();
        let is_subagent = |actor: &&str| state.worker.as_ref().is_some_and(|worker| worker != actor);
        CallIds {
            thread_id: state.thread_id.as_deref().or(actor).unwrap_or_default().to_owned(),
            turn_id: state.turn_id.clone(),
            tool_call_id,
            subagent_id: actor.filter(is_subagent).map(str::to_owned),
        }
    }

    /// The guard hears of a call before the wire does. This has the wire show the call under the guard's id.
    pub fn reserve(&self, codex_call_id: &str, call: &ToolCall, tool_call_id: String) {
        let reserved = &mut self.0.lock().reserved;
        reserved.truncate(MOST_RESERVED - 1);
        reserved.push_front(([codex_call_id.to_owned(), call.likeness().to_owned()], tool_call_id));
    }

    /// `key` is Codex's id of the call or, where a wire has none, its [`ToolCall::likeness`].
    pub fn take_reserved(&self, key: &str) -> Option<String> {
        let reserved = &mut self.0.lock().reserved;
        let index = reserved.iter().position(|(keys, _)| keys.iter().any(|known| known == key))?;
        reserved.remove(index).map(|(_, id)| id)
    }
}
