//! Sends the selected gateway one small request in the shape of a turn's, as the relay would.

mod diagnose;
mod request;

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::login::api_key;
use super::models::selected_model;
use super::report::{Check, Diagnosis, Id};
use super::setup::{FIX_CONFIG, Setup};
use crate::event::Failure;
use crate::gateway::client::Client;
use crate::gateway::dialect::Dialect;
use crate::gateway::selection::Way;
use crate::gateway::{Gateway, catalog};
use crate::install::Install;
use crate::process::off_thread;
use request::{Answer, Target};

const EFFORT: &str = "model_reasoning_effort";

/// Leaves the whole check within three seconds.
const PATIENCE: Duration = Duration::from_millis(2500);

pub async fn check(install: Arc<Install>, setup: Arc<Setup>) -> Check {
    let probing = async {
        let unusable = |failure: Failure| Id::Gateway.fail_as(&failure, FIX_CONFIG);
        let model = selected_model(&install, &setup).await.map_err(unusable)?;
        let target = off_thread(move || prepare(&install, &setup, model)).await.map_err(unusable)??;
        Ok(probe(&target).await)
    };
    probing.await.unwrap_or_else(|check| check)
}

/// Blocks on the file system.
fn prepare(install: &Install, setup: &Setup, model: String) -> Result<Target, Check> {
    let unusable = |failure: Failure| Id::Gateway.fail_as(&failure, FIX_CONFIG);
    let gateway = match setup.selection().map(|selection| &selection.way) {
        Some(Way::Relayed(chain)) => chain.first.clone(),
        _ => with_login(install, setup)?,
    };
    let client = Client::shared(gateway.address.url(), &install.env, &setup.plan.cwd).map_err(unusable)?;
    // A gateway may quote any part of the request back.
    let mut redactor = setup.plan.redactor.clone();
    for secret in gateway.secrets().iter().chain(gateway.credentials.headers.values()) {
        redactor.add(secret);
    }
    let effort = [setup.plan.public_config(), &setup.values].into_iter().find_map(|config| config.text(&[EFFORT]));
    // Codex sends an effort for every model in its catalog.
    let effort = effort.or((catalog::is_known(&model) == Some(true)).then_some("low")).map(str::to_owned);
    Ok(Target { gateway, client, model, effort, redactor, deadline: Instant::now() + PATIENCE })
}

/// A gateway that Codex reaches by itself can be probed if its login is an API key in plain sight.
fn with_login(install: &Install, setup: &Setup) -> Result<Gateway, Check> {
    let skipped = |reason: &str| Id::Gateway.warn(format!("No request was sent: {reason}."), "Run a turn to test it.");
    if setup.fetches_key() {
        return Err(skipped("only Codex can fetch the provider's key"));
    }
    let base_url = match setup.selection() {
        Some(selection) => selection.address().map(|address| address.url().as_str()),
        None => setup.values.text(&["openai_base_url"]).filter(|_| setup.uses_login()),
    };
    let base_url = base_url.ok_or_else(|| skipped("the provider is Codex's own, not a gateway"))?;
    let settings = Map::from_iter([("base_url".to_owned(), Value::from(base_url))]);
    let mut gateway = Gateway::read(setup.provider_id(), settings, &install.env)
        .map_err(|failure| Id::Gateway.fail_as(&failure, FIX_CONFIG))?;
    if let Some(selection) = setup.selection() {
        gateway.credentials = selection.credentials().clone();
    }
    if setup.uses_login() {
        gateway.credentials.key = Some(api_key(install, setup).ok_or_else(|| skipped("it needs Codex's login"))?);
    }
    Ok(gateway)
}

async fn probe(target: &Target) -> Check {
    let reply = match target.ask().await {
        Answer::Reply(reply) => reply,
        Answer::Unsent(unsent) => return target.unsent(unsent),
        Answer::Late => return target.slow(),
    };
    let check = target.judge(&reply);
    let may_be_another_api =
        reply.is_unrouted() && matches!(check.diagnosis, Some(Diagnosis::Error | Diagnosis::MissingV1));
    if may_be_another_api && let Some(dialect) = find_dialect(target).await {
        return target.wrong_api(dialect, &format!("does not exist ({})", reply.status));
    }
    check
}

/// The first of the other dialects whose endpoint exists at the same address.
async fn find_dialect(target: &Target) -> Option<Dialect> {
    let mut asked = JoinSet::new();
    for dialect in Dialect::ALL.into_iter().filter(|dialect| *dialect != target.gateway.dialect) {
        let other = Target { gateway: target.gateway.speaking(dialect), ..target.clone() };
        asked.spawn(async move {
            let exists = matches!(other.ask().await, Answer::Reply(reply) if !reply.is_unrouted() && !reply.is_html());
            exists.then_some(dialect)
        });
    }
    let found = asked.join_all().await;
    Dialect::ALL.into_iter().find(|dialect| found.contains(&Some(*dialect)))
}
