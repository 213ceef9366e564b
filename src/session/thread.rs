//! A conversation with its own plan, which is loaded again if its Codex dies.

use std::sync::{Arc, Weak};

use serde_json::json;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio_util::sync::DropGuard;

use super::Server;
use super::loaded::{Loaded, Source};
use super::router::Route;
use crate::event::{ErrorCode, Event, Failure};
use crate::plan::Plan;
use crate::process::off_thread;
use crate::protocol::request::InjectItems;
use crate::stored::resume::{Resumption, wait_until_released};
use crate::stored::rollout::Rollout;

pub struct Thread {
    pub server: Arc<Server>,
    pub plan: Arc<Plan>,
    /// Held by a turn until all that it started has ended.
    loaded: Arc<Mutex<Option<Loaded>>>,
    identity: parking_lot::Mutex<Identity>,
}

struct Identity {
    id: String,
    /// Codex stores a thread at its first turn. Before that there is nothing to resume or to fork.
    has_history: bool,
    route: Weak<Route>,
    /// Dropping it ends the thread's MCP servers and whatever else is left of it.
    watch: Option<DropGuard>,
}

/// The right to run a turn on a thread.
pub struct Lease(pub(super) OwnedMutexGuard<Option<Loaded>>);

impl Lease {
    pub fn model(&self) -> Option<&str> {
        self.0.as_ref()?.model.as_deref()
    }
}

impl Thread {
    /// Starts a thread, or resumes or forks the plan's.
    pub async fn open(server: Arc<Server>, plan: Arc<Plan>, forks: bool) -> Result<Self, Failure> {
        let mut resumption = Resumption::default();
        if let Some(id) = plan.thread_id.clone() {
            let (home, plan) = (server.install.home.clone(), plan.clone());
            resumption = off_thread(move || Resumption::of(Rollout::find(&home, &id).as_ref(), &plan)).await??;
        }
        let source = match &plan.thread_id {
            None => Source::New,
            Some(id) if forks || resumption.forks => Source::Fork(id),
            Some(id) => Source::Resume(id),
        };
        let watch = server.watch(&plan.mark).await?;
        let mut loaded = Loaded::load(&server, &plan, source).await?;
        loaded.warnings.extend(resumption.warning);
        if let Some(text) = resumption.new_instructions {
            let content = [json!({ "type": "input_text", "text": text })];
            let items = vec![json!({ "type": "message", "role": "developer", "content": content })];
            loaded.connection.client.request(&InjectItems { thread_id: &loaded.id, items }).await?;
        }
        let identity = Identity {
            id: loaded.id.clone(),
            has_history: plan.thread_id.is_some(),
            route: Arc::downgrade(&loaded.route),
            watch,
        };
        Ok(Self { server, plan, loaded: Arc::new(Some(loaded).into()), identity: identity.into() })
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
        let mut slot = self.loaded.clone().lock_owned().await;
        slot.take_if(|loaded| loaded.route.inbox.is_closed());
        let loaded = match &mut *slot {
            Some(loaded) => loaded,
            lost => lost.insert(self.load_again().await?),
        };
        if self.plan.has_notify {
            loaded.connection.spare_notify();
        }
        let mut events = std::mem::take(&mut loaded.warnings);
        events.push(Event::ThreadStarted { thread_id: self.id() });
        Ok((Lease(slot), events))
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

    pub(super) fn note_history(&self) {
        self.identity.lock().has_history = true;
    }
}
