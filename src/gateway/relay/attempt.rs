//! Asks one gateway once, and streams its reply to Codex.

use std::time::{Duration, Instant, SystemTime};

use hyper::Response;
use hyper::body::Incoming;
use tokio::task::block_in_place;
use tokio::time::timeout;

use super::booking::book;
use super::exchange::Exchange;
use super::failure::Miss;
use super::health::Health;
use super::outlet::Outlet;
use super::{Report, Upstream, headers};
use crate::event::{Destination, ErrorCode, NoticeKind, Span};
use crate::gateway::client;
use crate::gateway::dialect::{self, Dialect, Fault, Omission, Quirks, Reader, Request, Storage, Target};

const LONGEST_ERROR: usize = 64 << 10;
const ERROR_PATIENCE: Duration = Duration::from_secs(5);
/// A larger request is translated where it cannot hold up other turns.
const LARGE_REQUEST: usize = 512 << 10;
const SIGN_OF_LIFE_EVERY: Duration = Duration::from_millis(50);

pub enum Outcome {
    /// With the events that complete the reply.
    Answered(Vec<u8>),
    Missed(Miss),
    /// Codex has left, or the turn is over.
    Cancelled,
}

enum Step {
    Done(Outcome),
    /// The gateway may take the same request in another shape.
    Reshape(Quirks),
}

/// Why a reply is no longer read.
enum End {
    Over,
    Broken(String),
    Silent,
    Cancelled,
}

pub struct Attempt<'a> {
    exchange: &'a Exchange,
    upstream: &'a Upstream,
    /// The one that Codex asked for.
    requested_model: &'a str,
    health: Health,
    span: Option<Span>,
}

impl<'a> Attempt<'a> {
    pub fn new(exchange: &'a Exchange, upstream: &'a Upstream, requested_model: &'a str, health: Health) -> Self {
        let gateway = &upstream.gateway;
        let to = Destination {
            model: upstream.model.as_deref().unwrap_or(requested_model),
            provider_id: &gateway.id,
            vendor: if gateway.dialect == Dialect::Anthropic { "anthropic" } else { "openai" },
            address: Some(gateway.address.url()),
        };
        let span = exchange.turn.tracer.as_ref().map(|tracer| tracer.start_request(&to, SystemTime::now()));
        Self { exchange, upstream, requested_model, health, span }
    }

    pub async fn run(mut self, outlet: &mut Outlet) -> Outcome {
        let mut quirks = self.health.quirks();
        loop {
            match self.ask(quirks, outlet).await {
                Step::Reshape(learnt) => quirks = learnt,
                Step::Done(Outcome::Missed(miss)) => {
                    let miss = miss.redacted(&self.exchange.shared.redactor);
                    if let Some(span) = &mut self.span {
                        span.fail_with(&miss.failure);
                    }
                    return Outcome::Missed(miss);
                }
                Step::Done(outcome) => {
                    if matches!(outcome, Outcome::Answered(_)) {
                        self.health.note_success(quirks.lasting());
                    }
                    return outcome;
                }
            }
        }
    }

    async fn ask(&mut self, quirks: Quirks, outlet: &mut Outlet) -> Step {
        let gateway = &self.upstream.gateway;
        let missed = |fault| Step::Done(Outcome::Missed(Miss::of_fault(gateway, fault)));
        let request = match self.translate(quirks) {
            Ok(request) => request,
            Err(fault) => return missed(fault),
        };
        self.exchange.turn.report(Report::Asked);
        let response = tokio::select! {
            biased;
            () = self.exchange.cancelled(outlet) => {
                self.note_unanswered();
                return Step::Done(Outcome::Cancelled);
            }
            response = self.send(&request) => response,
        };
        let Request { shape, mut reader, is_native, omissions, .. } = request;
        let (head, mut body) = match response {
            Ok(response) => response.into_parts(),
            Err(miss) => return Step::Done(Outcome::Missed(miss)),
        };
        if !head.status.is_success() {
            let reading = client::read_start(body, LONGEST_ERROR, ERROR_PATIENCE);
            let Some(words) = self.exchange.turn.over.run_until_cancelled(reading).await else {
                return Step::Done(Outcome::Cancelled);
            };
            // Before the words are cut short, which could leave half of a key.
            let words = self.exchange.shared.scrubber.scrub(words.into());
            let fault = dialect::classify(head.status.as_u16(), &head.headers, &words);
            return shape.after_fault(&fault).map_or_else(|| missed(fault), Step::Reshape);
        }
        if let Some(quirks) = shape.after_headers(&head.headers) {
            return Step::Reshape(quirks);
        }

        self.warn_of(omissions);
        outlet.headers = headers::for_codex(&head.headers, is_native);
        if !self.is_first() {
            outlet.headers.remove(headers::TURN_STATE);
        }
        let mut last_events = Vec::new();
        let end = self.read(&mut body, &mut reader, outlet).await;
        let has_spoken = reader.has_spoken();
        let ending = match end {
            End::Over => {
                client::drain(body);
                reader.finish(&mut last_events)
            }
            _ => reader.abandon(),
        };
        book(self.exchange, self.upstream, self.requested_model, &ending, self.span.as_mut());
        if ending.is_refusal && ending.fault.is_none() && !self.exchange.is_subagent() {
            self.exchange.notice(NoticeKind::Warning, "The model refused to answer.".to_owned(), false);
        }
        outlet.has_open_text |= has_spoken;
        match (end, ending.fault) {
            (End::Cancelled, _) => Step::Done(Outcome::Cancelled),
            (End::Silent, _) => Step::Done(Outcome::Missed(Miss::of_silence(gateway, self.idle_limit()))),
            (End::Broken(cause), _) => missed(Fault::new(ErrorCode::StreamCut, format!("Its stream broke: {cause}."))),
            (End::Over, None) => Step::Done(Outcome::Answered(last_events)),
            (End::Over, Some(fault)) => {
                if !last_events.is_empty() {
                    self.exchange.turn.over.run_until_cancelled(outlet.write(last_events)).await;
                }
                shape.after_fault(&fault).filter(|_| !has_spoken).map_or_else(|| missed(fault), Step::Reshape)
            }
        }
    }

