//! The options of each public call. A name that the call does not take is an error.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::given::{Given, names_of};
use super::request::{Group, Request};
use super::{BridgeOptions, CodexOptions, HostOptions, ModelChoice, OptionError, ThreadOptions, Transport, TurnInput};
use crate::process::Environment;

/// `runCodexTurn` and `streamCodexTurn`.
pub struct TurnCall {
    pub codex: CodexOptions,
    pub thread: ThreadOptions,
    pub host: HostOptions,
    pub input: TurnInput,
}

impl TurnCall {
    pub fn parse(json: &str, prompt: Option<String>) -> Result<Self, OptionError> {
        let mut request = Request::parse_any(json, "runCodexTurn")?;
        let call = Self::read(&mut request, prompt)?;
        request.finish(call)
    }

    fn read(request: &mut Request, prompt: Option<String>) -> Result<Self, OptionError> {
        let thread = request.note_copied_variables(request.options.read()?);
        let call =
            Self { codex: request.codex()?, thread, host: request.options.read()?, input: request.input(prompt)? };
        let need_a_server = [
            ("usageEvents", call.input.usage_events),
            ("keepBackground", call.thread.keep_background),
            ("onApproval", call.thread.on_approval.is_some()),
            ("onQuestion", call.thread.on_question.is_some()),
        ];
        match need_a_server.iter().find(|(_, is_given)| *is_given) {
            Some((name, _)) if call.codex.transport == Transport::Exec => Err(not_on_exec(name)),
            _ => Ok(call),
        }
    }
}

fn not_on_exec(name: &str) -> OptionError {
    OptionError(format!("The option `{name}` does not work with `transport: 'exec'`. Leave one of them out"))
}

/// `startCodexServer`.
pub struct ServerCall {
    pub codex: CodexOptions,
    /// For its threads.
    pub defaults: ThreadOptions,
    pub fixed: Fixed,
}

impl ServerCall {
    pub fn parse(json: &str) -> Result<Self, OptionError> {
        let mut request = Request::parse_any(json, "startCodexServer")?;
        request.refuse(Group::Turn)?;
        if request.options.has("threadId") {
            return Err(Group::Thread.misplaced("threadId"));
        }
        let codex = request.codex()?;
        if codex.transport == Transport::Exec {
            let message = "startCodexServer does not take `transport: 'exec'`. Give it to runCodexTurn";
            return Err(OptionError(message.into()));
        }
        // A wrong default is refused now, not at the first thread.
        let defaults = request.options.read()?;
        request.options.read::<HostOptions>()?;
        let fixed = Fixed(request.options.clone());
        request.finish(Self { codex, defaults, fixed })
    }
}

/// The options that a server was started with, or a thread opened with. A later call may repeat them.
#[derive(Clone)]
pub struct Fixed(Given);

impl Fixed {
    /// A fork has its parent's options, and an id of its own.
    pub fn for_fork(&self) -> Self {
        Self(self.0.clone().without("threadId"))
    }

    /// The options of a thread that is given none.
    pub fn defaults(&self) -> Result<(ThreadOptions, HostOptions), OptionError> {
        self.thread(&Given::default())
    }

    /// Refuses an option of `group` that has another value than the one fixed here.
    fn check(&self, given: &Given, group: Group) -> Result<(), OptionError> {
        let holds_anyway = |name| name == "transport" && given.is_text(name, "server");
        let is_changed = |name| Group::of(name) == Some(group) && !given.repeats(name, &self.0) && !holds_anyway(name);
        match given.names().find(|name| is_changed(name)) {
            Some("transport") => Err(OptionError("On a server, the option `transport` can only be 'server'".into())),
            Some(name) => Err(group.misplaced(name)),
            None => Ok(()),
        }
    }

    /// The options of a thread of this server. The server's `env` is its process's, and so no default.
    fn thread(&self, given: &Given) -> Result<(ThreadOptions, HostOptions), OptionError> {
        self.check(given, Group::Codex)?;
        let merged = given.or(&self.0.clone().without("env"));
        let mut thread: ThreadOptions = merged.read()?;
        if !thread.env.is_empty() {
            let servers = self.0.read::<CodexOptions>()?.env;
            thread.note_copies(|name| servers.get(name)?.as_deref());
        }
        Ok((thread, merged.read()?))
    }
}

