//! Codex's own catalog of models.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::call::{call, with_settings};
use super::setup::Setup;
use crate::config::Tree;
use crate::event::{ErrorCategory, Failure};
use crate::gateway::models::Price;
use crate::gateway::price::list_price;
use crate::install::Install;
use crate::options::{CodexOptions, ThreadOptions};
use crate::process::Launch;
use crate::process::off_thread;

const OWN_CATALOG: &str = "model_catalog_json";

/// A model in Codex's catalog.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Model {
    /// The value for the `model` option.
    id: String,
    display_name: String,
    description: String,
    /// In tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    context_window: Option<u64>,
    /// The values for the `reasoningEffort` option.
    efforts: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    default_effort: Option<String>,
    /// Such as `'text'` and `'image'`.
    input_modalities: Vec<String>,
    /// Whether Codex uses it when neither the options nor config.toml name a model.
    is_default: bool,
    /// Whether Codex leaves it out of its own picker.
    hidden: bool,
    /// Its maker's list price, if the built-in table has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    price: Option<Price>,
}

#[derive(Deserialize)]
struct Catalog {
    models: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    slug: String,
    display_name: Option<String>,
    description: Option<String>,
    context_window: Option<u64>,
    #[serde(default)]
    supported_reasoning_levels: Vec<Level>,
    default_reasoning_level: Option<String>,
    input_modalities: Option<Vec<String>>,
    visibility: Option<String>,
    #[serde(default)]
    priority: i64,
}

#[derive(Deserialize)]
struct Level {
    effort: String,
}

/// In the order of Codex's own picker.
pub async fn list_models(codex: CodexOptions, thread: ThreadOptions) -> Result<Vec<Model>, Failure> {
    let config = Tree::of_options(&thread.config, &thread.config_overrides)?;
    let install = off_thread(move || Install::find(&codex)).await??;
    install.renew_login().await;
    let mut launch = with_settings(&install, &["debug", "models"], &config, &[OWN_CATALOG]);
    launch.cwd = thread.cwd.filter(|_| !install.has_executor);
    let models = catalog(launch).await?;
    let priced = |model: Model| Model { price: list_price(&model.id), ..model };
    off_thread(move || models.into_iter().map(priced).collect()).await
}

/// The model that a turn asks for, found without the network.
pub(super) async fn selected_model(install: &Install, setup: &Setup) -> Result<String, Failure> {
    if let Some(model) = setup.values.text(&["model"]) {
        return Ok(model.to_owned());
    }
    let mut launch = match setup.values.get(&[OWN_CATALOG]) {
        Some(_) => with_settings(install, &["debug", "models"], setup.plan.public_config(), &[OWN_CATALOG]),
        None => install.launch(["debug", "models", "--bundled"]),
    };
    launch.cwd = Some(setup.plan.cwd.clone());
    let default = catalog(launch).await?.into_iter().find(|model| model.is_default);
    default.map(|model| model.id).ok_or_else(|| Failure::config("Codex's catalog is empty. Set model."))
}

/// The names in the catalog that is built into this Codex. None if it cannot list them.
pub async fn bundled_models(install: &Install) -> Option<Arc<[String]>> {
    static LISTED: Mutex<BTreeMap<PathBuf, Arc<[String]>>> = Mutex::new(BTreeMap::new());
    if let Some(names) = LISTED.lock().get(&install.program) {
        return Some(Arc::clone(names));
    }
    let models = catalog(install.launch(["debug", "models", "--bundled"])).await.ok()?;
    let names: Arc<[String]> = models.into_iter().map(|model| model.id).collect();
    LISTED.lock().insert(install.program.clone(), Arc::clone(&names));
    Some(names)
}

async fn catalog(launch: Launch) -> Result<Vec<Model>, Failure> {
    let answer = call(launch).await?;
    if !answer.succeeded() {
        return Err(answer.failure());
    }
    off_thread(move || parse(&answer.stdout)).await?.map_err(|error| {
        let message = format!("Codex's catalog cannot be read ({error}). Use a supported Codex version.");
        Failure::new(ErrorCategory::Unknown, message)
    })
}

fn parse(json: &[u8]) -> serde_json::Result<Vec<Model>> {
    let mut entries = serde_json::from_slice::<Catalog>(json)?.models;
    entries.sort_by_key(|entry| entry.priority);
    let is_listed = |entry: &Entry| entry.visibility.as_deref().is_none_or(|visibility| visibility == "list");
    let default = entries.iter().position(is_listed).unwrap_or(0);
    let model = |(index, entry): (usize, Entry)| Model {
        hidden: !is_listed(&entry),
        is_default: index == default,
        price: None,
        display_name: entry.display_name.unwrap_or_else(|| entry.slug.clone()),
        id: entry.slug,
        description: entry.description.unwrap_or_default(),
        context_window: entry.context_window,
        efforts: entry.supported_reasoning_levels.into_iter().map(|level| level.effort).collect(),
        default_effort: entry.default_reasoning_level,
        input_modalities: entry.input_modalities.unwrap_or_else(|| vec!["text".to_owned()]),
    };
    Ok(entries.into_iter().enumerate().map(model).collect())
}
