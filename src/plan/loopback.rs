//! Keeps Codex's calls to this machine, and the tokens in them, away from a proxy.
//!
//! We add 127.0.0.1 to `NO_PROXY`, but Codex lays the `.env` file of its home over the variables that it is given.

use hyper::Uri;
use hyper_util::client::proxy::matcher::Matcher;
use serde_json::{Map, Value};

use super::Facts;
use super::draft::Draft;
use crate::event::Failure;
use crate::install::has_http_proxy;

pub fn avoid_proxy(draft: &mut Draft, facts: &Facts) -> Result<(), Failure> {
    let Some(exempt) = facts.dotenv.get("NO_PROXY").filter(|_| has_http_proxy(&facts.process_env)) else {
        return Ok(());
    };
    let matcher = Matcher::builder().all("http://proxy").no(exempt).build_lossy();
    let is_direct = |origin| matcher.intercept(&Uri::from_static(origin)).is_none();
    if is_direct("http://127.0.0.1") {
        return Ok(());
    }
    let sections = draft.config.0.iter_mut().chain(draft.private.0.iter_mut());
    let sections = sections.filter(|(name, _)| ["mcp_servers", "model_providers"].contains(&name.as_str()));
    let tables = sections.filter_map(|(_, section)| section.as_object_mut()).flat_map(Map::values_mut);
    let settings = tables.filter_map(Value::as_object_mut).flatten();
    for (_, address) in settings.filter(|(name, _)| ["url", "base_url"].contains(&name.as_str())) {
        let Some(rest) = address.as_str().and_then(|url| url.strip_prefix("http://127.0.0.1:")) else { continue };
        if !is_direct("http://localhost") {
            return Err(Failure::config(format!(
                "Codex would send calls for this machine to a proxy, by the NO_PROXY in {}. Add 127.0.0.1 to it.",
                facts.local_home.join(".env").display()
            )));
        }
        *address = format!("http://localhost:{rest}").into();
    }
    Ok(())
}
