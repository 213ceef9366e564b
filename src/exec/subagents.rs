//! Adds up what a turn's sub-agents used, which only their own rollouts tell.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::event::Usage;
use crate::protocol::item::Tokens;
use crate::stored::rollout::Rollout;

/// `offset` is where the turn's records begin. Blocks on the file system.
pub fn usage(home: &Path, root: &Rollout, offset: u64) -> Usage {
    let mut unread: Vec<_> = agents_named(root, offset).collect();
    if unread.is_empty() {
        return Usage::default();
    }
    let root_turn = root.payloads(offset, r#""type":"task_started""#).last().map(|mut turn| turn["turn_id"].take());
    let (mut seen, mut total) = (BTreeSet::new(), Usage::default());
    while let Some(id) = unread.pop() {
        let found = seen.insert(id.clone()).then(|| Rollout::find(home, &id)).flatten();
        // A sub-agent may name the root, by sending it a message.
        let Some(rollout) = found.filter(|rollout| rollout != root) else { continue };
        unread.extend(agents_named(&rollout, 0));
        let records = rollout.payloads(0, r#""type":"token_usage_record""#);
        let ours =
            records.filter(|record| record["thread_id"] == id && record.get("root_turn_id") == root_turn.as_ref());
        total = ours
            .filter_map(|record| Tokens::deserialize(&record["usage"]).ok())
            .map(Usage::from)
            .fold(total, Usage::plus);
    }
    total
}

fn agents_named(rollout: &Rollout, offset: u64) -> impl Iterator<Item = String> {
    let one =
        rollout.payloads(offset, r#""agent_thread_id":"#).map(|mut record| record["item"]["agent_thread_id"].take());
    let several = rollout
        .payloads(offset, r#""receiver_thread_ids":"#)
        .flat_map(|record| record["item"]["receiver_thread_ids"].as_array().cloned().unwrap_or_default());
    one.chain(several).filter_map(|id: Value| id.as_str().map(str::to_owned))
}
