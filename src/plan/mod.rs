//! Turns a thread's options into Codex settings, once for both wires.
//!
//! [`Facts`] are read first, and that is the only I/O. A [`Plan`] is a pure function of them and never changes.

mod approvals;
mod credentials;
mod disk;
mod draft;
mod facts;
mod gateway;
pub mod hooks;
mod launch;
mod layers;
mod leftovers;
mod loopback;
mod managed;
mod params;
mod remembered;
mod remote;
mod reporting;
mod rewrites;
mod sandbox;
mod servers;
#[cfg(test)]
mod tests;
mod user;
mod variables;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use approvals::Approvals;
pub use disk::Held;
use draft::Draft;
pub use facts::Facts;
pub use gateway::{RelaySettings, Route, for_relay_alone, server_environment};
use hooks::Hooks;
use launch::PRIVATE_FILE_PREFIX;
pub use launch::unique_file_name;
pub use managed::overruled_sandbox;
pub use remote::executor_for;
use sandbox::Confinement;
pub use sandbox::{Abilities, PROFILE_WITH_PATHS};
pub use servers::{BridgeAddress, BridgeAlone, DEFAULT_BRIDGE_NAME, for_bridge_alone};

use crate::config::Tree;
use crate::event::{Failure, ModelUsage, ProviderUsed, Redactor};
use crate::executor::{Executor, Keeper};
use crate::gateway::relay::RelayAddress;
use crate::gateway::{Models, catalog};
use crate::options::{Sandbox, ThreadOptions};
use crate::process::{Environment, Mark, off_thread};

#[derive(Clone, Copy, PartialEq)]
pub enum Wire {
    /// Settings go by argv, so secrets go by variables.
    Exec,
    /// Settings go by a pipe, and the process's variables are shared by all threads.
    Server,
}

/// What surrounds a thread, apart from its options.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub wire: Wire,
    pub bridge: Option<&'a BridgeAddress>,
    pub relay: Option<&'a RelayAddress>,
    /// A file that describes the thread's model to Codex.
    pub catalog: Option<&'a Path>,
    /// Variables of a shared server in which other threads have kept a key.
    pub others_secret_variables: &'a BTreeSet<String>,
}

impl Setting<'_> {
    /// A thread with a process of its own, and no bridge or relay.
    pub fn alone(wire: Wire) -> Self {
        static NONE: BTreeSet<String> = BTreeSet::new();
        Self { wire, bridge: None, relay: None, catalog: None, others_secret_variables: &NONE }
    }
}

/// All that Codex is told about one thread.
#[non_exhaustive]
pub struct Plan {
    pub wire: Wire,
    pub cwd: PathBuf,
    pub thread_id: Option<String>,
    pub ephemeral: bool,
    pub keeps_background: bool,
    pub instructions: Option<String>,
    /// As Codex knows it.
    pub provider_id: String,
    pub route: Route,
    /// None for Codex's default.
    pub model: Option<String>,
    pub models: Models,
    /// The thread's variables; on exec, also those that carry its secrets.
    pub env: Environment,
    /// What `~` means.
    pub user_home: Option<PathBuf>,
    /// The variables that are blank in the model's shell.
    pub hidden: BTreeSet<String>,
    pub mark: Mark,
    /// If its commands run on an executor.
    pub keeper: Option<Keeper>,
    /// Whether Codex starts a program of the user's as each turn ends.
    pub has_notify: bool,
    /// The bridge's MCP server name, if the thread lends tools or has a guard.
    pub bridge_name: Option<String>,
    pub hooks: Option<Hooks>,
    pub approvals: Approvals,
    pub redactor: Redactor,
    pub warnings: Vec<String>,
    confinement: Confinement,
    config: Tree,
    /// Settings that must stay out of argv.
    private: Tree,
}

impl Plan {
    #[cfg(test)]
    pub fn new(facts: &Facts, options: &ThreadOptions, setting: Setting) -> Result<Self, Failure> {
        Self::with_route(facts, options, setting, Route::select(facts, options, setting.wire)?)
    }

