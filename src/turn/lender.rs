//! Answers the bridge: runs the host's tools, asks its guard, and reports both to the running turn.

use std::collections::HashSet;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Timeouts, Turn};
use crate::event::{ErrorCategory, Event, Failure, ToolCall, ToolResult};
use crate::host::guard::hook::{Action, Request, Verdict};
use crate::host::mcp::{self, Bridge, ToolHost, ToolSpec, Toolset};
use crate::plan::BridgeAddress;
use crate::plan::hooks::{GUARD_TOOL, PROOF_TOOL};
use crate::process::off_thread;

/// A call comes by HTTP and the text before it by a pipe, so the call waits until the pipe has caught up.
/// A sub-agent's call is never announced there.
const ANNOUNCEMENT_PATIENCE: Duration = Duration::from_millis(250);
/// Nor is a blocked action.
const PIPE_LAG: Duration = Duration::from_millis(20);

pub type HostFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// The host's own functions.
pub trait Host: Send + Sync {
    /// Dropping the future fires the call's signal.
    fn execute<'a>(&'a self, id: &'a str, name: &'a str, arguments: &'a Value) -> HostFuture<'a, ToolResult>;
    /// What the guard returned, or what it threw.
    fn guard<'a>(&'a self, action: &'a Action) -> HostFuture<'a, Result<Value, String>>;
}

/// What a host lends to a thread.
#[derive(Clone)]
pub struct Lending {
    pub tools: Vec<ToolSpec>,
    pub namespace: Option<String>,
    pub is_guarded: bool,
    pub host: Arc<dyn Host>,
}

pub struct Lender {
    pub bridge: Bridge,
    desk: Arc<Desk>,
}

struct Desk {
    toolset: Arc<Toolset>,
    is_guarded: bool,
    host: Arc<dyn Host>,
    place: OnceLock<Place>,
    /// Unset on a bridge that serves a host's own Codex.
    turn: OnceLock<Mutex<Weak<Turn>>>,
}

/// Known once the bridge is in a plan.
#[derive(Default)]
struct Place {
    cwd: PathBuf,
    home: Option<PathBuf>,
    /// Our tools as hooks name them. The guard is asked about these when the call itself arrives.
    hook_names: HashSet<String>,
}

impl Lender {
    /// Blocks while it checks the schemas.
    pub fn start(lending: Lending) -> Result<(Self, BridgeAddress), Failure> {
        let Lending { tools, namespace, is_guarded, host } = lending;
        let toolset = Toolset::shared(tools)?;
        let desk = Arc::new(Desk {
            toolset: toolset.clone(),
            is_guarded,
            host,
            place: OnceLock::new(),
            turn: OnceLock::new(),
        });
        let bridge = Bridge::start(toolset, desk.clone()).map_err(|error| {
            Failure::new(ErrorCategory::Crash, format!("The tool bridge could not start on 127.0.0.1: {error}"))
        })?;
        let address =
            BridgeAddress { url: bridge.url().to_owned(), token: bridge.token().clone(), namespace, is_guarded };
        Ok((Self { bridge, desk }, address))
    }

    pub fn place(&self, server: &str, cwd: PathBuf, home: Option<PathBuf>) {
        let names = self.desk.toolset.names();
        let hook_names = names.map(|name| format!("mcp__{server}__{name}").replace('-', "_")).collect();
        self.desk.place.get_or_init(|| Place { cwd, home, hook_names });
    }

    /// From now on calls belong to `turn`, and are refused once it is over.
    pub(super) fn serve(&self, turn: &Arc<Turn>) {
        *self.desk.turn.get_or_init(Mutex::default).lock() = Arc::downgrade(turn);
    }
}

