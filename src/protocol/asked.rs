//! What `codex app-server` asks of a person, and the answers that it takes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum Asked {
    #[serde(rename = "item/commandExecution/requestApproval")]
    Command {
        thread_id: String,
        item_id: String,
        command: Option<String>,
        cwd: Option<PathBuf>,
        reason: Option<String>,
        network_approval_context: Option<NetworkContext>,
    },
    /// The changes are in the item, which has started before.
    #[serde(rename = "item/fileChange/requestApproval")]
    Patch { thread_id: String, item_id: String, reason: Option<String> },
    #[serde(rename = "item/permissions/requestApproval")]
    Permissions { thread_id: String, cwd: PathBuf, reason: Option<String>, permissions: Permissions },
    #[serde(rename = "item/tool/requestUserInput")]
    Questions { thread_id: String, questions: Vec<AskedQuestion> },
    #[serde(rename = "mcpServer/elicitation/request")]
    Elicitation(Elicitation),
}

impl Asked {
    pub fn thread_id(&self) -> &str {
        match self {
            Self::Command { thread_id, .. }
            | Self::Patch { thread_id, .. }
            | Self::Permissions { thread_id, .. }
            | Self::Questions { thread_id, .. }
            | Self::Elicitation(Elicitation { thread_id, .. }) => thread_id,
        }
    }

    pub fn refusal(&self) -> Answer {
        match self {
            Self::Command { .. } | Self::Patch { .. } => Answer::Decision { decision: Decision::Decline },
            Self::Permissions { .. } => Answer::Grant { permissions: Permissions::default(), scope: Scope::Turn },
            Self::Questions { .. } => Answer::Answers { answers: BTreeMap::new() },
            Self::Elicitation(_) => Answer::Form { action: Decision::Decline, content: None, meta: None },
        }
    }
}

#[derive(Deserialize)]
pub struct NetworkContext {
    pub host: String,
}

/// An MCP server's question, or Codex's own about a call of that server's tool.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Elicitation {
    pub thread_id: String,
    pub server_name: String,
    pub mode: String,
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub requested_schema: Value,
    pub url: Option<String>,
    #[serde(default, rename = "_meta")]
    pub meta: Value,
}

impl Elicitation {
    pub fn is_tool_approval(&self) -> bool {
        self.meta["codex_approval_kind"] == "mcp_tool_call"
    }
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Permissions {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<Network>,
    /// The model's own call, and what it is told, have the alias.
    #[serde(alias = "file_system", skip_serializing_if = "Option::is_none")]
    pub file_system: Option<FileSystem>,
}

impl Permissions {
    pub fn has_network(&self) -> bool {
        self.network.as_ref().is_some_and(|network| network.enabled == Some(true))
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.file_system.iter().flat_map(|files| files.read.iter().chain(&files.write).flatten())
    }

    pub fn is_empty(&self) -> bool {
        !self.has_network() && self.paths().next().is_none()
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Network {
    pub enabled: Option<bool>,
}

/// Without its `entries`, so that a grant holds nothing but the plain paths that a person was shown.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct FileSystem {
    pub read: Option<Vec<PathBuf>>,
    pub write: Option<Vec<PathBuf>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AskedQuestion {
    pub id: String,
    pub header: String,
    pub question: String,
    pub options: Option<Vec<AskedOption>>,
    #[serde(default, skip_serializing)]
    pub is_other: bool,
    #[serde(default, skip_serializing)]
    pub is_secret: bool,
}

#[derive(Deserialize, Serialize)]
pub struct AskedOption {
    pub label: String,
    pub description: String,
}

/// A message with questions, by which the newer models ask without waiting. Its answer is a steer.
#[derive(Deserialize)]
pub struct Aside {
    pub questions: Vec<AsideQuestion>,
}

#[derive(Deserialize)]
pub struct AsideQuestion {
    pub title: String,
    pub options: Option<Vec<String>>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Answer {
    Decision {
        decision: Decision,
    },
    Grant {
        permissions: Permissions,
        scope: Scope,
    },
    /// By the question's id.
    Answers {
        answers: BTreeMap<String, Chosen>,
    },
    Form {
        action: Decision,
        content: Option<Map<String, Value>>,
        #[serde(rename = "_meta")]
        meta: Option<Persistence>,
    },
}

/// `'acceptForSession'` also accepts the same request again, for as long as the thread stays open.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "ApprovalDecision"))]
pub enum Decision {
    Accept,
    AcceptForSession,
    Decline,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Scope {
    Turn,
    Session,
}

#[derive(Deserialize, Serialize)]
pub struct Chosen {
    pub answers: Vec<String>,
}

#[derive(Serialize)]
pub struct Persistence {
    pub persist: Scope,
}

/// `serverRequest/resolved`: a request needs no answer any more.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resolved {
    pub request_id: Value,
}
