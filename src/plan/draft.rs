//! The settings and variables that the parts of a plan write while it is built.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Wire;
use crate::config::{Tree, toml_literal};
use crate::event::{Failure, Redactor, Secret};
use crate::gateway::address::may_hold_secret;
use crate::process::{Environment, Mark};

pub const SHELL: &str = "shell_environment_policy";

pub struct Draft {
    pub wire: Wire,
    pub config: Tree,
    /// Settings that must stay out of argv.
    pub private: Tree,
    pub env: Environment,
    pub hidden: BTreeSet<String>,
    pub mark: Mark,
    pub redactor: Redactor,
    pub warnings: Vec<String>,
}

impl Draft {
    /// `config` is what the host gave as `config` and `configOverrides`.
    pub fn new(wire: Wire, mut config: Tree, env: Environment, mark: Mark) -> Self {
        let private = take_private(&mut config);
        let (hidden, redactor, warnings) = Default::default();
        Self { wire, config, private, env, hidden, mark, redactor, warnings }
    }

    /// Sets a value that the thread depends on, and refuses a host's `config` that says otherwise.
    pub fn require(&mut self, path: &[&str], value: impl Into<Value>, reason: &str) -> Result<(), Failure> {
        let value = value.into();
        if self.config.get(path).or(self.private.get(path)).is_some_and(|given| *given != value) {
            let (name, value) = (path.join("."), toml_literal(&value));
            return Err(Failure::config(format!("{name} must be {value}, because {reason}. Remove it from config.")));
        }
        self.config.set(path, value);
        Ok(())
    }

    /// Sets a value, unless the host's `config` has.
    pub fn prefer(&mut self, path: &[&str], value: impl Into<Value>) {
        if self.config.get(path).is_none() {
            self.config.set(path, value);
        }
    }

    pub fn tree(&mut self, is_private: bool) -> &mut Tree {
        if is_private { &mut self.private } else { &mut self.config }
    }

    /// Keeps a variable from commands and from shell snapshots. `exclude` would replace the user's own list.
    pub fn hide(&mut self, variable: &str) {
        if self.env.get(variable).is_none() {
            return;
        }
        self.hidden.insert(variable.to_owned());
        // A value that the host's `config` gives to commands takes the secret's place just as well.
        if self.private.get(&[SHELL, "set", variable]).is_none() {
            self.config.set(&[SHELL, "set", variable], "");
        }
    }

    /// Codex otherwise writes each thread's variables to a file in its home that every user can read.
    pub fn keep_shell_snapshot_in_memory(&mut self, user: &Tree) {
        let is_off = self.config.get(&["features", "shell_snapshot"]) == Some(&Value::Bool(false));
        if !is_off && user.get(&["features", "shell_snapshot_v2"]).is_none() {
            self.config.set(&["features", "shell_snapshot_v2"], true);
            self.prefer(&["suppress_unstable_features_warning"], true);
        }
    }

    /// Without a snapshot, a profile would export again the variables that are kept from commands.
    pub fn skip_shell_profile(&mut self) {
        self.prefer(&["features", "shell_snapshot"], false);
        self.prefer(&["allow_login_shell"], false);
    }

    /// Adds headers to a provider's or an MCP server's `table`, with their values out of argv.
    pub fn carry_headers(&mut self, table: &mut Value, headers: impl IntoIterator<Item = (String, Secret)>) {
        for (name, value) in headers {
            if self.wire == Wire::Exec && !value.expose().is_empty() {
                table["env_http_headers"][name] = self.secret_variable(&value).into();
            } else {
                table["http_headers"][name] = value.expose().into();
            }
        }
    }

    /// The name of a new variable that gives `secret` to Codex, and not to its commands.
    pub fn secret_variable(&mut self, secret: &Secret) -> String {
        // With the mark in it, so that two bridges can serve one Codex.
        let variable = format!("{}_SECRET_{}", self.mark.variable(), self.hidden.len());
        self.env.set(&variable, secret.expose());
        self.hide(&variable);
        variable
    }
}

/// Takes the parts in which people put secrets out of the `config` option.
fn take_private(config: &mut Tree) -> Tree {
    let mut private =
        Tree(["model_providers", "otel"].iter().filter_map(|name| config.0.shift_remove_entry(*name)).collect());
    let shell = config.0.get_mut(SHELL).and_then(Value::as_object_mut);
    shell.and_then(|shell| shell.shift_remove("set")).into_iter().for_each(|set| private.set(&[SHELL, "set"], set));
    for (name, server) in config.0.get_mut("mcp_servers").and_then(Value::as_object_mut).into_iter().flatten() {
        let Some(server) = server.as_object_mut() else { continue };
        server.retain(|key, value| {
            let is_public = match value.as_str() {
                Some(url) if key == "url" => url::Url::parse(url).is_ok_and(|url| !may_hold_secret(&url)),
                _ => key != "bearer_token" && key != "args" && !value.is_object(),
            };
            if !is_public {
                private.set(&["mcp_servers", name, key], value.take());
            }
            is_public
        });
    }
    private
}
