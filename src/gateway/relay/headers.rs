//! Chooses the headers that pass between Codex and a gateway.

use hyper::header::{HeaderMap, HeaderName, HeaderValue};

use crate::event::SpanContext;

/// Gateways route and log by these. Codex also sends a config.toml provider's own headers, which no other may see.
const ABOUT_THE_CLIENT: [&str; 9] = [
    "user-agent",
    "originator",
    "session-id",
    "session_id",
    "thread-id",
    "x-client-request-id",
    "traceparent",
    "tracestate",
    "openai-beta",
];
/// These describe Codex's own variant of a request, or of a reply.
const NATIVE_PREFIXES: [&str; 4] = ["x-codex-", "x-openai-", "x-responsesapi-", "x-oai-"];
const NATIVE_REPLY_HEADERS: [&str; 3] = ["openai-model", "x-reasoning-included", "x-request-id"];
/// A gateway's note to itself, which Codex sends back for the rest of the turn.
pub const TURN_STATE: &str = "x-codex-turn-state";
const BETAS: &str = "anthropic-beta";

fn is_native_name(name: &HeaderName) -> bool {
    NATIVE_PREFIXES.iter().any(|prefix| name.as_str().starts_with(prefix))
}

/// The provider's headers win over the dialect's, and those over Codex's.
pub fn for_gateway(
    codex: &HeaderMap,
    is_native: bool,
    dialect: &[(&'static str, &'static str)],
    provider: &HeaderMap,
) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (name, value) in codex {
        if ABOUT_THE_CLIENT.contains(&name.as_str()) || (is_native && is_native_name(name)) {
            headers.append(name, value.clone());
        }
    }
    for (name, value) in dialect {
        headers.insert(*name, HeaderValue::from_static(value));
    }
    let betas = headers.get(BETAS).zip(provider.get(BETAS));
    let betas = betas.map(|(ours, theirs)| [ours.as_bytes(), b",", theirs.as_bytes()].concat());
    headers.extend(provider.clone());
    if let Some(betas) = betas.and_then(|betas| HeaderValue::from_bytes(&betas).ok()) {
        headers.insert(BETAS, betas);
    }
    headers
}

/// Makes the request's own span the parent of the gateway's.
pub fn set_trace(headers: &mut HeaderMap, context: &SpanContext) {
    let Some(parent) = context.traceparent().and_then(|text| HeaderValue::try_from(text).ok()) else { return };
    headers.insert("traceparent", parent);
    headers.remove("tracestate");
    let state = context.trace_state.as_deref().filter(|state| !state.is_empty());
    if let Some(state) = state.and_then(|state| HeaderValue::try_from(state).ok()) {
        headers.insert("tracestate", state);
    }
}

pub fn for_codex(gateway: &HeaderMap, is_native: bool) -> HeaderMap {
    let mut headers = HeaderMap::new();
    if !is_native {
        // Otherwise Codex takes the size of sealed reasoning for more tokens, and compacts early.
        headers.insert("x-reasoning-included", HeaderValue::from_static("true"));
        return headers;
    }
    for (name, value) in gateway {
        if is_native_name(name) || NATIVE_REPLY_HEADERS.contains(&name.as_str()) {
            headers.append(name, value.clone());
        }
    }
    headers
}
