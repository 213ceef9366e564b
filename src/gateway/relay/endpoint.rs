//! One HTTP request to the relay: who may send it, how large it may be, and where it leads.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper::header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue, WWW_AUTHENTICATE};
use hyper::{Method, Request, Response, StatusCode};
use subtle::ConstantTimeEq;

use super::exchange::Exchange;
use super::outlet::{Outlet, Reply, refusal};
use super::{Shared, TOKEN_HEADER, headers};
use crate::event::{ErrorCode, Failure};
use crate::gateway::client;
use crate::gateway::dialect::Dialect;

const LARGEST_REQUEST_MIB: usize = 128;
const LARGEST_REQUEST: usize = LARGEST_REQUEST_MIB << 20;
/// What Codex's own search and image tools call. Any other path would lend the key to whoever has the token.
const TOOL_PATHS: [&str; 3] = ["alpha/search", "images/generations", "images/edits"];
const TOOL_PATIENCE: Duration = Duration::from_secs(300);

pub async fn answer(shared: &Arc<Shared>, request: Request<Incoming>) -> Reply {
    let (head, body) = request.into_parts();
    if !is_authorized(shared, &head.headers) {
        let problem = "Send the relay's token as a bearer token.";
        let mut reply = refuse(body, StatusCode::UNAUTHORIZED, ErrorCode::Unauthorized, problem);
        reply.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        return reply;
    }
    let path = head.uri.path().strip_prefix("/v1/").unwrap_or_default();
    let is_tool = TOOL_PATHS.contains(&path) && shared.upstreams[0].gateway.dialect == Dialect::Responses;
    // That includes `/models`, for which Codex then uses its own catalog without a wait.
    if head.method != Method::POST || !(path == "responses" || is_tool) {
        return refuse(
            body,
            StatusCode::NOT_FOUND,
            ErrorCode::EndpointNotFound,
            "The relay serves POST /v1/responses.",
        );
    }
    let turn = shared.turn.lock().clone();
    if let Some(stopped) = turn.as_ref().filter(|turn| turn.over.is_cancelled()) {
        stopped.released.cancelled().await;
    }
    let Some(turn) = turn.filter(|turn| !turn.over.is_cancelled()) else {
        return refuse(body, StatusCode::FORBIDDEN, ErrorCode::Forbidden, "No turn is running on this thread.");
    };
    if head.headers.contains_key(CONTENT_ENCODING) {
        let problem = "The relay takes no compressed request. Set features.enable_request_compression to false.";
        return refuse(body, StatusCode::UNSUPPORTED_MEDIA_TYPE, ErrorCode::InvalidRequest, problem);
    }
    if is_tool && let Err(spent) = turn.account.lock().check_funds() {
        return refuse(body, StatusCode::FORBIDDEN, spent.code, &spent.message);
    }
    let body = match read(body).await {
        Ok(body) => body,
        Err(refusal) => return refusal,
    };
    let reply = if is_tool {
        // Its fee is not known.
        turn.account.lock().note_estimate();
        turn.over.run_until_cancelled(call_tool(shared, path, &head.headers, body)).await
    } else {
        let (outlet, reply) = Outlet::new();
        let exchange = Exchange::new(Arc::clone(shared), Arc::clone(&turn), head.headers, body);
        turn.exchanges.spawn(exchange.run(outlet));
        reply.await.ok()
    };
    reply.unwrap_or_else(|| refusal(StatusCode::FORBIDDEN, &Failure::of(ErrorCode::Forbidden, "The turn has ended.")))
}

fn is_authorized(shared: &Shared, headers: &HeaderMap) -> bool {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let bearer = text(AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
    let bearer =
        bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim_start());
    let token = text(TOKEN_HEADER).or(bearer).unwrap_or_default();
    token.as_bytes().ct_eq(shared.token.expose().as_bytes()).into()
}

/// Into one buffer of the stated size, so that a long history is held once.
async fn read(mut body: Incoming) -> Result<Bytes, Reply> {
    let too_large = |unread| {
        let problem = format!("A model request may be at most {LARGEST_REQUEST_MIB} MiB. Start a new thread.");
        refuse(unread, StatusCode::PAYLOAD_TOO_LARGE, ErrorCode::ContextWindow, &problem)
    };
    let stated = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if stated > LARGEST_REQUEST {
        return Err(too_large(body));
    }
    let mut bytes = Vec::with_capacity(stated);
    loop {
        match client::next_chunk(&mut body).await {
            Ok(None) => return Ok(bytes.into()),
            Ok(Some(chunk)) if bytes.len() + chunk.len() > LARGEST_REQUEST => return Err(too_large(body)),
            Ok(Some(chunk)) => bytes.extend_from_slice(&chunk),
            Err(_) => {
                let problem = "The request's body was cut short.";
                return Err(refuse(body, StatusCode::BAD_REQUEST, ErrorCode::InvalidRequest, problem));
            }
        }
    }
}

/// Goes to the first gateway as it is.
async fn call_tool(shared: &Shared, path: &str, codex_headers: &HeaderMap, body: Bytes) -> Reply {
    let upstream = &shared.upstreams[0];
    let mut headers = headers::for_gateway(codex_headers, true, &[], &upstream.headers);
    headers.extend(codex_headers.get(CONTENT_TYPE).map(|kind| (CONTENT_TYPE, kind.clone())));
    let url = upstream.gateway.address.endpoint(path);
    match upstream.client.post(url, headers, shared.scrubber.scrub(body)).await {
        Ok(response) => {
            let status = response.status();
            let body = client::read_start(response.into_body(), LARGEST_REQUEST, TOOL_PATIENCE).await;
            let mut reply = Response::new(Full::new(shared.scrubber.scrub(body.into())).boxed());
            *reply.status_mut() = status;
            reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            reply
        }
        Err(unsent) => {
            let mut failure = Failure::of(ErrorCode::ConnectionFailed, unsent.problem);
            shared.redactor.failure(&mut failure);
            refusal(StatusCode::BAD_GATEWAY, &failure)
        }
    }
}

fn refuse(unread: Incoming, status: StatusCode, code: ErrorCode, problem: &str) -> Reply {
    // Closing on a client that is still sending resets the connection before it has read the refusal.
    client::drain(unread);
    refusal(status, &Failure::of(code, problem))
}
