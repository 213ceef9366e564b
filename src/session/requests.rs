//! Answers what Codex asks of its client.

use serde_json::json;

use crate::rpc::Responder;

/// Nobody is there to approve or to answer. Any other request is refused by dropping its responder.
pub fn decline(method: &str, responder: Responder) {
    match method {
        "item/commandExecution/requestApproval" | "item/fileChange/requestApproval" => {
            responder.answer(&json!({ "decision": "decline" }));
        }
        "mcpServer/elicitation/request" => responder.answer(&json!({ "action": "decline" })),
        _ => {}
    }
}
