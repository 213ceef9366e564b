//! Loads a thread into the server with its own settings, again after a crash, and releases it.

use std::sync::{Arc, Weak};

use scopeguard::ScopeGuard;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::Server;
use super::connection::Connection;
use super::inbox::Inbox;
use crate::event::{Event, Failure, Usage};
use crate::plan::Plan;
use crate::process::Lines;
use crate::process::off_thread;
use crate::stored::resume;
use crate::stored::resume::Resumption;
use crate::stored::rollout::Rollout;

pub struct Thread {
    pub(super) server: Arc<Server>,
    pub settings: Arc<Plan>,
    /// Held by a turn until all that it started has ended.
    session: Arc<Mutex<Option<Session>>>,
    identity: parking_lot::Mutex<Identity>,
}

struct Identity {
    id: String,
    /// Codex stores a thread at its first turn. Before that there is nothing to resume or to fork.
    has_history: bool,
    connection: Weak<Connection>,
}

/// The thread as one process has it loaded. Dropping it releases the thread.
pub struct Session {
    pub(super) connection: Arc<Connection>,
    pub(super) id: String,
    pub(super) inbox: Arc<Inbox>,
    pub(super) lines: Lines,
    pub(super) total: Usage,
    /// For the next turn to show.
    warnings: Vec<Event>,
}

pub type SessionGuard = OwnedMutexGuard<Option<Session>>;

impl Thread {
    /// Starts a thread, or resumes or forks `settings.thread_id`.
    pub async fn open(server: Arc<Server>, settings: Arc<Plan>, forks: bool) -> Result<Self, Failure> {
        let mut resumption = Resumption::default();
        if let Some(id) = settings.thread_id.clone() {
            let (home, settings) = (server.install.home.clone(), settings.clone());
            resumption = off_thread(move || Resumption::of(Rollout::find(&home, &id).as_ref(), &settings)).await??;
        }
        let mut session =
            Session::load(&server, &settings, settings.thread_id.as_deref(), forks || resumption.forks).await?;
        session.warnings.extend(resumption.warning);
        let connection = Arc::downgrade(&session.connection);
        let identity =
            Identity { id: session.id.clone(), has_history: settings.thread_id.is_some(), connection }.into();
        Ok(Self { server, settings, session: Arc::new(Some(session).into()), identity })
    }

    pub fn id(&self) -> String {
        self.identity.lock().id.clone()
    }

    /// The id to resume or to fork, once there is something under it.
    pub fn history(&self) -> Option<String> {
        let identity = self.identity.lock();
        identity.has_history.then(|| identity.id.clone())
    }

    /// Returns at once. A turn that is still being stopped releases the thread when it is done.
    pub fn release(&self) {
        let identity = self.identity.lock();
        identity.connection.upgrade().inspect(|connection| connection.router.expect_release(&identity.id));
        let session = self.session.clone();
        // Off the runtime it is the last owner, and dropping the session does the same.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { session.lock().await.take() });
        }
    }

    /// Waits for the last turn to settle, and loads the thread again if Codex lost it.
    /// Also gives the events that come before Codex's own.
    pub async fn acquire(&self) -> Result<(SessionGuard, Vec<Event>), Failure> {
        let mut session = self.session.clone().lock_owned().await;
        if session.as_ref().is_none_or(|session| session.inbox.is_closed()) {
            session.take();
            let history = self.history();
            if history.is_some() && self.settings.ephemeral {
                return Err(Failure::session("This ephemeral thread was lost with its Codex process. Open a new one."));
            }
            let loaded = session.insert(Session::load(&self.server, &self.settings, history.as_deref(), false).await?);
            let mut identity = self.identity.lock();
            (identity.id, identity.connection) = (loaded.id.clone(), Arc::downgrade(&loaded.connection));
        }
        let warnings = session.iter_mut().flat_map(|session| session.warnings.drain(..));
        let events = warnings.chain([Event::ThreadStarted { thread_id: self.id() }]).collect();
        Ok((session, events))
    }

    pub(super) fn note_history(&self) {
        self.identity.lock().has_history = true;
    }
}

impl Session {
    async fn load(server: &Server, settings: &Plan, source: Option<&str>, forks: bool) -> Result<Self, Failure> {
        let mut params = json!(settings.thread_settings(source.is_none()));
        let method = match source {
            None => "thread/start",
            Some(_) if forks => "thread/fork",
            Some(_) => "thread/resume",
        };
        if let Some(id) = source {
            (params["threadId"], params["excludeTurns"]) = (id.into(), true.into());
        }

        resume::wait_until_released(source).await;
        let connection = server.connection().await?;
        let (router, resumed) = (connection.router.clone(), source.filter(|_| !forks));
        let opening = router.open_thread(method, &params, resumed.map(str::to_owned))?;
        let abandoned = scopeguard::guard(resumed, |id| id.into_iter().for_each(|id| router.expect_release(id)));
        // In a task, so that a thread whose caller has gone is still released.
        let opened = tokio::spawn(async move {
            let (opened, inbox) = opening.await?;
            let (id, lines, total) = (opened.thread.id, Lines::default(), Usage::default());
            Ok::<_, Failure>((
                Self { connection, id, inbox, lines, total, warnings: Vec::new() },
                opened.model_provider,
            ))
        })
        .await;
        ScopeGuard::into_inner(abandoned);
        let (session, provider) = opened??;
        if settings.carries_gateway() && provider != settings.provider_id {
            return Err(Failure::config(format!(
                "Codex put the thread on the provider {provider:?}, not on the one given."
            )));
        }
        Ok(session)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.connection.router.expect_release(&self.id);
        drop(self.connection.router.request::<IgnoredAny>("thread/unsubscribe", &json!({ "threadId": self.id })));
    }
}