/// `server.runTurn` and `server.streamTurn`.
pub struct ServerTurnCall {
    pub thread: ThreadOptions,
    pub host: HostOptions,
    pub input: TurnInput,
}

impl ServerTurnCall {
    pub fn parse(json: &str, prompt: Option<String>, server: &Fixed) -> Result<Self, OptionError> {
        let request = Request::parse_any(json, "runTurn")?;
        let (thread, host) = server.thread(&request.options)?;
        let thread = request.note_copied_variables(thread);
        let input = request.input(prompt)?;
        request.finish(Self { thread, host, input })
    }
}

/// `server.openThread`.
pub struct OpenCall {
    pub thread: ThreadOptions,
    pub host: HostOptions,
    pub fixed: Fixed,
}

impl OpenCall {
    pub fn parse(json: &str, server: &Fixed) -> Result<Self, OptionError> {
        let request = Request::parse_any(json, "openThread")?;
        request.refuse(Group::Turn)?;
        let (thread, host) = server.thread(&request.options)?;
        let thread = request.note_copied_variables(thread);
        let fixed = Fixed(request.options.or(&server.0));
        request.finish(Self { thread, host, fixed })
    }
}

/// `thread.runTurn` and `thread.streamTurn`.
pub struct ThreadTurnCall {
    pub choice: ModelChoice,
    pub input: TurnInput,
}

impl ThreadTurnCall {
    pub fn parse(json: &str, prompt: Option<String>, thread: &Fixed, thread_id: &str) -> Result<Self, OptionError> {
        let mut request = Request::parse_any(json, "runTurn")?;
        if request.options.is_text("threadId", thread_id) {
            request.options = request.options.without("threadId");
        }
        let choice = request.options.read()?;
        request.options = request.options.without("model").without("reasoningEffort").without("instructions");
        thread.check(&request.options, Group::Codex)?;
        thread.check(&request.options, Group::Thread)?;
        let input = request.input(prompt)?;
        request.finish(Self { choice, input })
    }
}

/// What `checkCodex` takes besides the options of a turn.
#[derive(Default, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ProbeOptions {
    /// Also send one small model request to the selected gateway. It uses a few tokens.
    pub probe: bool,
}

/// `checkCodex`, which takes the options of the turn to check for, with or without its prompt.
pub struct CheckCall {
    pub turn: TurnCall,
    pub probe: bool,
}

impl CheckCall {
    pub fn parse(json: &str) -> Result<Self, OptionError> {
        let mut takes = [Group::Codex, Group::Thread, Group::Turn].map(Group::names).concat();
        takes.extend(names_of::<ProbeOptions>());
        let mut request = Request::parse(json, "checkCodex", &takes)?;
        let turn = TurnCall::read(&mut request, Some(String::new()))?;
        let ProbeOptions { probe } = request.options.read()?;
        request.finish(Self { turn, probe })
    }
}

/// What bears on the list of models, besides which Codex it is.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ModelsOptions {
    /// Where Codex is asked, as a trusted project may have a catalog of its own.
    cwd: Option<PathBuf>,
    /// Codex settings, of which `model_catalog_json` bears on the list.
    config: Map<String, Value>,
    /// The same, in the `key=value` spelling of `codex -c`.
    config_overrides: Vec<String>,
}

/// `listCodexModels`.
pub struct ModelsCall {
    pub codex: CodexOptions,
    pub thread: ThreadOptions,
}

impl ModelsCall {
    pub fn parse(json: &str) -> Result<Self, OptionError> {
        let takes = [names_of::<CodexOptions>(), names_of::<ModelsOptions>()].concat();
        let mut request = Request::parse(json, "listCodexModels", &takes)?;
        let codex = request.codex()?;
        let ModelsOptions { cwd, config, config_overrides } = request.options.read()?;
        let thread = ThreadOptions { cwd, config, config_overrides, ..ThreadOptions::default() };
        request.finish(Self { codex, thread })
    }
}

/// `startToolBridge`.
pub struct BridgeCall {
    pub host: HostOptions,
    pub process_env: Environment,
}

impl BridgeCall {
    pub fn parse(json: &str) -> Result<Self, OptionError> {
        let mut request = Request::parse(json, "startToolBridge", names_of::<BridgeOptions>())?;
        let host = request.options.read::<BridgeOptions>()?.into();
        let process_env = std::mem::take(&mut request.process_env);
        request.finish(Self { host, process_env })
    }
}
