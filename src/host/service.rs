//! Answers the bridge: runs the host's tools, asks its guard, and reports both to the running turn.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::Host;
use super::channel::{Channel, Message};
use super::guard::hook::{Action, Request, Verdict};
use super::mcp::{self, ToolHost, Toolset};
use crate::event::{Event, ToolCall, ToolResult};
use crate::executor::Executor;
use crate::operation::{END_OF_TURN, Ids, Origin};
use crate::options::{CallerId, Timeouts};
use crate::plan::hooks::{GUARD_TOOL, PROOF_TOOL, RECALL_TOOL};
use crate::process::Mark;
use crate::process::off_thread;

const CANCELLED: &str = "The call was cancelled.";

pub struct Service {
    pub toolset: Arc<Toolset>,
    pub ending_tools: Vec<String>,
    pub is_guarded: bool,
    pub host: Arc<dyn Host>,
    /// Known once the plan is, which needs the bridge's address.
    pub place: OnceLock<Place>,
    /// None on a bridge that serves a host's own Codex, and before a thread's first turn.
    pub turn: Mutex<Option<Channel>>,
}

pub struct Place {
    pub cwd: PathBuf,
    /// What `~` means.
    pub home: Option<PathBuf>,
    /// Our tools as hooks name them. The guard is asked about these when the call itself arrives.
    pub executor: Option<Arc<Executor>>,
    pub hook_names: HashSet<String>,
    /// Of the thread that it serves, if that is ours.
    pub mark: Option<Mark>,
}

impl ToolHost for Service {
    async fn call(&self, call: mcp::ToolCall, cancelled: CancellationToken) -> ToolResult {
        let turn = self.turn.lock().clone();
        let Some(place) = self.place.get() else { return ToolResult::error(CANCELLED) };
        let request = Served { service: self, place, turn, cancelled };
        match call.name.as_str() {
            GUARD_TOOL if self.is_guarded => {
                let verdict = request.while_wanted(request.answer_hook(call)).await;
                verdict.unwrap_or_else(|| Verdict::Block(CANCELLED.into())).to_hook_reply()
            }
            PROOF_TOOL if self.is_guarded || !self.ending_tools.is_empty() => request.answer_prompt_hook(),
            RECALL_TOOL if self.is_guarded => {
                let recall = request.turn.as_ref().and_then(|turn| turn.recall.get());
                let output = json!({ "hookEventName": "SessionStart", "additionalContext": recall });
                ToolResult::text(json!({ "hookSpecificOutput": output }).to_string())
            }
            _ if call.meta.contains_key("callId") => mcp::for_codex(request.run_tool(call).await),
            _ => request.run_tool(call).await,
        }
    }
}

/// One request to the bridge.
struct Served<'a> {
    service: &'a Service,
    place: &'a Place,
    turn: Option<Channel>,
    cancelled: CancellationToken,
}

