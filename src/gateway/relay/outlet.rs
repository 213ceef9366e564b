//! The response to one of Codex's requests, which several attempts may write in turn.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Frame};
use hyper::header::{CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use hyper::{Response, StatusCode};
use serde_json::json;
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use super::ABANDONED_MARK;
use crate::event::{ErrorCode, Failure};
use crate::gateway::dialect::Fault;

/// A slow reader holds up the gateway after this many pieces.
const QUEUE: usize = 16;

pub type Reply = Response<BoxBody<Bytes, Infallible>>;

pub struct Outlet {
    /// Until the response has begun.
    head: Option<(oneshot::Sender<Reply>, mpsc::Receiver<Bytes>)>,
    body: mpsc::Sender<Bytes>,
    /// To be sent when it begins.
    pub headers: HeaderMap,
    /// Whether Codex has been sent text or reasoning that was not completed.
    pub has_open_text: bool,
}

struct Pieces(mpsc::Receiver<Bytes>);

impl Outlet {
    pub fn new() -> (Self, oneshot::Receiver<Reply>) {
        let (head, reply) = oneshot::channel();
        let (body, pieces) = mpsc::channel(QUEUE);
        (Self { head: Some((head, pieces)), body, headers: HeaderMap::new(), has_open_text: false }, reply)
    }

    pub async fn write(&mut self, events: Vec<u8>) {
        // Codex may have left, which `closed` tells.
        let _ = self.body.send(events.into()).await;
        if let Some((head, pieces)) = self.head.take() {
            let mut reply = Response::new(Pieces(pieces).boxed());
            *reply.headers_mut() = std::mem::take(&mut self.headers);
            reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
            let _ = head.send(reply);
        }
    }

    pub async fn abandon_text(&mut self) {
        self.has_open_text = false;
        let id = format!("{ABANDONED_MARK}{}", Uuid::new_v4().simple());
        let item = json!({ "type": "message", "role": "assistant", "id": id, "content": [] });
        let event = json!({ "type": "response.output_item.added", "item": item });
        self.write(format!("event: response.output_item.added\ndata: {event}\n\n").into_bytes()).await;
    }

    /// Returns when Codex has stopped listening.
    pub async fn closed(&mut self) {
        match &mut self.head {
            Some((head, _)) => head.closed().await,
            None => self.body.closed().await,
        }
    }

    /// Codex drops the words of most HTTP errors, so it is told in a stream. Any other client gets the status.
    pub async fn fail(mut self, failure: &Failure, is_codex: bool) {
        if !is_codex && let Some((head, _)) = self.head.take() {
            let _ = head.send(refusal(status_of(failure), failure));
            return;
        }
        let mut event = Vec::new();
        Fault::new(failure.code, &failure.message).tell_codex(None, &mut event);
        self.write(event).await;
    }
}

fn status_of(failure: &Failure) -> StatusCode {
    let own = failure.http_status.filter(|status| *status >= 400).and_then(|status| StatusCode::from_u16(status).ok());
    own.unwrap_or(match failure.code {
        ErrorCode::InvalidRequest | ErrorCode::InvalidInput | ErrorCode::ContextWindow => StatusCode::BAD_REQUEST,
        _ => StatusCode::BAD_GATEWAY,
    })
}

/// An error in the form of OpenAI's.
pub fn refusal(status: StatusCode, failure: &Failure) -> Reply {
    let error = json!({ "message": failure.message, "type": failure.category, "code": failure.code });
    let mut reply = Response::new(Full::from(json!({ "error": error }).to_string()).boxed());
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if let Some(wait) = failure.retry_after_ms {
        reply.headers_mut().insert(RETRY_AFTER, wait.div_ceil(1000).into());
    }
    reply
}

impl Body for Pieces {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.0.poll_recv(context).map(|piece| piece.map(|piece| Ok(Frame::data(piece))))
    }
}
