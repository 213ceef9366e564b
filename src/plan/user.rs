//! What the user's own config files say, as far as our settings must fit around it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::config::Tree;
use crate::config::read_values;
use crate::event::Failure;

/// A repository cannot choose where prompts go.
const NOT_FOR_PROJECTS: [&str; 4] = ["model_provider", "model_providers", "openai_base_url", "projects"];

pub struct UserConfig {
    /// The system's file, config.toml, a trusted project's files and the `config` option, merged in that order.
    pub values: Tree,
    /// None if the user has not said.
    pub trusts_project: Option<bool>,
    /// A trusted project's files alone.
    pub project: Tree,
    /// From every file, trusted or not.
    pub mcp_server_names: BTreeSet<String>,
}

impl UserConfig {
    pub fn read(home: &Path, cwd: &Path, config: &Tree) -> Result<Self, Failure> {
        let path = home.join("config.toml");
        let own = read_values(&path).map_err(|error| {
            Failure::config(format!("{} cannot be used: {error}. Fix or remove it.", path.display()))
        })?;
        // Codex reports the faults of the other files, where it reads them at all.
        let lenient = |path: &Path| Tree(read_values(path).ok().flatten().unwrap_or_default());
        let mut values = if cfg!(unix) { lenient(Path::new("/etc/codex/config.toml")) } else { Tree::default() };
        lay(&mut values, Tree(own.unwrap_or_default()));

        let depth = cwd.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
        let folders: Vec<_> = cwd.ancestors().take(depth + 1).collect();
        let trust = |folder: PathBuf| {
            let path = ["projects", folder.to_str()?, "trust_level"];
            config.text(&path).or(values.text(&path))
        };
        let owners = [cwd.to_owned(), folders[depth].to_owned()].into_iter().chain(main_repository(folders[depth]));
        let mut spellings = owners.flat_map(|folder| dunce::canonicalize(&folder).into_iter().chain([folder]));
        let trusts_project = spellings.find_map(trust).map(|level| level == "trusted");

        let (mut trusted, mut mcp_server_names) = (Tree::default(), BTreeSet::new());
        for folder in folders.iter().rev().map(|folder| folder.join(".codex")).filter(|folder| folder != home) {
            let mut project = lenient(&folder.join("config.toml"));
            mcp_server_names.extend(server_names(&project));
            if trusts_project == Some(true) {
                project.0.retain(|key, _| !NOT_FOR_PROJECTS.contains(&key.as_str()));
                lay(&mut trusted, project);
            }
        }
        lay(&mut values, trusted.clone());
        lay(&mut values, config.clone());
        mcp_server_names.extend(server_names(&values));
        Ok(Self { values, trusts_project, project: trusted, mcp_server_names })
    }

    pub fn provider_id(&self) -> &str {
        self.values.text(&["model_provider"]).unwrap_or("openai")
    }
}

/// A layer's sandbox mode takes the place of a lower layer's permission profile.
fn lay(lower: &mut Tree, upper: Tree) {
    if upper.get(&["sandbox_mode"]).is_some() {
        lower.0.shift_remove("default_permissions");
    }
    lower.lay(upper);
}

/// A linked worktree has the trust of its repository.
fn main_repository(worktree: &Path) -> Option<PathBuf> {
    let pointer = Some(worktree.join(".git")).filter(|path| path.is_file())?;
    let git_dir = worktree.join(std::fs::read_to_string(pointer).ok()?.strip_prefix("gitdir:")?.trim());
    let worktrees = git_dir.parent().filter(|folder| folder.ends_with("worktrees"))?;
    Some(worktrees.parent()?.parent()?.to_owned())
}

fn server_names(config: &Tree) -> impl Iterator<Item = String> {
    config
        .get(&["mcp_servers"])
        .and_then(|servers| servers.as_object())
        .into_iter()
        .flat_map(|table| table.keys().cloned())
}
