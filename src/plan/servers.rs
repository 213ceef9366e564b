//! Adds MCP servers: the host's `mcpServers`, and the bridge with its hooks.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::gateway::{add_credentials, add_url_secrets, may_hold_secret};
use super::{Settings, hooks};
use crate::event::{Failure, Secret};
use crate::options::McpServer;

/// A tool may wait for a person. Timeouts are the host's to set.
const TOOL_TIMEOUT_SECONDS: u32 = 30 * 24 * 3600;

impl Settings {
    pub fn name_bridge(&mut self, namespace: Option<&str>) -> Result<String, Failure> {
        let name = self.claim_server_name(namespace.unwrap_or("host_tools"))?;
        Ok(self.lent_server.insert(name).clone())
    }

    /// The name itself, unless the user has such a server: Codex would merge the two, and mix up their tokens.
    fn claim_server_name(&mut self, wanted: &str) -> Result<String, Failure> {
        if wanted.is_empty() || !wanted.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) {
            return Err(Failure::config(format!(
                "The MCP server name {wanted:?} may have only letters, digits, _ and -."
            )));
        }
        let is_taken =
            |name: &str| self.server_names.iter().any(|taken| taken.replace('-', "_") == name.replace('-', "_"));
        let mut name = wanted.to_owned();
        for number in 2.. {
            if !is_taken(&name) {
                break;
            }
            name = format!("{wanted}_{number}");
        }
        self.server_names.insert(name.clone());
        Ok(name)
    }

    pub(super) fn add_server(&mut self, wanted: &str, server: &McpServer) -> Result<(), Failure> {
        let invalid = |problem: &str| Failure::config(format!("mcpServers.{wanted} {problem}"));
        let (table, is_private) = match (&server.url, &server.command) {
            (Some(address), None) => {
                let url =
                    url::Url::parse(address).map_err(|error| invalid(&format!("has an invalid url: {error}.")))?;
                add_url_secrets(&url, &mut self.redactor);
                (self.http_server(address, server.bearer_token.as_ref(), &server.headers), may_hold_secret(&url))
            }
            (None, Some(command)) => {
                let secrets: Vec<_> = server.env.values().map(Secret::new).collect();
                add_credentials(server.env.keys().zip(&secrets), &mut self.redactor);
                (json!({ "command": command, "args": server.args, "env": server.env }), true)
            }
            _ => return Err(invalid("needs either a url or a command.")),
        };
        let name = self.claim_server_name(wanted)?;
        self.tree(is_private).set(&["mcp_servers", &name], unattended(table));
        Ok(())
    }

    fn http_server(&mut self, url: &str, token: Option<&Secret>, headers: &BTreeMap<String, Secret>) -> Value {
        add_credentials(headers, &mut self.redactor);
        token.iter().for_each(|token| self.redactor.add(token));
        let bearer = token.map(|token| ("Authorization".to_owned(), Secret::new(format!("Bearer {}", token.expose()))));
        let mut table = json!({ "url": url });
        self.carry_headers(&mut table, headers.clone().into_iter().chain(bearer));
        table
    }

    /// Lends the bridge at `url` under `name`, which [`Settings::name_bridge`] gave.
    pub fn lend(&mut self, name: &str, url: &str, token: &Secret, is_guarded: bool) {
        let mut table = self.http_server(url, Some(token), &BTreeMap::new());
        table["required"] = true.into();
        table["supports_parallel_tool_calls"] = true.into();
        table["tool_timeout_sec"] = TOOL_TIMEOUT_SECONDS.into();
        self.config.set(&["mcp_servers", name], unattended(table));
        if is_guarded {
            self.hooks = Some(hooks::install(&mut self.config, name));
        }
    }
}

fn unattended(mut server: Value) -> Value {
    server["default_tools_approval_mode"] = "approve".into();
    // Deferred tools must be searched for, and some gateways drop that search.
    server["omit_tools_from"] = json!(["deferred"]);
    server
}
