//! Works out a turn's own usage. `codex exec` prints the thread's total, and only for a turn that succeeds.

use std::path::PathBuf;

use super::subagents;
use crate::event::Usage;
use crate::plan::Plan;
use crate::stored::rollout::Rollout;
use crate::translate::Tally;

pub struct History {
    /// None when the turn is not recorded.
    home: Option<PathBuf>,
    /// Where the turn's records begin.
    offset: u64,
    /// None when a resumed thread's file does not say.
    total: Option<Usage>,
}

impl History {
    /// Blocks on the file system.
    pub fn before_turn(home: PathBuf, settings: &Plan, resumed: Option<Rollout>, forks: bool) -> Self {
        let recorded_total = resumed.as_ref().and_then(Rollout::last_count).map(|count| count.total.into());
        Self {
            home: (!settings.ephemeral).then_some(home),
            offset: resumed.filter(|_| !forks).map_or(0, |rollout| rollout.size()),
            total: recorded_total.or(settings.thread_id.is_none().then(Usage::default)),
        }
    }

    /// Blocks on the file system.
    pub fn tally(self, thread_id: Option<String>, printed_total: Option<Usage>) -> Tally {
        let before = self.total.unwrap_or_default();
        let found = self.home.zip(thread_id).and_then(|(home, id)| Some((Rollout::find(&home, &id)?, home)));
        let Some((rollout, home)) = found else {
            return Tally { usage: printed_total.unwrap_or_default().since(before), context_tokens: None };
        };
        let recorded = rollout.tally_from(self.offset, before);
        let own = printed_total.zip(self.total).map_or(recorded.usage, |(total, before)| total.since(before));
        Tally { usage: own.plus(subagents::usage(&home, &rollout, self.offset)), ..recorded }
    }
}
