//! Passes each notification, request and log record of a server to the thread that it concerns.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::oneshot;

use super::account::LoginListeners;
use super::inbox::Inbox;
use super::requests::{OpenRequests, decline_unread};
use crate::event::{ErrorCode, Failure};
use crate::protocol::asked::Asked;
use crate::protocol::log::Record;
use crate::protocol::notification::{Address, GeneralWarning, OF_A_TURN, RAW};
use crate::protocol::request::{EndCommands, InterruptTurn, TurnIds, Unsubscribe};
use crate::rpc::{Client, Responder};
use crate::stored::resume::Releasing;
use crate::translate::server::UNREADABLE;

/// A sub-agent's turn shows only its actions.
const OF_A_SUBAGENT: [&str; 5] = [
    "item/started",
    "item/completed",
    "item/commandExecution/outputDelta",
    "hook/completed",
    "thread/tokenUsage/updated",
];

const MOST_EARLY_RECORDS: usize = 64;
const MOST_GENERAL_WARNINGS: usize = 16;

/// The way to one loaded thread.
#[derive(Default)]
pub struct Route {
    pub inbox: Arc<Inbox>,
    releasing: Mutex<Option<Releasing>>,
}

impl Route {
    /// From now on, resuming the thread waits until Codex has closed it.
    pub fn expect_release(&self, thread_id: &str) {
        let mut releasing = self.releasing.lock();
        if !self.inbox.is_closed() {
            releasing.get_or_insert_with(|| Releasing::begin(thread_id));
        }
    }

    fn close(&self, reason: Failure) {
        self.inbox.close(reason);
        self.releasing.lock().take();
    }
}

pub struct Router {
    client: Client,
    state: Mutex<State>,
    pub requests: OpenRequests,
    pub logins: LoginListeners,
}

#[derive(Default)]
struct State {
    threads: HashMap<String, Loaded>,
    /// The running turns that a supervisor has asked for, with their threads' inboxes.
    turns: HashMap<String, Arc<Inbox>>,
    /// By thread. On exec they end with the process; on a server they would go on working, and stay loaded.
    subagents: HashMap<String, Subagent>,
    /// The log can tell of a sub-agent before the wire has.
    early_records: VecDeque<Record>,
    /// For the next thread to show.
    general_warnings: Vec<String>,
}

struct Loaded {
    route: Arc<Route>,
    /// Gets the id of the turn that a supervisor has asked for.
    expected_turn: Option<oneshot::Sender<String>>,
    last_turn_id: String,
    /// The id in that turn's `turn/started`, which for a review is another.
    started_as: Option<String>,
}

struct Subagent {
    root_turn_id: String,
    turn_id: String,
}

impl Router {
    pub fn new(client: Client) -> Self {
        Self { client, state: Mutex::default(), requests: OpenRequests::default(), logins: LoginListeners::default() }
    }

    /// Refuses a thread that is loaded, as Codex would hand it out with its old settings.
    pub fn add(&self, thread_id: &str) -> Result<Arc<Route>, Failure> {
        let mut state = self.state.lock();
        if state.threads.contains_key(thread_id) {
            let message = format!("Thread {thread_id} is in use on this server. Wait for its turn, or close it.");
            return Err(Failure::of(ErrorCode::ThreadBusy, message));
        }
        let route = Arc::<Route>::default();
        state.threads.insert(
            thread_id.to_owned(),
            Loaded { route: route.clone(), expected_turn: None, last_turn_id: String::new(), started_as: None },
        );
        Ok(route)
    }

    pub fn remove(&self, thread_id: &str) {
        let loaded = self.state.lock().threads.remove(thread_id);
        if let Some(Loaded { route, .. }) = loaded {
            route.close(Failure::of(ErrorCode::ThreadClosed, format!("Codex closed thread {thread_id}.")));
        }
    }

    /// Any other turn that starts on the thread has no supervisor, and is stopped.
    pub fn expect_turn(&self, thread_id: &str) -> oneshot::Receiver<String> {
        let (sender, turn_id) = oneshot::channel();
        if let Some(loaded) = self.state.lock().threads.get_mut(thread_id) {
            loaded.expected_turn = Some(sender);
            loaded.started_as = None;
        }
        turn_id
    }

    /// Codex takes an interrupt only for the id under which the turn has started.
    pub fn interrupt(&self, thread_id: &str, turn_id: &str) {
        let started_as = self.state.lock().threads.get(thread_id).and_then(|loaded| loaded.started_as.clone());
        self.client.tell(&InterruptTurn { thread_id, turn_id: started_as.as_deref().unwrap_or(turn_id) });
    }

    /// Stops the sub-agents that a turn started, also any that show up later.
    pub fn end_subagents(&self, turn_id: &str) {
        let mut state = self.state.lock();
        state.turns.remove(turn_id);
        let agents: Vec<_> = state.subagents.extract_if(|_, agent| agent.root_turn_id == turn_id).collect();
        drop(state);
        for (thread_id, agent) in agents {
            self.end_subagent(&thread_id, &agent.turn_id);
        }
    }

    pub fn pass_general_warnings_to(&self, route: &Route) {
        for message in std::mem::take(&mut self.state.lock().general_warnings) {
            route.inbox.push(&warning_line(&message));
        }
    }

    pub fn close(&self, cause: &Failure) {
        let state = std::mem::take(&mut *self.state.lock());
        for loaded in state.threads.into_values() {
            loaded.route.close(cause.clone());
        }
        self.logins.close();
    }

