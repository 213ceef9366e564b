//! An HTTP client with the proxy and the certificates that Codex would use.

use std::time::Duration;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::{Client, Proxy, redirect, retry};
use url::{Host, Url};

use super::authorities::Authorities;
use super::diagnose::fault;
use crate::doctor::report::{Check, Diagnosis};
use crate::process::Environment;

/// Shorter than the probe's own limit, to tell a host that is down from one that is slow to answer.
const CONNECT_PATIENCE: Duration = Duration::from_secs(2);

/// Reads the call's variables, where reqwest would read the process's own.
pub fn proxy_for(url: &Url, env: &Environment) -> Option<Intercept> {
    let read = |name: &str| env.get(name).or_else(|| env.get(&name.to_lowercase())).unwrap_or_default().to_owned();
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
    matcher.intercept(&url.origin().ascii_serialization().parse().ok()?)
}

/// Blocks on the file system.
pub fn build(url: &Url, proxy: Option<&Intercept>, authorities: Authorities) -> Result<Client, Check> {
    // This fails only if an earlier probe has done it.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake or NASM")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .no_proxy()
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .connect_timeout(CONNECT_PATIENCE)
        .user_agent(concat!("codex-host/", env!("CARGO_PKG_VERSION")));
    if let Some(intercept) = proxy {
        let mut proxy = Proxy::all(intercept.uri().to_string())
            .map_err(|_| fault(Diagnosis::Proxy, "The proxy's address is not a URL.", "Fix the proxy variables."))?;
        if let Some(credentials) = intercept.basic_auth() {
            proxy = proxy.custom_http_auth(credentials.clone());
        }
        builder = builder.proxy(proxy);
    }
    // A machine without the system's certificates can still reach a plain address.
    let uses_tls = url.scheme() == "https" || proxy.is_some_and(|proxy| proxy.uri().scheme_str() == Some("https"));
    builder = if uses_tls { builder.tls_certs_merge(authorities.certificates) } else { builder.tls_certs_only([]) };
    builder.build().map_err(|error| {
        let problem = format!("The certificates to trust cannot be loaded: {}.", super::root_cause(&error));
        fault(Diagnosis::Certificate, problem, "Install the system's certificates, or set CODEX_CA_CERTIFICATE.")
    })
}
