//! A conversation with its own plan, which is loaded again if its Codex dies.

use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio_util::sync::DropGuard;

use super::Server;
use super::loaded::{Loaded, Source};
use super::router::Route;
use crate::event::{ErrorCode, Event, Failure};
use crate::options::ModelChoice;
use crate::plan::Plan;
use crate::plan::hooks::RECALL_BYTES;
use crate::process::off_thread;
use crate::protocol::history::RevertThread;
use crate::stored::instructions::InForce;
use crate::stored::resume::{Resumption, wait_until_released};
use crate::stored::rollout::Rollout;

pub struct Thread {
    pub server: Arc<Server>,
    pub plan: Arc<Plan>,
    /// Held by a turn until all that it started has ended.
    loaded: Arc<Mutex<Option<Loaded>>>,
    identity: parking_lot::Mutex<Identity>,
    choice: parking_lot::Mutex<ModelChoice>,
    /// The latest instructions that a turn has put in place of the plan's.
    amended: parking_lot::Mutex<Option<String>>,
    recall: parking_lot::Mutex<Recall>,
}

/// How amended instructions come back after a compaction.
#[derive(Clone, Copy, Default, PartialEq)]
enum Recall {
    /// Codex takes it only after one more request.
    #[default]
    ByMessage,
    ByHook,
    /// A compaction between turns has left its hook for the next turn, which tells the model by itself.
    HookIsPending,
}

struct Identity {
    id: String,
    /// Codex stores a thread at its first turn. Before that there is nothing to resume or to fork.
    has_history: bool,
    route: Weak<Route>,
    /// Dropping it ends the thread's MCP servers and whatever else is left of it.
    watch: Option<DropGuard>,
}

/// How a thread comes to be.
#[derive(Clone, Copy)]
pub enum Beginning<'a> {
    /// A new thread, or the plan's resumed.
    AsPlanned,
    /// Of the plan's thread, with the last turn to keep.
    Fork(Option<&'a str>),
    /// A new thread for one review.
    Reviewer,
}

/// The right to run a turn on a thread.
pub struct Lease(pub(super) OwnedMutexGuard<Option<Loaded>>);

impl Lease {
    fn loaded(&mut self) -> Result<&mut Loaded, Failure> {
        self.0.as_mut().ok_or_else(super::closed)
    }

    pub fn model(&self) -> Option<&str> {
        self.0.as_ref()?.model.as_deref()
    }
}

impl Thread {
    pub async fn open(server: Arc<Server>, plan: Arc<Plan>, beginning: Beginning<'_>) -> Result<Self, Failure> {
        let mut resumption = match &plan.thread_id {
            Some(id) => resumption_of(&server, &plan, id).await?,
            None => Resumption::default(),
        };
        let source = match (&plan.thread_id, beginning) {
            (None, Beginning::Reviewer) => Source::Reviewer,
            (None, _) => Source::New,
            (Some(id), Beginning::Fork(last_turn_id)) => Source::Fork(id, last_turn_id),
            (Some(id), _) if resumption.forks => Source::Fork(id, None),
            (Some(id), _) => Source::Resume(id),
        };
        // The watchdog starts while Codex loads the thread.
        let (watch, loaded) = tokio::join!(server.watch(&plan.mark), Loaded::load(&server, &plan, source));
        let (watch, mut loaded) = (watch?, loaded?);
        loaded.warnings.extend(resumption.warning);
        if let Source::Fork(_, Some(_)) = source {
            resumption.new_instructions = resumption_of(&server, &plan, &loaded.id).await?.new_instructions;
        }
        if let Some(text) = resumption.new_instructions {
            loaded.tell_model("developer", &text).await?;
        }
        let identity = Identity {
            id: loaded.id.clone(),
            has_history: plan.thread_id.is_some(),
            route: Arc::downgrade(&loaded.route),
            watch,
        };
        Ok(Self {
            server,
            plan,
            loaded: Arc::new(Some(loaded).into()),
            identity: identity.into(),
            choice: Default::default(),
            amended: Default::default(),
            recall: Default::default(),
        })
    }

    pub fn id(&self) -> String {
        self.identity.lock().id.clone()
    }

    /// The id to resume or to fork, once there is something under it.
    pub fn stored_id(&self) -> Option<String> {
        let identity = self.identity.lock();
        identity.has_history.then(|| identity.id.clone())
    }

