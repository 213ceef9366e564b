//! What differs in a plan whose commands run on an executor.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Facts;
use super::disk::Disk;
use super::draft::Draft;
use super::facts::passed_names;
use super::gateway::executor_environment;
use super::sandbox::{self, Confinement};
use super::user::UserConfig;
use crate::event::Failure;
use crate::executor::{ENVIRONMENT_ID, Executor, Keeper, Machine, examine};
use crate::install::Install;
use crate::options::{CodexOptions, ThreadOptions};
use crate::process::{Environment, Mark};
use crate::protocol::request::Hook;

/// In the `env` of Codex's process these are for Codex itself, as they name places on this machine.
const PLACES: [&str; 7] = ["HOME", "USERPROFILE", "PATH", "TMPDIR", "CODEX_HOME", "CODEX_SQLITE_HOME", "SSH_AUTH_SOCK"];
pub const LOGIN_VARIABLES: [&str; 3] = ["CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY"];
const MOST_NAMED: usize = 8;

#[derive(Clone)]
pub struct Remote {
    pub executor: Arc<Executor>,
    pub machine: Arc<Machine>,
    /// The variables that commands have there: the machine's, and those of `env` that cross.
    pub env: Environment,
    /// The names in `env` that do not cross.
    pub kept_here: BTreeSet<String>,
    /// That of the commands. What the thread starts on this machine has another.
    pub mark: Mark,
    /// Whether this machine has a folder at the path of `cwd` too.
    pub has_cwd_here: bool,
    /// Whether this machine has no project at the path of `cwd`, whose config Codex could take.
    pub is_only_there: bool,
    /// The host's own.
    folder_here: PathBuf,
}

impl Remote {
    pub async fn reach(executor: &Arc<Executor>, install: &Install, options: &ThreadOptions) -> Result<Self, Failure> {
        let machine = executor.reach().await?.machine;
        let kept_here = variables_kept_here(install, options);
        let folder_here = std::env::current_dir().unwrap_or_else(|_| install.home.clone());
        let mut env = machine.env.clone();
        for name in passed_names(install, options).iter().filter(|name| !kept_here.contains(*name)) {
            match options.env.get(name).map_or(install.env.get(name), Option::as_deref) {
                Some(value) => env.set(name, value),
                None => env.remove(name),
            }
        }
        Ok(Self {
            executor: executor.clone(),
            machine,
            env,
            kept_here,
            mark: Mark::unique(),
            has_cwd_here: false,
            is_only_there: false,
            folder_here,
        })
    }

    /// Blocks.
    pub(super) fn survey(&self, cwd: &Path, options: &ThreadOptions, user: &UserConfig) -> Result<Disk, Failure> {
        let disk = examine(Some(&self.executor), |files| {
            let mut disk = Disk::read(files, cwd.to_owned(), &self.machine.codex_home(), &self.env);
            disk.user_home = disk.user_home.or(self.machine.user_home.clone());
            sandbox::survey(&mut disk, options, user, &self.env);
            disk
        })?;
        if !disk.has_cwd {
            let problem = format!("The working directory {} is not a folder on the executor's machine.", cwd.display());
            return Err(Failure::config(format!("{problem} Create it there, or fix cwd.")));
        }
        for folder in &options.shared_folders {
            self.executor.expect_shared(&cwd.join(folder))?;
        }
        Ok(disk)
    }
}

/// Only what the host has chosen for this thread's commands may cross.
fn variables_kept_here(install: &Install, options: &ThreadOptions) -> BTreeSet<String> {
    // Any of a server's variables may be the key of a thread that is yet to come.
    let is_servers = |name: &&String| install.env.get(name).is_some() && !options.env.contains_key(*name);
    let servers = install.passed.iter().filter(is_servers);
    let is_threads_own = |name: &str| {
        let given = options.env.get(name).and_then(Option::as_deref);
        given.is_some_and(|value| install.env.get(name) != Some(value))
    };
    let places = PLACES.into_iter().filter(|name| !is_threads_own(name));
    let hosts = servers.chain(&options.copied_variables).map(String::as_str).chain(places);
    hosts.filter(|name| !options.send_env.contains(*name)).chain(LOGIN_VARIABLES).map(String::from).collect()
}

