//! Chooses the proxy for a gateway, by the variables that Codex reads.

use hyper::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use url::{Host, Url};

use crate::process::Environment;

/// Reads the call's variables, and not the process's own.
pub fn proxy_for(url: &Url, env: &Environment) -> Option<Intercept> {
    let origin: Uri = url.origin().ascii_serialization().parse().ok()?;
    let read = |name: &str| env.get(name).or_else(|| env.get(&name.to_lowercase())).unwrap_or_default().to_owned();
    let is_unset = ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"].iter().all(|name| read(name).is_empty());
    if is_unset && cfg!(any(windows, target_os = "macos")) && !is_loopback(url) {
        return Matcher::from_system().intercept(&origin);
    }
    let mut exceptions = read("NO_PROXY");
    // In Codex, `*` covers names and not addresses.
    if !matches!(url.host(), Some(Host::Domain(_))) {
        exceptions = exceptions.replace('*', "");
    }
    let matcher = Matcher::builder()
        .all(read("ALL_PROXY"))
        .http(read("HTTP_PROXY"))
        .https(read("HTTPS_PROXY"))
        .no(exceptions)
        .build_lossy();
    matcher.intercept(&origin)
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
