//! The host's tools, guard and handlers, as the core calls them.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::callback::{CallError, Callbacks, Returned, Scope};
use codex_host::event::ToolResult;
use codex_host::host::guard::hook::Action;
use codex_host::host::mcp::{ToolSpec, parse_result};
use codex_host::host::{Host, HostFuture, HostTools};
use codex_host::options::{CallerId, HostOptions, Tool};

/// None when the options have no function for Codex to call.
pub fn host_tools_if_any(options: HostOptions, callbacks: Callbacks) -> Option<HostTools> {
    let has_any = ["tools", "guard", "onApproval", "onQuestion"].iter().any(|name| callbacks.contains_key(*name));
    has_any.then(|| host_tools(options, callbacks))
}

pub fn host_tools(options: HostOptions, callbacks: Callbacks) -> HostTools {
    let spec = |Tool { name, description, input_schema, .. }| ToolSpec { name, description, input_schema };
    let ending = options.tools.iter().filter(|tool| tool.ends_turn);
    HostTools {
        ending_tools: ending.map(|tool| tool.name.clone()).collect(),
        tools: options.tools.into_iter().map(spec).collect(),
        namespace: options.tool_namespace,
        is_guarded: options.guard.is_some(),
        host: Arc::new(JsHost(callbacks)),
    }
}

struct JsHost(Callbacks);

impl JsHost {
    async fn call(
        &self,
        option: &str,
        scope: Scope<'_>,
        request: &(impl Serialize + Sync),
    ) -> Result<Returned, CallError> {
        let callback = self.0.get(option).ok_or_else(|| CallError::Threw(format!("`{option}` is not a function.")))?;
        callback.call_in(scope, request).await
    }

    async fn ask(&self, option: &str, caller: CallerId, request: &(impl Serialize + Sync)) -> Result<Value, String> {
        self.call(option, Scope::of(caller), request)
            .await
            .and_then(Returned::into_value)
            .map_err(|error| error.to_string())
    }
}

impl Host for JsHost {
    fn execute<'a>(
        &'a self,
        caller: CallerId,
        id: &'a str,
        name: &'a str,
        arguments: &'a Value,
    ) -> HostFuture<'a, ToolResult> {
        Box::pin(async move {
            match self.call("tools", Scope { caller, tool_call_id: Some(id) }, &(id, name, arguments)).await {
                Ok(Returned::Json(json)) => parse_result(&json),
                Ok(Returned::Text(text)) => ToolResult::text(text),
                Err(error) => ToolResult::error(error.to_string()),
            }
        })
    }

    fn guard<'a>(&'a self, caller: CallerId, action: &'a Action) -> HostFuture<'a, Result<Value, String>> {
        Box::pin(self.ask("guard", caller, action))
    }

    fn approve<'a>(&'a self, caller: CallerId, request: &'a Value) -> HostFuture<'a, Result<Value, String>> {
        Box::pin(self.ask("onApproval", caller, request))
    }

    fn answer<'a>(&'a self, caller: CallerId, request: &'a Value) -> HostFuture<'a, Result<Value, String>> {
        Box::pin(self.ask("onQuestion", caller, request))
    }
}
