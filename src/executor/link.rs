//! One connection to an exec-server, which carries Codex's messages and our own scripts.
//!
//! It knows what Codex is waiting for, so that a cut can fail exactly that. Nothing is ever sent a second time.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{SetOnce, mpsc};
use tokio_util::sync::CancellationToken;

use super::transport::{Parting, Pipe, Transport};
use crate::event::{ErrorCode, Failure};

/// Also keeps the connection in the tables of routers.
const HEARTBEAT: Duration = Duration::from_secs(15);
const MOST_SILENT_BEATS: u32 = 4;
/// Codex's own ids are numbers, and its processes' start with one.
const OUR_PREFIX: &str = "codex-host-";
/// Of what one script has sent and nobody has read. It bounds what a faulty far side can make us keep.
const MOST_UNREAD: usize = 8192;

const CUT_NOTE: &str = "The link to the machine that runs commands was cut. What was running there may be half done.";

/// The way to Codex. It is short, so that a Codex that reads slowly holds the far side back.
pub type ToCodex = mpsc::Sender<String>;

pub struct Link {
    outgoing: mpsc::UnboundedSender<String>,
    state: Mutex<State>,
    end: SetOnce<Failure>,
}

#[derive(Default)]
struct State {
    is_cut: bool,
    codex: Option<ToCodex>,
    /// The ids of Codex's requests that have no reply yet, as JSON.
    asked: HashSet<String>,
    /// Codex's processes, each with the number of its last event and whether it has exited.
    processes: HashMap<String, (u64, bool)>,
    /// By the id that a request of ours shares with its process.
    listeners: HashMap<String, mpsc::Sender<Heard>>,
    last_id: u64,
    silent_beats: u32,
}

/// What comes for a request of ours.
pub enum Heard {
    Reply(Value),
    Refusal(String),
    Output { number: u64, is_error: bool, bytes: Vec<u8> },
    Exited { number: u64, code: i32 },
    Closed { number: u64 },
}

/// As much of any message as routing needs.
#[derive(Deserialize)]
pub struct Envelope<'a> {
    #[serde(borrow)]
    pub id: Option<&'a RawValue>,
    #[serde(borrow)]
    pub method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<Value>,
}

/// Of a message about a process.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Params<'a> {
    pub process_id: String,
    pub env: HashMap<String, String>,
    seq: u64,
    #[serde(borrow)]
    stream: Cow<'a, str>,
    #[serde(borrow)]
    chunk: Cow<'a, str>,
    exit_code: Option<i32>,
}

impl<'a> Envelope<'a> {
    /// Empty for any other message.
    pub fn process(&self) -> Params<'a> {
        let params = self.params.filter(|_| self.method.as_ref().is_some_and(|method| method.starts_with("process/")));
        params.and_then(|params| serde_json::from_str(params.get()).ok()).unwrap_or_default()
    }
}

