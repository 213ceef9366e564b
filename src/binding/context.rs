//! Ties work to the JavaScript thread that asked for it.

use std::cell::RefCell;

use napi::Env;
use tokio_util::sync::CancellationToken;

thread_local! {
    static SHUTDOWN: RefCell<Option<CancellationToken>> = const { RefCell::new(None) };
}

/// A new token that also fires when this thread's JavaScript ends, as in a terminated worker.
pub fn lifetime(env: &Env) -> napi::Result<CancellationToken> {
    if SHUTDOWN.with_borrow(Option::is_none) {
        env.add_env_cleanup_hook((), |()| drop(SHUTDOWN.take().inspect(CancellationToken::cancel)))?;
    }
    Ok(SHUTDOWN.with_borrow_mut(|shutdown| shutdown.get_or_insert_default().child_token()))
}

/// napi's default is a thread for each core, which a large machine would pay for at every import.
#[napi_derive::module_init]
fn start_runtime() {
    let threads = std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 4));
    let built = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .thread_name("codex-host")
        .enable_all()
        .build();
    if let Ok(runtime) = built {
        napi::bindgen_prelude::create_custom_tokio_runtime(runtime);
    }
}
