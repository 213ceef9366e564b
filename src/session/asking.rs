//! Joins each request for a person with the call that it is about, and sees it through in a task of its own.

use std::sync::Arc;

use super::requests::Reply;
use crate::host::person::{Concerned, Person};
use crate::protocol::asked::{Aside, Asked};
use crate::protocol::item::Item;
use crate::protocol::notification::Notification;
use crate::protocol::request::{Input, SteerTurn};
use crate::rpc::Client;
use crate::translate::server::Translator;

pub struct Asking {
    person: Arc<Person>,
    client: Client,
    /// The running patches and MCP calls, after their threads. Their requests do not repeat them.
    running: Vec<(String, Item)>,
}

impl Asking {
    pub fn new(person: Person, client: Client) -> Self {
        Self { person: person.into(), client, running: Vec::new() }
    }

    /// Takes each notification of the turn.
    pub fn note(&mut self, line: &str) {
        if line.contains(r#""delivery":"async""#)
            && let Ok(Notification::ItemCompleted { thread_id, turn_id, item }) = serde_json::from_str(line)
        {
            return self.put_aside(item, thread_id, turn_id);
        }
        if !line.contains(r#""type":"fileChange""#) && !line.contains(r#""type":"mcpToolCall""#) {
            return;
        }
        match serde_json::from_str(line) {
            Ok(Notification::ItemStarted { thread_id, item, .. }) => self.running.push((thread_id, item)),
            Ok(Notification::ItemCompleted { thread_id, item, .. }) => {
                self.running.retain(|(thread, running)| *thread != thread_id || running.call_id() != item.call_id());
            }
            _ => {}
        }
    }

    pub fn put(&mut self, asked: Asked, mut reply: Reply, translator: &Translator) {
        let (person, concerned) = (self.person.clone(), self.concerned(&asked, translator));
        tokio::spawn(async move {
            let withdrawn = reply.withdrawn.clone();
            let answer = tokio::select! {
                biased;
                () = person.channel.sender.closed() => None,
                () = withdrawn.cancelled() => None,
                answer = person.ask(asked, concerned) => answer,
            };
            if person.channel.sender.is_closed() {
                // A refusal ahead of the interrupt would have Codex ask the model once more.
                drop(person);
                withdrawn.cancelled().await;
            } else if let Some(answer) = answer {
                reply.answer = answer;
            }
            drop(reply);
        });
    }

    fn put_aside(&self, aside: Aside, thread_id: String, turn_id: String) {
        let (person, client) = (self.person.clone(), self.client.clone());
        tokio::spawn(async move {
            tokio::select! {
                biased;
                () = person.channel.sender.closed() => {}
                Some(text) = person.ask_aside(&thread_id, &aside.questions) => {
                    let input = vec![Input::Text { text }];
                    client.tell(&SteerTurn { thread_id: &thread_id, expected_turn_id: &turn_id, input });
                }
            }
        });
    }

    fn concerned(&self, asked: &Asked, translator: &Translator) -> Concerned {
        let thread_id = asked.thread_id();
        let mut running = self.running.iter().filter(|(thread, _)| thread == thread_id).map(|(_, item)| item);
        let (item_id, changes) = match asked {
            Asked::Command { item_id, .. } => (Some(item_id.as_str()), None),
            Asked::Patch { item_id, .. } => {
                let changes = running.find_map(|item| match item {
                    Item::FileChange { id, changes, .. } if id == item_id => Some(changes.clone()),
                    _ => None,
                });
                (Some(item_id.as_str()), changes)
            }
            // It names no call.
            Asked::Elicitation(asked) => {
                let is_meant = |item: &&Item| match item {
                    Item::McpToolCall { server, tool, arguments, .. } if *server == asked.server_name => {
                        !asked.is_tool_approval()
                            || (asked.meta["tool_name"] == *tool && asked.meta["tool_params"] == *arguments)
                    }
                    _ => false,
                };
                (running.rfind(is_meant).and_then(Item::call_id), None)
            }
            Asked::Permissions { .. } | Asked::Questions { .. } => (None, None),
        };
        let tool_call_id = item_id.and_then(|item_id| translator.tool_call_id(thread_id, item_id));
        Concerned { tool_call_id, changes: changes.unwrap_or_default() }
    }
}
