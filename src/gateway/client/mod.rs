//! The HTTP client for one gateway, whose connections outlast a turn.

mod authorities;
mod dial;
mod error;
mod link;
mod proxy;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::{HeaderMap, HeaderValue, LOCATION, PROXY_AUTHORIZATION, USER_AGENT};
use hyper::http::Extensions;
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use parking_lot::Mutex;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, service_fn};
use url::Url;

use super::address::public;
use crate::event::Failure;
use crate::process::Environment;
use authorities::Authorities;
use dial::Dialer;
use error::Way;
pub use error::{Obstacle, Unsent, root_cause};
pub use link::Stream;
use link::{Link, OpenedAt};

const IDLE_CONNECTION_LIFE: Duration = Duration::from_secs(240);
const MOST_IDLE_CONNECTIONS: usize = 32;
const MOST_REDIRECTS: usize = 5;
/// No server closes an idle connection sooner, and word that one did comes within this time.
const CLOSING_RACE: Duration = Duration::from_secs(1);
/// How long the end of a reply that nobody needs is awaited, to keep its connection.
const DRAIN_PATIENCE: Duration = Duration::from_secs(2);

/// Keys travel in requests, so all threads that reach an origin in the same way can share connections.
static CLIENTS: LazyLock<Mutex<HashMap<Identity, Arc<Client>>>> = LazyLock::new(Mutex::default);

#[derive(PartialEq, Eq, Hash)]
struct Identity {
    origin: Uri,
    proxy: Option<Uri>,
    proxy_header: Option<HeaderValue>,
    socks_login: Option<(String, String)>,
    authorities: Authorities,
}

pub struct Client {
    origin: String,
    is_near: bool,
    dialer: Arc<Dialer>,
    pool: legacy::Client<BoxCloneSyncService<Uri, TokioIo<Link>, BoxError>, Full<Bytes>>,
}

impl Client {
    /// `env` names the proxy and the certificates, whose paths may be relative to `cwd`.
    pub fn shared(url: &Url, env: &Environment, cwd: &Path) -> Result<Arc<Self>, Failure> {
        let origin = url.origin().ascii_serialization();
        let uri: Uri = origin.parse().map_err(|_| Failure::config(format!("{origin} is not a usable address.")))?;
        let proxy = proxy::proxy_for(url, env);
        let authorities = Authorities::named_in(env, cwd);
        let login = proxy.as_ref().and_then(|proxy| proxy.raw_auth());
        let identity = Identity {
            origin: uri.clone(),
            proxy: proxy.as_ref().map(|proxy| proxy.uri().clone()),
            proxy_header: proxy.as_ref().and_then(|proxy| proxy.basic_auth().cloned()),
            socks_login: login.map(|(user, password)| (user.to_owned(), password.to_owned())),
            authorities: authorities.clone(),
        };
        let mut clients = CLIENTS.lock();
        clients.retain(|_, client| Arc::strong_count(client) > 1 || client.dialer.is_connected());
        let client = clients.entry(identity).or_insert_with(|| {
            let is_near = url.scheme() == "http" && proxy.is_none() && proxy::is_loopback(url);
            Arc::new(Self::new(origin, is_near, Arc::new(Dialer::new(uri, proxy, authorities))))
        });
        Ok(Arc::clone(client))
    }

