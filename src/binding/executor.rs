//! The host's function that gives a stream to an executor. `js/executor.ts` is the other end.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::callback::{Callback, Callbacks, Returned};
use codex_host::options::{CodexOptions, ExecutorOption, HostStream, StreamFuture, StreamOpener};

/// Moves the function, if there is one, from `callbacks` to `options`.
pub fn with_executor(mut options: CodexOptions, callbacks: &mut Callbacks) -> CodexOptions {
    if let Some(callback) = callbacks.remove("executor") {
        let opener = JsOpener { callback, next_id: AtomicU32::new(0) };
        options.executor = Some(ExecutorOption::Function(Some(Arc::new(opener))));
    }
    options
}

struct JsOpener {
    callback: Arc<Callback>,
    next_id: AtomicU32,
}

struct JsStream {
    callback: Arc<Callback>,
    id: u32,
    runtime: tokio::runtime::Handle,
}

impl StreamOpener for JsOpener {
    fn open(&self) -> StreamFuture<'_, Arc<dyn HostStream>> {
        Box::pin(async {
            let id = self.next_id.fetch_add(1, Ordering::Relaxed);
            let stream = JsStream { callback: self.callback.clone(), id, runtime: tokio::runtime::Handle::current() };
            stream.call("open", "").await?;
            Ok(Arc::new(stream) as Arc<dyn HostStream>)
        })
    }
}

impl JsStream {
    async fn call(&self, operation: &str, text: &str) -> Result<Returned, String> {
        self.callback.call(&(operation, self.id, text)).await.map_err(|error| error.to_string())
    }
}

impl HostStream for JsStream {
    fn read(&self) -> StreamFuture<'_, Option<String>> {
        Box::pin(async {
            Ok(match self.call("read", "").await? {
                Returned::Text(text) => Some(text),
                Returned::Json(_) => None,
            })
        })
    }

    fn write(&self, text: String) -> StreamFuture<'_, ()> {
        Box::pin(async move { self.call("write", &text).await.map(drop) })
    }
}

impl Drop for JsStream {
    fn drop(&mut self) {
        let (callback, id) = (self.callback.clone(), self.id);
        self.runtime.spawn(async move { drop(callback.call(&("close", id, "")).await) });
    }
}
