//! Reads all that a plan depends on: the user's config, the variables and the file system.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::disk::Disk;
use super::layers::{Files, Layers};
use super::remote::Remote;
use super::user::UserConfig;
use super::{Wire, remembered, remote, rewrites, sandbox};
use crate::config::Tree;
use crate::event::Failure;
use crate::executor::{Executor, FileSystem};
use crate::install::Install;
use crate::options::ThreadOptions;
use crate::process::{Environment, Mark, off_thread};
use crate::protocol::request::Hook;
use crate::rpc::Client;

pub struct Facts {
    /// The `config` and `configOverrides` options.
    pub(super) given: Tree,
    pub(super) user: UserConfig,
    pub(super) disk: Disk,
    /// The variables of Codex's process.
    pub(super) process_env: Environment,
    /// The variables that the host gave in `env`, to the process or to the thread.
    pub(super) passed: BTreeSet<String>,
    /// Those that it took away there, with `undefined`.
    pub(super) removed: Vec<String>,
    /// The Codex home's `.env` file.
    pub(super) dotenv: Environment,
    /// The Codex home, if it does not exist yet.
    pub(super) missing_home: Option<PathBuf>,
    /// The Codex home on this machine. That of `disk` may be the executor's.
    pub(super) local_home: PathBuf,
    pub(super) remote: Option<Remote>,
    pub(super) mark: Mark,
    /// The hooks that Codex has besides ours. See [`Self::question_about_hooks`].
    pub hooks: Vec<Hook>,
}

/// What is read before the config's layers are known.
struct Reading {
    install: Install,
    options: ThreadOptions,
    env: Environment,
    disk: Disk,
    files: Files,
    remote: Option<Remote>,
}

enum Step {
    Done(Box<Facts>),
    MustAsk(Box<Reading>),
}

impl Facts {
    /// `codex` is the thread's app-server. Without one, the config's files are read here.
    pub async fn gather(install: &Install, options: &ThreadOptions, codex: Option<&Client>) -> Result<Self, Failure> {
        Self::gather_on(None, install, options, codex).await
    }

    /// With an `executor`, the config is still this machine's, and all that concerns commands is the far one's.
    pub async fn gather_on(
        executor: Option<&Arc<Executor>>,
        install: &Install,
        options: &ThreadOptions,
        codex: Option<&Client>,
    ) -> Result<Self, Failure> {
        let remote = match executor {
            Some(executor) => Some(Remote::reach(executor, install, options).await?),
            None => None,
        };
        let (install, options, can_ask) = (install.clone(), options.clone(), codex.is_some());
        let first = off_thread(move || {
            let reading = Reading::begin(install, options, remote)?;
            // A policy from the cloud can come at any time, and a sandbox must not be planned without it.
            let may_recall = can_ask && !sandbox::is_named(&reading.options);
            let recalled = may_recall.then(|| remembered::recall(&reading.install.program, &reading.files)).flatten();
            let layers = match recalled {
                Some(layers) => layers,
                None if can_ask => return Ok(Step::MustAsk(reading.into())),
                None => reading.files.parse()?,
            };
            reading.finish(layers).map(|facts| Step::Done(facts.into()))
        });
        let reading = match first.await?? {
            Step::Done(facts) => return Ok(*facts),
            Step::MustAsk(reading) => reading,
        };
        let answer = match codex {
            Some(codex) => Layers::ask(codex, &reading.disk.cwd).await.ok(),
            None => None,
        };
        off_thread(move || reading.finish_with(answer)).await?
    }

    /// The settings and the folder with which to ask Codex for the thread's `hooks`. None if none can matter.
    pub fn question_about_hooks(&self, is_guarded: bool) -> Option<(Vec<String>, &Path)> {
        let mut settings = Tree::default();
        for name in ["hooks", "projects"] {
            settings.set(&[name], self.given.get(&[name]).cloned());
        }
        settings.set(&["features", "hooks"], true);
        let may_rewrite = is_guarded && rewrites::may_have_any(&self.user.values);
        (may_rewrite || remote::may_strand_hooks(self)).then(|| (settings.assignments(), self.disk.cwd.as_path()))
    }

    /// The variables that a thread runs with. On exec, the process already has the thread's own.
    pub fn env(&self, options: &ThreadOptions, wire: Wire) -> Environment {
        match wire {
            Wire::Exec => self.process_env.clone(),
            Wire::Server => with_threads_own(&self.process_env, options),
        }
    }

