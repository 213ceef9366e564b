//! Sends requests, and keeps them until their replies come.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};

use crate::event::{ErrorCode, Failure};
use crate::process::WireLog;
use crate::protocol::Request;

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// The other side's own words.
    Refused(String),
    /// The connection has ended, or the message was not understood.
    Broken(Failure),
}

/// The reply to a request that has been sent.
pub type Pending<Value> = Pin<Box<dyn Future<Output = Result<Value, Error>> + Send>>;

/// Gets the JSON of the result.
type OnReply = Box<dyn FnOnce(Result<&str, Error>) + Send>;

#[derive(Clone)]
pub struct Client {
    state: Arc<Mutex<State>>,
    log: WireLog,
}

struct State {
    outgoing: Option<mpsc::UnboundedSender<String>>,
    last_id: u64,
    pending: HashMap<u64, OnReply>,
    end: Option<Failure>,
}

#[derive(Serialize)]
struct Outgoing<'a, Params> {
    id: u64,
    method: &'a str,
    params: &'a Params,
}

impl Client {
    pub fn new(mut stream: impl AsyncWrite + Send + Unpin + 'static, log: WireLog) -> Self {
        let (outgoing, mut queued) = mpsc::unbounded_channel::<String>();
        // If the stream breaks, its reader learns why.
        tokio::spawn(async move {
            while let Some(line) = queued.recv().await {
                stream.write_all(line.as_bytes()).await?;
                stream.flush().await?;
            }
            stream.shutdown().await
        });
        let state = State { outgoing: Some(outgoing), last_id: 0, pending: HashMap::new(), end: None };
        Self { state: Arc::new(Mutex::new(state)), log }
    }

    /// Sends at once, whether or not the reply is awaited.
    pub fn request<Params: Request>(&self, params: &Params) -> Pending<Params::Reply> {
        self.request_and(params, |reply| reply)
    }

    /// Also runs `then` on the reply, before any later message is handled. If nobody awaits its value, that is dropped.
    pub fn request_and<Params: Request, Value: Send + 'static>(
        &self,
        params: &Params,
        then: impl FnOnce(Params::Reply) -> Value + Send + 'static,
    ) -> Pending<Value> {
        self.exchange(Params::METHOD.into(), params, then)
    }

    /// A request that has no type here.
    pub fn request_untyped(&self, method: &str, params: &serde_json::Value) -> Pending<serde_json::Value> {
        self.exchange(method.into(), params, |reply| reply)
    }

    fn exchange<Reply: DeserializeOwned, Value: Send + 'static>(
        &self,
        method: Arc<str>,
        params: &impl Serialize,
        then: impl FnOnce(Reply) -> Value + Send + 'static,
    ) -> Pending<Value> {
        let (sender, receiver) = oneshot::channel();
        let answered = method.clone();
        let on_reply = move |reply: Result<&str, Error>| {
            let parsed = reply.and_then(|json| {
                serde_json::from_str(json).map_err(|error| broken(&answered, &format!("got a strange reply: {error}")))
            });
            let _ = sender.send(parsed.map(then));
        };
        self.send_request(&method, params, Box::new(on_reply));
        Box::pin(async move { receiver.await.unwrap_or_else(|_| Err(broken(&method, "got no reply"))) })
    }

    /// Sends a request whose reply does not matter.
    pub fn tell(&self, params: &impl Request) {
        drop(self.request(params));
    }

    pub fn notify(&self, method: &str) {
        self.send(serde_json::json!({ "method": method }).to_string());
    }

    /// Closes our side of the stream, once what was sent has been written.
    pub fn hang_up(&self) {
        self.state.lock().outgoing = None;
    }

    /// Fails every request, those that wait and those to come.
    pub fn end(&self, cause: &Failure) {
        let pending = {
            let mut state = self.state.lock();
            state.outgoing = None;
            state.end.get_or_insert_with(|| cause.clone());
            std::mem::take(&mut state.pending)
        };
        for on_reply in pending.into_values() {
            on_reply(Err(Error::Broken(cause.clone())));
        }
    }

    pub fn log(&self) -> &WireLog {
        &self.log
    }

    pub fn has_ended(&self) -> bool {
        self.state.lock().end.is_some()
    }

    pub(super) fn answer(&self, id: u64, reply: Result<&str, Error>) {
        let on_reply = self.state.lock().pending.remove(&id);
        if let Some(on_reply) = on_reply {
            on_reply(reply);
        }
    }

    pub(super) fn send(&self, mut line: String) {
        self.log.sent(&line);
        line.push('\n');
        if let Some(outgoing) = &self.state.lock().outgoing {
            let _ = outgoing.send(line);
        }
    }

    fn send_request(&self, method: &str, params: &impl Serialize, on_reply: OnReply) {
        let mut state = self.state.lock();
        if let Some(cause) = state.end.clone() {
            drop(state);
            return on_reply(Err(Error::Broken(cause)));
        }
        state.last_id += 1;
        let id = state.last_id;
        state.pending.insert(id, on_reply);
        drop(state);
        match serde_json::to_string(&Outgoing { id, method, params }) {
            Ok(line) => self.send(line),
            Err(error) => self.answer(id, Err(broken(method, &format!("cannot be written: {error}")))),
        }
    }
}

fn broken(method: &str, problem: &str) -> Error {
    Error::Broken(Failure::of(ErrorCode::InternalError, format!("The request {method} to Codex {problem}.")))
}
