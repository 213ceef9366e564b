//! One turn on a loaded thread: starting it, reading it, steering it and ending what it started.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout, timeout_at};

use super::Lifetime;
use super::asking::Asking;
use super::connection::Connection;
use super::requests::OpenRequests;
use super::thread::{Lease, Thread};
use super::work::{self, Work};
use crate::event::{Event, Failure};
use crate::host::person::Person;
use crate::operation::{Activity, Ending, Ids, Landmark, Operation, Origin, Progress, Summary};
use crate::protocol::request::{EndCommands, Input, SteerTurn};
use crate::translate::Context;
use crate::translate::server::Translator;

/// A Codex that takes longer to stop a turn is taken to hang.
const ANSWER_LIMIT: Duration = Duration::from_secs(30);
const INTERRUPT_AGAIN: Duration = Duration::from_millis(100);

/// Dropping it ends the turn in the background.
pub struct ServerTurn(Option<Active>);

struct Active {
    thread: Arc<Thread>,
    lease: Lease,
    connection: Arc<Connection>,
    thread_id: String,
    turn_id: String,
    translator: Translator,
    /// Without it, every request is declined.
    asking: Option<Asking>,
    reviewed_for: Option<Arc<Thread>>,
    is_prompt: bool,
}

impl ServerTurn {
    pub async fn start(
        thread: Arc<Thread>,
        mut lease: Lease,
        work: Work,
        ids: Ids,
        person: Option<Person>,
    ) -> Result<Self, Failure> {
        let loaded = lease.0.as_ref().ok_or_else(super::closed)?;
        let (connection, thread_id, total) = (loaded.connection.clone(), loaded.id.clone(), loaded.total);
        let reviewed_for = if let Work::Review(_, asker) = &work { Some(asker.clone()) } else { None };
        match &reviewed_for {
            Some(asker) => ids.name_thread_of_review(&asker.id()),
            None => ids.name_thread(&thread_id),
        }
        let choice = if let Work::Prompt(_, choice) = &work { Some(choice.clone()) } else { None };
        let is_prompt = choice.is_some();
        let turn_id = work.start(&thread, loaded);
        // In a task, so that a turn whose caller has gone is still interrupted.
        let started = tokio::spawn(async move {
            let turn_id = turn_id.await?;
            thread.note_history();
            if let Some(choice) = choice {
                thread.note_choice(&mut lease, choice);
            }
            let context = Context {
                id_prefix: Context::id_prefix_of(&turn_id),
                ids: ids.clone(),
                bridge_name: thread.plan.bridge_name.clone(),
                cwd: thread.plan.cwd.clone(),
                zone: thread.server.install.env.get("TZ").map(str::to_owned),
            };
            let mut translator = Translator::new(context, thread_id.clone(), turn_id.clone(), total);
            match reviewed_for {
                Some(_) => translator = translator.for_review(),
                None => ids.name_turn(&turn_id),
            }
            let asking = person.map(|person| Asking::new(person, connection.client.clone()));
            let active =
                Active { thread, lease, connection, thread_id, turn_id, translator, asking, reviewed_for, is_prompt };
            Ok(Self(Some(active)))
        });
        started.await?
    }
}

impl Operation for ServerTurn {
    async fn read(&mut self, progress: &mut Progress) -> Option<Ending> {
        let active = self.0.as_mut()?;
        let wire_log = active.connection.client.log().clone();
        let known = progress.events.len();
        let translate = |translator: &mut Translator, line: &str| {
            if !translator.push(line, progress) {
                wire_log.unreadable(line);
            }
        };
        let ending = active.read(translate).await;
        let has_compacted = progress.events.iter().skip(known).any(|event| matches!(event, Event::Compaction));
        if has_compacted && let Some(loaded) = active.lease.0.as_ref() {
            active.thread.note_compaction(loaded, active.is_prompt && ending.is_none());
        }
        ending
    }

    fn activity(&self) -> Activity {
        self.0.as_ref().map(|active| active.translator.activity()).unwrap_or_default()
    }

    fn landmark_of(&self, origin: &Origin) -> Option<Landmark> {
        self.0.as_ref()?.translator.landmark_of(origin)
    }

    fn can_steer(&self) -> bool {
        self.0.as_ref().is_some_and(|active| active.translator.has_started)
    }

