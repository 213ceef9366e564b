//! Spans for the host's OpenTelemetry tracer, named as the GenAI conventions name them.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;

use super::{Failure, Usage};

/// The host's end of one turn's spans. It takes them in order.
pub trait SpanSink: Send + Sync {
    fn send(&self, step: &SpanStep);
    /// Resolves once the host has taken every earlier step.
    fn context_of(&self, id: u64) -> Pin<Box<dyn Future<Output = Option<SpanContext>> + Send + '_>>;
}

/// Times are milliseconds since 1970.
#[derive(Serialize)]
#[serde(tag = "step", rename_all = "lowercase")]
pub enum SpanStep<'a> {
    Start { id: u64, name: &'a str, role: SpanRole<'a>, attributes: &'a Value, time: f64 },
    End { id: u64, attributes: &'a Map<String, Value>, error: Option<&'a str>, time: f64 },
}

/// The turn's span is the parent of the others.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "of", content = "toolCallId", rename_all = "lowercase")]
pub enum SpanRole<'a> {
    Turn,
    Request,
    Tool(&'a str),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SpanContext {
    trace_id: String,
    span_id: String,
    trace_flags: u8,
    pub trace_state: Option<String>,
}

impl SpanContext {
    /// None for the zeros of a tracer that has no SDK behind it.
    pub fn traceparent(&self) -> Option<String> {
        let Self { trace_id, span_id, trace_flags, .. } = self;
        let is_set = |id: &str| id.bytes().any(|digit| digit != b'0');
        (is_set(trace_id) && is_set(span_id)).then(|| format!("00-{trace_id}-{span_id}-{trace_flags:02x}"))
    }
}

#[derive(Clone)]
pub struct Tracer {
    pub sink: Arc<dyn SpanSink>,
    /// Whether spans may hold what the user, the model and the tools wrote.
    pub records_content: bool,
}

/// Where a model request goes.
pub struct Destination<'a> {
    pub model: &'a str,
    pub provider_id: &'a str,
    /// Whose API it speaks.
    pub vendor: &'a str,
    pub address: Option<&'a Url>,
}

/// Dropping it ends it.
pub struct Span {
    tracer: Tracer,
    id: u64,
    attributes: Map<String, Value>,
    error: Option<String>,
    /// For work that is only heard of afterwards.
    pub ended_at: Option<SystemTime>,
}

impl Tracer {
    pub fn start(&self, role: SpanRole, name: &str, attributes: &Value, time: SystemTime) -> Span {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        self.sink.send(&SpanStep::Start { id, name, role, attributes, time: milliseconds(time) });
        Span { tracer: self.clone(), id, attributes: Map::new(), error: None, ended_at: None }
    }

    pub fn start_request(&self, to: &Destination, time: SystemTime) -> Span {
        let mut attributes = json!({
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": to.vendor,
            "gen_ai.request.model": to.model,
            "codex_host.provider.id": to.provider_id,
        });
        if let Some(address) = to.address {
            attributes["server.address"] = address.host_str().into();
            attributes["server.port"] = address.port_or_known_default().into();
        }
        self.start(SpanRole::Request, &format!("chat {}", to.model), &attributes, time)
    }

    pub async fn caught_up(&self) {
        self.sink.context_of(0).await;
    }
}

impl Span {
    pub async fn context(&self) -> Option<SpanContext> {
        self.tracer.sink.context_of(self.id).await
    }

    /// None sets nothing.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        let value = value.into();
        if !value.is_null() {
            self.attributes.insert(name.to_owned(), value);
        }
    }

    pub fn set_usage(&mut self, usage: Usage, cost_usd: Option<f64>) {
        self.set("gen_ai.usage.input_tokens", usage.input_tokens);
        self.set("gen_ai.usage.output_tokens", usage.output_tokens);
        self.set("gen_ai.usage.cache_read.input_tokens", usage.cache_read_tokens);
        self.set("gen_ai.usage.cache_creation.input_tokens", usage.cache_write_tokens);
        self.set("gen_ai.usage.reasoning.output_tokens", usage.reasoning_tokens);
        self.set("codex_host.cost_usd", cost_usd);
    }

    pub fn fail(&mut self, kind: &str) {
        self.set("error.type", kind);
        self.error = Some(kind.to_owned());
    }

    pub fn fail_with(&mut self, failure: &Failure) {
        self.fail(json!(failure.code).as_str().unwrap_or_default());
        self.set("http.response.status_code", failure.http_status);
        // A gateway's refusal may quote the prompt.
        if self.tracer.records_content {
            self.error = Some(failure.message.clone());
        }
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        let time = milliseconds(self.ended_at.unwrap_or_else(SystemTime::now));
        let step = SpanStep::End { id: self.id, attributes: &self.attributes, error: self.error.as_deref(), time };
        self.tracer.sink.send(&step);
    }
}

fn milliseconds(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64() * 1e3
}