    pub fn with_route(facts: &Facts, options: &ThreadOptions, setting: Setting, route: Route) -> Result<Self, Failure> {
        let thread_id = options.thread_id.as_deref().map(thread_id).transpose()?;
        let mut draft =
            Draft::new(setting.wire, facts.given.clone(), facts.env(options, setting.wire), facts.mark.clone());
        let approvals = Approvals::set(&mut draft, facts, options)?;
        set_model(&mut draft, options);
        reporting::set(&mut draft, facts)?;
        let provider_id = route.set(&mut draft, facts, setting.relay)?;
        describe_model(&mut draft, facts.model(options), &route, options, setting.catalog);
        let mut confinement = sandbox::confine(&mut draft, facts, options)?;
        let (bridge_name, hooks) = servers::add(&mut draft, facts, options, setting.bridge)?;
        leftovers::mark_servers(&mut draft, facts);
        let keeper = remote::settle(&mut draft, facts, &confinement)?;
        if keeper.is_none() && confinement.kind != Some(Sandbox::DangerFullAccess) {
            draft.mark.set_sandbox(&confinement.paths, confinement.needs.places.clone(), &draft.env);
        }
        variables::set(&mut draft, facts, options, setting.others_secret_variables);
        loopback::avoid_proxy(&mut draft, facts)?;
        managed::check_provider(&draft, facts, &provider_id)?;
        managed::check_servers(facts, options)?;
        managed::check_sandbox(&draft, facts, &confinement)?;
        if setting.wire == Wire::Exec {
            launch::check_private_file_wins(&draft, facts)?;
            // Codex makes its default home on first use, which is too late for the private file.
            confinement.needs.folders.extend(facts.missing_home.clone());
        }
        Ok(Self {
            wire: setting.wire,
            model: facts.model(options).map(str::to_owned),
            models: options.models.clone(),
            cwd: facts.disk.cwd.clone(),
            thread_id,
            ephemeral: options.ephemeral,
            keeps_background: options.keep_background,
            instructions: draft.config.text(&["developer_instructions"]).map(str::to_owned),
            provider_id,
            route,
            user_home: facts.disk.user_home.clone(),
            env: draft.env,
            hidden: draft.hidden,
            mark: draft.mark,
            keeper,
            has_notify: leftovers::has_notify(facts),
            bridge_name,
            hooks,
            approvals,
            redactor: draft.redactor,
            warnings: draft.warnings,
            confinement,
            config: draft.config,
            private: draft.private,
        })
    }

    /// Makes what the sandbox needs on disk. Call it before Codex starts the thread.
    pub async fn prepare(&self) -> Result<Held, Failure> {
        if let Some(keeper) = &self.keeper {
            let held = Held::by(keeper);
            keeper.stand_by().await?;
            return Ok(held);
        }
        if self.confinement.needs.is_empty() {
            return Ok(Held::default());
        }
        let needs = self.confinement.needs.clone();
        off_thread(move || needs.make()).await?
    }

    /// Takes charge of the sandbox's placeholders, until [`Self::release_places`].
    pub async fn reserve_places(&self) -> Result<(), Failure> {
        if let Some(keeper) = &self.keeper {
            keeper.reserve_places();
        }
        self.mark.reserve_places().await
    }

    pub async fn release_places(&self) {
        if let Some(keeper) = &self.keeper {
            return keeper.release_places().await;
        }
        // A command's sandbox may still be ending, and the host must not find its placeholders after the turn.
        if !self.mark.release_places().await && !self.keeps_background {
            self.mark.sweep().await;
        }
    }

    /// Kills the thread's commands, and all that they started.
    pub async fn sweep(&self) {
        match &self.keeper {
            Some(keeper) => keeper.sweep().await,
            None => self.mark.sweep().await,
        }
    }

    pub fn executor(&self) -> Option<&Arc<Executor>> {
        self.keeper.as_ref().map(Keeper::executor)
    }

    /// Whether the thread brings its own provider.
    pub fn carries_gateway(&self) -> bool {
        self.route.is_carried()
    }

    /// The provider that gave the `latest` reply, or else the one selected. None for OpenAI itself.
    pub fn provider_used(&self, latest: Option<&ModelUsage>) -> Option<ProviderUsed> {
        self.route.provider_used(&self.provider_id, latest.map(|used| used.provider.as_str()), &self.redactor)
    }

    /// The mode to name on the command line. None when a profile or the user's config decides.
    pub fn sandbox_mode(&self) -> Option<Sandbox> {
        self.confinement.mode
    }

    pub fn has_full_access(&self) -> bool {
        self.confinement.kind == Some(Sandbox::DangerFullAccess)
    }

    /// Whether the host has named any sandbox option.
    pub fn names_sandbox(&self) -> bool {
        self.confinement.is_named
    }

    pub fn abilities(&self) -> Abilities {
        self.confinement.abilities
    }

    /// The settings that may stand in argv.
    pub fn public_config(&self) -> &Tree {
        &self.config
    }
}

fn set_model(draft: &mut Draft, options: &ThreadOptions) {
    draft.config.set(&["model"], options.model.clone());
    draft.config.set(&["model_reasoning_effort"], options.reasoning_effort.clone());
    draft.config.set(&["developer_instructions"], options.instructions.clone());
    draft.prefer(&["features", "unbounded_connection_retries"], false);
}

fn describe_model(draft: &mut Draft, model: Option<&str>, route: &Route, options: &ThreadOptions, file: Option<&Path>) {
    draft.config.set(&["model_catalog_json"], file.map(Path::to_string_lossy));
    draft.config.set(&["model_context_window"], catalog::stated_window(model, route.chain(), &options.models));
}

/// Codex takes anything else for a name, and silently starts a new thread.
pub fn thread_id(id: &str) -> Result<String, Failure> {
    uuid::Uuid::try_parse(id).map(|id| id.to_string()).map_err(|_| {
        Failure::session(format!("The thread id {id:?} is not a UUID. Pass the threadId of an earlier turn, or none."))
    })
}
