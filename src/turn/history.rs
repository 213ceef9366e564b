//! A stored thread as the host reads it: each turn with the events that it gave when it ran.

use std::collections::HashMap;

use serde::Serialize;

use super::WarmServer;
use super::ledger::Ledger;
use crate::event::{Event, Failure, Outcome, Redactor, StopReason};
use crate::options::ThreadOptions;
use crate::plan::{DEFAULT_BRIDGE_NAME, Facts, Route, Wire};
use crate::process::off_thread;
use crate::protocol::history::TurnFacts;
use crate::protocol::notification::TurnStatus;
use crate::session::ThreadSummary;
use crate::stored::failures::Failures;
use crate::stored::rollout::Rollout;
use crate::stored::unlisted;
use crate::translate::stored::{Unlisted, replay};
use crate::translate::{Context, failure};

#[derive(Serialize)]
pub struct StoredThread {
    #[serde(flatten)]
    summary: ThreadSummary,
    turns: Vec<StoredTurn>,
}

/// One turn of a stored thread.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct StoredTurn {
    /// The `turnId` of its result.
    id: String,
    /// Empty for a compaction.
    prompt: String,
    /// What it was steered with.
    steers: Vec<String>,
    /// The final message.
    text: String,
    /// A turn that still runs has no `completion` or `error` yet.
    events: Vec<Event>,
    /// In milliseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    started_at: Option<i64>,
}

impl WarmServer {
    /// `defaults` and `tool_namespace` are the server's, as Codex stores neither keys nor whose a tool was.
    pub async fn read_thread(
        &self,
        id: &str,
        defaults: &ThreadOptions,
        tool_namespace: Option<String>,
    ) -> Result<StoredThread, Failure> {
        let mut thread = self.server.read_thread(id).await?;
        let redactor = self.known_secrets(defaults).await;
        let home = self.server.install.home.clone();
        off_thread(move || {
            let rollout = thread.path.clone().map(|path| Rollout::at(&home, path));
            let mut unlisted: HashMap<_, _> = rollout.as_ref().map(unlisted::read).unwrap_or_default();
            let context = Context {
                bridge_name: Some(tool_namespace.unwrap_or_else(|| DEFAULT_BRIDGE_NAME.to_owned())),
                cwd: thread.cwd.clone(),
                ..Context::default()
            };
            let failures = Failures::list(&home);
            let turns = std::mem::take(&mut thread.turns).into_iter().map(|turn| {
                let unlisted = unlisted.remove(&turn.id).unwrap_or_default();
                let known_failure = failures.of_turn(&turn.id);
                StoredTurn::new(turn, unlisted, known_failure, &thread.id, &context, &redactor)
            });
            StoredThread { turns: turns.collect(), summary: ThreadSummary::new(thread, &redactor) }
        })
        .await
    }

    /// Those of the threads that have been opened here, and those that a new thread would have.
    pub async fn known_secrets(&self, defaults: &ThreadOptions) -> Redactor {
        let mut redactor = self.server.secrets.lock().clone();
        if let Ok(facts) = Facts::gather(&self.server.install, defaults, None).await
            && let Ok(route) = Route::select(&facts, defaults, Wire::Server)
        {
            for key in &route.known_keys {
                redactor.add(key);
            }
        }
        redactor
    }
}

impl StoredTurn {
    fn new(
        turn: TurnFacts,
        unlisted: Unlisted,
        known_failure: Option<Failure>,
        thread_id: &str,
        context: &Context,
        redactor: &Redactor,
    ) -> Self {
        let context = Context { id_prefix: Context::id_prefix_of(&turn.id), ..context.clone() };
        let replay = replay(context, thread_id, turn.items, unlisted.calls);
        let mut events = vec![Event::ThreadStarted { thread_id: thread_id.to_owned() }];
        events.extend(replay.events);
        let mut ledger = Ledger::default();
        for event in &mut events {
            redactor.event(event);
            ledger.record(event);
        }

        let mut outcome = Outcome { usage: unlisted.usage, model: unlisted.model, ..Outcome::default() };
        let mut text = ledger.final_text.clone();
        match (&turn.status, turn.error) {
            (TurnStatus::Completed, _) if !replay.is_answered => text.clear(),
            (TurnStatus::Completed | TurnStatus::InProgress, _) => {}
            (TurnStatus::Interrupted, None) => outcome.stop_reason = StopReason::Cancel,
            (_, Some(error)) => {
                let mut failure = failure::of_turn_error(&error.describe(), error.codex_error_info.as_ref(), None);
                // The relay's words have their cure already.
                if error.message.starts_with("provider \"") {
                    failure.message = error.message;
                }
                outcome.failure = Some(failure);
            }
            (TurnStatus::Other, None) => outcome.failure = Some(failure::of_turn(None, None)),
        }
        let has_ended = known_failure.is_some() || turn.status != TurnStatus::InProgress;
        outcome.failure = known_failure.or(outcome.failure);
        if let Some(failure) = &mut outcome.failure {
            redactor.failure(failure);
            failure.text = Some(text.clone()).filter(|text| !text.is_empty());
        }
        if has_ended {
            events.extend(ledger.closing_events());
            events.push(outcome.last_event());
        }

        let mut inputs = replay.inputs.into_iter().map(|mut input| {
            redactor.text(&mut input);
            input
        });
        let started_at = turn.started_at.map(|seconds| seconds.saturating_mul(1000));
        Self {
            id: turn.id,
            prompt: inputs.next().unwrap_or_default(),
            steers: inputs.collect(),
            text,
            events,
            started_at,
        }
    }
}
