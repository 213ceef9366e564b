//! The MCP methods of a server that has only tools.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hyper::http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::result::to_wire;
use super::{ToolCall, ToolHost, Toolset};
use crate::event::ToolResult;

pub struct Handler<H> {
    pub toolset: Arc<Toolset>,
    pub host: Arc<H>,
    pub calls: TaskTracker,
    pub has_had_client: Arc<AtomicBool>,
}

impl<H: ToolHost> ServerHandler for Handler<H> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.has_had_client.store(true, Ordering::Release);
        Ok(ListToolsResult::with_all_items(self.toolset.listed().to_vec()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.has_had_client.store(true, Ordering::Release);
        // The endpoint's token, because rmcp's own also fires after a call has succeeded.
        let cancelled = context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get::<CancellationToken>());
        let cancelled = cancelled.cloned().unwrap_or(context.ct);
        let call = ToolCall {
            name: request.name.into_owned(),
            arguments: Value::Object(request.arguments.unwrap_or_default()),
            meta: context.meta.0.0,
        };
        // In its own task, the call runs to its end whatever becomes of the request.
        let (host, token) = (Arc::clone(&self.host), cancelled.clone());
        let running = self.calls.spawn(async move { host.call(call, token).await });
        let result = match cancelled.run_until_cancelled(running).await {
            Some(Ok(result)) => result,
            Some(Err(_)) => ToolResult::error("The host failed while it ran the tool."),
            None => ToolResult::error("The call was cancelled."),
        };
        Ok(to_wire(result).into())
    }
}
