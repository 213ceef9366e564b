//! Calls the host's tools and guard, through the one callback that `js/tools.ts` makes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use encoding_rs::UTF_16LE;
use napi::Status;
use napi::bindgen_prelude::Utf16String;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode, UnknownReturnValue};
use napi_derive::napi;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::oneshot;

use crate::json::{Rejection, parse};
use codex_host::event::ToolResult;
use codex_host::host::guard::hook::Action;
use codex_host::host::mcp::{ToolSpec, parse_result};
use codex_host::turn::{Host, HostFuture, Lending};

/// Weak, so that lending tools does not keep Node alive. It replies by [`answer`].
pub type Callback = ThreadsafeFunction<String, UnknownReturnValue, String, Status, false, true>;

/// The requests that await an answer, by ticket. A promise for each costs the main thread a third more.
static WAITING: Mutex<BTreeMap<u32, oneshot::Sender<Result<Answer, String>>>> = Mutex::new(BTreeMap::new());

/// The callback catches what a tool or guard throws, so it fails only when its thread is being stopped.
const UNREACHABLE: &str = "The host's thread has ended.";

struct Answer {
    /// As V8 holds it, so that the main thread only copies it.
    text: Utf16String,
    /// A result that is only text is not JSON: escaping a long one would keep the main thread busy.
    is_json: bool,
}

#[napi(catch_unwind)]
pub fn answer(ticket: u32, text: Utf16String, is_json: bool) {
    settle(ticket, Ok(Answer { text, is_json }));
}

fn new_ticket() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn settle(ticket: u32, answer: Result<Answer, String>) {
    let waiting = WAITING.lock().remove(&ticket);
    drop(waiting.map(|waiting| waiting.send(answer)));
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Request<'a> {
    Execute { id: &'a str, name: &'a str, arguments: &'a Value },
    Abort { id: &'a str },
    Guard { action: &'a Action },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Lent {
    tools: Vec<ToolSpec>,
    tool_namespace: Option<String>,
    is_guarded: bool,
}

pub fn lending(options: &str, callback: Option<Callback>) -> Result<Option<Lending>, Rejection> {
    let Lent { tools, tool_namespace: namespace, is_guarded } = parse(options)?;
    Ok(callback.map(|callback| Lending { tools, namespace, is_guarded, host: Arc::new(JsHost(callback)) }))
}

struct JsHost(Callback);

impl JsHost {
    /// Gives the answer's text, and whether it is JSON.
    async fn ask(&self, request: Request<'_>) -> Result<(String, bool), String> {
        let (ticket, (sender, receiver)) = (new_ticket(), oneshot::channel());
        WAITING.lock().insert(ticket, sender);
        scopeguard::defer!(drop(WAITING.lock().remove(&ticket)));
        self.send(ticket, request);
        let Answer { text, is_json } = receiver.await.map_err(|error| error.to_string())??;
        Ok((UTF_16LE.decode_without_bom_handling(bytemuck::cast_slice(&text)).0.into_owned(), is_json))
    }

    fn send(&self, ticket: u32, request: Request<'_>) {
        let json = match serde_json::to_string(&(ticket, request)) {
            Ok(json) => json,
            Err(error) => return settle(ticket, Err(error.to_string())),
        };
        // A plain `call` would turn a throw into the end of the host.
        let status =
            self.0.call_with_return_value(json, ThreadsafeFunctionCallMode::NonBlocking, move |returned, _| {
                if returned.is_err() {
                    settle(ticket, Err(UNREACHABLE.into()));
                }
                Ok(())
            });
        if status != Status::Ok {
            settle(ticket, Err(UNREACHABLE.into()));
        }
    }
}

impl Host for JsHost {
    fn execute<'a>(&'a self, id: &'a str, name: &'a str, arguments: &'a Value) -> HostFuture<'a, ToolResult> {
        Box::pin(async move {
            match self.ask(Request::Execute { id, name, arguments }).await {
                Ok((json, true)) => parse_result(&json),
                Ok((text, false)) => ToolResult::text(text),
                Err(reason) => ToolResult::error(reason),
            }
        })
    }

    fn abort(&self, id: &str) {
        self.send(new_ticket(), Request::Abort { id });
    }

    fn guard<'a>(&'a self, action: &'a Action) -> HostFuture<'a, Result<Value, String>> {
        Box::pin(async move {
            let (json, _) = self.ask(Request::Guard { action }).await?;
            serde_json::from_str(&json).map_err(|error| error.to_string())?
        })
    }
}