    /// Returns at once. A turn that is still being stopped releases the thread when it is done.
    pub fn release(&self) {
        let mut identity = self.identity.lock();
        if let Some(route) = identity.route.upgrade() {
            route.expect_release(&identity.id);
        }
        let loaded = self.loaded.clone();
        // Off the runtime this is the last owner, and dropping it does the same.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let (id, watch) = (identity.id.clone(), identity.watch.take());
            runtime.spawn(async move {
                loaded.lock().await.take();
                // Codex gets to stop its MCP servers first.
                wait_until_released(Some(&id)).await;
                drop(watch);
            });
        }
    }

    /// Waits for the last turn to settle, and loads the thread again if Codex lost it.
    /// Also gives the events that come before Codex's own.
    pub async fn lease(&self) -> Result<(Lease, Vec<Event>), Failure> {
        let mut lease = self.hold().await?;
        if self.plan.has_notify {
            lease.loaded()?.connection.spare_notify();
        }
        let mut events = std::mem::take(&mut lease.loaded()?.warnings);
        events.push(Event::ThreadStarted { thread_id: self.id() });
        Ok((lease, events))
    }

    /// Drops that turn and the later ones from the history.
    pub async fn revert(&self, turn_id: &str) -> Result<(), Failure> {
        let mut lease = self.hold().await?;
        let loaded = lease.loaded()?;
        loaded.connection.client.request(&RevertThread { thread_id: &loaded.id, before_turn_id: turn_id }).await?;
        // The instructions may have changed in the part that is gone.
        match resumption_of(&self.server, &self.plan, &loaded.id).await?.new_instructions {
            Some(text) => loaded.tell_model("developer", &text).await,
            None => Ok(()),
        }
    }

    /// Puts these instructions in force. The thread's file is asked each time, as a compaction brings the plan's back.
    pub async fn instruct(&self, lease: &mut Lease, wanted: &str) -> Result<(), Failure> {
        let planned = self.plan.instructions.clone().unwrap_or_default();
        let amended = self.amended.lock().clone();
        if amended.is_none() && wanted == planned {
            return Ok(());
        }
        let (home, id, text) = (self.server.install.home.clone(), self.stored_id(), wanted.to_owned());
        let message = off_thread(move || {
            let in_force = match id.and_then(|id| Rollout::find(&home, &id)) {
                Some(rollout) => InForce::of(&rollout, &planned),
                None => InForce::only(&amended.unwrap_or(planned)),
            };
            in_force.message_for(&text)
        });
        if let Some(message) = message.await? {
            lease.loaded()?.tell_model("developer", &message).await?;
        }
        *self.amended.lock() = Some(wanted.to_owned());
        Ok(())
    }

    /// What the hook is to answer after a compaction in the turn that starts now.
    pub fn recall_for_turn(&self) -> Option<String> {
        let mut recall = self.recall.lock();
        let has_hook = self.plan.hooks.is_some() && *recall != Recall::HookIsPending;
        let planned = self.plan.instructions.as_deref().unwrap_or_default();
        let message = match self.amended.lock().as_deref() {
            Some(wanted) if has_hook => InForce::only(planned).message_for(wanted),
            _ => None,
        };
        let message = message.filter(|message| message.len() <= RECALL_BYTES);
        *recall = if message.is_some() { Recall::ByHook } else { Recall::ByMessage };
        message
    }

    /// A compaction has brought the plan's instructions back. In a turn that has others, this gives them again.
    pub(super) fn note_compaction(&self, loaded: &Loaded, is_prompt: bool) {
        let planned = self.plan.instructions.as_deref().unwrap_or_default();
        let mut recall = self.recall.lock();
        if !is_prompt {
            *recall = Recall::HookIsPending;
        }
        let mut amended = self.amended.lock();
        let Some(wanted) = amended.as_mut() else { return };
        if !is_prompt {
            planned.clone_into(wanted);
        } else if *recall == Recall::ByMessage
            && let Some(message) = InForce::only(planned).message_for(wanted)
        {
            // If it is refused, the next turn finds it missing from the thread's file.
            tokio::spawn(loaded.tell_model("developer", &message));
        }
    }

    /// Has the model know of this in the thread's next turn.
    pub(super) async fn tell_model(&self, text: &str) -> Result<(), Failure> {
        self.hold().await?.loaded()?.tell_model("user", text).await
    }

    async fn hold(&self) -> Result<Lease, Failure> {
        let mut slot = self.loaded.clone().lock_owned().await;
        slot.take_if(|loaded| loaded.route.inbox.is_closed());
        if slot.is_none() {
            *slot = Some(self.load_again().await?);
        }
        Ok(Lease(slot))
    }

    async fn load_again(&self) -> Result<Loaded, Failure> {
        let stored_id = self.stored_id();
        if stored_id.is_some() && self.plan.ephemeral {
            let message = "This ephemeral thread was lost with its Codex process. Open a new one.";
            return Err(Failure::of(ErrorCode::ThreadUnusable, message));
        }
        let loaded =
            Loaded::load(&self.server, &self.plan, stored_id.as_deref().map_or(Source::New, Source::Resume)).await?;
        let mut identity = self.identity.lock();
        identity.id = loaded.id.clone();
        identity.route = Arc::downgrade(&loaded.route);
        Ok(loaded)
    }

    /// What its turns have changed of the plan.
    pub fn choice(&self) -> ModelChoice {
        self.choice.lock().clone()
    }

    /// Call it once Codex has taken the turn, as one that never ran changes nothing.
    pub(super) fn note_choice(&self, lease: &mut Lease, choice: ModelChoice) {
        if let Some((loaded, model)) = lease.0.as_mut().zip(choice.model.clone()) {
            loaded.model = Some(model);
        }
        *self.choice.lock() = choice;
    }

    pub(super) fn note_history(&self) {
        self.identity.lock().has_history = true;
    }
}

async fn resumption_of(server: &Server, plan: &Arc<Plan>, thread_id: &str) -> Result<Resumption, Failure> {
    let (home, plan, id) = (server.install.home.clone(), plan.clone(), thread_id.to_owned());
    off_thread(move || Resumption::of(Rollout::find(&home, &id).as_ref(), &plan)).await?
}
