//! Matches the server's replies to requests, and its notifications to threads.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::inbox::Inbox;
use super::subagents::Subagents;
use super::wire::{Address, Envelope, ThreadOpened, TurnIds};
use crate::event::{ErrorCategory, Failure, Usage};
use crate::stored::resume::Releasing;
use crate::translate::failure;

#[derive(Default)]
pub struct Router(Mutex<State>);

#[derive(Default)]
struct State {
    outgoing: Option<mpsc::UnboundedSender<String>>,
    last_id: u64,
    pending: HashMap<u64, Pending>,
    threads: HashMap<String, Route>,
    subagents: Subagents,
    death: Option<Failure>,
}

struct Pending {
    reply: oneshot::Sender<Result<String, Failure>>,
    /// For a request that opens a thread, whose notifications may come before the caller has its id.
    inbox: Option<Arc<Inbox>>,
}

#[derive(Default)]
struct Route {
    inbox: Arc<Inbox>,
    releasing: Option<Releasing>,
}

impl Router {
    pub fn new(outgoing: mpsc::UnboundedSender<String>) -> Self {
        Self(Mutex::new(State { outgoing: Some(outgoing), ..State::default() }))
    }

    /// Sends at once, whether or not the reply is awaited.
    pub fn request<Reply: DeserializeOwned>(
        &self,
        method: &'static str,
        params: &Value,
    ) -> impl Future<Output = Result<Reply, Failure>> + use<Reply> {
        parse(method, self.0.lock().request(method, params, None))
    }

    pub fn notify(&self, method: &str) {
        self.0.lock().send(&json!({ "method": method }));
    }

    /// Sends at once. `resumed` is the thread's id, if it has one yet.
    pub fn open_thread(
        self: &Arc<Self>,
        method: &'static str,
        params: &Value,
        resumed: Option<String>,
    ) -> Result<impl Future<Output = Result<(ThreadOpened, Arc<Inbox>), Failure>> + use<>, Failure> {
        let (inbox, mut state) = (Arc::<Inbox>::default(), self.0.lock());
        if let Some(id) = &resumed {
            // Codex would hand out the loaded thread, on its old gateway.
            if state.threads.contains_key(id) {
                return Err(Failure::session(format!(
                    "Thread {id} is in use on this server. Wait for its turn, or close it."
                )));
            }
            state.threads.insert(id.clone(), Route { inbox: inbox.clone(), releasing: None });
        }
        let (router, reply) = (self.clone(), state.request(method, params, Some(inbox.clone())));
        Ok(async move {
            let opened =
                parse(method, reply).await.inspect_err(|_| drop(resumed.map(|id| router.0.lock().threads.remove(&id))));
            Ok((opened?, inbox))
        })
    }

    /// From now on, resuming the thread waits until Codex has closed it.
    pub fn expect_release(&self, thread_id: &str) {
        if let Some(route) = self.0.lock().threads.get_mut(thread_id) {
            route.releasing.get_or_insert_with(|| Releasing::begin(thread_id));
        }
    }

    /// Stops the sub-agents that a turn started, also any that show up later, and gives what they used.
    pub fn end_subagents(&self, turn_id: &str) -> Usage {
        let mut state = self.0.lock();
        let (usage, agents) = state.subagents.end_root(turn_id);
        agents.iter().for_each(|(thread_id, turn_id)| state.end_subagent(thread_id, turn_id));
        usage
    }

    pub fn dispatch(&self, line: &str) {
        let Ok(message) = serde_json::from_str::<Envelope>(line) else { return };
        let address = message.params.and_then(|params| serde_json::from_str(params.get()).ok());
        let mut state = self.0.lock();
        match (message.id, message.method, address) {
            (Some(id), Some(method), _) => state.send(&decline(&id, &method)),
            (None, Some(method), Some(address)) => state.deliver(&method, address, line),
            (Some(id), None, _) => {
                let result = message.result.map_or("null", |result| result.get()).to_owned();
                state.answer(&id, message.error.map_or(Ok(result), |error| Err(failure::of_request(&error.message))));
            }
            _ => {}
        }
    }