    pub fn request(&self, method: &str, params: &str, responder: Responder) {
        let message = format!(r#"{{"method":{},"params":{params}}}"#, json!(method));
        let Ok(asked) = serde_json::from_str::<Asked>(&message) else { return decline_unread(method, responder) };
        let state = self.state.lock();
        let turn_id = match state.threads.get(asked.thread_id()) {
            Some(loaded) => Some(&loaded.last_turn_id),
            None => state.subagents.get(asked.thread_id()).map(|agent| &agent.root_turn_id),
        };
        match turn_id.and_then(|turn_id| state.turns.get_key_value(turn_id)) {
            Some((turn_id, inbox)) => inbox.push(&self.requests.add(asked, responder, turn_id.clone())),
            None => responder.answer(&asked.refusal()),
        }
    }

    pub fn notification(&self, method: &str, params: &str, line: &str) {
        match method {
            "configWarning" | "deprecationNotice" => return self.general_warning(params),
            "serverRequest/resolved" => return self.requests.resolve(params),
            "account/login/completed" => return self.logins.tell(params),
            // Codex sends it after each reply, and names no thread.
            "account/rateLimits/updated" if params.contains("usedPercent") => return self.to_running_turns(line),
            "thread/closed" => {}
            _ if OF_A_TURN.contains(&method) || RAW.contains(&method) => {}
            _ => return,
        }
        let Ok(Address { thread_id, turn }) = serde_json::from_str(params) else {
            self.client.log().unreadable(line);
            return self.unreadable();
        };
        match (thread_id, method, turn) {
            (Some(thread_id), "thread/closed", _) => self.remove(&thread_id),
            (Some(thread_id), "turn/started", Some(turn)) => self.turn_started(&thread_id, turn, line),
            (Some(thread_id), ..) => {
                let state = self.state.lock();
                // A dev server may print for hours between two turns.
                let is_idle = |loaded: &Loaded| !state.turns.contains_key(&loaded.last_turn_id);
                let is_wanted = match state.threads.get(&*thread_id) {
                    Some(loaded) => method != "item/commandExecution/outputDelta" || !is_idle(loaded),
                    None => OF_A_SUBAGENT.contains(&method),
                };
                if is_wanted {
                    state.inbox_of(&thread_id).inspect(|inbox| inbox.push(line));
                }
            }
            (None, ..) => self.to_running_turns(line),
        }
    }

    pub fn record(&self, record: Record) {
        self.state.lock().deliver(record);
    }

    /// Nobody can tell whose message it was, so every running turn is told.
    pub fn unreadable(&self) {
        self.to_running_turns(&warning_line(UNREADABLE));
    }

    fn to_running_turns(&self, line: &str) {
        for inbox in self.state.lock().turns.values() {
            inbox.push(line);
        }
    }

    fn general_warning(&self, params: &str) {
        let Ok(GeneralWarning { summary, details }) = serde_json::from_str(params) else { return };
        let warnings = &mut self.state.lock().general_warnings;
        // Codex's own copy of bubblewrap serves as well, and exec does not mention it.
        if warnings.len() < MOST_GENERAL_WARNINGS && !summary.contains("use the bundled bubblewrap") {
            warnings.push(details.map_or(summary.clone(), |details| format!("{summary} ({details})")));
        }
    }

    fn turn_started(&self, thread_id: &str, TurnIds { id: turn_id, root_turn_id }: TurnIds, line: &str) {
        let mut state = self.state.lock();
        if let Some(loaded) = state.threads.get_mut(thread_id) {
            let inbox = loaded.route.inbox.clone();
            if let Some(expected) = loaded.expected_turn.take() {
                loaded.started_as = Some(turn_id.clone());
                // A review starts under an id of its own, and is known by its root's.
                let turn_id = root_turn_id.unwrap_or(turn_id);
                let _ = expected.send(turn_id.clone());
                inbox.push(line);
                loaded.last_turn_id = turn_id.clone();
                state.turns.insert(turn_id, inbox);
            } else {
                drop(state);
                self.client.tell(&InterruptTurn { thread_id, turn_id: &turn_id });
            }
        } else if let Some(root_turn_id) = root_turn_id.filter(|root| state.turns.contains_key(root)) {
            state.subagents.insert(thread_id.to_owned(), Subagent { root_turn_id, turn_id });
            for record in std::mem::take(&mut state.early_records) {
                state.deliver(record);
            }
        } else {
            drop(state);
            self.end_subagent(thread_id, &turn_id);
        }
    }

    fn end_subagent(&self, thread_id: &str, turn_id: &str) {
        self.client.tell(&InterruptTurn { thread_id, turn_id });
        self.client.tell(&EndCommands { thread_id });
        self.client.tell(&Unsubscribe { thread_id });
    }
}

fn warning_line(message: &str) -> String {
    json!({ "method": "warning", "params": { "message": message } }).to_string()
}

impl State {
    /// A sub-agent has the inbox of the turn that started it.
    fn inbox_of(&self, thread_id: &str) -> Option<&Arc<Inbox>> {
        match self.threads.get(thread_id) {
            Some(loaded) => Some(&loaded.route.inbox),
            None => self.turns.get(&self.subagents.get(thread_id)?.root_turn_id),
        }
    }

    fn deliver(&mut self, record: Record) {
        match self.inbox_of(&record.thread_id) {
            Some(inbox) => inbox.push(&json!({ "method": "log", "params": record }).to_string()),
            None => {
                if self.early_records.len() == MOST_EARLY_RECORDS {
                    self.early_records.pop_front();
                }
                self.early_records.push_back(record);
            }
        }
    }
}