    fn new(origin: String, is_near: bool, dialer: Arc<Dialer>) -> Self {
        let pools_dialer = Arc::clone(&dialer);
        let connector = service_fn(move |_| {
            let connecting = Arc::clone(&pools_dialer).connect();
            async { connecting.await.map(TokioIo::new) }
        });
        let pool = legacy::Client::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_CONNECTION_LIFE)
            .pool_max_idle_per_host(MOST_IDLE_CONNECTIONS)
            .build(BoxCloneSyncService::new(connector));
        Self { origin, is_near, dialer, pool }
    }

    /// Starts to connect, unless a connection is open or takes no time. It sends no request.
    pub fn connect_ahead(&self) {
        if !self.is_near && !self.dialer.is_connected() {
            let dialer = Arc::clone(&self.dialer);
            self.dialer.keep_spare(async move { dialer.open().await });
        }
    }

    /// Opens a connection, which the next request may take.
    pub async fn reach(&self, patience: Duration) -> Result<(), Unsent> {
        match tokio::time::timeout(patience, self.dialer.open()).await {
            Ok(Ok(link)) => {
                self.dialer.keep_spare(std::future::ready(Ok(link)));
                Ok(())
            }
            Ok(Err(error)) => Err(self.way().unreachable(&root_cause(&*error))),
            Err(_) => Err(self.way().unreachable("the connection timed out")),
        }
    }

    /// Follows a redirect only within the origin, where it cannot take the prompt or a key elsewhere.
    pub async fn post(&self, mut url: Url, mut headers: HeaderMap, body: Bytes) -> Result<Response<Incoming>, Unsent> {
        headers
            .entry(USER_AGENT)
            .or_insert(HeaderValue::from_static(concat!("codex-host/", env!("CARGO_PKG_VERSION"))));
        if let Some(credentials) = self.dialer.forwarding_credentials() {
            headers.insert(PROXY_AUTHORIZATION, credentials.clone());
        }
        let mut redirects = 0;
        loop {
            let response = self.send(&url, &headers, &body).await?;
            let status = response.status();
            if status == StatusCode::PROXY_AUTHENTICATION_REQUIRED && self.dialer.proxy.is_some() {
                return Err(self.way().proxy_refusal());
            }
            if !status.is_redirection() {
                return Ok(response);
            }
            let place = response.headers().get(LOCATION).and_then(|place| url.join(place.to_str().ok()?).ok());
            // Only these two keep the request's body.
            let may_follow = matches!(status.as_u16(), 307 | 308) && redirects < MOST_REDIRECTS;
            match place {
                Some(place) if may_follow && place.origin() == url.origin() => url = place,
                place => {
                    let place = place.as_ref().map_or_else(|| "another address".to_owned(), public);
                    return Err(Unsent {
                        obstacle: Obstacle::Redirect,
                        problem: format!("{} redirects to {place} ({status}).", public(&url)),
                        cure: "Set base_url to the API's final address.",
                    });
                }
            }
            redirects += 1;
        }
    }

    async fn send(&self, url: &Url, headers: &HeaderMap, body: &Bytes) -> Result<Response<Incoming>, Unsent> {
        let uri: Uri = url.as_str().parse().map_err(|error| self.way().unreachable(&root_cause(&error)))?;
        loop {
            let mut request = Request::new(Full::new(body.clone()));
            *request.method_mut() = Method::POST;
            *request.uri_mut() = uri.clone();
            *request.headers_mut() = headers.clone();
            let sent_at = Instant::now();
            match self.pool.request(request).await {
                Ok(response) => return Ok(response),
                Err(error) if error.is_connect() => return Err(self.way().unreachable(&root_cause(&error))),
                // Each round uses up one old connection.
                Err(error) if met_an_idle_close(&error, sent_at) => {}
                Err(error) => return Err(self.way().dropped(&root_cause(&error))),
            }
        }
    }

    fn way(&self) -> Way<'_> {
        let proxy = self.dialer.proxy.as_ref().and_then(|proxy| Some(proxy.uri().authority()?.as_str()));
        Way { origin: &self.origin, proxy, useless_variable: self.dialer.useless_variable() }
    }
}

/// A connection for a WebSocket at `url`, by the proxy and the certificates that `env` names.
pub async fn open_stream(url: &Url, env: &Environment, cwd: &Path) -> Result<Box<dyn Stream>, BoxError> {
    let origin = Url::parse(&url.origin().ascii_serialization().replacen("ws", "http", 1))?;
    // A proxy that is sent plain requests would not pass an upgrade on.
    let proxy = proxy::proxy_for(&origin, env).filter(|_| url.scheme() == "wss");
    let dialer = Dialer::new(origin.as_str().parse()?, proxy, Authorities::named_in(env, cwd));
    Ok(Arc::new(dialer).open_for(&["http/1.1"]).await?.stream)
}

/// A gateway may close a kept connection just as a request sets out. That is no fault of the gateway.
fn met_an_idle_close(error: &legacy::Error, sent_at: Instant) -> bool {
    let Some(connection) = error.connect_info() else { return false };
    let mut facts = Extensions::new();
    connection.get_extras(&mut facts);
    let was_kept = facts.get().is_some_and(|OpenedAt(opened_at)| *opened_at + CLOSING_RACE < sent_at);
    let has_raced = was_kept && sent_at.elapsed() < CLOSING_RACE;
    if has_raced {
        connection.poison();
    }
    has_raced
}

/// The next bytes of a body, or None at its end.
pub async fn next_chunk(body: &mut Incoming) -> Result<Option<Bytes>, hyper::Error> {
    while let Some(frame) = body.frame().await {
        if let Ok(chunk) = frame?.into_data() {
            return Ok(Some(chunk));
        }
    }
    Ok(None)
}

/// As much of a body as comes in time, up to about `limit` bytes.
pub async fn read_start(mut body: Incoming, limit: usize, patience: Duration) -> Vec<u8> {
    let mut bytes = Vec::new();
    let reading = async {
        while bytes.len() < limit
            && let Ok(Some(chunk)) = next_chunk(&mut body).await
        {
            bytes.extend_from_slice(&chunk);
        }
    };
    let _ = tokio::time::timeout(patience, reading).await;
    bytes
}

/// Reads the rest of a body aside, because a connection can be used again only after that.
pub fn drain(mut body: Incoming) {
    tokio::spawn(tokio::time::timeout(DRAIN_PATIENCE, async move { while let Some(Ok(_)) = body.frame().await {} }));
}
