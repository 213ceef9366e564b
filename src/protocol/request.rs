//! The requests that we send to `codex app-server`, each with the part of its reply that we read.

use std::path::PathBuf;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::item::Message;
use crate::options::Sandbox;

/// The params of a request.
pub trait Request: Serialize {
    const METHOD: &'static str;
    type Reply: DeserializeOwned + Send + 'static;
}

macro_rules! requests {
    ($($params:ty: $method:literal => $reply:ty,)*) => {
        $(impl $crate::protocol::Request for $params {
            const METHOD: &'static str = $method;
            type Reply = $reply;
        })*

        /// So that a test can tell that it has an example of each.
        #[cfg(test)]
        pub const METHODS: &[&str] = &[$($method),*];
    };
}
pub(super) use requests;

requests! {
    Initialize: "initialize" => Initialized,
    LogIn<'_>: "account/login/start" => super::account::LoginStarted,
    ListHooks: "hooks/list" => HooksListed,
    StartThread: "thread/start" => ThreadOpened,
    ResumeThread: "thread/resume" => ThreadOpened,
    ForkThread<'_>: "thread/fork" => ThreadOpened,
    InjectItems<'_>: "thread/inject_items" => IgnoredAny,
    EndCommands<'_>: "thread/backgroundTerminals/clean" => IgnoredAny,
    ListCommands<'_>: "thread/backgroundTerminals/list" => CommandsListed,
    EndCommand<'_>: "thread/backgroundTerminals/terminate" => IgnoredAny,
    Unsubscribe<'_>: "thread/unsubscribe" => IgnoredAny,
    StartTurn: "turn/start" => TurnOpened,
    SteerTurn<'_>: "turn/steer" => IgnoredAny,
    InterruptTurn<'_>: "turn/interrupt" => IgnoredAny,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialize {
    pub client_info: ClientInfo,
    pub capabilities: Capabilities,
}

#[derive(Serialize)]
pub struct ClientInfo {
    pub name: &'static str,
    pub version: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    pub experimental_api: bool,
    pub opt_out_notification_methods: &'static [&'static str],
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialized {
    pub user_agent: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum LogIn<'a> {
    ApiKey { api_key: &'a str },
    Chatgpt,
    ChatgptDeviceCode,
}

#[derive(Serialize)]
pub struct ListHooks {
    pub cwds: Vec<PathBuf>,
}

#[derive(Deserialize)]
pub struct HooksListed {
    pub data: Vec<HooksOfFolder>,
}

#[derive(Deserialize)]
pub struct HooksOfFolder {
    pub hooks: Vec<Hook>,
    /// Why the config could not be loaded.
    #[serde(default)]
    pub errors: Vec<Message>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Hook {
    pub key: String,
    pub enabled: bool,
    pub trust_status: String,
    pub current_hash: String,
    pub event_name: String,
    pub matcher: Option<String>,
    /// None unless it is a command.
    pub command: Option<String>,
    pub r#async: bool,
    pub timeout_sec: u64,
    pub status_message: Option<String>,
    pub plugin_id: Option<String>,
}

/// What a thread runs with. Codex stores none of it, so a resume and a fork need it again.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadSettings {
    pub cwd: PathBuf,
    /// A name such as `"never"`, or a table.
    pub approval_policy: Value,
    pub sandbox: Option<Sandbox>,
    pub model: Option<String>,
    pub model_provider: Option<String>,
    pub config: Map<String, Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ephemeral: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StartThread {
    #[serde(flatten)]
    pub settings: ThreadSettings,
    /// Also sends the model's own items, and each reply's usage.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub experimental_raw_events: bool,
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct ResumeThread(pub StoredThread);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ForkThread<'a> {
    #[serde(flatten)]
    pub source: StoredThread,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_turn_id: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredThread {
    pub thread_id: String,
    /// Leaves the history out of the reply.
    pub exclude_turns: bool,
    #[serde(flatten)]
    pub settings: ThreadSettings,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadOpened {
    pub thread: ThreadId,
    pub model_provider: String,
    pub model: Option<String>,
}

#[derive(Deserialize)]
pub struct ThreadId {
    pub id: String,
}

/// Adds items of the Responses API to what the model is sent.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InjectItems<'a> {
    pub thread_id: &'a str,
    pub items: Vec<Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EndCommands<'a> {
    pub thread_id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListCommands<'a> {
    pub thread_id: &'a str,
    pub cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommandsListed {
    pub data: Vec<RunningCommand>,
    pub next_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunningCommand {
    pub process_id: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EndCommand<'a> {
    pub thread_id: &'a str,
    pub process_id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Unsubscribe<'a> {
    pub thread_id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StartTurn {
    pub thread_id: String,
    pub input: Vec<Input>,
    pub output_schema: Option<Value>,
    /// These two hold for the later turns too.
    pub model: Option<String>,
    pub effort: Option<String>,
    #[serde(flatten)]
    pub sandbox: TurnSandbox,
}

/// The sandbox of this turn and of the later ones. With neither field, the thread's own stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnSandbox {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox_policy: Option<Value>,
    /// The name of a permission profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permissions: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Input {
    Text {
        text: String,
    },
    LocalImage {
        path: PathBuf,
    },
    /// With a `data:` URL.
    Image {
        url: String,
    },
}

#[derive(Deserialize)]
pub struct TurnOpened {
    pub turn: TurnIds,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnIds {
    pub id: String,
    /// On a sub-agent's turn, the turn that started it.
    pub root_turn_id: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SteerTurn<'a> {
    pub thread_id: &'a str,
    pub expected_turn_id: &'a str,
    pub input: Vec<Input>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InterruptTurn<'a> {
    pub thread_id: &'a str,
    pub turn_id: &'a str,
}