impl Served<'_> {
    /// None if the turn ends or the caller gives up first.
    async fn while_wanted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let turn_ended = async {
            match &self.turn {
                Some(turn) => turn.sender.closed().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            () = turn_ended => None,
            () = self.cancelled.cancelled() => None,
            value = work => Some(value),
        }
    }

    fn ids(&self) -> Ids {
        self.turn.as_ref().map(|turn| turn.ids.clone()).unwrap_or_default()
    }

    fn caller(&self) -> CallerId {
        self.turn.as_ref().map(|turn| turn.caller).unwrap_or_default()
    }

    fn report(&self, message: Message) {
        if let Some(turn) = &self.turn {
            turn.send(message);
        }
    }

    async fn run_tool(&self, call: mcp::ToolCall) -> ToolResult {
        let id = ToolCall::unique_id();
        let _busy = self.turn.as_ref().map(Channel::busy);
        let result = self.while_wanted(async {
            if self.turn.is_some() {
                let origin = Origin { tool: Some(call.name.clone()), ..origin_of(&call, call.meta.get("callId")) };
                let events = ToolCall::new(&call.name, None, &call.arguments).events(&id).into();
                let (shown, is_shown) = oneshot::channel();
                self.report(Message::Call { origin, events, shown: Some(shown) });
                if is_shown.await.is_err() {
                    return ToolResult::error(CANCELLED);
                }
            }
            let result = self.execute(&id, &call).await;
            if !result.is_error && self.service.ending_tools.contains(&call.name) {
                self.end_turn().await;
            }
            result
        });
        let result = result.await.unwrap_or_else(|| ToolResult::error(CANCELLED));
        if self.turn.is_some() {
            self.report(Message::Result(Event::ToolResult {
                tool_call_id: id,
                tool_name: call.name,
                result: result.clone(),
            }));
        }
        result
    }

    async fn execute(&self, id: &str, call: &mcp::ToolCall) -> ToolResult {
        if let Err(problem) = self.service.toolset.check(&call.name, &call.arguments) {
            return ToolResult::error(problem);
        }
        if self.service.is_guarded {
            let mut action = Action::of_tool(call.name.clone(), call.arguments.clone(), self.place.cwd.clone());
            action.ids = self.ids().of_call(origin_of(call, None).thread_id.as_deref(), id.to_owned());
            if let Verdict::Block(reason) = self.ask_guard(&action).await {
                return ToolResult::error(reason);
            }
        }
        // The tool runs inside its call's span.
        if let Some(tracer) = self.turn.as_ref().and_then(|turn| turn.tracer.as_ref()) {
            tracer.caught_up().await;
        }
        let tool = async { self.service.host.execute(self.caller(), id, &call.name, &call.arguments).await };
        match &self.place.mark {
            Some(mark) => mark.without_placeholder_files(tool).await,
            None => tool.await,
        }
    }

    /// Codex must know before the call returns, or it could ask the model again.
    async fn end_turn(&self) {
        let Some(turn) = &self.turn else { return };
        turn.is_ending.store(true, Ordering::Release);
        let (told, is_told) = oneshot::channel();
        turn.send(Message::EndTurn(told));
        let _ = is_told.await;
    }

    fn answer_prompt_hook(&self) -> ToolResult {
        self.report(Message::HooksAreLive);
        if self.turn.as_ref().is_some_and(|turn| turn.is_ending.load(Ordering::Acquire)) {
            return ToolResult::text(json!({ "decision": "block", "reason": END_OF_TURN }).to_string());
        }
        Verdict::Allow.to_hook_reply()
    }

    async fn answer_hook(&self, call: mcp::ToolCall) -> Verdict {
        let origin = origin_of(&call, call.arguments.get("tool_use_id"));
        let Ok(request) = serde_json::from_value::<Request>(call.arguments) else {
            return Verdict::failed("Codex's hook sent something that it does not understand");
        };
        if self.place.hook_names.contains(&request.tool_name) {
            return Verdict::Allow;
        }
        let _busy = self.turn.as_ref().map(Channel::busy);
        let (tool_name, home) = (request.tool_name.clone(), self.place.home.clone());
        let executor = self.place.executor.clone();
        let read = off_thread(move || Action::of_hook(request, home.as_deref(), executor.as_deref()));
        let mut action = match read.await.flatten() {
            Ok(action) => action,
            Err(failure) => return Verdict::failed(&failure.message),
        };
        let id = ToolCall::unique_id();
        action.ids = self.ids().of_call(origin.thread_id.as_deref(), id.clone());
        let verdict = self.ask_guard(&action).await;
        if let Verdict::Block(reason) = &verdict {
            let mut events = Vec::from(action.to_call().events(&id));
            events.push(Event::ToolResult { tool_call_id: id, tool_name, result: ToolResult::error(reason) });
            self.report(Message::Call { origin, events, shown: None });
        } else {
            self.ids().reserve(origin.call_id.as_deref().unwrap_or_default(), &action.to_call(), id);
        }
        verdict
    }

    async fn ask_guard(&self, action: &Action) -> Verdict {
        if let Some(refusal) = action.refusal() {
            return refusal;
        }
        let limit = self.turn.as_ref().map_or_else(|| Timeouts::default().guard(), |turn| turn.guard_limit);
        match timeout(limit, self.service.host.guard(self.caller(), action)).await {
            Ok(Ok(answer)) => Verdict::of_answer(&answer),
            Ok(Err(thrown)) => Verdict::failed(&thrown),
            Err(_) => Verdict::failed(&format!("it did not answer within {} s", limit.as_secs_f64())),
        }
    }
}

fn origin_of(call: &mcp::ToolCall, call_id: Option<&Value>) -> Origin {
    let text = |value: Option<&Value>| value.and_then(Value::as_str).map(str::to_owned);
    Origin { thread_id: text(call.meta.get("threadId")), call_id: text(call_id), tool: None }
}
