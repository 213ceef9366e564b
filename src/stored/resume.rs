//! How a stored thread goes on, on either wire.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::instructions::{self, InForce};
use super::rollout::Rollout;
use crate::event::{ErrorCode, Event, Failure};
use crate::executor::URL_VARIABLE;
use crate::plan::{PROFILE_WITH_PATHS, Plan};

#[derive(Default)]
pub struct Resumption {
    pub forks: bool,
    pub warning: Option<Event>,
    /// A message for the model.
    pub new_instructions: Option<String>,
}

impl Resumption {
    /// On exec the prompt is the only message there is, so new instructions go before it.
    pub fn before_prompt(&self, prompt: String) -> String {
        match &self.new_instructions {
            Some(message) => format!("{message}{}{prompt}", instructions::END),
            None => prompt,
        }
    }

    /// Blocks on the file system.
    pub fn of(rollout: Option<&Rollout>, plan: &Plan) -> Result<Self, Failure> {
        // The user may have given Codex an executor themselves.
        let runs_here = plan.keeper.is_none() && plan.env.filled(URL_VARIABLE).is_none();
        if runs_here && rollout.is_some_and(Rollout::had_executor) {
            let message = "This thread's commands ran on an executor, and would now run on this machine. \
                           Pass its executor again, or start a new thread.";
            return Err(Failure::session(message));
        }
        if !plan.names_sandbox() && rollout.is_some_and(|rollout| rollout.ran_under(PROFILE_WITH_PATHS)) {
            let message = "The thread ran with protectedPaths or hiddenPaths. Pass them again, or set sandbox.";
            return Err(Failure::config(message));
        }
        let instructed = rollout.zip(plan.instructions.as_deref());
        let new_instructions =
            instructed.and_then(|(rollout, wanted)| InForce::of(rollout, wanted).message_for(wanted));
        // Codex pins a thread to its provider, but lets a fork take any: also, unasked, the default one.
        let Some(pinned) = rollout.and_then(Rollout::provider).filter(|pinned| *pinned != plan.provider_id) else {
            // Codex would store an ephemeral turn on a resumed thread all the same.
            return Ok(Self { forks: plan.ephemeral, warning: None, new_instructions });
        };
        if !plan.carries_gateway() {
            let message = format!(
                "This thread was started on the provider {pinned:?}, and this turn would go to {:?}. \
                 Name its gateway in providers, or start a new thread.",
                plan.provider_id
            );
            return Err(Failure::of(ErrorCode::ThreadUnusable, message));
        }
        let warning = format!(
            "Codex pins this thread to the provider {pinned:?}, so its history goes on in a new thread, with a new id."
        );
        Ok(Self { forks: true, warning: Some(Event::warning(warning)), new_instructions })
    }
}

/// Codex lets one process write a thread, and a server lets go of it a little after its turn.
static RELEASING: LazyLock<Mutex<HashMap<String, CancellationToken>>> = LazyLock::new(Mutex::default);

/// Resumes of the thread wait until this is dropped.
pub struct Releasing(String);

impl Releasing {
    pub fn begin(thread_id: &str) -> Self {
        RELEASING.lock().entry(thread_id.to_owned()).or_default();
        Self(thread_id.to_owned())
    }
}

impl Drop for Releasing {
    fn drop(&mut self) {
        RELEASING.lock().remove(&self.0).inspect(CancellationToken::cancel);
    }
}

pub async fn wait_until_released(thread_id: Option<&str>) {
    let released = thread_id.and_then(|id| RELEASING.lock().get(id).cloned());
    if let Some(released) = released {
        // If it is never released, Codex refuses the resume and says why.
        let _ = tokio::time::timeout(Duration::from_secs(40), released.cancelled()).await;
    }
}
