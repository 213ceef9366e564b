//! Translates the lines of `codex exec --json` into events and an ending.

use super::wire::{ItemLine, Line};
use crate::event::{Event, NoticeKind, Usage};
use crate::process::Exit;
use crate::translate::Ending;
use crate::translate::Progress;
use crate::translate::failure;
use crate::translate::item::{Items, Stage};

pub struct Translator {
    items: Items,
    /// Codex's `TZ`.
    zone: Option<String>,
    /// An error that the next line shows to be fatal or not.
    undecided: Option<String>,
    has_warned_of_noise: bool,
    pub thread_id: Option<String>,
    /// The thread's running total.
    pub usage: Option<Usage>,
    pub ending: Option<Ending>,
}

impl Translator {
    pub fn new(id_prefix: String, lent_server: Option<String>, zone: Option<String>) -> Self {
        let items = Items::new(id_prefix, lent_server);
        Self { items, zone, undecided: None, has_warned_of_noise: false, thread_id: None, usage: None, ending: None }
    }

    pub fn push(&mut self, line: &str, progress: &mut Progress) {
        if self.ending.is_some() {
            return;
        }
        if let Ok(ItemLine { stage, item }) = serde_json::from_str(line) {
            self.settle_as_warning(progress);
            return self.items.push(item, stage, progress);
        }
        let Ok(line) = serde_json::from_str(line) else {
            if !std::mem::replace(&mut self.has_warned_of_noise, true) {
                progress
                    .events
                    .push(Event::warning("Codex printed a line that is not a JSON event; such lines are skipped."));
            }
            return;
        };
        if !matches!(line, Line::TurnFailed { .. }) {
            self.settle_as_warning(progress);
        }
        match line {
            Line::ThreadStarted { thread_id } => {
                self.thread_id = Some(thread_id.clone());
                progress.events.push(Event::ThreadStarted { thread_id });
            }
            Line::UnknownStarted { item } => self.items.push(item.into(), Stage::Started, progress),
            Line::UnknownCompleted { item } => self.items.push(item.into(), Stage::Completed, progress),
            Line::Error { message } if message.starts_with("Reconnecting...") => {
                progress.events.push(Event::Notice { kind: NoticeKind::Retry, message });
            }
            Line::Error { message } => self.undecided = Some(message),
            Line::TurnCompleted { usage } => {
                self.usage = usage.map(Usage::from);
                self.ending = Some(Ok(()));
            }
            Line::TurnFailed { error } => {
                let message = error.map(|error| error.message).or(self.undecided.take());
                self.ending = Some(Err(failure::of_turn(message.as_deref(), self.zone.as_deref())));
            }
            Line::Other => {}
        }
    }

    fn settle_as_warning(&mut self, progress: &mut Progress) {
        progress.events.extend(self.undecided.take().map(Event::warning));
    }

    /// The ending of a Codex that exited without printing one.
    pub fn exited(&self, exit: &Exit) -> Ending {
        Err(match &self.undecided {
            Some(message) => failure::of_turn(Some(message), self.zone.as_deref()),
            None => failure::of_exit(exit, self.thread_id.is_some()),
        })
    }
}