    /// Closes Codex's stdin, which makes it exit.
    pub fn hang_up(&self) {
        self.0.lock().outgoing = None;
    }

    pub fn die(&self, cause: &Failure) {
        let dead = State { death: Some(cause.clone()), ..State::default() };
        let state = std::mem::replace(&mut *self.0.lock(), dead);
        state.threads.into_values().for_each(|route| route.inbox.close(cause.clone()));
        state.pending.into_values().for_each(|pending| drop(pending.reply.send(Err(cause.clone()))));
    }

    pub fn is_dead(&self) -> bool {
        self.0.lock().death.is_some()
    }
}

impl State {
    fn send(&self, message: &impl std::fmt::Display) {
        // If the pipe is gone, the reader reports why.
        self.outgoing.iter().for_each(|outgoing| drop(outgoing.send(format!("{message}\n"))));
    }

    fn request(
        &mut self,
        method: &str,
        params: &Value,
        inbox: Option<Arc<Inbox>>,
    ) -> oneshot::Receiver<Result<String, Failure>> {
        let (reply, receiver) = oneshot::channel();
        if let Some(cause) = &self.death {
            let _ = reply.send(Err(cause.clone()));
            return receiver;
        }
        self.last_id += 1;
        self.pending.insert(self.last_id, Pending { reply, inbox });
        self.send(&format_args!(r#"{{"id":{},"method":"{method}","params":{params}}}"#, self.last_id));
        receiver
    }

    fn answer(&mut self, id: &Value, result: Result<String, Failure>) {
        let Some(pending) = id.as_u64().and_then(|id| self.pending.remove(&id)) else { return };
        if let (Some(inbox), Ok(json)) = (pending.inbox, &result)
            && let Ok(opened) = serde_json::from_str::<ThreadOpened>(json)
        {
            self.threads.entry(opened.thread.id).or_default().inbox = inbox;
        }
        let _ = pending.reply.send(result);
    }

    fn deliver(&mut self, method: &str, address: Address, line: &str) {
        let Some(thread_id) = address.thread_id else { return };
        let started = address.turn.filter(|_| method == "turn/started");
        match (self.threads.get(&*thread_id), started) {
            (Some(route), _) if method == "thread/closed" => {
                route.inbox.close(Failure::session(format!("Codex closed thread {thread_id}.")));
                self.threads.remove(&*thread_id);
            }
            (Some(route), started) => {
                route.inbox.push(line);
                started.into_iter().for_each(|turn| self.subagents.begin_root(turn.id));
            }
            (None, Some(TurnIds { id, root_turn_id: Some(root) })) => {
                if !self.subagents.adopt(root, &thread_id, &id) {
                    self.end_subagent(&thread_id, &id);
                }
            }
            (None, _) if method == "thread/tokenUsage/updated" => self.subagents.count(&thread_id, line),
            (None, _) => {}
        }
    }

    fn end_subagent(&mut self, thread_id: &str, turn_id: &str) {
        self.request("turn/interrupt", &json!({ "threadId": thread_id, "turnId": turn_id }), None);
        for method in ["thread/backgroundTerminals/clean", "thread/unsubscribe"] {
            self.request(method, &json!({ "threadId": thread_id }), None);
        }
    }
}

async fn parse<Reply: DeserializeOwned>(
    method: &'static str,
    reply: oneshot::Receiver<Result<String, Failure>>,
) -> Result<Reply, Failure> {
    let crash = |problem: String| Failure::new(ErrorCategory::Crash, format!("Codex's reply to {method} {problem}."));
    let json = reply.await.map_err(|_| crash("never came".into()))??;
    serde_json::from_str(&json).map_err(|error| crash(format!("was not understood: {error}")))
}

/// Nobody is there to approve or to answer, and Codex would wait for ever.
fn decline(id: &Value, method: &str) -> Value {
    let result = match method {
        "item/commandExecution/requestApproval" | "item/fileChange/requestApproval" => json!({ "decision": "decline" }),
        "mcpServer/elicitation/request" => json!({ "action": "decline" }),
        _ => {
            return json!({ "id": id, "error": { "code": -32601, "message": "The host does not answer this request." } });
        }
    };
    json!({ "id": id, "result": result })
}
