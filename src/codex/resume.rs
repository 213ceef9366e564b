//! What must hold before a stored thread is resumed, on either wire.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::rollout::Rollout;
use super::settings::{PROVIDER_ID, Settings};
use crate::event::Event;

/// Codex lets one process write a thread, and a server lets go of it a little after its turn.
static RELEASING: LazyLock<Mutex<HashMap<String, CancellationToken>>> = LazyLock::new(Mutex::default);

/// Resumes of the thread wait until this is dropped.
pub struct Releasing(String);

impl Releasing {
    pub fn begin(thread_id: &str) -> Self {
        RELEASING.lock().unwrap_or_else(PoisonError::into_inner).entry(thread_id.to_owned()).or_default();
        Self(thread_id.to_owned())
    }
}

impl Drop for Releasing {
    fn drop(&mut self) {
        RELEASING.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.0).inspect(CancellationToken::cancel);
    }
}

pub async fn wait_until_released(thread_id: Option<&str>) {
    let released = thread_id.and_then(|id| RELEASING.lock().unwrap_or_else(PoisonError::into_inner).get(id).cloned());
    if let Some(released) = released {
        // If it is never released, Codex refuses the resume and says why.
        let _ = tokio::time::timeout(Duration::from_secs(15), released.cancelled()).await;
    }
}

/// Codex refuses to change a thread's provider, but a fork may have any. Gives the warning to show.
pub fn reason_to_fork(rollout: &Rollout, settings: &Settings) -> Option<Event> {
    let pinned = settings.carries_gateway().then(|| rollout.provider())?.filter(|pinned| pinned != PROVIDER_ID)?;
    Some(Event::warning(format!(
        "Codex pins this thread to the provider {pinned:?}, so its history goes on in a new thread, with a new id."
    )))
}
