//! A loopback server that takes a thread's model requests from Codex, and asks the thread's gateways.
//!
//! Codex gets its address and a token, and never a key. It answers only while a turn runs.

mod attempt;
mod booking;
mod endpoint;
mod exchange;
mod failure;
mod headers;
mod health;
mod outlet;
mod scrub;
mod serving;
#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use hyper::HeaderMap;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::account::Budget;
use super::client::Client;
use super::price::Tariff;
use super::{Chain, Gateway, Models};
use crate::event::{ErrorCode, Failure, Redactor, Secret, Tracer};
use crate::process::Environment;
pub use headers::for_gateway as headers_for_gateway;
use scrub::Scrubber;
use serving::Turn;
pub use serving::{Report, Serving};

/// How Codex sends the token. A provider of config.toml has its own use for `Authorization`.
pub const TOKEN_HEADER: &str = "x-relay-token";

/// Starts the id of an empty message that never completes. It tells the turn where an attempt's text was given up.
pub const ABANDONED_MARK: &str = "msg_abandoned_";

const BACKLOG: u32 = 1024;
const ACCEPT_RETRY: Duration = Duration::from_millis(50);

/// Dropping it closes its port.
pub struct Relay {
    address: RelayAddress,
    shared: Arc<Shared>,
    closing: CancellationToken,
    closed: CancellationToken,
}

/// What Codex is told of a relay.
#[derive(Clone)]
pub struct RelayAddress {
    pub base_url: String,
    pub token: Secret,
}

/// How the relay's thread is stored.
#[derive(Default)]
pub struct Stored {
    /// Whether Codex may resume it on the first gateway by itself.
    pub is_unsealed: bool,
    pub retell: Option<Box<Retell>>,
}

/// Gives the work behind an encrypted summary, by the id of the thread that asks and a size in bytes. It blocks.
pub type Retell = dyn Fn(Option<&str>, usize) -> Option<String> + Send + Sync;

struct Shared {
    stored: Stored,
    token: Secret,
    /// The first gateway, then its fallbacks.
    upstreams: Vec<Upstream>,
    models: Models,
    scrubber: Scrubber,
    redactor: Redactor,
    turn: Mutex<Option<Arc<Turn>>>,
}

struct Upstream {
    gateway: Gateway,
    /// Takes the place of the model that Codex asks for.
    model: Option<String>,
    headers: HeaderMap,
    client: Arc<Client>,
    /// What its latest reply read from the prompt cache, or wrote to it.
    cached_tokens: AtomicU64,
}

impl Relay {
    /// `env` and `cwd` name the proxy and the certificates. No model is sent any of `other_keys` either.
    pub fn start(
        chain: &Chain,
        models: &Models,
        other_keys: &[Secret],
        stored: Stored,
        env: &Environment,
        cwd: &Path,
    ) -> Result<Self, Failure> {
        let fallbacks = chain.fallbacks.iter().map(|fallback| (&fallback.gateway, fallback.model.clone()));
        let mut upstreams = Vec::new();
        for (gateway, model) in std::iter::once((&chain.first, None)).chain(fallbacks) {
            let client = Client::shared(gateway.address.url(), env, cwd)?;
            upstreams.push(Upstream {
                gateway: gateway.clone(),
                model,
                headers: gateway.headers(),
                client,
                cached_tokens: 0.into(),
            });
        }
        upstreams[0].client.connect_ahead();

        let (listener, port) = bind().map_err(|error| {
            Failure::of(ErrorCode::InternalError, format!("The relay cannot open a port on 127.0.0.1: {error}."))
        })?;
        let token = Secret::new(format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple()));
        let mut redactor = Redactor::default();
        for secret in chain.secrets() {
            redactor.add(&secret);
        }
        let keys = chain.gateways().flat_map(Gateway::keys).chain(other_keys.iter().cloned());
        let shared = Arc::new(Shared {
            stored,
            token: token.clone(),
            upstreams,
            models: models.clone(),
            scrubber: Scrubber::new(keys),
            redactor,
            turn: Mutex::default(),
        });
        let (closing, closed) = (CancellationToken::new(), CancellationToken::new());
        let listening = listen(listener, Arc::clone(&shared), closing.clone());
        let signal_closed = closed.clone().drop_guard();
        tokio::spawn(async move {
            listening.await;
            drop(signal_closed);
        });
        let address = RelayAddress { base_url: format!("http://127.0.0.1:{port}/v1"), token };
        Ok(Self { address, shared, closing, closed })
    }

    pub fn address(&self) -> &RelayAddress {
        &self.address
    }

    /// Answers model requests for one turn. A gateway that shows no sign of life for `silence` has failed.
    pub fn serve(&self, budget: Budget, silence: Duration, tracer: Option<Tracer>) -> Serving {
        self.shared.upstreams[0].client.connect_ahead();
        let (turn, serving) = Turn::begin(budget, silence, tracer, self.closing.child_token());
        *self.shared.turn.lock() = Some(turn);
        serving
    }

    /// Answers model requests until the relay closes, for a Codex whose turns are the host's own affair.
    pub fn serve_always(&self) {
        *self.shared.turn.lock() = Some(Turn::endless(self.closing.child_token()));
    }

    /// Returns once the port and every connection from Codex are closed.
    pub async fn close(&self) {
        self.closing.cancel();
        self.closed.cancelled().await;
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

impl Shared {
    fn tariff<'a>(&self, upstream: &'a Upstream, requested_model: &'a str) -> Tariff<'a> {
        let model = upstream.model.as_deref().unwrap_or(requested_model);
        Tariff::new(model, &self.models, Some(upstream.gateway.address.url()))
    }
}

fn bind() -> std::io::Result<(TcpListener, u16)> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let port = socket.local_addr()?.port();
    Ok((socket.listen(BACKLOG)?, port))
}

async fn listen(listener: TcpListener, shared: Arc<Shared>, closing: CancellationToken) {
    let mut connections = JoinSet::new();
    while let Some(accepted) = closing.run_until_cancelled(listener.accept()).await {
        while connections.try_join_next().is_some() {}
        match accepted {
            Ok((stream, _)) => drop(connections.spawn(converse(stream, Arc::clone(&shared)))),
            // Out of descriptors, accept fails at once until some are freed.
            Err(_) => tokio::time::sleep(ACCEPT_RETRY).await,
        }
    }
    drop(listener);
    connections.shutdown().await;
}

async fn converse(stream: TcpStream, shared: Arc<Shared>) {
    // A connection that fails concerns only its client.
    let _ = stream.set_nodelay(true);
    let service = service_fn(|request| async { Ok::<_, Infallible>(endpoint::answer(&shared, request).await) });
    let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
}
