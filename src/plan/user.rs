//! What the user's own config says, as far as our settings must fit around it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::layers::Layers;
use crate::config::Tree;
use crate::protocol::config::Requirements;

/// A repository cannot choose where prompts go.
const NOT_FOR_PROJECTS: [&str; 4] = ["model_provider", "model_providers", "openai_base_url", "projects"];

pub struct UserConfig {
    /// The system's config, the user's, a trusted project's, the `config` option and managed settings, in that order.
    pub values: Tree,
    /// None if the user has not said.
    pub trusts_project: Option<bool>,
    /// A trusted project's files alone.
    pub project: Tree,
    /// An administrator's settings alone, which rank above a thread's own.
    pub managed: Tree,
    pub requirements: Requirements,
    /// From every layer, trusted or not.
    pub mcp_server_names: BTreeSet<String>,
}

impl UserConfig {
    /// `given` is the `config` option, which may itself trust the project.
    pub fn new(layers: Layers, given: &Tree, project_names: &[PathBuf]) -> Self {
        let mut values = Tree::default();
        for layer in layers.own {
            lay(&mut values, layer);
        }
        let trust = |folder: &PathBuf| {
            let path = ["projects", folder.to_str()?, "trust_level"];
            given.text(&path).or(values.text(&path))
        };
        let trusts_project = project_names.iter().find_map(trust).map(|level| level == "trusted");

        let mut mcp_server_names: BTreeSet<_> = layers.projects.iter().flat_map(server_names).collect();
        let mut project = Tree::default();
        if trusts_project == Some(true) {
            for mut layer in layers.projects {
                layer.0.retain(|key, _| !NOT_FOR_PROJECTS.contains(&key.as_str()));
                lay(&mut project, layer);
            }
        }
        lay(&mut values, project.clone());
        lay(&mut values, given.clone());
        lay(&mut values, layers.managed.clone());
        mcp_server_names.extend(server_names(&values));
        Self {
            values,
            trusts_project,
            project,
            managed: layers.managed,
            requirements: layers.requirements,
            mcp_server_names,
        }
    }
}

/// A layer's sandbox mode takes the place of a lower layer's permission profile.
fn lay(lower: &mut Tree, upper: Tree) {
    if upper.get(&["sandbox_mode"]).is_some() {
        lower.0.shift_remove("default_permissions");
    }
    if lower.0.is_empty() {
        *lower = upper;
    } else {
        lower.lay(upper);
    }
}

fn server_names(config: &Tree) -> impl Iterator<Item = String> {
    let servers = config.get(&["mcp_servers"]).and_then(|servers| servers.as_object());
    servers.into_iter().flat_map(|table| table.keys().cloned())
}