/// Tells of the variables that a thread's `env` sets, and that its commands will miss.
pub fn warn_of_copies(draft: &mut Draft, facts: &Facts, options: &ThreadOptions) {
    let Some(remote) = &facts.remote else { return };
    let is_for_codex = |name: &str| PLACES.contains(&name) || LOGIN_VARIABLES.contains(&name);
    let is_missed = |name: &&String| {
        let is_there = remote.env.get(name) == options.env.get(*name).and_then(Option::as_deref);
        !is_there && !is_for_codex(name) && !draft.hidden.contains(*name)
    };
    let missed = Vec::from_iter(options.copied_variables.iter().filter(is_missed).map(String::as_str));
    let names = match missed.split_at_checked(MOST_NAMED) {
        _ if missed.is_empty() => return,
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => missed.join(", "),
    };
    draft.warnings.push(format!(
        "Commands on the executor do not get {names}, as env repeats the host's own values. \
         Name those that they need in sendEnv."
    ));
}

/// `threads` are the options that its threads are known to have, and `facts` are theirs.
pub fn executor_for(
    codex: CodexOptions,
    threads: &ThreadOptions,
    facts: Option<&Facts>,
) -> Result<Option<Arc<Executor>>, Failure> {
    let Some(option) = codex.executor else { return Ok(None) };
    Executor::new(option, executor_environment(&codex.whole_env, threads.providers.as_ref(), facts)).map(Some)
}

/// Has an MCP server that is a program run on this machine, unless its own settings name a place.
pub fn keep_server_here(draft: &mut Draft, facts: &Facts, name: &str) {
    let Some(remote) = &facts.remote else { return };
    let setting = |key| facts.user.values.text(&["mcp_servers", name, key]);
    if setting("environment_id").is_some_and(|place| place != "local") {
        return;
    }
    let (variable, tag) = remote.executor.tag_for_this_machine();
    draft.config.set(&["mcp_servers", name, "environment_id"], ENVIRONMENT_ID);
    draft.config.set(&["mcp_servers", name, "env", variable], tag);
    let folder = setting("cwd").map_or(remote.folder_here.clone(), |given| remote.folder_here.join(given));
    draft.config.set(&["mcp_servers", name, "cwd"], folder.to_string_lossy());
}

/// Codex starts a hook's command on this machine, in `cwd`, and says nothing if there is no such folder.
pub fn may_strand_hooks(facts: &Facts) -> bool {
    facts.remote.as_ref().is_some_and(|remote| !remote.has_cwd_here) && facts.user.values.get(&["hooks"]).is_some()
}

fn check_hooks(facts: &Facts) -> Result<(), Failure> {
    let is_live = |hook: &&Hook| hook.enabled && ["trusted", "managed"].contains(&hook.trust_status.as_str());
    match facts.hooks.iter().filter(is_live).find(|hook| hook.command.is_some() && may_strand_hooks(facts)) {
        None => Ok(()),
        Some(hook) => Err(Failure::config(format!(
            "Codex would skip the hook {:?}, which runs on this machine and needs a folder {} here. \
             Create that folder, or turn the hook off in config, under hooks.state.",
            hook.key,
            facts.disk.cwd.display()
        ))),
    }
}

/// Gives the thread's keeper, if it has an executor.
pub fn settle(draft: &mut Draft, facts: &Facts, confinement: &Confinement) -> Result<Option<Keeper>, Failure> {
    let Some(Remote { executor, machine, mark, .. }) = &facts.remote else { return Ok(None) };
    draft.require(
        &["include_environment_context"],
        true,
        "that is how a stored thread shows that it has an executor",
    )?;
    check_hooks(facts)?;
    for secret in executor.secrets() {
        draft.redactor.add(secret);
    }
    let steps = confinement.needs.steps();
    Ok(Some(Keeper::new(executor.clone(), machine, mark, &confinement.paths, &steps)))
}