    /// The variables of the machine on which commands run. `local` are the thread's on this one.
    pub(super) fn commands_env<'a>(&'a self, local: &'a Environment) -> &'a Environment {
        self.remote.as_ref().map_or(local, |remote| &remote.env)
    }

    pub fn cwd(&self) -> &Path {
        &self.disk.cwd
    }

    /// None for Codex's default.
    pub fn model<'a>(&'a self, options: &'a ThreadOptions) -> Option<&'a str> {
        options.model.as_deref().or(self.config().text(&["model"]))
    }

    /// The user's config, with the `config` option laid over it.
    pub fn config(&self) -> &Tree {
        &self.user.values
    }

    pub fn into_config(self) -> Tree {
        self.user.values
    }
}

impl Reading {
    fn begin(install: Install, options: ThreadOptions, remote: Option<Remote>) -> Result<Self, Failure> {
        let env = with_threads_own(&install.env, &options);
        let given = options.cwd.as_deref().unwrap_or(Path::new("."));
        let cwd = match &remote {
            Some(remote) => remote.machine.absolute(given),
            None => std::path::absolute(given).unwrap_or_default(),
        };
        // With an executor too, Codex looks here for a project's config and its trust.
        let disk = Disk::read(&FileSystem::Here, cwd, &install.home, &env);
        if !disk.has_cwd && !install.has_executor {
            let problem = format!("The working directory {} is not a folder.", given.display());
            return Err(Failure::config(format!("{problem} Create it, or fix cwd.")));
        }
        let files = Files::read(&install.home, &disk, &install.env)?;
        Ok(Self { install, options, env, disk, files, remote })
    }

    fn finish_with(self, answer: Option<(Layers, bool)>) -> Result<Facts, Failure> {
        // Codex gives no answer for a config that it refuses. The thread's start says why, if parsing does not.
        let Some((mut layers, is_from_files)) = answer else {
            let layers = self.files.parse()?;
            return self.finish(layers);
        };
        layers.requirements.mcp_servers = self.files.requirements().mcp_servers;
        // A file that changed meanwhile may not be the one that Codex read.
        // Requirements need not come from a file.
        if is_from_files
            && layers.requirements == Default::default()
            && let Ok(files) = Files::read(&self.install.home, &self.disk, &self.install.env)
            && files == self.files
        {
            remembered::remember(&self.install.program, files, layers.clone());
        }
        self.finish(layers)
    }

    fn finish(self, layers: Layers) -> Result<Facts, Failure> {
        let Self { install, options, env, mut disk, mut remote, .. } = self;
        let given = Tree::of_options(&options.config, &options.config_overrides)?;
        let user = UserConfig::new(layers, &given, &disk.project_names);
        match &mut remote {
            Some(remote) => {
                remote.has_cwd_here = disk.has_cwd;
                remote.is_only_there = !disk.has_cwd && disk.checkout.is_none();
                disk = remote.survey(&disk.cwd, &options, &user)?;
            }
            None => sandbox::survey(&mut disk, &options, &user, &env),
        }
        let mut passed = passed_names(&install, &options);
        passed.retain(|name| remote.as_ref().is_none_or(|remote| !remote.kept_here.contains(name)));
        let (passed, removed): (Vec<_>, _) = passed.into_iter().partition(|name| env.get(name).is_some());
        // Windows knows no case in their names, and `Environment` spells them in capitals there.
        let passed =
            Environment::from_iter(passed.iter().map(|name| (name, ""))).iter().map(|(name, _)| name.clone()).collect();
        let mut dotenv = Environment::default();
        dotenv.lay_over(&install.home.join(".env"));
        let missing_home = Some(install.home.clone()).filter(|home| !home.exists());
        Ok(Facts {
            given,
            user,
            disk,
            process_env: install.env,
            passed,
            removed,
            dotenv,
            missing_home,
            local_home: install.home,
            remote,
            mark: Mark::unique(),
            hooks: Vec::new(),
        })
    }
}

/// The variables that the host has set, removed or named for commands.
pub(super) fn passed_names(install: &Install, options: &ThreadOptions) -> BTreeSet<String> {
    let sent = options.send_env.iter().filter(|name| install.env.get(name).is_some());
    install.passed.iter().chain(options.env.keys()).chain(sent).cloned().collect()
}

fn with_threads_own(process_env: &Environment, options: &ThreadOptions) -> Environment {
    let mut env = process_env.clone();
    for (name, value) in &options.env {
        match value {
            Some(value) => env.set(name, value),
            None => env.remove(name),
        }
    }
    env
}
