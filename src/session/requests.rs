//! Keeps what Codex has asked of a person until it is answered, withdrawn, or its turn is over.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::json;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::protocol::asked::{Answer, Asked, Resolved};
use crate::rpc::Responder;

/// Starts the line that tells a turn of a request, in order with the item that it is about.
const MARK: &str = "asked ";

/// By the request's id.
#[derive(Default)]
pub struct OpenRequests(Mutex<HashMap<String, Open>>);

struct Open {
    turn_id: String,
    /// None once its turn has taken it.
    request: Option<(Asked, Reply)>,
    _withdrawal: DropGuard,
}

/// Dropping it declines the request.
pub struct Reply {
    responder: Option<Responder>,
    pub answer: Answer,
    /// Fires when Codex no longer waits.
    pub withdrawn: CancellationToken,
}

impl Drop for Reply {
    fn drop(&mut self) {
        if let Some(responder) = self.responder.take() {
            responder.answer(&self.answer);
        }
    }
}

impl OpenRequests {
    /// Gives the line for the turn's inbox.
    pub fn add(&self, asked: Asked, responder: Responder, turn_id: String) -> String {
        let (id, withdrawn) = (responder.id(), CancellationToken::new());
        let reply = Reply { responder: Some(responder), answer: asked.refusal(), withdrawn: withdrawn.clone() };
        let line = format!("{MARK}{id}");
        self.0.lock().insert(id, Open { turn_id, request: Some((asked, reply)), _withdrawal: withdrawn.drop_guard() });
        line
    }

    pub fn is_request(line: &str) -> bool {
        line.starts_with(MARK)
    }

    /// None if it has been withdrawn meanwhile.
    pub fn take(&self, line: &str) -> Option<(Asked, Reply)> {
        self.0.lock().get_mut(line.strip_prefix(MARK)?)?.request.take()
    }

    pub fn resolve(&self, params: &str) {
        if let Ok(Resolved { request_id }) = serde_json::from_str(params) {
            self.0.lock().remove(&request_id.to_string());
        }
    }

    pub fn end_turn(&self, turn_id: &str) {
        self.0.lock().retain(|_, open| open.turn_id != turn_id);
    }
}

/// For a request of a shape that is newer than this code. Any other is refused by dropping its responder.
pub fn decline_unread(method: &str, responder: Responder) {
    match method {
        "item/commandExecution/requestApproval" | "item/fileChange/requestApproval" => {
            responder.answer(&json!({ "decision": "decline" }));
        }
        "mcpServer/elicitation/request" => responder.answer(&json!({ "action": "decline" })),
        _ => {}
    }
}
