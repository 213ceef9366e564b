//! The loopback WebSocket that Codex takes for its exec-server.
//!
//! Codex sends no header there, so the token is the path. The address reaches Codex by a variable, and a cut link
//! never closes the socket, as Codex would then tell the model that address.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use subtle::ConstantTimeEq;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_tungstenite::accept_hdr_async_with_config;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{Callback, ErrorResponse, Request, Response};
use tokio_tungstenite::tungstenite::http::StatusCode;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Shared;
use super::link::{Envelope, Link, ToCodex, refusal};
use super::transport::{socket_config, unavailable};
use crate::event::{Failure, Secret};

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(50);
const MOST_QUEUED: usize = 16;

pub struct Endpoint {
    address: SocketAddr,
    pub token: Secret,
    greeted: Arc<AtomicUsize>,
    listening: TaskTracker,
}

#[derive(Clone)]
struct Visit {
    token: Secret,
    shared: Arc<Shared>,
    greeted: Arc<AtomicUsize>,
}

impl Endpoint {
    pub fn start(shared: Arc<Shared>, closed: CancellationToken) -> Result<Self, Failure> {
        let listen = || {
            let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            listener.set_nonblocking(true)?;
            Ok::<_, std::io::Error>((listener.local_addr()?, TcpListener::from_std(listener)?))
        };
        let (address, listener) =
            listen().map_err(|error| unavailable(format!("no loopback port is free: {error}")))?;
        let token = Secret::new(uuid::Uuid::new_v4().simple().to_string());
        let visit = Visit { token: token.clone(), shared, greeted: Arc::default() };
        let endpoint = Self { address, token, greeted: visit.greeted.clone(), listening: TaskTracker::new() };
        endpoint.listening.spawn(async move {
            while let Some(accepted) = closed.run_until_cancelled(listener.accept()).await {
                match accepted {
                    Ok((stream, _)) => {
                        drop(tokio::spawn(closed.clone().run_until_cancelled_owned(visit.clone().serve(stream))))
                    }
                    Err(_) => tokio::time::sleep(PAUSE_AFTER_ERROR).await,
                }
            }
        });
        endpoint.listening.close();
        Ok(endpoint)
    }

    pub fn url(&self) -> Secret {
        Secret::new(format!("ws://{}/{}", self.address, self.token.expose()))
    }

    pub fn has_codex(&self) -> bool {
        self.greeted.load(Ordering::Acquire) > 0
    }

    /// Waits until its port is closed.
    pub async fn closed(&self) {
        self.listening.wait().await;
    }
}

impl Callback for &Visit {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        let given = request.uri().path().trim_start_matches('/');
        if given.as_bytes().ct_eq(self.token.expose().as_bytes()).into() {
            return Ok(response);
        }
        let mut refusal = ErrorResponse::new(None);
        *refusal.status_mut() = StatusCode::UNAUTHORIZED;
        Err(refusal)
    }
}

impl Visit {
    async fn serve(self, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let accepting = accept_hdr_async_with_config(stream, &self, Some(socket_config()));
        let Ok(Ok(socket)) = timeout(HANDSHAKE_LIMIT, accepting).await else { return };
        let (mut sink, mut stream) = socket.split();
        let (codex, mut queued) = mpsc::channel::<String>(MOST_QUEUED);
        let is_over = CancellationToken::new();
        let _ends_mcp_servers = is_over.clone().drop_guard();
        let writing = async {
            while let Some(message) = queued.recv().await
                && sink.send(Message::text(message)).await.is_ok()
            {}
        };
        let reading = async {
            let mut _greeting = None;
            let mut here: Option<Arc<Link>> = None;
            while let Some(Ok(message)) = stream.next().await {
                let Message::Text(text) = message else { continue };
                let Ok(envelope) = serde_json::from_str::<Envelope>(&text) else { continue };
                let process_id = envelope.process().process_id;
                match envelope.method.as_deref() {
                    Some("initialize") => self.greet(&envelope, &codex),
                    Some("initialized") => _greeting = Some(self.count_as_greeted()),
                    Some("process/start") if self.shared.mcp_servers.is_started_by(&envelope) => {
                        if here.as_ref().is_none_or(|link| link.is_cut()) {
                            here = self.shared.mcp_servers.open_link(is_over.clone()).await.ok();
                        }
                        forward(here.clone(), &envelope, &text, &codex).await;
                    }
                    Some("process/start") => self.start_command(&envelope, &text, &codex).await,
                    _ if here.as_ref().is_some_and(|link| link.runs(&process_id)) => {
                        forward(here.clone(), &envelope, &text, &codex).await;
                    }
                    // What is meant for an MCP server that has just ended must not cross.
                    Some("process/write") => {
                        forward(self.far_link().filter(|link| link.runs(&process_id)), &envelope, &text, &codex).await;
                    }
                    _ => forward(self.far_link(), &envelope, &text, &codex).await,
                }
            }
        };
        tokio::select! { () = writing => {}, () = reading => {} }
        if let Some(link) = self.far_link() {
            link.forget(&codex);
        }
    }

    /// Codex starts beside the first link, and is answered once that has been greeted itself.
    fn greet(&self, request: &Envelope, codex: &ToCodex) {
        let (id, mut links, codex) = (json!(request.id), self.shared.far.subscribe(), codex.clone());
        tokio::spawn(async move {
            let first = async { links.wait_for(Option::is_some).await.ok()?.clone() };
            let far = tokio::select! { far = first => far, () = codex.closed() => None };
            if let Some(far) = far {
                let _ = codex.send(json!({ "id": id, "result": far.machine.greeting }).to_string()).await;
            }
        });
    }

    fn count_as_greeted(&self) -> impl Drop + use<> {
        self.greeted.fetch_add(1, Ordering::AcqRel);
        scopeguard::guard(self.greeted.clone(), |greeted| _ = greeted.fetch_sub(1, Ordering::AcqRel))
    }

    /// A command waits for its own thread's orders, as a sweep would end it. Its variables hold that thread's mark.
    async fn start_command(&self, envelope: &Envelope<'_>, message: &str, codex: &ToCodex) {
        let is_its_own = |(mark, done): (&String, &CancellationToken)| message.contains(mark).then(|| done.clone());
        let order = self.shared.open_orders.lock().iter().find_map(is_its_own);
        let Some(done) = order else { return forward(self.far_link(), envelope, message, codex).await };
        let (visit, message, codex) = (self.clone(), message.to_owned(), codex.clone());
        tokio::spawn(async move {
            done.cancelled().await;
            if let Ok(envelope) = serde_json::from_str(&message) {
                forward(visit.far_link(), &envelope, &message, &codex).await;
            }
        });
    }

    fn far_link(&self) -> Option<Arc<Link>> {
        self.shared.live().map(|far| far.link)
    }
}

/// Without a link, a request is refused.
async fn forward(link: Option<Arc<Link>>, envelope: &Envelope<'_>, message: &str, codex: &ToCodex) {
    let is_sent = link.is_some_and(|link| link.forward(envelope, message, codex));
    if let Some(id) = envelope.id.filter(|_| !is_sent && envelope.method.is_some()) {
        let _ = codex.send(refusal(id.get())).await;
    }
}