/// The reply to a request of Codex's that cannot be sent.
pub fn refusal(id: &str) -> String {
    format!(r#"{{"id":{id},"error":{}}}"#, json!({ "code": -32603, "message": CUT_NOTE }))
}

impl Link {
    /// It lasts until it is cut, or `closed` fires.
    pub async fn open(transport: &Transport, closed: CancellationToken) -> Result<Arc<Self>, Failure> {
        let (outgoing, queued) = mpsc::unbounded_channel();
        let pipe = transport.open(queued).await?;
        let link = Arc::new(Self { outgoing, state: Mutex::default(), end: SetOnce::new() });
        tokio::spawn(link.clone().run(pipe, closed));
        Ok(link)
    }

    pub fn is_cut(&self) -> bool {
        self.state.lock().is_cut
    }

    /// It is known a little after the cut.
    pub fn cause_of_end(&self) -> Option<&Failure> {
        self.end.get()
    }

    /// Waits for its end.
    pub async fn gone(&self) -> Failure {
        self.end.wait().await.clone()
    }

    /// Passes one of Codex's messages on. False if the link is cut.
    pub fn forward(&self, envelope: &Envelope, message: &str, codex: &ToCodex) -> bool {
        let mut state = self.state.lock();
        if state.is_cut {
            return false;
        }
        state.codex = Some(codex.clone());
        if let Some((id, method)) = envelope.id.zip(envelope.method.as_deref()) {
            state.asked.insert(id.get().to_owned());
            if method == "process/start" {
                state.processes.insert(envelope.process().process_id, (0, false));
            }
        }
        // If it cannot be written, the link is about to end.
        let _ = self.outgoing.send(message.to_owned());
        true
    }

    pub fn runs(&self, process_id: &str) -> bool {
        self.state.lock().processes.contains_key(process_id)
    }

    /// Ends the processes of a Codex that has gone.
    pub fn forget(&self, codex: &ToCodex) {
        let mut state = self.state.lock();
        if state.codex.take_if(|known| known.same_channel(codex)).is_some() {
            state.asked.clear();
            for (process_id, _) in state.processes.drain() {
                self.tell("process/terminate", json!({ "processId": process_id }));
            }
        }
    }

    /// Sends a request, whose id `params` gets. The receiver ends with the link.
    pub fn request(&self, method: &str, params: impl FnOnce(&str) -> Value) -> (String, mpsc::Receiver<Heard>) {
        let (listener, heard) = mpsc::channel(MOST_UNREAD);
        let mut state = self.state.lock();
        state.last_id += 1;
        let id = format!("{OUR_PREFIX}{}", state.last_id);
        state.listeners.retain(|_, listener| !listener.is_closed());
        if !state.is_cut {
            state.listeners.insert(id.clone(), listener);
            self.send(json!({ "id": id, "method": method, "params": params(&id) }));
        }
        (id, heard)
    }

    /// Sends a request whose reply does not matter.
    pub fn tell(&self, method: &str, params: Value) {
        self.send(json!({ "id": format!("{OUR_PREFIX}{}", uuid::Uuid::new_v4()), "method": method, "params": params }));
    }

    pub fn send(&self, message: Value) {
        let _ = self.outgoing.send(message.to_string());
    }

    /// Why a request's receiver has ended.
    pub async fn why_unheard(&self) -> Failure {
        if self.is_cut() {
            return self.gone().await;
        }
        Failure::of(
            ErrorCode::OutputTooLarge,
            "The executor sent far more than it was asked for. Check that it is Codex.",
        )
    }

    async fn run(self: Arc<Self>, mut pipe: Pipe, closed: CancellationToken) {
        let reading = async {
            while let Some(message) = pipe.read().await {
                if let Some(codex) = self.route(&message) {
                    let _ = codex.send(message).await;
                }
            }
        };
        let is_silent = tokio::select! {
            () = reading => false,
            () = closed.cancelled() => false,
            () = self.fall_silent() => true,
        };
        let State { codex, asked, processes, .. } =
            std::mem::replace(&mut *self.state.lock(), State { is_cut: true, ..State::default() });
        let mut parting = pipe.close().await;
        if is_silent {
            parting.words = Some("it did not answer for a minute".to_owned());
        }
        // The turns hear of it first, so that none takes the failures below for its commands' own.
        let _ = self.end.set(failure_of(parting));
        let Some(codex) = codex else { return };
        let endings = processes.into_iter().flat_map(|(id, (number, has_exited))| ending_of(&id, number, has_exited));
        for message in asked.iter().map(|id| refusal(id)).chain(endings) {
            let _ = codex.send(message).await;
        }
    }

    async fn fall_silent(&self) {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            let mut state = self.state.lock();
            state.silent_beats += 1;
            if state.silent_beats > MOST_SILENT_BEATS {
                return;
            }
            self.tell("environment/info", Value::Null);
        }
    }

    /// Takes what is ours, and gives the way to Codex for the rest. A login script may print anything, which is dropped.
    fn route(&self, message: &str) -> Option<ToCodex> {
        // Its last words may lack a line break, and then share a line with the reply to our first request.
        let after_banner =
            || serde_json::from_str(&message[message.find(&format!(r#"{{"id":"{OUR_PREFIX}1""#))?..]).ok();
        let envelope: Envelope = serde_json::from_str(message).ok().or_else(after_banner)?;
        let Params { process_id, seq: number, stream, chunk, exit_code, .. } = envelope.process();
        let Envelope { id, method, result, error, .. } = envelope;
        let mut state = self.state.lock();
        state.silent_beats = 0;
        let Some(method) = method else {
            let id = id?.get();
            if state.asked.remove(id) {
                return state.codex.clone();
            }
            let heard = match error {
                Some(error) => Heard::Refusal(error["message"].as_str().unwrap_or_default().to_owned()),
                None => Heard::Reply(serde_json::from_str(result?.get()).ok()?),
            };
            state.pass(id.trim_matches('"'), heard);
            return None;
        };
        if process_id.starts_with(OUR_PREFIX) {
            let heard = match &*method {
                "process/output" => {
                    Heard::Output { number, is_error: stream == "stderr", bytes: BASE64_STANDARD.decode(&*chunk).ok()? }
                }
                "process/exited" => Heard::Exited { number, code: exit_code.unwrap_or(-1) },
                "process/closed" => Heard::Closed { number },
                _ => return None,
            };
            state.pass(&process_id, heard);
            return None;
        }
        if method == "process/closed" {
            state.processes.remove(&process_id);
        } else if let Some((last, has_exited)) = state.processes.get_mut(&process_id) {
            *last = number.max(*last);
            *has_exited |= method == "process/exited";
        }
        state.codex.clone()
    }
}

impl State {
    fn pass(&mut self, id: &str, heard: Heard) {
        if self.listeners.get(id).is_some_and(|listener| listener.try_send(heard).is_err()) {
            self.listeners.remove(id);
        }
    }
}

fn failure_of(Parting { words, stderr, exit_code }: Parting) -> Failure {
    let words = words.unwrap_or_else(|| "the far side closed it".to_owned());
    let message = format!("The link to the executor was cut: {}.", words.trim_end_matches('.'));
    Failure { stderr, exit_code, ..Failure::of(ErrorCode::ExecutorDisconnected, message) }
}

/// The events with which a process of Codex's ends, after the one with this number.
fn ending_of(process_id: &str, last_number: u64, has_exited: bool) -> Vec<String> {
    let note = BASE64_STANDARD.encode(format!("\n{CUT_NOTE}\n"));
    let events = [
        ("process/output", json!({ "stream": "stderr", "chunk": note })),
        ("process/exited", json!({ "exitCode": -1, "sandboxDenied": false })),
        ("process/closed", json!({})),
    ];
    let numbered = events.into_iter().skip(if has_exited { 2 } else { 0 }).zip(1..);
    let spell = |((method, mut params), offset): ((&str, Value), u64)| {
        params["processId"] = process_id.into();
        params["seq"] = last_number.saturating_add(offset).into();
        json!({ "method": method, "params": params }).to_string()
    };
    numbered.map(spell).collect()
}