    fn warn_of(&self, omissions: Vec<Omission>) {
        let provider = &self.upstream.gateway.id;
        for omission in omissions {
            if !self.exchange.turn.omissions.lock().insert(omission) {
                continue;
            }
            let message = match omission {
                Omission::Summary if self.exchange.transcript().is_some() => format!(
                    "provider {provider:?} cannot read the encrypted summary of this thread's earlier work, so the \
                     model gets a shortened transcript of that work."
                ),
                Omission::Summary => format!(
                    "provider {provider:?} cannot read the encrypted summary of this thread's earlier work, so the \
                     model does not know that work. Resume the thread where it was compacted, or repeat what matters."
                ),
                Omission::Images => format!(
                    "provider {provider:?} takes no images, so the model has not seen those in this thread. \
                     Use a model that does."
                ),
            };
            self.exchange.notice(NoticeKind::Warning, message, false);
        }
    }

    fn translate(&self, quirks: Quirks) -> Result<Request, Fault> {
        let Exchange { shared, body, .. } = self.exchange;
        let gateway = &self.upstream.gateway;
        let model = self.upstream.model.as_deref();
        let limits = shared.models.get(model.unwrap_or(self.requested_model));
        let mut target = Target {
            dialect: gateway.dialect,
            identity: &gateway.address.public(),
            address: gateway.address.url(),
            model,
            max_output_tokens: limits.and_then(|limits| limits.max_output_tokens).map(u64::from),
            quirks,
            storage: Storage { is_unsealed: shared.stored.is_unsealed && self.is_first(), transcript: None },
        };
        let translate = || dialect::translate_request(body, &target);
        let request = if body.len() < LARGE_REQUEST { translate() } else { block_in_place(translate) }?;
        if !request.omissions.contains(&Omission::Summary) {
            return Ok(request);
        }
        block_in_place(|| {
            target.storage.transcript = self.exchange.transcript();
            dialect::translate_request(body, &target)
        })
    }

    async fn send(&self, request: &Request) -> Result<Response<Incoming>, Miss> {
        let Upstream { gateway, client, .. } = self.upstream;
        let mut headers =
            headers::for_gateway(&self.exchange.headers, request.is_native, &request.headers, &self.upstream.headers);
        if !self.is_first() {
            headers.remove(headers::TURN_STATE);
        }
        if let Some(span) = &self.span
            && let Some(context) = span.context().await
        {
            headers::set_trace(&mut headers, &context);
        }
        let sending = client.post(gateway.address.endpoint(request.path), headers, request.body.clone());
        match timeout(self.idle_limit(), sending).await {
            Ok(sent) => sent.map_err(|unsent| Miss::of_unsent(gateway, unsent)),
            Err(_) => {
                self.note_unanswered();
                Err(Miss::of_silence(gateway, self.idle_limit()))
            }
        }
    }

    /// Nothing tells whether the gateway had begun to work, so no tokens are booked.
    fn note_unanswered(&self) {
        self.exchange.turn.account.lock().note_estimate();
    }

    async fn read(&self, body: &mut Incoming, reader: &mut Reader, outlet: &mut Outlet) -> End {
        let turn = &self.exchange.turn;
        let mut last_life = Instant::now();
        let mut last_report = last_life;
        loop {
            // A comment that only keeps the connection open is no sign of life.
            let patience = self.idle_limit().saturating_sub(last_life.elapsed());
            let chunk = tokio::select! {
                biased;
                () = self.exchange.cancelled(outlet) => return End::Cancelled,
                chunk = timeout(patience, client::next_chunk(body)) => chunk,
            };
            let chunk = match chunk {
                Ok(Ok(Some(chunk))) => chunk,
                Ok(Ok(None)) => return End::Over,
                Ok(Err(error)) => return End::Broken(client::root_cause(&error)),
                Err(_) => return End::Silent,
            };
            let mut events = Vec::new();
            let is_over = reader.push(&chunk, &mut events);
            if !events.is_empty() {
                turn.over.run_until_cancelled(outlet.write(events)).await;
                last_life = Instant::now();
                if last_life - last_report >= SIGN_OF_LIFE_EVERY {
                    last_report = last_life;
                    turn.report(Report::Alive);
                }
            }
            if is_over {
                return End::Over;
            }
        }
    }

    fn is_first(&self) -> bool {
        std::ptr::eq(self.upstream, &self.exchange.shared.upstreams[0])
    }

    fn idle_limit(&self) -> Duration {
        self.upstream.gateway.idle_limit.unwrap_or(Duration::MAX).min(self.exchange.turn.silence)
    }
}
