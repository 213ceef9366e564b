//! A relay for a Codex that the host starts itself.

use crate::config::Tree;
use crate::event::Failure;
use crate::gateway::relay::{Relay, Stored};
use crate::gateway::selection::parse_providers;
use crate::gateway::{Chain, Models, Provider, Providers, catalog};
use crate::options::RelayCall;
use crate::plan::{RelaySettings, for_relay_alone, unique_file_name};
use crate::process::ScratchFile;

pub struct RelayAlone {
    pub relay: Relay,
    pub codex: RelaySettings,
    _catalog: Option<ScratchFile>,
}

impl RelayAlone {
    /// Blocks on the file system.
    pub fn start(RelayCall { providers, models, env }: RelayCall) -> Result<Self, Failure> {
        let providers = parse_providers(providers.as_ref(), &env)?
            .ok_or_else(|| Failure::config("A relay needs a gateway. Give one in providers."))?;
        let chain = Chain::new(selected(&providers)?.gateway(&env)?, Some(&providers), &env)?;
        let relay =
            Relay::start(&chain, &models, &[], Stored::default(), &env, &std::env::current_dir().unwrap_or_default())?;
        relay.serve_always();

        // Which model Codex will be asked to use is not known here.
        let mut config = Tree::default();
        let catalog = write_catalog(&chain, &models).map_err(|error| {
            Failure::config(format!("The models cannot be written to the temporary folder: {error}."))
        })?;
        match &catalog {
            Some(file) => config.set(&["model_catalog_json"], file.path().to_string_lossy()),
            None => {
                let windows = models.keys().filter_map(|model| catalog::stated_window(Some(model), None, &models));
                config.set(&["model_context_window"], windows.min());
            }
        }
        let codex = for_relay_alone(&chain, &providers, relay.address(), config, &env);
        Ok(Self { relay, codex, _catalog: catalog })
    }
}

fn selected(providers: &Providers) -> Result<&Provider, Failure> {
    let only = providers.iter().next().filter(|_| providers.iter().count() == 1);
    let unsaid = || Failure::config("The providers do not say which one to use. Name it in model_provider.");
    providers.selected().or(only).ok_or_else(unsaid)
}

/// A catalog takes the place of Codex's own, so there is one only if a model that Codex will ask for needs it.
fn write_catalog(chain: &Chain, models: &Models) -> std::io::Result<Option<ScratchFile>> {
    let is_fallbacks = |model: &str| chain.fallbacks.iter().any(|fallback| fallback.model.as_deref() == Some(model));
    if !models.keys().any(|model| catalog::is_known(model) == Some(false) && !is_fallbacks(model)) {
        return Ok(None);
    }
    let entries = models.keys().map(|model| (model.as_str(), catalog::stated_window(Some(model), Some(chain), models)));
    let path = std::env::temp_dir().join(format!("{}.models.json", unique_file_name()));
    ScratchFile::write(path, catalog::describe(entries).into_bytes()).map(Some)
}
