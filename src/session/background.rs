//! The commands that `keepBackground` lets outlive their turn.

use std::collections::HashSet;

use crate::protocol::request::{EndCommand, ListCommands};
use crate::rpc::{Client, Error};

#[derive(Default)]
pub struct Background {
    /// Codex's ids of the commands that earlier turns left running.
    kept: HashSet<String>,
}

impl Background {
    /// After a turn that ran to its end.
    pub async fn keep_all(&mut self, client: &Client, thread_id: &str) -> Result<(), Error> {
        self.kept = running(client, thread_id).await?;
        Ok(())
    }

    /// After a turn that was stopped.
    pub async fn end_new(&self, client: &Client, thread_id: &str) -> Result<(), Error> {
        for process_id in running(client, thread_id).await?.difference(&self.kept) {
            client.request(&EndCommand { thread_id, process_id }).await?;
        }
        Ok(())
    }
}

async fn running(client: &Client, thread_id: &str) -> Result<HashSet<String>, Error> {
    let (mut ids, mut cursor) = (HashSet::new(), None);
    loop {
        let page = client.request(&ListCommands { thread_id, cursor }).await?;
        ids.extend(page.data.into_iter().map(|command| command.process_id));
        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok(ids);
        }
    }
}
