//! What a thread needs in order to reach its model: a relay, and a catalog if Codex does not know the model.

use std::sync::Arc;

use crate::doctor::bundled_models;
use crate::event::Failure;
use crate::gateway::client::Client;
use crate::gateway::relay::{Relay, Stored};
use crate::gateway::{catalog, price};
use crate::install::Install;
use crate::options::ThreadOptions;
use crate::plan::{Facts, Route, Wire, unique_file_name};
use crate::process::{ScratchFile, off_thread};
use crate::stored::rollout::Rollout;
use crate::stored::transcript;

/// It lives as long as its thread.
#[derive(Clone, Default)]
pub struct Uplink {
    /// None when Codex reaches the provider by itself.
    pub relay: Option<Arc<Relay>>,
    pub catalog: Option<Arc<ScratchFile>>,
}

impl Uplink {
    pub async fn open(
        install: &Install,
        facts: &Facts,
        options: &ThreadOptions,
        route: &Route,
        wire: Wire,
    ) -> Result<Self, Failure> {
        price::load_ahead(facts.model(options), route.chain().map(|chain| chain.first.address.url()));
        let Some(chain) = route.chain() else { return Ok(Self::default()) };
        let stored = stored(install, options, route);
        let relay =
            Relay::start(chain, &options.models, &route.known_keys, stored, &facts.env(options, wire), facts.cwd())?;
        let mut uplink = Self { relay: Some(relay.into()), catalog: None };

        let has_own_catalog = facts.config().get(&["model_catalog_json"]).is_some();
        let Some(model) = facts.model(options).filter(|_| !has_own_catalog) else { return Ok(uplink) };
        if !is_known(install, model).await {
            let window = catalog::stated_window(Some(model), Some(chain), &options.models);
            let (model, home) = (model.to_owned(), install.home.clone());
            let write = move || {
                std::fs::create_dir_all(&home)?;
                let path = home.join(format!("{}.models.json", unique_file_name()));
                ScratchFile::write(path, catalog::describe([(model.as_str(), window)]).into_bytes())
            };
            let unwritable = |error| Failure::config(format!("The model cannot be described to Codex: {error}."));
            uplink.catalog = Some(off_thread(write).await?.map_err(unwritable)?.into());
        }
        Ok(uplink)
    }

    /// Returns once the relay's port is closed.
    pub async fn close(self) {
        if let Some(relay) = &self.relay {
            relay.close().await;
        }
    }
}

fn stored(install: &Install, options: &ThreadOptions, route: &Route) -> Stored {
    let (home, resumed) = (install.home.clone(), options.thread_id.clone());
    let retell = move |asking: Option<&str>, room| {
        // An ephemeral fork has no file of its own.
        let mut rollouts = asking.into_iter().chain(resumed.as_deref()).filter_map(|id| Rollout::find(&home, id));
        rollouts.find_map(|rollout| transcript::before_encrypted_summary(&rollout, room))
    };
    Stored { is_unsealed: route.may_resume_without_relay(), retell: Some(Box::new(retell)) }
}

/// A Codex that cannot list its catalog is left to its own idea of the model.
async fn is_known(install: &Install, model: &str) -> bool {
    match catalog::is_known(model) {
        Some(is_known) => is_known,
        None => {
            bundled_models(install).await.is_none_or(|names| catalog::is_among(model, names.iter().map(String::as_str)))
        }
    }
}

/// Starts to connect to a thread's gateway before its Codex has started.
pub fn connect_ahead(facts: &Facts, options: &ThreadOptions) {
    // A faulty gateway is reported when the thread opens.
    let Ok(route) = Route::select(facts, options, Wire::Server) else { return };
    let Some(chain) = route.chain() else { return };
    if let Ok(client) = Client::shared(chain.first.address.url(), &facts.env(options, Wire::Server), facts.cwd()) {
        client.connect_ahead();
    }
}
