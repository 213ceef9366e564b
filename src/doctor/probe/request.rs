//! The probe's request, and as much of the reply as a diagnosis needs.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hyper::body::Incoming;
use hyper::header::CONTENT_TYPE;
use hyper::{HeaderMap, Response, StatusCode};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use crate::event::Redactor;
use crate::gateway::Gateway;
use crate::gateway::client::{self, Client, Unsent};
use crate::gateway::dialect::{self, Fault, Quirks, Reader, Request};
use crate::gateway::relay::headers_for_gateway;

pub const BODY_LIMIT: usize = 256 << 10;
/// Shorter than the probe's own limit, to tell a host that is down from one that is slow to answer.
const CONNECT_PATIENCE: Duration = Duration::from_secs(2);
const TOOL: &str = "report_ready";

#[derive(Clone)]
pub struct Target {
    pub gateway: Gateway,
    pub client: Arc<Client>,
    pub model: String,
    pub effort: Option<String>,
    pub redactor: Redactor,
    pub deadline: Instant,
}

pub enum Answer {
    Reply(Reply),
    Unsent(Unsent),
    Late,
}

pub struct Reply {
    pub status: StatusCode,
    content_type: String,
    /// Without any secret.
    pub body: String,
    /// None for a whole reply.
    pub fault: Option<Fault>,
    /// Whether an event has come.
    pub has_begun: bool,
    pub has_called_tool: bool,
    /// Whether the probe had seen enough, or ran out of time, before the gateway was done.
    pub was_left: bool,
}

/// As Codex sends it: instructions in a developer's message, and a host's tool in a namespace.
fn turn_request(model: &str, effort: Option<&str>) -> Bytes {
    let message = |role: &str, text: &str| json!({ "type": "message", "role": role, "content": [{ "type": "input_text", "text": text }] });
    let parameters = json!({ "type": "object", "properties": {}, "additionalProperties": false });
    let tool = json!({
        "type": "function", "name": TOOL, "description": "Reports readiness.", "strict": false, "parameters": parameters,
    });
    let mut request = json!({
        "model": model,
        "stream": true,
        "input": [message("developer", "Be brief."), message("user", "Call your one tool.")],
        "tools": [{ "type": "namespace", "name": "mcp__host_tools", "description": "The host's tools.", "tools": [tool] }],
        "tool_choice": "auto",
        "parallel_tool_calls": true,
        "store": false,
        "include": ["reasoning.encrypted_content"],
    });
    if let Some(effort) = effort {
        request["reasoning"] = json!({ "effort": effort });
    }
    request.to_string().into()
}

impl Target {
    /// Like the relay, it asks again in another shape where a refusal tells which.
    pub async fn ask(&self) -> Answer {
        if let Err(unsent) = self.client.reach(CONNECT_PATIENCE).await {
            return Answer::Unsent(unsent);
        }
        let Gateway { dialect, address, .. } = &self.gateway;
        let mut quirks = Quirks::default();
        loop {
            let identity = &address.public();
            let target = dialect::Target {
                dialect: *dialect,
                identity,
                address: address.url(),
                model: None,
                max_output_tokens: None,
                quirks,
                storage: dialect::Storage::default(),
            };
            let Request { path, headers, body, shape, reader, is_native, .. } =
                dialect::translate_request(&turn_request(&self.model, self.effort.as_deref()), &target)
                    .expect("the probe's request is valid");
            let headers = headers_for_gateway(&HeaderMap::new(), is_native, &headers, &self.gateway.headers());
            let response =
                match timeout_at(self.deadline, self.client.post(address.endpoint(path), headers, body)).await {
                    Ok(Ok(response)) => response,
                    Ok(Err(unsent)) => return Answer::Unsent(unsent),
                    Err(_) => return Answer::Late,
                };
            if let Some(learnt) = shape.after_headers(response.headers()).filter(|_| response.status().is_success()) {
                quirks = learnt;
                continue;
            }
            let reply = self.read(response, reader).await;
            match reply.fault.as_ref().and_then(|fault| shape.after_fault(fault)) {
                Some(learnt) => quirks = learnt,
                None => return Answer::Reply(reply),
            }
        }
    }

    async fn read(&self, response: Response<Incoming>, mut reader: Reader) -> Reply {
        let (head, mut stream) = response.into_parts();
        let (mut body, mut events) = (Vec::new(), Vec::new());
        let was_left = loop {
            match timeout_at(self.deadline, client::next_chunk(&mut stream)).await {
                Ok(Ok(Some(chunk))) => {
                    body.extend_from_slice(&chunk);
                    if head.status.is_success() && reader.push(&chunk, &mut events) {
                        break false;
                    }
                    if body.len() > BODY_LIMIT {
                        break true;
                    }
                }
                Ok(_) => break false,
                Err(_) => break true,
            }
        };
        let has_begun = !events.is_empty();
        let mut body = String::from_utf8_lossy(&body).into_owned();
        // Before any words are cut short, which could leave half of a key.
        self.redactor.text(&mut body);
        let fault = match (head.status.is_success(), was_left) {
            (false, _) => Some(dialect::classify(head.status.as_u16(), &head.headers, body.as_bytes())),
            (true, false) => reader.finish(&mut events).fault,
            (true, true) => reader.abandon().fault,
        };
        let content_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        Reply {
            status: head.status,
            content_type: content_type.to_owned(),
            body,
            fault,
            has_begun,
            has_called_tool: String::from_utf8_lossy(&events).contains(&format!(r#""name":"{TOOL}""#)),
            was_left,
        }
    }
}

impl Reply {
    pub fn is_unrouted(&self) -> bool {
        matches!(self.status.as_u16(), 404 | 405 | 501)
    }

    /// Some servers label a plain error as HTML, so the body must look like it too.
    pub fn is_html(&self) -> bool {
        let start = self.body.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']);
        let head = start[..start.floor_char_boundary(32)].to_lowercase();
        head.starts_with("<!doctype html")
            || head.starts_with("<html")
            || (self.content_type.starts_with("text/html") && head.starts_with('<'))
    }
}
