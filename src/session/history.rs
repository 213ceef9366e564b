//! Stored threads: listing, reading, renaming, archiving and deleting them.

use serde::Serialize;

use super::Server;
use crate::event::{ErrorCode, Failure, Redactor};
use crate::options::ThreadFilter;
use crate::plan::thread_id;
use crate::process::off_thread;
use crate::protocol::Request;
use crate::protocol::history::{
    ArchiveThread, DeleteThread, ListThreads, ListTurns, ReadThread, RenameThread, ThreadFacts, UnarchiveThread,
};
use crate::stored::failures;
use crate::stored::resume::wait_until_released;

/// Every source but sub-agents.
const SOURCES: &[&str] = &["cli", "vscode", "exec", "appServer", "unknown"];
/// Codex's own default, which fills a screen soonest. A caller that reads on gets its largest.
const FIRST_PAGE: u32 = 25;
const LATER_PAGES: u32 = 100;
/// A page is one line on the pipe that running turns share.
const TURNS_IN_A_PAGE: u32 = 25;

/// A stored thread, without its turns.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ThreadSummary {
    pub id: String,
    /// What `renameThread` has set.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// Its first prompt.
    preview: String,
    cwd: std::path::PathBuf,
    /// The model that it last ran on.
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    /// In milliseconds since 1970.
    created_at: i64,
    updated_at: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    forked_from_id: Option<String>,
}

impl ThreadSummary {
    pub fn new(mut facts: ThreadFacts, redactor: &Redactor) -> Self {
        redactor.text(&mut facts.preview);
        facts.name.iter_mut().for_each(|name| redactor.text(name));
        Self {
            id: facts.id,
            name: facts.name,
            preview: facts.preview,
            cwd: facts.cwd,
            model: facts.model,
            created_at: facts.created_at.saturating_mul(1000),
            updated_at: facts.updated_at.saturating_mul(1000),
            forked_from_id: facts.forked_from_id,
        }
    }
}

#[derive(Serialize)]
pub struct ThreadPage {
    threads: Vec<ThreadSummary>,
    /// Where the next page starts, if there is one.
    cursor: Option<String>,
}

impl Server {
    /// The most recently changed first.
    pub async fn list_threads(
        &self,
        filter: ThreadFilter,
        cursor: Option<String>,
        redactor: &Redactor,
    ) -> Result<ThreadPage, Failure> {
        let request = ListThreads {
            limit: if cursor.is_none() { FIRST_PAGE } else { LATER_PAGES },
            cursor,
            sort_key: "updated_at",
            model_providers: &[],
            source_kinds: SOURCES,
            archived: filter.archived,
            cwd: filter.cwd.map(|cwd| std::path::absolute(&cwd).unwrap_or(cwd)),
            search_term: filter.search,
        };
        let page = self.client().await?.request(&request).await?;
        let threads = page.data.into_iter().map(|facts| ThreadSummary::new(facts, redactor)).collect();
        Ok(ThreadPage { threads, cursor: page.next_cursor })
    }

    /// With all of its turns, oldest first.
    pub async fn read_thread(&self, id: &str) -> Result<ThreadFacts, Failure> {
        let (thread_id, client) = (&thread_id(id)?, self.client().await?);
        let mut thread = client.request(&ReadThread { thread_id, include_turns: false }).await?.thread;
        // For each page of a thread in the older format, Codex would read its whole file.
        if thread.history_mode.as_deref() != Some("paginated") {
            return Ok(client.request(&ReadThread { thread_id, include_turns: true }).await?.thread);
        }
        let mut cursor = None;
        loop {
            let request =
                ListTurns { thread_id, cursor, limit: TURNS_IN_A_PAGE, sort_direction: "asc", items_view: "full" };
            let page = client.request(&request).await?;
            thread.turns.extend(page.data);
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(thread);
            }
        }
    }

    pub async fn rename_thread(&self, id: &str, name: &str) -> Result<(), Failure> {
        if name.trim().is_empty() {
            return Err(Failure::of(ErrorCode::InvalidInput, "The thread's new name is empty. Give it a name."));
        }
        self.client().await?.request(&RenameThread { thread_id: &thread_id(id)?, name }).await?;
        Ok(())
    }

    pub async fn archive_thread(&self, id: &str) -> Result<(), Failure> {
        let thread_id = &thread_id(id)?;
        self.unless_open(thread_id, ArchiveThread { thread_id }).await
    }

    pub async fn unarchive_thread(&self, id: &str) -> Result<(), Failure> {
        let thread_id = &thread_id(id)?;
        self.unless_open(thread_id, UnarchiveThread { thread_id }).await
    }

    pub async fn delete_thread(&self, id: &str) -> Result<(), Failure> {
        let (thread_id, home) = (thread_id(id)?, self.install.home.clone());
        self.unless_open(&thread_id, DeleteThread { thread_id: &thread_id }).await?;
        off_thread(move || failures::delete(&home, &thread_id)).await?.map_err(|error| {
            Failure::config(format!("The thread is deleted, but not its stored errors in the Codex home: {error}."))
        })
    }

    /// Codex would take an open thread away from under its turn.
    async fn unless_open(&self, thread_id: &str, request: impl Request) -> Result<(), Failure> {
        wait_until_released(Some(thread_id)).await;
        let connection = self.connection().await?;
        connection.router.add(thread_id)?;
        scopeguard::defer!(connection.router.remove(thread_id));
        connection.client.request(&request).await?;
        Ok(())
    }
}
