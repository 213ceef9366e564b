//! The one way to call a function of the host. `js/callback.ts` is the other end.
//!
//! A call carries a ticket, by which JavaScript answers. A promise for each would cost the main thread a third more.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use encoding_rs::UTF_16LE;
use napi::Status;
use napi::bindgen_prelude::{ClassInstance, Utf16String};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode, UnknownReturnValue};
use napi_derive::napi;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::oneshot;

use codex_host::options::CallerId;

/// Weak, so that lending a function does not keep Node alive.
type Receiver = ThreadsafeFunction<String, UnknownReturnValue, String, Status, false, true>;

/// The callbacks of one call's options, by the option's name, as JavaScript passes them.
pub type GivenCallbacks<'env> = HashMap<String, (Receiver, ClassInstance<'env, Answers>)>;

/// By the option's name.
pub type Callbacks = BTreeMap<String, Arc<Callback>>;

pub fn callbacks(given: GivenCallbacks<'_>) -> Callbacks {
    let callback = |receiver, answers: &Answers| Callback {
        receiver,
        waiting: answers.waiting.clone(),
        next_ticket: AtomicU32::new(0),
    };
    given.into_iter().map(|(name, (receiver, answers))| (name, Arc::new(callback(receiver, &answers)))).collect()
}

/// What a function returned. Text is not JSON: escaping a long one would keep the main thread busy.
pub enum Returned {
    Text(String),
    Json(String),
}

impl Returned {
    pub fn into_value(self) -> Result<Value, CallError> {
        match self {
            Self::Text(text) => Ok(text.into()),
            Self::Json(json) => Ok(serde_json::from_str(&json)?),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// With the message of what the function threw.
    #[error("{0}")]
    Threw(String),
    #[error("The host's thread has ended.")]
    HostEnded,
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

/// Each text is as V8 holds it, so that the main thread only copies it.
enum Answer {
    Text(Utf16String),
    Json(Utf16String),
    Threw(Utf16String),
}

type Waiting = Mutex<BTreeMap<u32, oneshot::Sender<Answer>>>;

/// Where JavaScript puts one callback's answers. It does not hold the function, which holds it.
#[napi]
#[derive(Default)]
pub struct Answers {
    waiting: Arc<Waiting>,
}

#[napi]
impl Answers {
    #[napi(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi(catch_unwind)]
    pub fn text(&self, ticket: u32, text: Utf16String) {
        self.settle(ticket, Answer::Text(text));
    }

    #[napi(catch_unwind)]
    pub fn json(&self, ticket: u32, json: Utf16String) {
        self.settle(ticket, Answer::Json(json));
    }

    #[napi(catch_unwind)]
    pub fn threw(&self, ticket: u32, message: Utf16String) {
        self.settle(ticket, Answer::Threw(message));
    }

    fn settle(&self, ticket: u32, answer: Answer) {
        let caller = self.waiting.lock().remove(&ticket);
        if let Some(caller) = caller {
            drop(caller.send(answer));
        }
    }
}

/// The async context in which a function is called: a turn's caller, and there perhaps a tool call's span.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    pub caller: CallerId,
    pub tool_call_id: Option<&'a str>,
}

impl Scope<'_> {
    pub fn of(caller: CallerId) -> Self {
        Self { caller, tool_call_id: None }
    }
}

pub struct Callback {
    receiver: Receiver,
    waiting: Arc<Waiting>,
    next_ticket: AtomicU32,
}

impl Callback {
    /// Dropping the future before the answer has come fires the `signal` that the function was given.
    pub async fn call(&self, request: &(impl Serialize + Sync)) -> Result<Returned, CallError> {
        self.call_in(Scope::default(), request).await
    }

    pub async fn call_in(&self, scope: Scope<'_>, request: &(impl Serialize + Sync)) -> Result<Returned, CallError> {
        let (ticket, message) = self.message(scope, request)?;
        let (sender, answer) = oneshot::channel();
        self.waiting.lock().insert(ticket, sender);
        scopeguard::defer!(self.withdraw(ticket));
        self.send(ticket, message);
        match answer.await.map_err(|_| CallError::HostEnded)? {
            Answer::Text(text) => Ok(Returned::Text(decode(&text))),
            Answer::Json(json) => Ok(Returned::Json(decode(&json))),
            Answer::Threw(message) => Err(CallError::Threw(decode(&message))),
        }
    }

    /// Calls the function at once, and wants no answer.
    pub fn tell(&self, scope: Scope<'_>, request: &impl Serialize) {
        if let Ok((ticket, message)) = self.message(scope, request) {
            self.send(ticket, message);
        }
    }

    fn message(&self, scope: Scope<'_>, request: &impl Serialize) -> serde_json::Result<(u32, String)> {
        let ticket = self.next_ticket.fetch_add(1, Ordering::Relaxed);
        Ok((ticket, serde_json::to_string(&(ticket, request, scope.caller, scope.tool_call_id))?))
    }

    fn withdraw(&self, ticket: u32) {
        let was_waiting = self.waiting.lock().remove(&ticket).is_some();
        if was_waiting {
            self.send(ticket, format!("[{ticket}]"));
        }
    }

    /// JavaScript catches what the function throws, so this fails only when its thread is being stopped.
    fn send(&self, ticket: u32, message: String) {
        let waiting = self.waiting.clone();
        // A plain `call` would turn a throw into the end of the host.
        let status =
            self.receiver.call_with_return_value(message, ThreadsafeFunctionCallMode::NonBlocking, move |result, _| {
                if result.is_err() {
                    waiting.lock().remove(&ticket);
                }
                Ok(())
            });
        if status != Status::Ok {
            self.waiting.lock().remove(&ticket);
        }
    }
}

fn decode(text: &[u16]) -> String {
    UTF_16LE.decode_without_bom_handling(bytemuck::cast_slice(text)).0.into_owned()
}
