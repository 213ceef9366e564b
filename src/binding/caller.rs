//! The tracer and the output's own check that a turn's caller lends to it.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::callback::{Callback, Callbacks, Scope};
use codex_host::event::{SpanContext, SpanSink, SpanStep, Tracer};
use codex_host::host::HostFuture;
use codex_host::options::{Caller, CallerId, HostOptions, OutputCheck};

/// A thread's tracer, for each of its turns.
#[derive(Clone)]
pub struct Tracing {
    callback: Option<Arc<Callback>>,
    records_content: bool,
}

impl Tracing {
    pub fn of(options: &HostOptions, callbacks: &Callbacks) -> Self {
        let callback = options.tracer.and(callbacks.get("tracer")).cloned();
        Self { callback, records_content: options.trace_content }
    }

    /// `callbacks` are those of the turn's own options.
    pub fn caller(&self, id: u32, callbacks: &Callbacks) -> Caller {
        let lent = |callback: &Arc<Callback>| Arc::new(Lent { callback: callback.clone(), caller: CallerId(id) });
        let tracer = |callback| Tracer { sink: lent(callback), records_content: self.records_content };
        Caller {
            id: CallerId(id),
            tracer: self.callback.as_ref().map(tracer),
            output_check: callbacks.get("outputSchema").map(|callback| lent(callback) as _),
        }
    }
}

struct Lent {
    callback: Arc<Callback>,
    caller: CallerId,
}

impl SpanSink for Lent {
    fn send(&self, step: &SpanStep) {
        self.callback.tell(Scope::of(self.caller), step);
    }

    fn context_of(&self, id: u64) -> HostFuture<'_, Option<SpanContext>> {
        Box::pin(async move {
            let request = json!({ "step": "context", "id": id });
            let returned = self.callback.call_in(Scope::of(self.caller), &request).await.ok()?;
            serde_json::from_value(returned.into_value().ok()?).ok()
        })
    }
}

impl OutputCheck for Lent {
    fn check<'a>(&'a self, output: &'a Value) -> HostFuture<'a, Result<(), String>> {
        Box::pin(async move {
            self.callback.call_in(Scope::of(self.caller), output).await.map(drop).map_err(|error| error.to_string())
        })
    }
}
