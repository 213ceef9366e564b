//! What `js/options.ts` sends for one call, and the rules on which option may stand where.

use std::path::PathBuf;

use serde::Deserialize;

use super::given::{Given, names_of};
use super::{CodexOptions, HostOptions, OptionError, ProbeOptions, ThreadOptions, TurnInput};
use crate::process::Environment;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    pub options: Given,
    /// Only for a call that starts Codex or has `env`. It comes from JavaScript, as a worker's is invisible to Rust.
    #[serde(default)]
    pub process_env: Environment,
    #[serde(default)]
    module_dirs: Vec<PathBuf>,
    /// Names a value that JSON could not carry, such as NaN, and that came as `null`.
    complaint: Option<String>,
}

/// The options that share an owner.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Group {
    Codex,
    Thread,
    Turn,
}

impl Group {
    pub fn names(self) -> Vec<&'static str> {
        match self {
            Self::Codex => names_of::<CodexOptions>().to_vec(),
            Self::Thread => [names_of::<ThreadOptions>(), names_of::<HostOptions>()].concat(),
            Self::Turn => names_of::<TurnInput>().to_vec(),
        }
    }

    /// `env` is the thread's as well as the server's, and counts as the thread's.
    pub fn of(name: &str) -> Option<Self> {
        [Self::Turn, Self::Thread, Self::Codex].into_iter().find(|group| group.names().contains(&name))
    }

    pub fn misplaced(self, name: &str) -> OptionError {
        let (owner, call) = match self {
            Self::Codex => ("the server", "startCodexServer"),
            Self::Thread => ("the thread", "openThread"),
            Self::Turn => ("a turn", "runTurn"),
        };
        OptionError(format!("The option `{name}` belongs to {owner}. Give it to {call}"))
    }
}

impl Request {
    /// Refuses a name that is not among those that `call` takes.
    pub fn parse(json: &str, call: &str, takes: &[&str]) -> Result<Self, OptionError> {
        let with_path = |_| serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json));
        let request: Self = serde_json::from_str(json).or_else(with_path)?;
        let Some(name) = request.options.names().find(|name| !takes.contains(name)) else { return Ok(request) };
        let mut known = takes.to_vec();
        known.sort_unstable();
        known.dedup();
        if Group::of(name).is_some() || names_of::<ProbeOptions>().contains(&name) {
            return Err(OptionError(format!(
                "{call} does not take the option `{name}`. It takes {}",
                known.join(", ")
            )));
        }
        Err(OptionError::unknown(name, name, &known))
    }

    /// For a call of a server or thread, which says itself where a known option belongs.
    pub fn parse_any(json: &str, call: &str) -> Result<Self, OptionError> {
        Self::parse(json, call, &[Group::Codex, Group::Thread, Group::Turn].map(Group::names).concat())
    }

    pub fn refuse(&self, group: Group) -> Result<(), OptionError> {
        match self.options.names().find(|name| Group::of(name) == Some(group)) {
            Some(name) => Err(group.misplaced(name)),
            None => Ok(()),
        }
    }

    pub fn note_copied_variables(&self, mut thread: ThreadOptions) -> ThreadOptions {
        thread.note_copies(|name| self.process_env.get(name));
        thread
    }

    /// Takes the variables out of the request.
    pub fn codex(&mut self) -> Result<CodexOptions, OptionError> {
        let mut codex: CodexOptions = self.options.read()?;
        codex.module_dirs = std::mem::take(&mut self.module_dirs);
        codex.whole_env = std::mem::take(&mut self.process_env);
        for (name, value) in &codex.env {
            match value {
                Some(value) => codex.whole_env.set(name, value),
                None => codex.whole_env.remove(name),
            }
        }
        Ok(codex)
    }

    /// The prompt may be large, so it crosses from JavaScript beside the JSON.
    pub fn input(&self, prompt: Option<String>) -> Result<TurnInput, OptionError> {
        let input = self.options.read()?;
        let prompt = prompt.ok_or_else(|| OptionError("The option `prompt` must be a string".into()))?;
        Ok(TurnInput { prompt, ..input })
    }

    /// The last check, since an unknown name or a wrong type says more than the complaint does.
    pub fn finish<Call>(self, call: Call) -> Result<Call, OptionError> {
        match self.complaint {
            Some(complaint) => Err(OptionError(complaint)),
            None => Ok(call),
        }
    }
}