    fn steer(&self, text: String) -> Pin<Box<dyn Future<Output = Ending> + Send>> {
        let reply = self.0.as_ref().map(|Active { connection, thread_id, turn_id, .. }| {
            connection.client.request(&SteerTurn {
                thread_id,
                expected_turn_id: turn_id,
                input: vec![Input::Text { text }],
            })
        });
        let refused = |refusal| Failure::session(format!("The turn cannot be steered: {}", Failure::from(refusal)));
        Box::pin(async move { reply.ok_or_else(super::closed)?.await.map(drop).map_err(refused) })
    }

    async fn finish(mut self, ending: Option<&mut Ending>, grace: Duration, progress: &mut Progress) -> Summary {
        let Some(mut active) = self.0.take() else { return Summary::default() };
        active.translator.flush(progress);
        if ending.is_some() && active.thread.plan.keeps_background {
            active.translator.leave_running(&mut progress.events);
        }
        let so_far = active.translator.summary();
        let must_stop_work = ending.is_none() || active.translator.has_running();
        active.connection.router.end_subagents(&active.turn_id);
        let reviewed_for = active.reviewed_for.take().filter(|_| ending.is_some());
        let settling = tokio::spawn(active.settle());
        if let Some((review, asker)) = so_far.review.as_ref().zip(reviewed_for)
            && !matches!(timeout(ANSWER_LIMIT, work::report(review, &asker)).await, Ok(Ok(())))
        {
            progress.events.push(Event::warning("The review could not be added to its thread. Quote it in a prompt."));
        }
        if !must_stop_work {
            return so_far;
        }
        timeout(grace, settling).await.ok().and_then(Result::ok).unwrap_or(so_far)
    }
}

impl Drop for ServerTurn {
    fn drop(&mut self) {
        if let (Some(active), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(active.settle());
        }
    }
}

impl Active {
    async fn read(&mut self, mut translate: impl FnMut(&mut Translator, &str)) -> Option<Ending> {
        let loaded = self.lease.0.as_mut()?;
        let take_line = |line: &str| {
            if !OpenRequests::is_request(line) {
                if let Some(asking) = &mut self.asking {
                    asking.note(line);
                }
                translate(&mut self.translator, line);
            } else if let Some(((asked, reply), asking)) =
                self.connection.router.requests.take(line).zip(self.asking.as_mut())
            {
                asking.put(asked, reply, &self.translator);
            }
        };
        let read = match loaded.route.inbox.take().await {
            Ok(bytes) => loaded.lines.push(&bytes, take_line).map_err(Failure::from),
            Err(failure) => Err(failure),
        };
        loaded.total = self.translator.thread_total();
        self.translator.ending.clone().or(read.err().map(Err))
    }

    /// Ends all that the turn started.
    async fn settle(mut self) -> Summary {
        let was_running = self.translator.ending.is_none();
        let mut has_answered = !was_running || self.interrupt().await;
        self.connection.router.end_subagents(&self.turn_id);
        self.connection.router.requests.end_turn(&self.turn_id);
        if has_answered && (was_running || self.translator.has_called()) {
            has_answered = timeout(ANSWER_LIMIT, self.end_commands(was_running)).await.is_ok();
            if self.thread.server.lifetime == Lifetime::ManyTurns && !self.thread.plan.keeps_background {
                match &self.thread.plan.keeper {
                    // The next turn would wait a round trip for it.
                    Some(keeper) if !was_running => drop(keeper.sweep()),
                    _ => drop(timeout(ANSWER_LIMIT, self.thread.plan.sweep()).await),
                }
            }
        }
        if !has_answered {
            self.connection.abandon().await;
        }
        self.translator.summary()
    }

    /// An interrupt leaves commands running. What a refusal leaves ends with the thread.
    async fn end_commands(&mut self, was_stopped: bool) {
        let (client, thread_id) = (&self.connection.client, self.thread_id.as_str());
        let _ = match self.lease.0.as_mut().filter(|_| self.thread.plan.keeps_background) {
            None => client.request(&EndCommands { thread_id }).await.map(drop),
            Some(loaded) if was_stopped => loaded.background.end_new(client, thread_id).await,
            Some(loaded) => loaded.background.keep_all(client, thread_id).await,
        };
    }

    /// Whether the turn ended in time. An interrupt can come before Codex has begun the turn, so this insists.
    async fn interrupt(&mut self) -> bool {
        let (router, thread_id, turn_id) =
            (self.connection.router.clone(), self.thread_id.clone(), self.turn_id.clone());
        let insist = async {
            for attempt in 1.. {
                router.interrupt(&thread_id, &turn_id);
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
