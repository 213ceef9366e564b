//! Sends one small request to the selected gateway, the way Codex would.

mod authorities;
mod client;
mod diagnose;
mod stream;

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use authorities::Authorities;
use diagnose::{End, Reply, Target};
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::login::api_key;
use super::models::selected_model;
use super::report::{Check, Id};
use super::setup::{FIX_CONFIG, Setup};
use crate::event::{Failure, Secret};
use crate::gateway::selection::{Gateway, add_url_secrets};
use crate::install::Install;
use crate::process::off_thread;

/// Leaves the whole check within three seconds.
const PATIENCE: Duration = Duration::from_millis(2500);
const BODY_LIMIT: usize = 256 << 10;

pub async fn check(install: Arc<Install>, setup: Arc<Setup>) -> Check {
    let probing = async {
        let unusable = |failure: Failure| Id::Gateway.fail_as(&failure, FIX_CONFIG);
        let model = selected_model(&install, &setup).await.map_err(unusable)?;
        let (target, request) = off_thread(move || prepare(&install, &setup, model)).await.map_err(unusable)??;
        Ok(send(&target, request).await)
    };
    probing.await.unwrap_or_else(|check| check)
}

/// Blocks on the file system.
fn prepare(install: &Install, setup: &Setup, model: String) -> Result<(Target, RequestBuilder), Check> {
    let skipped = |reason: &str| Id::Gateway.warn(format!("No request was sent: {reason}."), "Run a turn to test it.");
    let gateway = setup.gateway();
    let base = match gateway {
        Some(gateway) => gateway.settings.get("base_url").and_then(Value::as_str),
        None => setup.values.text(&["openai_base_url"]).filter(|_| setup.uses_login()),
    };
    let base = base.ok_or_else(|| skipped("the provider is Codex's own, not a gateway"))?;
    let url = endpoint(base, gateway)
        .ok_or_else(|| Id::Gateway.fail("The gateway's address is not an http:// or https:// URL.", FIX_CONFIG))?;
    let key = match gateway.and_then(|gateway| gateway.key.clone()) {
        None if setup.uses_login() => Some(api_key(install, setup).ok_or_else(|| skipped("it needs Codex's login"))?),
        None if setup.fetches_key() => return Err(skipped("only Codex can fetch the provider's key")),
        key => key,
    };
    let proxy = client::proxy_for(&url, &install.env);
    if proxy.as_ref().is_some_and(|proxy| !matches!(proxy.uri().scheme_str(), Some("http" | "https"))) {
        return Err(skipped("the probe cannot use a SOCKS proxy"));
    }

    let input =
        json!([{ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": "Say OK." }] }]);
    let body = json!({ "model": model, "instructions": "Be brief.", "input": input, "stream": true, "store": false });
    let authorities = Authorities::read(&install.env, &setup.plan.cwd);
    let useless_variable = authorities.useless_variable;
    let client = client::build(&url, proxy.as_ref(), authorities)?;
    let request = client.post(url.clone()).headers(headers(gateway, key.as_ref())).body(body.to_string());

    // A gateway may quote any part of the request back.
    let mut redactor = setup.plan.redactor.clone();
    gateway.iter().flat_map(|gateway| gateway.headers.values()).chain(&key).for_each(|value| redactor.add(value));
    add_url_secrets(&url, &mut redactor);
    let has_key = key.is_some() || gateway.is_some_and(|gateway| !gateway.headers.is_empty());
    let proxy = proxy.and_then(|proxy| Some(proxy.uri().authority()?.to_string()));
    Ok((Target { url, model, has_key, proxy, useless_variable, redactor }, request))
}

/// Codex joins the parts as text, and so a query in `base_url` swallows the path.
fn endpoint(base: &str, gateway: Option<&Gateway>) -> Option<Url> {
    let query = gateway.and_then(|gateway| gateway.settings.get("query_params")?.as_object()).into_iter().flatten();
    let query: Vec<_> = query.map(|(name, value)| format!("{name}={}", value.as_str().unwrap_or_default())).collect();
    let mark = if query.is_empty() { "" } else { "?" };
    let url = Url::parse(&format!("{}/responses{mark}{}", base.trim_end_matches('/'), query.join("&")));
    url.ok().filter(|url| ["http", "https"].contains(&url.scheme()))
}

fn headers(gateway: Option<&Gateway>, key: Option<&Secret>) -> HeaderMap {
    let own = gateway.into_iter().flat_map(|gateway| &gateway.headers);
    let mut headers: HeaderMap = own
        .filter_map(|(name, value)| Some((HeaderName::try_from(name).ok()?, value.expose().parse().ok()?)))
        .collect();
    if let Some(bearer) = key.and_then(|key| format!("Bearer {}", key.expose()).parse().ok()) {
        headers.insert(AUTHORIZATION, bearer);
    }
    headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers
}

async fn send(target: &Target, request: RequestBuilder) -> Check {
    let deadline = Instant::now() + PATIENCE;
    let mut response = match timeout_at(deadline, request.send()).await {
        Ok(Ok(response)) => response,
        Ok(Err(error)) => return target.unsent(&root_cause(&error.without_url())),
        Err(_) => return target.slow(),
    };
    let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
    let (status, content_type, location) = (response.status(), header(CONTENT_TYPE), header(LOCATION));
    let (mut body, mut events) = (Vec::new(), stream::Events::default());
    let end = loop {
        match timeout_at(deadline, response.chunk()).await {
            Ok(Ok(Some(chunk))) => {
                events.push(&chunk);
                body.extend_from_slice(&chunk);
                if events.outcome.is_some() || body.len() > BODY_LIMIT {
                    break End::Left;
                }
            }
            Ok(_) => break End::Closed,
            Err(_) => break End::Left,
        }
    };
    let body = String::from_utf8_lossy(&body).into_owned();
    target.judge(&Reply { status, content_type: content_type.unwrap_or_default(), location, body, events, end })
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}
