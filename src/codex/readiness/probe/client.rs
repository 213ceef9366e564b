//! An HTTP client with the proxy and the certificates that Codex would use.

use std::path::Path;
use std::time::Duration;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::{Certificate, Client, Proxy, redirect, retry};
use url::Url;

use super::diagnose::fault;
use crate::codex::readiness::report::{Check, Diagnosis};
use crate::process::Environment;

/// Shorter than the probe's own limit, to tell a host that is down from one that is slow to answer.
const CONNECT_PATIENCE: Duration = Duration::from_secs(2);

/// The first one that is set names the authorities to trust beside the system's.
const CA_VARIABLES: [&str; 2] = ["CODEX_CA_CERTIFICATE", "SSL_CERT_FILE"];

/// Reads the call's variables, where reqwest would read the process's own.
pub fn proxy_for(url: &Url, env: &Environment) -> Option<Intercept> {
    let read = |name: &str| env.get(name).or_else(|| env.get(&name.to_lowercase())).unwrap_or_default().to_owned();
    let matcher = Matcher::builder()
        .all(read("ALL_PROXY"))
        .http(read("HTTP_PROXY"))
        .https(read("HTTPS_PROXY"))
        .no(read("NO_PROXY"))
        .build_lossy();
    matcher.intercept(&url.origin().ascii_serialization().parse().ok()?)
}

/// Blocks on the file system.
pub fn build(url: &Url, proxy: Option<&Intercept>, env: &Environment, cwd: &Path) -> Result<Client, Check> {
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
    let uses_tls = url.scheme() == "https" || proxy.is_some_and(|proxy| proxy.uri().scheme_str() == Some("https"));
    builder = if uses_tls { builder.tls_certs_merge(authorities(env, cwd)?) } else { builder.tls_certs_only([]) };
    builder.build().map_err(|error| {
        let problem = format!("The certificates to trust cannot be loaded: {}.", super::root_cause(&error));
        fault(Diagnosis::Certificate, problem, "Install the system's certificates, or set CODEX_CA_CERTIFICATE.")
    })
}

fn authorities(env: &Environment, cwd: &Path) -> Result<Vec<Certificate>, Check> {
    let Some((variable, path)) = CA_VARIABLES.iter().find_map(|name| Some((name, cwd.join(env.filled(name)?)))) else {
        return Ok(Vec::new());
    };
    let pem = path.is_file().then(|| std::fs::read(&path).ok()).flatten();
    pem.and_then(|pem| Certificate::from_pem_bundle(&pem).ok()).filter(|found| !found.is_empty()).ok_or_else(|| {
        let problem = format!("{variable} names {}, which is not a readable file of certificates.", path.display());
        fault(Diagnosis::Certificate, problem, "Point it at a PEM file, or unset it.")
    })
}
