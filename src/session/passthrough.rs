//! `server.request`: the rest of Codex's protocol, but for what would run a model, a tool or a command with no supervisor.

use serde_json::Value;

use super::Server;
use crate::event::{ErrorCode, Failure};

/// Each with what to use in its place. One that ends in `/` stands for all below it.
/// The router also stops any turn that it was not told to expect, should a later Codex add a way to start one.
const REFUSED: &[(&[&str], &str)] = &[
    (&["thread/start", "thread/resume", "thread/fork"], "Use openThread or thread.fork"),
    (&["thread/unsubscribe"], "Use thread.close"),
    (&["thread/archive", "thread/delete"], "Use archiveThread or deleteThread"),
    (&["thread/revert", "thread/rollback"], "Use thread.revert"),
    (&["thread/compact/start"], "Use thread.compact"),
    (&["review/start"], "Use thread.review"),
    (&["thread/settings/update", "thread/environment/", "environment/add"], "Give the settings to openThread"),
    (
        &[
            "turn/",
            "thread/queue/",
            "thread/realtime/",
            "thread/prediction/",
            "thread/goal/set",
            "thread/sample",
            "thread/shellCommand",
            "thread/guardianReview",
            "thread/approveGuardianDeniedAction",
            "thread/prepareApprovedPlan",
            "remoteControl/enable",
            "remoteControl/pairing/start",
        ],
        "Use runTurn",
    ),
    (&["mcpServer/tool/call", "process/", "command/exec", "command/exec/"], "Use runTurn, or run it from the host"),
    (&["initialize"], "The server has sent it"),
];

impl Server {
    pub async fn request(&self, method: &str, params: &Value) -> Result<Value, Failure> {
        let is_named = |name: &&str| method == *name || (name.ends_with('/') && method.starts_with(name));
        if let Some((_, cure)) = REFUSED.iter().find(|(names, _)| names.iter().any(is_named)) {
            let message =
                format!("server.request does not send {method}, which would get past the turns' limits. {cure}.");
            return Err(Failure::of(ErrorCode::InvalidInput, message));
        }
        Ok(self.client().await?.request_untyped(method, params).await?)
    }
}
