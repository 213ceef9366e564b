//! Turns a thread's options into Codex settings, once for both wires.

mod access;
pub mod gateway;
pub mod hooks;
mod launch;
mod sandbox;
mod servers;
mod tree;
mod user;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gateway::Gateway;
use hooks::Hooks;
pub use launch::unique_file_name;
use serde_json::Value;
pub use tree::Tree;
pub use user::UserConfig;

use super::Install;
use super::options::{Sandbox, ThreadOptions};
use crate::config::Providers;
use crate::event::{Failure, Redactor, Secret};
use crate::process::{Environment, Mark};

/// Codex deep-merges same-name providers, which would send the user's old token to this URL.
/// It also pins a thread to its provider's id, so the id never changes.
pub const PROVIDER_ID: &str = "codex-host";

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

    /// Whether the thread brings its own provider, under [`PROVIDER_ID`].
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

    fn set_gateway(&mut self, options: &ThreadOptions, user: &UserConfig, install: &Install) -> Result<(), Failure> {
        let providers = gateway::parse_providers(options.providers.as_ref(), &self.env)?;
        providers.iter().try_for_each(|providers| self.check_config_agrees(providers))?;
        // The variable may hold keys even when the option has taken its place.
        let unused = options.providers.as_ref().and_then(|_| gateway::parse_providers(None, &self.env).ok().flatten());
        for given in [&providers, &unused] {
            gateway::secret_variables(given.as_ref(), user).iter().for_each(|variable| self.hide(variable));
        }
        // For the user's own provider, Codex prefers this file's value to the variable's.
        let mut dotenv = Environment::default();
        dotenv.lay_over(&install.home.join(".env"));
        for value in self.hidden.iter().flat_map(|name| [self.env.get(name), dotenv.get(name)]).flatten() {
            self.redactor.add(&Secret::new(value));
        }

        let is_threads_own = |variable: &str| self.env.get(variable) != install.env.get(variable);
        let gateway = Gateway::select(providers.as_ref(), user, &self.env, is_threads_own)?;
        if let Some(gateway) = &gateway {
            gateway.add_secrets_to(&mut self.redactor);
            if gateway.is_carried {
                self.carry(gateway, user)?;
            }
        }
        self.gateway = gateway;
        let is_used = self.carries_gateway();
        self.provider_id = if is_used { PROVIDER_ID } else { user.provider_id() }.to_owned();
        self.warnings.extend(providers.iter().flat_map(|providers| provider_warnings(providers, is_used)));
        Ok(())
    }

    /// Either could be what the host meant, and a guess would send the prompt to the wrong gateway.
    fn check_config_agrees(&self, providers: &Providers) -> Result<(), Failure> {
        let Some(selected) = providers.selected().map(|provider| provider.id.as_str()) else { return Ok(()) };
        let conflict = match self.config.text(&["model_provider"]) {
            Some(other) if other != selected => format!("model_provider to {other:?}"),
            _ if self.private.get(&["model_providers", selected]).is_some() => format!("model_providers.{selected}"),
            _ => return Ok(()),
        };
        Err(Failure::config(format!(
            "The providers select {selected:?}, but config sets {conflict}. Say it in one place."
        )))
    }

    fn carry(&mut self, gateway: &Gateway, user: &UserConfig) -> Result<(), Failure> {
        if user.values.get(&["model_providers", PROVIDER_ID]).is_some() {
            let message = format!("The provider id {PROVIDER_ID:?} is reserved. Rename it in config.toml.");
            return Err(Failure::config(message));
        }
        let mut table = Value::Object(gateway.settings.clone());
        match (&gateway.key, self.wire) {
            (Some(key), Wire::Exec) => table["env_key"] = self.secret_variable(key).into(),
            (Some(key), Wire::Server) => table["experimental_bearer_token"] = key.expose().into(),
            (None, _) => {}
        }
        self.carry_headers(&mut table, gateway.headers.clone());
        self.tree(gateway.is_private).set(&["model_providers", PROVIDER_ID], table);
        // Apart from the table, so that losing the table is an error and not a fall back to another provider.
        self.config.set(&["model_provider"], PROVIDER_ID);
        Ok(())
    }

    fn carry_headers(&mut self, table: &mut Value, headers: impl IntoIterator<Item = (String, Secret)>) {
        for (name, value) in headers {
            if self.wire == Wire::Exec && !value.expose().is_empty() {
                table["env_http_headers"][name] = self.secret_variable(&value).into();
            } else {
                table["http_headers"][name] = value.expose().into();
            }
        }
    }

    fn secret_variable(&mut self, secret: &Secret) -> String {
        let variable = format!("CODEX_HOST_SECRET_{}", self.hidden.len());
        self.env.set(&variable, secret.expose());
        self.hide(&variable);
        variable
    }
}

fn provider_warnings(providers: &Providers, is_used: bool) -> impl Iterator<Item = String> {
    let skipped = providers
        .skipped()
        .iter()
        .map(|name| format!("The provider {name} was skipped: it needs a name and an object."));
    let unused =
        "No provider that was given is selected, so the user's own selection stands. Add model_provider to use one.";
    skipped.chain((!is_used).then(|| unused.to_owned()))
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
