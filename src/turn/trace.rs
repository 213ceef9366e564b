//! The spans of a turn and of its tool calls, made from its events once they are redacted.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tokio::time::timeout;

use crate::event::{Block, Event, Outcome, Redactor, Span, SpanRole, StopReason, Tracer};

/// A host whose thread has ended never answers.
const HOST_PATIENCE: Duration = Duration::from_secs(5);

pub struct Trace {
    tracer: Tracer,
    turn: Span,
    /// By the call's id.
    calls: HashMap<String, Span>,
    /// Only if content is recorded.
    prompt: Option<String>,
    /// A call that the host cuts short has not failed.
    pub is_cancelled: bool,
}

impl Trace {
    pub fn start(tracer: Tracer, prompt: Option<String>) -> Self {
        let attributes = json!({
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.provider.name": "openai",
            "gen_ai.agent.name": "codex",
        });
        let turn = tracer.start(SpanRole::Turn, "invoke_agent codex", &attributes, SystemTime::now());
        Self { tracer, turn, calls: HashMap::new(), prompt, is_cancelled: false }
    }

    pub fn record(&mut self, event: &Event) {
        match event {
            Event::ToolCallStart { tool_call_id, tool_name, .. } => {
                let attributes = json!({
                    "gen_ai.operation.name": "execute_tool",
                    "gen_ai.tool.name": tool_name,
                    "gen_ai.tool.call.id": tool_call_id,
                });
                let name = format!("execute_tool {tool_name}");
                let span = self.tracer.start(SpanRole::Tool(tool_call_id), &name, &attributes, SystemTime::now());
                self.calls.insert(tool_call_id.clone(), span);
            }
            Event::ToolCallDelta { tool_call_id, delta } if self.tracer.records_content => {
                if let Some(span) = self.calls.get_mut(tool_call_id) {
                    span.set("gen_ai.tool.call.arguments", delta.as_str());
                }
            }
            Event::ToolResult { tool_call_id, result, .. } => {
                let Some(mut span) = self.calls.remove(tool_call_id) else { return };
                if result.is_error && !self.is_cancelled {
                    span.fail("tool_error");
                }
                if self.tracer.records_content {
                    let texts: Vec<_> = result.content.iter().filter_map(Block::text).collect();
                    span.set("gen_ai.tool.call.result", texts.join("\n"));
                }
            }
            _ => {}
        }
    }

    /// Returns once the host has the whole tree, so that it may flush its exporter when the turn is over.
    pub async fn end(self, outcome: &Outcome, redactor: &Redactor) {
        let Self { tracer, mut turn, calls, prompt, .. } = self;
        let reason = match (&outcome.failure, outcome.stop_reason) {
            (Some(_), _) => "error",
            (None, StopReason::Cancel) => "cancel",
            (None, StopReason::Tool) => "tool_call",
            (None, StopReason::Stop) => "stop",
        };
        turn.set("gen_ai.response.finish_reasons", [reason]);
        turn.set("gen_ai.conversation.id", outcome.thread_id.as_deref());
        turn.set("gen_ai.request.model", outcome.model.as_deref());
        turn.set_usage(outcome.usage, outcome.cost_usd);
        turn.set("codex_host.is_estimate", outcome.is_estimate);
        if let Some(failure) = &outcome.failure {
            turn.fail_with(failure);
        }

        let message = |role: &str, mut text: String| -> Value {
            redactor.text(&mut text);
            json!({ "role": role, "parts": [{ "type": "text", "content": text }] })
        };
        if let Some(prompt) = prompt {
            turn.set("gen_ai.input.messages", json!([message("user", prompt)]).to_string());
        }
        if tracer.records_content && !outcome.text.is_empty() {
            let mut answer = message("assistant", outcome.text.clone());
            answer["finish_reason"] = reason.into();
            turn.set("gen_ai.output.messages", json!([answer]).to_string());
        }
        drop((calls, turn));
        let _ = timeout(HOST_PATIENCE, tracer.caught_up()).await;
    }
}
