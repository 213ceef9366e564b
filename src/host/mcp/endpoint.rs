//! One HTTP request: who may send it, how large it may be, and which call it starts or cancels.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::header::{AUTHORIZATION, HeaderMap, HeaderValue, WWW_AUTHENTICATE};
use hyper::{Request, Response, StatusCode};
use rmcp::model::RequestId;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::ToolHost;
use super::calls::{CallKey, Calls};
use super::handler::Handler;
use crate::event::Secret;

pub const PATH: &str = "/mcp";
const LARGEST_REQUEST: usize = 32 << 20;
const SESSION_ID: &str = "mcp-session-id";
const LINGER: Duration = Duration::from_secs(5);

type Reply = Response<BoxBody<Bytes, Infallible>>;

pub struct Endpoint<H> {
    token: Secret,
    service: StreamableHttpService<Arc<Handler<H>>, NeverSessionManager>,
    calls: Calls,
    closing: CancellationToken,
}

/// The parts of a message that matter to cancellation, which stateless rmcp ignores.
#[derive(Default, Deserialize)]
struct Envelope {
    method: String,
    id: Option<RequestId>,
    params: Option<Params>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    request_id: Option<RequestId>,
}

impl<H: ToolHost> Endpoint<H> {
    pub fn new(handler: Handler<H>, port: u16, token: Secret, closing: CancellationToken) -> Self {
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(LARGEST_REQUEST)
            .with_allowed_hosts(["127.0.0.1", "localhost"])
            .with_allowed_origins([format!("http://127.0.0.1:{port}"), format!("http://localhost:{port}")]);
        let handler = Arc::new(handler);
        let service = StreamableHttpService::new(move || Ok(Arc::clone(&handler)), Arc::default(), config);
        Self { token, service, calls: Calls::default(), closing }
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Reply {
        let (parts, mut body) = request.into_parts();
        if !self.is_authorized(&parts.headers) {
            let mut reply = refuse(body, StatusCode::UNAUTHORIZED, "Send the bridge's token as a bearer token.");
            reply.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            return reply;
        }
        if parts.uri.path() != PATH {
            return refuse(body, StatusCode::NOT_FOUND, "The MCP endpoint is /mcp.");
        }
        match read(&mut body).await {
            Ok(message) => self.dispatch(Request::from_parts(parts, message)).await,
            Err((status, reason)) => refuse(body, status, reason),
        }
    }

    fn is_authorized(&self, headers: &HeaderMap) -> bool {
        let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        credentials.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer")
                && bool::from(token.trim_start().as_bytes().ct_eq(self.token.expose().as_bytes()))
        })
    }

    async fn dispatch(&self, request: Request<Bytes>) -> Reply {
        // It is for rmcp to say what is wrong with a message.
        let Envelope { method, id, params } = serde_json::from_slice(request.body()).unwrap_or_default();
        // Copied, or a remembered key would keep the connection's whole read buffer alive.
        let session = request.headers().get(SESSION_ID).and_then(|id| HeaderValue::from_bytes(id.as_bytes()).ok());
        let mut request = request.map(Full::new);
        match (method.as_str(), id, params.and_then(|params| params.request_id)) {
            ("tools/call", Some(id), _) => {
                let cancelled = self.closing.child_token();
                request.extensions_mut().insert(cancelled.clone());
                // hyper drops this future when the client disconnects.
                let running = self.calls.begin(CallKey { session, id }, cancelled);
                let reply = self.service.handle(request).await;
                running.finish();
                reply
            }
            ("notifications/cancelled", None, Some(id)) => {
                let reply = self.service.handle(request).await;
                if reply.status().is_success() {
                    self.calls.cancel(CallKey { session, id });
                }
                reply
            }
            ("initialize", ..) => {
                let mut reply = self.service.handle(request).await;
                // A session holds no state here. Its id only tells one client's calls from another's.
                if reply.status().is_success() {
                    reply.headers_mut().insert(SESSION_ID, Uuid::new_v4().as_u64_pair().0.into());
                }
                reply
            }
            _ => self.service.handle(request).await,
        }
    }
}

async fn read(body: &mut Incoming) -> Result<Bytes, (StatusCode, &'static str)> {
    const TOO_LARGE: (StatusCode, &str) = (StatusCode::PAYLOAD_TOO_LARGE, "A request may be at most 32 MiB.");
    if body.size_hint().lower() > LARGEST_REQUEST as u64 {
        return Err(TOO_LARGE);
    }
    match Limited::new(body, LARGEST_REQUEST).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(TOO_LARGE),
        Err(_) => Err((StatusCode::BAD_REQUEST, "The request's body was cut short.")),
    }
}

fn refuse(mut unread: Incoming, status: StatusCode, reason: &'static str) -> Reply {
    // Closing on a client that is still sending resets the connection before it has read the refusal.
    tokio::spawn(tokio::time::timeout(LINGER, async move { while let Some(Ok(_)) = unread.frame().await {} }));
    let mut reply = Response::new(Full::from(reason).boxed());
    *reply.status_mut() = status;
    reply
}
