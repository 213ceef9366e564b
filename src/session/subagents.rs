//! Keeps track of the sub-agents that running turns have started.
//!
//! On exec they end with the process. On a server they would go on working, and stay loaded.

use std::collections::HashMap;

use super::wire::Notification;
use crate::event::Usage;
use crate::translate::meter::Meter;

#[derive(Default)]
pub struct Subagents {
    /// The running turns, with what their sub-agents have used.
    roots: HashMap<String, Usage>,
    /// By thread.
    agents: HashMap<String, Agent>,
}

struct Agent {
    root: String,
    turn_id: String,
    meter: Meter,
}

impl Subagents {
    pub fn begin_root(&mut self, turn_id: String) {
        self.roots.insert(turn_id, Usage::default());
    }

    /// False if the turn that started it is over.
    pub fn adopt(&mut self, root: String, thread_id: &str, turn_id: &str) -> bool {
        let is_wanted = self.roots.contains_key(&root);
        if is_wanted {
            let meter = self.agents.get(thread_id).map(|agent| agent.meter).unwrap_or_default();
            self.agents.insert(thread_id.to_owned(), Agent { root, turn_id: turn_id.to_owned(), meter });
        }
        is_wanted
    }

    /// `line` is a `thread/tokenUsage/updated`.
    pub fn count(&mut self, thread_id: &str, line: &str) {
        if let Some(agent) = self.agents.get_mut(thread_id)
            && let Ok(Notification::Usage { token_usage, .. }) = serde_json::from_str::<Notification>(line)
        {
            agent.meter.add(token_usage);
            let used = std::mem::take(&mut agent.meter.tally).usage;
            self.roots.entry(agent.root.clone()).and_modify(|usage| *usage = usage.plus(used));
        }
    }

    /// What they used, and their threads with their latest turns.
    pub fn end_root(&mut self, turn_id: &str) -> (Usage, Vec<(String, String)>) {
        let agents = self.agents.extract_if(|_, agent| agent.root == turn_id);
        let agents = agents.map(|(thread_id, agent)| (thread_id, agent.turn_id)).collect();
        (self.roots.remove(turn_id).unwrap_or_default(), agents)
    }
}
