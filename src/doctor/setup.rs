//! Works out a turn's settings as a turn would, and tells which part of them is at fault.

use std::path::Path;

use serde_json::Value;

use super::report::{Check, Id};
use crate::config::Tree;
use crate::event::ErrorCategory;
use crate::install::Install;
use crate::options::ThreadOptions;
use crate::plan::gateway::{Gateway, address, parse_providers};
use crate::plan::{Settings, UserConfig, Wire};

pub const FIX_CONFIG: &str = "Fix that setting in config.toml, or in the options.";
const FIX_PROVIDER: &str = "Fix the provider's settings.";

/// What a turn would run with.
pub struct Setup {
    pub settings: Settings,
    /// The user's config, with the options laid over it.
    pub values: Tree,
    /// False when `settings` lacks the provider, because that is at fault.
    pub has_provider: bool,
    pub has_full_access: bool,
}

impl Setup {
    /// Blocks on the file system. None means that the config itself is at fault.
    pub fn read(install: &Install, mut options: ThreadOptions, checks: &mut Vec<Check>) -> Option<Self> {
        let cwd = std::path::absolute(options.cwd.as_deref().unwrap_or(Path::new("."))).unwrap_or_default();
        // A turn would make the missing folders, and a check changes nothing.
        options.protected_paths.retain(|path| cwd.join(path).parent().is_some_and(Path::is_dir));
        // Each parses config.toml, and Codex's slowest call waits for both.
        let (user, settings) = std::thread::scope(|scope| {
            let settings = scope.spawn(|| Settings::new(install, &options, Wire::Exec));
            let user = Tree::of_options(&options.config, &options.config_overrides)
                .and_then(|config| UserConfig::read(&install.home, &cwd, &config));
            (user, settings.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let user = user.map_err(|failure| checks.push(Id::Config.fail_as(&failure, FIX_CONFIG))).ok()?;

        let selection = parse_providers(options.providers.as_ref(), &install.env)
            .and_then(|providers| Gateway::select(providers.as_ref(), &user, &install.env, |_| false));
        let settings = match &selection {
            Ok(_) => settings.map_err(|failure| checks.push(Id::Config.fail_as(&failure, FIX_CONFIG))).ok()?,
            Err(failure) => {
                let id = if failure.category == ErrorCategory::Auth { Id::Key } else { Id::Providers };
                checks.push(id.fail_as(failure, FIX_PROVIDER));
                let mut settings = Settings::blank(Wire::Exec, if cwd.is_dir() { cwd } else { ".".into() });
                (settings.env, settings.sandbox) = (install.env.clone(), options.sandbox);
                // The user's own selection may be one that the faulty provider was to replace.
                settings.config.set(&["model_provider"], "openai");
                settings
            }
        };
        let has_full_access = settings.has_full_access(&user);
        let mut setup = Self { settings, values: user.values, has_provider: selection.is_ok(), has_full_access };
        setup.values.set(&["model"], options.model);
        if setup.has_provider {
            checks.push(setup.check_provider());
            checks.extend(setup.check_key());
        }
        Some(setup)
    }

    pub fn provider_id(&self) -> &str {
        let own = self.settings.gateway.as_ref().map(|gateway| gateway.id.as_str());
        own.or(self.values.text(&["model_provider"])).unwrap_or("openai")
    }

    /// Whether requests carry the credentials of `codex login`.
    pub fn uses_login(&self) -> bool {
        match &self.settings.gateway {
            Some(gateway) => {
                gateway.key.is_none() && gateway.settings.get("requires_openai_auth") == Some(&Value::Bool(true))
            }
            None => self.provider_id() == "openai",
        }
    }

    /// Whether Codex gets the credentials from a command, or from AWS.
    pub fn fetches_key(&self) -> bool {
        let fetches = |gateway: &Gateway| ["auth", "aws"].iter().any(|name| gateway.settings.contains_key(*name));
        self.settings.gateway.as_ref().is_some_and(fetches) || self.provider_id().starts_with("amazon-bedrock")
    }

    fn check_provider(&self) -> Check {
        let id = self.provider_id();
        let selected = match self
            .settings
            .gateway
            .as_ref()
            .map(|gateway| (gateway.base_url.as_ref().map(address), &gateway.settings))
        {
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
        match &self.settings.warnings[..] {
            [] => Id::Providers.pass(selected),
            warnings => Id::Providers.warn(selected, warnings.join(" ")),
        }
    }

    fn check_key(&self) -> Option<Check> {
        let gateway = self.settings.gateway.as_ref().filter(|_| !self.uses_login())?;
        Some(Id::Key.pass(match &gateway.key {
            Some(_) => "The provider's key is set.",
            None if self.fetches_key() => "Codex fetches the provider's key itself.",
            None if gateway.headers.is_empty() => "The provider names no key, so none is sent.",
            None => "The provider names no key, so only its headers are sent.",
        }))
    }
}
