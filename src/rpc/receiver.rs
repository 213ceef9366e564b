//! Tells replies, requests and notifications apart, and passes each on.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::client::{Client, Error};
use super::framing::Framing;
use crate::process::LineTooLong;

const METHOD_NOT_FOUND: i32 = -32601;

/// Takes what the other side sends unasked. It is called in order and under no lock, and must not wait.
pub trait Handler {
    /// `params` is JSON, and `line` is the whole message.
    fn notification(&self, method: &str, params: &str, line: &str);
    fn request(&self, method: &str, params: &str, responder: Responder);
    fn unreadable(&self, line: &str);
}

/// Answers one request, at any time and from any task. Dropping it refuses the request, so none waits for ever.
pub struct Responder {
    client: Client,
    id: Option<Value>,
}

impl Responder {
    /// As JSON.
    pub fn id(&self) -> String {
        self.id.as_ref().map(Value::to_string).unwrap_or_default()
    }

    pub fn answer(mut self, result: &impl serde::Serialize) {
        if let Ok(result) = serde_json::to_value(result) {
            self.client.send(json!({ "id": self.id.take(), "result": result }).to_string());
        }
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        if let Some(id) = self.id.take() {
            let error = json!({ "code": METHOD_NOT_FOUND, "message": "The host does not answer this request." });
            self.client.send(json!({ "id": id, "error": error }).to_string());
        }
    }
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<Value>,
    #[serde(borrow)]
    method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    message: String,
}

pub struct Receiver<H> {
    client: Client,
    handler: H,
    framing: Framing,
}

impl<H: Handler> Receiver<H> {
    pub fn new(client: Client, handler: H) -> Self {
        Self { client, handler, framing: Framing::default() }
    }

    /// Takes the stream's next bytes, which may end anywhere.
    pub fn push(&mut self, bytes: &[u8]) -> Result<(), LineTooLong> {
        self.framing.push(bytes, |line| dispatch(line, &self.client, &self.handler))
    }
}

fn dispatch(line: &str, client: &Client, handler: &impl Handler) {
    client.log().received(line);
    match serde_json::from_str(line) {
        Ok(Message { id: None, method: Some(method), params, .. }) => {
            handler.notification(&method, params.map_or("null", RawValue::get), line);
        }
        Ok(Message { id: Some(id), method: Some(method), params, .. }) => {
            let responder = Responder { client: client.clone(), id: Some(id) };
            handler.request(&method, params.map_or("null", RawValue::get), responder);
        }
        Ok(Message { id: Some(Value::Number(id)), result, error, .. }) => {
            let reply = match error {
                Some(refusal) => Err(Error::Refused(refusal.message)),
                None => Ok(result.map_or("null", RawValue::get)),
            };
            client.answer(id.as_u64().unwrap_or_default(), reply);
        }
        _ => {
            client.log().unreadable(line);
            handler.unreadable(line);
        }
    }
}
