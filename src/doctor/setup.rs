//! Works out a turn's settings as a turn would, and tells which part of them is at fault.

use super::report::{Check, Id};
use crate::config::Tree;
use crate::event::{ErrorCategory, Failure};
use crate::gateway::selection::{Selection, Way};
use crate::install::Install;
use crate::options::{Sandbox, ThreadOptions};
use crate::plan::{Facts, Plan, Route, Setting, Wire};

pub const FIX_CONFIG: &str = "Fix that setting in config.toml, or in the options.";
const FIX_PROVIDER: &str = "Fix the provider's settings.";

/// What a turn would run with.
pub struct Setup {
    pub plan: Plan,
    /// What the sandbox is tried with.
    pub trial: Plan,
    /// The user's config, with the options laid over it.
    pub values: Tree,
    /// False when `plan` lacks the provider, because that is at fault.
    pub has_provider: bool,
}

impl Setup {
    /// None means that the config itself is at fault.
    pub async fn read(install: &Install, options: ThreadOptions, checks: &mut Vec<Check>) -> Option<Self> {
        match Self::plan(install, options, checks).await {
            Ok(setup) if setup.has_provider => {
                checks.push(setup.check_provider());
                checks.extend(setup.check_key());
                Some(setup)
            }
            Ok(setup) => Some(setup),
            Err(failure) => {
                checks.push(Id::Config.fail_as(&failure, FIX_CONFIG));
                None
            }
        }
    }

    async fn plan(install: &Install, options: ThreadOptions, checks: &mut Vec<Check>) -> Result<Self, Failure> {
        let facts = Facts::gather(install, &options, None).await?;
        let route = Route::select(&facts, &options, Wire::Exec);
        let has_provider = route.is_ok();
        let route = route.unwrap_or_else(|failure| {
            let id = if failure.category == ErrorCategory::Auth { Id::Key } else { Id::Providers };
            checks.push(id.fail_as(&failure, FIX_PROVIDER));
            Route::to_openai()
        });
        let setting = Setting::alone(Wire::Exec);
        let trial = Plan::with_route(&facts, &for_trial(&options), setting, route.clone())?;
        let plan = Plan::with_route(&facts, &options, setting, route)?;
        let mut values = facts.into_config();
        values.set(&["model"], options.model);
        Ok(Self { plan, trial, values, has_provider })
    }

    pub fn selection(&self) -> Option<&Selection> {
        self.plan.route.selection.as_ref()
    }

    pub fn provider_id(&self) -> &str {
        self.selection().map(Selection::id).or(self.values.text(&["model_provider"])).unwrap_or("openai")
    }

    /// Whether requests carry the credentials of `codex login`.
    pub fn uses_login(&self) -> bool {
        self.selection().map_or(self.provider_id() == "openai", Selection::uses_login)
    }

    /// Whether Codex gets the credentials from a command, a sign-in or AWS.
    pub fn fetches_key(&self) -> bool {
        match self.selection().map(|selection| &selection.way) {
            Some(Way::Direct(direct)) => {
                ["auth", "aws", "gateway_oauth"].iter().any(|name| direct.settings.contains_key(*name))
            }
            Some(Way::Relayed(_)) => false,
            None => self.provider_id().starts_with("amazon-bedrock"),
        }
    }

    fn check_provider(&self) -> Check {
        let id = self.provider_id();
        let mut selected = match self.selection().map(Selection::address) {
            Some(Some(address)) => format!("Turns go to {id:?} at {}.", address.public()),
            Some(None) if !self.fetches_key() => {
                let problem = format!("provider {id:?} has no base_url, so its prompts and its key go to OpenAI.");
                return Id::Providers.warn(problem, "Set base_url, unless that is what you want.");
            }
            _ => format!("Turns go to Codex's provider {id:?}."),
        };
        for fallback in self.plan.route.chain().into_iter().flat_map(|chain| &chain.fallbacks) {
            let gateway = &fallback.gateway;
            selected.push_str(&format!(" Next comes {:?} at {}.", gateway.id, gateway.address.public()));
        }
        match &self.plan.warnings[..] {
            [] => Id::Providers.pass(selected),
            warnings => Id::Providers.warn(selected, warnings.join(" ")),
        }
    }

    fn check_key(&self) -> Option<Check> {
        let credentials = self.selection().filter(|_| !self.uses_login())?.credentials();
        Some(Id::Key.pass(match &credentials.key {
            Some(_) => "The provider's key is set.",
            None if self.fetches_key() => "Codex fetches the provider's key itself.",
            None if credentials.headers.is_empty() => "The provider names no key, so none is sent.",
            None => "The provider names no key, so only its headers are sent.",
        }))
    }
}

/// A turn would make folders for these options, and a check changes nothing in a project.
fn for_trial(options: &ThreadOptions) -> ThreadOptions {
    let sandbox = options.sandbox.map(|mode| if mode == Sandbox::Development { Sandbox::WorkspaceWrite } else { mode });
    ThreadOptions { sandbox, protected_paths: Vec::new(), hidden_paths: Vec::new(), ..options.clone() }
}
