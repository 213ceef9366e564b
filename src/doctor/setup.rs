//! Works out a turn's settings as a turn would, and tells which part of them is at fault.

use serde_json::Value;

use super::report::{Check, Id};
use crate::config::Tree;
use crate::event::{ErrorCategory, Failure};
use crate::gateway::selection::{Gateway, address};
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

    pub fn gateway(&self) -> Option<&Gateway> {
        self.plan.route.gateway.as_ref()
    }

    pub fn provider_id(&self) -> &str {
        let own = self.gateway().map(|gateway| gateway.id.as_str());
        own.or(self.values.text(&["model_provider"])).unwrap_or("openai")
    }

    /// Whether requests carry the credentials of `codex login`.
    pub fn uses_login(&self) -> bool {
        match self.gateway() {
            Some(gateway) => {
                gateway.key.is_none() && gateway.settings.get("requires_openai_auth") == Some(&Value::Bool(true))
            }
            None => self.provider_id() == "openai",
        }
    }

    /// Whether Codex gets the credentials from a command, or from AWS.
    pub fn fetches_key(&self) -> bool {
        let fetches = |gateway: &Gateway| ["auth", "aws"].iter().any(|name| gateway.settings.contains_key(*name));
        self.gateway().is_some_and(fetches) || self.provider_id().starts_with("amazon-bedrock")
    }

    fn check_provider(&self) -> Check {
        let id = self.provider_id();
        let selected = match self.gateway().map(|gateway| (gateway.base_url.as_ref().map(address), &gateway.settings)) {
            Some((Some(address), _)) => format!("Turns go to {id:?} at {address}."),
            Some((None, settings)) if settings.contains_key("base_url") => {
                let problem = format!("provider {id:?}: base_url is not an http:// or https:// address.");
                return Id::Providers.fail(problem, "Write it in full, such as \"http://localhost:4000/v1\".");
            }
            Some(_) if !self.fetches_key() => {
                let problem = format!("provider {id:?} has no base_url, so its prompts and its key go to OpenAI.");
                return Id::Providers.warn(problem, "Set base_url, unless that is what you want.");
            }
            _ => format!("Turns go to Codex's provider {id:?}."),
        };
        match &self.plan.warnings[..] {
            [] => Id::Providers.pass(selected),
            warnings => Id::Providers.warn(selected, warnings.join(" ")),
        }
    }

    fn check_key(&self) -> Option<Check> {
        let gateway = self.gateway().filter(|_| !self.uses_login())?;
        Some(Id::Key.pass(match &gateway.key {
            Some(_) => "The provider's key is set.",
            None if self.fetches_key() => "Codex fetches the provider's key itself.",
            None if gateway.headers.is_empty() => "The provider names no key, so none is sent.",
            None => "The provider names no key, so only its headers are sent.",
        }))
    }
}

/// A turn would make folders for these options, and a check changes nothing in a project.
fn for_trial(options: &ThreadOptions) -> ThreadOptions {
    let sandbox = options.sandbox.map(|mode| if mode == Sandbox::Development { Sandbox::WorkspaceWrite } else { mode });
    ThreadOptions { sandbox, protected_paths: Vec::new(), hidden_paths: Vec::new(), ..options.clone() }
}
