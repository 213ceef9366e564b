//! Turns a thread's options into Codex settings, once for both wires.

mod access;
mod carry;
pub mod gateway;
pub mod hooks;
mod launch;
mod sandbox;
mod servers;
mod user;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::config::Tree;
use gateway::Gateway;
use hooks::Hooks;
pub use launch::unique_file_name;
use serde_json::Value;
use url::Url;
pub use user::UserConfig;

use crate::event::{Failure, Redactor};
use crate::install::Install;
use crate::options::{Sandbox, ThreadOptions};
use crate::process::{Environment, Mark};

const SHELL: &str = "shell_environment_policy";

#[derive(Clone, Copy, PartialEq)]
pub enum Wire {
    /// Settings go by argv, so secrets go by variables.
    Exec,
    /// Settings go by a pipe, and the process's variables are shared by all threads.
    Server,
}

#[derive(Clone)]
pub struct Settings {
    wire: Wire,
    pub cwd: PathBuf,
    pub thread_id: Option<String>,
    pub ephemeral: bool,
    pub sandbox: Option<Sandbox>,
    /// A parameter of `turn/start`, for a thread that a server must start read-only.
    pub first_turn_sandbox: Option<(&'static str, Value)>,
    /// As Codex knows it.
    pub provider_id: String,
    /// Where the built-in `openai` provider has been pointed.
    pub openai_base_url: Option<Url>,
    pub config: Tree,
    /// Settings that must stay out of argv.
    pub private: Tree,
    /// The thread's variables; on exec, also those that carry its secrets.
    pub env: Environment,
    /// Blank in the model's shell.
    pub hidden: BTreeSet<String>,
    pub mark: Mark,
    pub gateway: Option<Gateway>,
    pub hooks: Option<Hooks>,
    /// The bridge's MCP server name, if the thread lends tools or has a guard.
    pub lent_server: Option<String>,
    pub redactor: Redactor,
    pub warnings: Vec<String>,
    server_names: BTreeSet<String>,
}

impl Settings {
    /// Blocks on the file system.
    pub fn new(install: &Install, options: &ThreadOptions, wire: Wire) -> Result<Self, Failure> {
        let cwd = working_directory(options.cwd.as_deref())?;
        let mut config = Tree::of_options(&options.config, &options.config_overrides)?;
        let mut user = UserConfig::read(&install.home, &cwd, &config)?;
        let private = launch::take_private(&mut config);
        let mut settings = Self {
            thread_id: options.thread_id.as_deref().map(thread_id).transpose()?,
            ephemeral: options.ephemeral,
            config,
            private,
            env: install.env.clone(),
            server_names: std::mem::take(&mut user.mcp_server_names),
            ..Self::blank(wire, cwd)
        };
        settings.set_variables(options, &user);
        settings.set_model(options);
        settings.set_gateway(options, &user, install)?;
        settings.confine(options, &user)?;
        for (name, server) in &options.mcp_servers {
            settings.add_server(name, server)?;
        }
        settings.first_turn_sandbox = settings.sandbox_for_first_turn(&user);
        settings.check_private_file_wins(&user)?;
        Ok(settings)
    }

    pub fn blank(wire: Wire, cwd: PathBuf) -> Self {
        Self {
            wire,
            cwd,
            thread_id: None,
            ephemeral: false,
            sandbox: None,
            first_turn_sandbox: None,
            provider_id: String::new(),
            openai_base_url: None,
            config: Tree::default(),
            private: Tree::default(),
            env: Environment::default(),
            hidden: BTreeSet::new(),
            mark: Mark::unique(),
            gateway: None,
            hooks: None,
            lent_server: None,
            redactor: Redactor::default(),
            warnings: Vec::new(),
            server_names: BTreeSet::new(),
        }
    }

    /// Whether the thread brings its own provider.
    pub fn carries_gateway(&self) -> bool {
        self.gateway.as_ref().is_some_and(|gateway| gateway.is_carried)
    }

    /// Keeps a variable from commands and from shell snapshots. `exclude` would replace the user's own list.
    pub fn hide(&mut self, variable: &str) {
        if self.env.get(variable).is_some() {
            self.config.set(&[SHELL, "set", variable], "");
            self.hidden.insert(variable.to_owned());
        }
    }

    fn tree(&mut self, is_private: bool) -> &mut Tree {
        if is_private { &mut self.private } else { &mut self.config }
    }

    fn set_variables(&mut self, options: &ThreadOptions, user: &UserConfig) {
        self.config.set(&[SHELL, "set", self.mark.variable()], "1");
        if self.wire == Wire::Exec {
            return;
        }
        let mut excluded = user.values.list(&[SHELL, "exclude"]).to_vec();
        for (name, value) in &options.env {
            match value {
                Some(value) => {
                    self.env.set(name, value);
                    self.config.set(&[SHELL, "set", name], value.as_str());
                }
                None if self.env.get(name).is_none() => {}
                None => {
                    // Codex refuses `exclude` beside `filters`.
                    if user.values.get(&[SHELL, "filters"]).is_some() {
                        self.config.set(&[SHELL, "filters", name], "exclude");
                    } else {
                        excluded.push(name.as_str().into());
                        self.config.set(&[SHELL, "exclude"], excluded.clone());
                    }
                    self.env.remove(name);
                }
            }
        }
    }

    fn set_model(&mut self, options: &ThreadOptions) {
        self.config.set(&["model"], options.model.clone());
        self.config.set(&["model_reasoning_effort"], options.reasoning_effort.clone());
        self.config.set(&["developer_instructions"], options.instructions.clone());
        let endless_retries = ["features", "unbounded_connection_retries"];
        if self.config.get(&endless_retries).is_none() {
            self.config.set(&endless_retries, false);
        }
    }
}

fn working_directory(cwd: Option<&Path>) -> Result<PathBuf, Failure> {
    let cwd = cwd.unwrap_or(Path::new("."));
    std::path::absolute(cwd).ok().filter(|path| path.is_dir()).ok_or_else(|| {
        Failure::config(format!("The working directory {} is not a folder. Create it, or fix cwd.", cwd.display()))
    })
}

/// Codex takes anything else for a name, and silently starts a new thread.
fn thread_id(id: &str) -> Result<String, Failure> {
    uuid::Uuid::try_parse(id).map(|id| id.to_string()).map_err(|_| {
        Failure::session(format!("The thread id {id:?} is not a UUID. Pass the threadId of an earlier turn, or none."))
    })
}
