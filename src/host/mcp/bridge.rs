//! The listening socket and its connections, from start to close.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, thread};

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::Builder;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use super::endpoint::{Endpoint, PATH};
use super::handler::Handler;
use super::{ToolHost, Toolset};
use crate::event::Secret;

const BACKLOG: u32 = 1024;
const ACCEPT_RETRY: Duration = Duration::from_millis(50);

/// A Streamable HTTP server on a loopback port. Dropping it closes it.
#[derive(Debug)]
pub struct Bridge {
    url: String,
    token: Secret,
    closing: CancellationToken,
    closed: CancellationToken,
    has_had_client: Arc<AtomicBool>,
}

impl Bridge {
    /// Lists `toolset` and hands every call, listed or not, to `host`.
    ///
    /// It gets a thread of its own. rmcp passes a request through several tasks, and on a pool each step wakes
    /// another thread. On one that all bridges shared, a large result would hold up other turns' guards.
    pub fn start(toolset: Arc<Toolset>, host: Arc<impl ToolHost>) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().thread_name("codex-host").build()?;
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let listener = {
            let _entered = runtime.enter();
            socket.listen(BACKLOG)?
        };
        let address = listener.local_addr()?;
        let bridge = Self {
            url: format!("http://{address}{PATH}"),
            token: Secret::new(format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())),
            closing: CancellationToken::new(),
            closed: CancellationToken::new(),
            has_had_client: Arc::default(),
        };
        let (closing, closed) = (bridge.closing.clone(), bridge.closed.clone().drop_guard());
        let calls = TaskTracker::new();
        let handler = Handler { toolset, host, calls: calls.clone(), has_had_client: bridge.has_had_client.clone() };
        let endpoint = Endpoint::new(handler, address.port(), bridge.token.clone(), closing.clone());
        thread::Builder::new().name("codex-host-mcp".into()).spawn(move || {
            runtime.block_on(async {
                listen(listener, Arc::new(endpoint), closing).await;
                drop(closed);
                calls.close();
                calls.wait().await;
            });
        })?;
        Ok(bridge)
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn token(&self) -> &Secret {
        &self.token
    }

    /// Whether anybody has listed or called its tools.
    pub fn has_had_client(&self) -> bool {
        self.has_had_client.load(Ordering::Acquire)
    }

    /// Cancels the running calls, and returns once the port and every connection are closed.
    pub async fn close(&self) {
        self.closing.cancel();
        self.closed.cancelled().await;
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

async fn listen(listener: TcpListener, endpoint: Arc<Endpoint<impl ToolHost>>, closing: CancellationToken) {
    let mut connections = JoinSet::new();
    while let Some(accepted) = closing.run_until_cancelled(listener.accept()).await {
        while connections.try_join_next().is_some() {}
        match accepted {
            Ok((stream, _)) => drop(connections.spawn(serve(stream, Arc::clone(&endpoint)))),
            // Out of descriptors, accept fails at once until some are freed.
            Err(_) => tokio::time::sleep(ACCEPT_RETRY).await,
        }
    }
    drop(listener);
    connections.shutdown().await;
}

async fn serve(stream: TcpStream, endpoint: Arc<Endpoint<impl ToolHost>>) {
    // A connection that fails concerns only its client.
    let _ = stream.set_nodelay(true);
    let service = service_fn(|request| async { Ok::<_, Infallible>(endpoint.answer(request).await) });
    let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
}
