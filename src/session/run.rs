//! One turn on a loaded thread: starting it, reading it, steering it and ending what it started.

use std::sync::Arc;
use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};

use super::router::Router;
use super::thread::{Session, SessionGuard, Thread};
use super::translate::Translator;
use super::wire::TurnOpened;
use crate::event::{Failure, ToolCall};
use crate::options::Prompt;
use crate::process::Mark;
use crate::translate::Ending;
use crate::translate::Progress;
use crate::translate::Run;
use crate::translate::Tally;

/// A Codex that takes longer to stop a turn is taken to hang.
const ANSWER_LIMIT: Duration = Duration::from_secs(30);
const INTERRUPT_AGAIN: Duration = Duration::from_millis(100);

/// Dropping it ends the turn in the background.
pub struct ServerRun(Option<Active>);

struct Active {
    session: SessionGuard,
    translator: Translator,
    steering: Steering,
    mark: Mark,
}

/// Adds input to a running turn.
#[derive(Clone)]
pub struct Steering {
    router: Arc<Router>,
    thread_id: String,
    turn_id: String,
}

impl ServerRun {
    pub async fn start(thread: Arc<Thread>, guard: SessionGuard, prompt: Prompt) -> Result<Self, Failure> {
        let session = guard.as_ref().ok_or_else(super::closed)?;
        let (router, thread_id, total) = (session.connection.router.clone(), session.id.clone(), session.total);
        let images = prompt.images.iter().map(|path| json!({ "type": "localImage", "path": path }));
        let mut params = json!({ "threadId": thread_id, "outputSchema": prompt.output_schema });
        params["input"] = images.chain([text_input(prompt.text)]).collect();
        if thread.history().is_none() {
            for (name, sandbox) in json!(thread.settings.first_turn_sandbox()).as_object().into_iter().flatten() {
                params[name] = sandbox.clone();
            }
        }
        // In a task, so that a turn whose caller has gone is still interrupted.
        let started = tokio::spawn(async move {
            let turn_id = router.request::<TurnOpened>("turn/start", &params).await?.turn.id;
            thread.note_history();
            let (settings, zone) = (&thread.settings, thread.server.install.env.get("TZ").map(str::to_owned));
            let mut translator =
                Translator::new(turn_id.clone(), ToolCall::unique_id(), settings.bridge_name.clone(), zone);
            translator.meter.total = total;
            let steering = Steering { router, thread_id, turn_id };
            Ok(Self(Some(Active { session: guard, translator, steering, mark: settings.mark.clone() })))
        });
        started.await?
    }
}

impl Run for ServerRun {
    async fn read(&mut self, progress: &mut Progress) -> Option<Ending> {
        self.0.as_mut()?.read(|translator, line| translator.push(line, progress)).await
    }

    fn steering(&self) -> Option<Steering> {
        self.0.as_ref().filter(|active| active.translator.has_started).map(|active| active.steering.clone())
    }

    async fn finish(mut self, ending: Option<&mut Ending>, grace: Duration) -> Tally {
        let Some(active) = self.0.take() else { return Tally::default() };
        let (so_far, Steering { router, turn_id, .. }) = (active.translator.meter.tally, active.steering.clone());
        let delegated = router.end_subagents(&turn_id);
        let must_stop_work = ending.is_none() || active.translator.items.has_running();
        let settled = tokio::spawn(active.settle());
        let settled = if must_stop_work { timeout(grace, settled).await.ok().and_then(Result::ok) } else { None };
        let own = settled.unwrap_or(so_far);
        Tally { usage: own.usage.plus(delegated), ..own }
    }
}

impl Drop for ServerRun {
    fn drop(&mut self) {
        if let (Some(active), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(active.settle());
        }
    }
}

impl Active {
    async fn read(&mut self, mut translate: impl FnMut(&mut Translator, &str)) -> Option<Ending> {
        let Session { inbox, lines, total, .. } = self.session.as_mut()?;
        let read =
            inbox.take().await.and_then(|bytes| Ok(lines.push(&bytes, |line| translate(&mut self.translator, line))?));
        *total = self.translator.meter.total;
        self.translator.ending.clone().or(read.err().map(Err))
    }

    /// Ends all that the turn started, as the end of the process does on exec.
    async fn settle(mut self) -> Tally {
        let was_running = self.translator.ending.is_none();
        let Steering { router, thread_id, turn_id } = self.steering.clone();
        let mut has_answered = !was_running || self.interrupt().await;
        router.end_subagents(&turn_id);
        if has_answered && (was_running || self.translator.items.has_called()) {
            // An interrupt leaves commands running.
            let cleaned =
                router.request::<IgnoredAny>("thread/backgroundTerminals/clean", &json!({ "threadId": thread_id }));
            has_answered = timeout(ANSWER_LIMIT, cleaned).await.is_ok();
            let _ = timeout(ANSWER_LIMIT, self.mark.sweep()).await;
        }
        if let Some(session) = self.session.as_ref().filter(|_| !has_answered) {
            session.connection.abandon().await;
        }
        self.translator.meter.tally
    }

    /// Whether the turn ended in time. An interrupt can come before Codex has begun the turn, so this insists.
    async fn interrupt(&mut self) -> bool {
        let Steering { router, thread_id, turn_id } = self.steering.clone();
        let params = json!({ "threadId": thread_id, "turnId": turn_id });
        let insist = async {
            for attempt in 1.. {
                drop(router.request::<IgnoredAny>("turn/interrupt", &params));
                tokio::time::sleep(INTERRUPT_AGAIN * attempt).await;
            }
            false
        };
        let deadline = Instant::now() + ANSWER_LIMIT;
        let drain = async {
            // A backlog is always ready, so only waiting for Codex can time out.
            while let Ok(ending) = timeout_at(deadline, self.read(Translator::skim)).await {
                if ending.is_some() {
                    return true;
                }
                tokio::task::yield_now().await;
            }
            false
        };
        // The interrupt goes out first, also when the inbox has failed and will show no ending.
        tokio::select! { biased; has_ended = insist => has_ended, has_ended = drain => has_ended }
    }
}

impl Steering {
    /// Sends at once, so that steers arrive in the order of the calls.
    pub fn steer(&self, text: String) -> impl Future<Output = Result<(), Failure>> + use<> {
        let params = json!({ "threadId": self.thread_id, "expectedTurnId": self.turn_id, "input": [text_input(text)] });
        let reply = self.router.request::<IgnoredAny>("turn/steer", &params);
        async {
            reply.await.map(drop).map_err(|refusal| Failure::session(format!("The turn cannot be steered: {refusal}")))
        }
    }
}

fn text_input(text: String) -> Value {
    let mut input = json!({ "type": "text" });
    input["text"] = text.into();
    input
}