impl ToolHost for Desk {
    async fn call(&self, call: mcp::ToolCall, cancelled: CancellationToken) -> ToolResult {
        let turn = self.turn.get().map(|turn| turn.lock().upgrade());
        let over = match &turn {
            Some(Some(turn)) => turn.over.clone(),
            Some(None) => return self.refuse(&call.name),
            None => CancellationToken::new(),
        };
        let turn = turn.flatten();
        let (name, id) = (call.name.clone(), ToolCall::unique_id());
        let (is_from_codex, mut is_shown) = (call.meta.contains_key("callId"), false);
        let answer = async {
            match name.as_str() {
                GUARD_TOOL if self.is_guarded => {
                    self.answer_hook(call.arguments, &id, turn.as_deref()).await.to_hook_reply()
                }
                PROOF_TOOL if self.is_guarded => {
                    turn.iter().for_each(|turn| turn.are_hooks_live.store(true, Ordering::Release));
                    Verdict::Allow.to_hook_reply()
                }
                _ => {
                    if let Some(turn) = &turn {
                        catch_up(turn).await;
                        turn.feed.push(ToolCall::new(&name, None, &call.arguments).events(&id));
                        is_shown = true;
                    }
                    self.execute(&id, call, turn.as_deref()).await
                }
            }
        };
        let result = tokio::select! {
            biased;
            () = over.cancelled() => None,
            () = cancelled.cancelled() => None,
            result = answer => Some(result),
        };
        let result = result.unwrap_or_else(|| self.refuse(&name));
        if let Some(turn) = turn.filter(|_| is_shown) {
            turn.feed.push([Event::ToolResult { tool_call_id: id, tool_name: name, result: result.clone() }]);
        }
        if is_from_codex { mcp::for_codex(result) } else { result }
    }
}

impl Desk {
    fn refuse(&self, name: &str) -> ToolResult {
        const REASON: &str = "The call was cancelled.";
        if name == GUARD_TOOL { Verdict::Block(REASON.into()).to_hook_reply() } else { ToolResult::error(REASON) }
    }

    async fn execute(&self, id: &str, call: mcp::ToolCall, turn: Option<&Turn>) -> ToolResult {
        if let Err(problem) = self.toolset.check(&call.name, &call.arguments) {
            return ToolResult::error(problem);
        }
        if self.is_guarded {
            let action = Action::of_tool(
                call.name.clone(),
                call.arguments.clone(),
                self.place.get_or_init(Place::default).cwd.clone(),
            );
            if let Verdict::Block(reason) = self.ask(&action, turn).await {
                return ToolResult::error(reason);
            }
        }
        self.host.execute(id, &call.name, &call.arguments).await
    }

    async fn answer_hook(&self, arguments: Value, id: &str, turn: Option<&Turn>) -> Verdict {
        let Ok(request) = serde_json::from_value::<Request>(arguments) else {
            return Verdict::failed("Codex's hook sent something that it does not understand");
        };
        if self.place.get_or_init(Place::default).hook_names.contains(&request.tool_name) {
            return Verdict::Allow;
        }
        let (tool_name, home) = (request.tool_name.clone(), self.place.get_or_init(Place::default).home.clone());
        let action = match off_thread(move || Action::of_hook(request, home.as_deref())).await {
            Ok(action) => action,
            Err(failure) => return Verdict::failed(&failure.message),
        };
        let verdict = self.ask(&action, turn).await;
        if let (Verdict::Block(reason), Some(turn)) = (&verdict, turn) {
            tokio::time::sleep(PIPE_LAG).await;
            turn.feed.room().await;
            let result =
                Event::ToolResult { tool_call_id: id.to_owned(), tool_name, result: ToolResult::error(reason) };
            turn.feed.push(action.to_call().events(id).into_iter().chain([result]));
        }
        verdict
    }

    async fn ask(&self, action: &Action, turn: Option<&Turn>) -> Verdict {
        if let Some(refusal) = action.refusal() {
            return refusal;
        }
        let limit = turn.map_or_else(Timeouts::default, |turn| turn.timeouts).guard();
        let _deciding = turn.map(|turn| turn.feed.await_answer());
        match timeout(limit, self.host.guard(action)).await {
            Ok(Ok(answer)) => Verdict::of_answer(&answer),
            Ok(Err(thrown)) => Verdict::failed(&thrown),
            Err(_) => Verdict::failed(&format!("it did not answer within {} s", limit.as_secs_f64())),
        }
    }
}

async fn catch_up(turn: &Turn) {
    loop {
        turn.feed.room().await;
        match timeout(ANNOUNCEMENT_PATIENCE, turn.announced_calls.acquire()).await {
            Ok(permit) => return permit.into_iter().for_each(tokio::sync::SemaphorePermit::forget),
            Err(_) if turn.feed.has_room() => return,
            Err(_) => {}
        }
    }
}
