//! A thread as one Codex process has it loaded.

use std::sync::Arc;

use scopeguard::ScopeGuard;
use serde_json::json;

use super::Server;
use super::background::Background;
use super::connection::Connection;
use super::router::Route;
use crate::event::{Event, Failure, Usage};
use crate::plan::Plan;
use crate::process::Lines;
use crate::protocol::Request;
use crate::protocol::request::{
    ForkThread, InjectItems, ResumeThread, StartThread, StoredThread, ThreadOpened, Unsubscribe,
};
use crate::stored::resume;

#[derive(Clone, Copy)]
pub enum Source<'a> {
    New,
    /// New, and with the raw events from which a review is read.
    Reviewer,
    Resume(&'a str),
    /// With the last turn to keep.
    Fork(&'a str, Option<&'a str>),
}

/// Dropping it releases the thread.
pub struct Loaded {
    pub connection: Arc<Connection>,
    pub id: String,
    pub model: Option<String>,
    pub route: Arc<Route>,
    pub lines: Lines,
    /// Codex's last count of the whole thread's tokens.
    pub total: Usage,
    /// For the next turn to show.
    pub warnings: Vec<Event>,
    pub background: Background,
}

impl Loaded {
    pub async fn load(server: &Server, plan: &Plan, source: Source<'_>) -> Result<Self, Failure> {
        let stored = |id: &str| StoredThread {
            thread_id: id.to_owned(),
            exclude_turns: true,
            settings: plan.thread_settings(false),
        };
        if let Source::Resume(id) | Source::Fork(id, _) = source {
            resume::wait_until_released(Some(id)).await;
        }
        let connection = server.connection().await?;
        server.join_executor(&connection.client).await?;
        let (loaded, provider) = match source {
            Source::New | Source::Reviewer => {
                let experimental_raw_events = matches!(source, Source::Reviewer);
                Self::create(connection, &StartThread { settings: plan.thread_settings(true), experimental_raw_events })
                    .await?
            }
            Source::Fork(id, last_turn_id) => {
                Self::create(connection, &ForkThread { source: stored(id), last_turn_id }).await?
            }
            Source::Resume(id) => Self::resume(connection, ResumeThread(stored(id))).await?,
        };
        if plan.carries_gateway() && provider != plan.provider_id {
            let message = format!("Codex put the thread on the provider {provider:?}, not on the one given.");
            return Err(Failure::config(message));
        }
        loaded.connection.router.pass_general_warnings_to(&loaded.route);
        Ok(loaded)
    }

    /// The thread gets its route with the reply, before its first notification. If the caller has gone by then, it
    /// is released.
    async fn create(
        connection: Arc<Connection>,
        request: &impl Request<Reply = ThreadOpened>,
    ) -> Result<(Self, String), Failure> {
        let weak = Arc::downgrade(&connection);
        let opening = connection.client.request_and(request, move |opened| {
            let connection = weak.upgrade().ok_or_else(super::closed)?;
            let route = connection.router.add(&opened.thread.id)?;
            Ok((Self::new(connection, opened.thread.id, opened.model, route), opened.model_provider))
        });
        opening.await?
    }

    async fn resume(connection: Arc<Connection>, request: ResumeThread) -> Result<(Self, String), Failure> {
        let id = request.0.thread_id.clone();
        let route = connection.router.add(&id)?;
        let abandoned = scopeguard::guard((route.clone(), id.clone()), |(route, id)| route.expect_release(&id));
        let reply = connection.client.request(&request);
        // In a task, so that a thread whose caller has gone is still released.
        let opening = tokio::spawn(async move {
            let opened = reply.await.inspect_err(|_| connection.router.remove(&id))?;
            Ok((Self::new(connection, id, opened.model, route), opened.model_provider))
        });
        let opened = opening.await;
        ScopeGuard::into_inner(abandoned);
        opened?
    }

    /// Adds a message to what the model is sent, without a turn.
    pub fn tell_model(&self, role: &str, text: &str) -> impl Future<Output = Result<(), Failure>> + use<> {
        let items =
            vec![json!({ "type": "message", "role": role, "content": [{ "type": "input_text", "text": text }] })];
        let reply = self.connection.client.request(&InjectItems { thread_id: &self.id, items });
        async move { reply.await.map(drop).map_err(Failure::from) }
    }

    fn new(connection: Arc<Connection>, id: String, model: Option<String>, route: Arc<Route>) -> Self {
        Self {
            connection,
            id,
            model,
            route,
            lines: Lines::with_margin(),
            total: Usage::default(),
            warnings: Vec::new(),
            background: Background::default(),
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        self.route.expect_release(&self.id);
        self.connection.client.tell(&Unsubscribe { thread_id: &self.id });
    }
}
