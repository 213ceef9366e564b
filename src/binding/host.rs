//! Calls the host's tools and guard, through the one callback that `js/tools.ts` makes.

use std::sync::Arc;

use napi::Status;
use napi::bindgen_prelude::{Either, Promise};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi_derive::napi;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::{Rejection, parse};
use crate::event::ToolResult;
use crate::guard::hook::Action;
use crate::mcp::{ToolSpec, parse_result};
use crate::turn::{Host, HostFuture, Lending};

/// Weak, so that lending tools does not keep Node alive. A throw or a wrong type becomes an ordinary error.
pub type Callback = ThreadsafeFunction<String, Promise<Answer>, String, Status, false, true>;

/// JSON, or a result that is only text: escaping a long one would keep the main thread busy.
type Answer = Either<String, PlainText>;

#[napi(object, object_to_js = false)]
pub struct PlainText {
    pub text: String,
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
    async fn send(&self, request: Request<'_>) -> Result<Answer, String> {
        let answer = async { self.0.call_async_catch(serde_json::to_string(&request)?).await?.await };
        answer.await.map_err(|error: napi::Error| error.reason.clone())
    }
}

impl Host for JsHost {
    fn execute<'a>(&'a self, id: &'a str, name: &'a str, arguments: &'a Value) -> HostFuture<'a, ToolResult> {
        Box::pin(async move {
            match self.send(Request::Execute { id, name, arguments }).await {
                Ok(Either::A(json)) => parse_result(&json),
                Ok(Either::B(PlainText { text })) => ToolResult::text(text),
                Err(reason) => ToolResult::error(reason),
            }
        })
    }

    fn abort(&self, id: &str) {
        if let Ok(request) = serde_json::to_string(&Request::Abort { id }) {
            self.0.call(request, ThreadsafeFunctionCallMode::NonBlocking);
        }
    }

    fn guard<'a>(&'a self, action: &'a Action) -> HostFuture<'a, Result<Value, String>> {
        Box::pin(async move {
            let Either::A(json) = self.send(Request::Guard { action }).await? else {
                return Err("it gave no verdict".into());
            };
            serde_json::from_str(&json).map_err(|error| error.to_string())?
        })
    }
}
