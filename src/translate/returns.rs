//! Tells when a call is over. Codex's log, which has every return, may overtake the wire that shows the call.

use std::collections::HashSet;

#[derive(Default)]
pub struct Returns {
    /// On the wire, and not yet in the log.
    shown: HashSet<String>,
    /// In the log, and not yet on the wire.
    logged: HashSet<String>,
}

impl Returns {
    pub fn note_shown(&mut self, call_id: &str, returned: &mut Vec<String>) {
        match self.logged.take(call_id) {
            Some(call_id) => returned.push(call_id),
            None => drop(self.shown.insert(call_id.to_owned())),
        }
    }

    pub fn note_logged(&mut self, call_id: String, has_item: bool, returned: &mut Vec<String>) {
        if self.shown.remove(&call_id) || !has_item {
            returned.push(call_id);
        } else {
            self.logged.insert(call_id);
        }
    }
}
