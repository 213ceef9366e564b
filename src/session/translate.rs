//! Translates one turn's notifications into events, usage and an ending.

use memchr::memmem;

use super::wire::{Notification, Turn, TurnError, TurnStatus};
use crate::event::{Event, NoticeKind};
use crate::protocol::item::{Fields, Item};
use crate::translate::Ending;
use crate::translate::Progress;
use crate::translate::failure;
use crate::translate::item::{Items, Stage};
use crate::translate::meter::Meter;

pub struct Translator {
    turn_id: String,
    pub items: Items,
    /// Codex's `TZ`.
    zone: Option<String>,
    pub meter: Meter,
    pub has_started: bool,
    pub ending: Option<Ending>,
}

impl Translator {
    pub fn new(turn_id: String, id_prefix: String, lent_server: Option<String>, zone: Option<String>) -> Self {
        let items = Items::new(id_prefix, lent_server);
        Self { turn_id, items, zone, meter: Meter::default(), has_started: false, ending: None }
    }

    pub fn push(&mut self, line: &str, progress: &mut Progress) {
        if self.ending.is_some() {
            return;
        }
        if let Ok(notification) = serde_json::from_str(line) {
            self.translate::<Item>(notification, progress);
        } else if let Ok(notification) = serde_json::from_str(line) {
            self.translate::<Fields>(notification, progress);
        }
    }

    fn translate<I: Into<Item>>(&mut self, notification: Notification<I>, progress: &mut Progress) {
        use Notification::*;
        let out = &mut progress.events;
        match notification {
            Warning { message } => out.push(Event::warning(message)),
            Usage { turn_id, token_usage } if turn_id == self.turn_id => {
                out.extend(self.meter.add(token_usage).map(|usage| Event::Usage { usage }));
            }
            // A resumed thread repeats its last count.
            Usage { token_usage, .. } => self.meter.total = token_usage.total.into(),
            // An earlier turn's command may report its end late.
            TurnStarted { turn: Turn { id: turn_id, .. } }
            | TurnCompleted { turn: Turn { id: turn_id, .. } }
            | ItemStarted { turn_id, .. }
            | ItemCompleted { turn_id, .. }
            | TextDelta { turn_id, .. }
            | ThinkingDelta { turn_id, .. }
            | ThinkingPart { turn_id, .. }
            | OutputDelta { turn_id, .. }
            | Plan { turn_id, .. }
            | Error { turn_id, .. }
                if turn_id != self.turn_id => {}
            TurnStarted { .. } => self.has_started = true,
            TurnCompleted { turn } => self.ending = Some(self.end(turn)),
            ItemStarted { item, .. } => self.items.push(item.into(), Stage::Started, progress),
            ItemCompleted { item, .. } => self.items.push(item.into(), Stage::Completed, progress),
            TextDelta { item_id, delta, .. } => self.items.text.stream(item_id, delta, out),
            ThinkingDelta { item_id, delta, .. } => self.items.thinking.stream(item_id, delta, out),
            ThinkingPart { summary_index: 0, .. } => {}
            ThinkingPart { item_id, .. } => self.items.thinking.stream(item_id, "\n".into(), out),
            OutputDelta { item_id, delta, .. } => self.items.output(&item_id, delta, out),
            Plan { plan, .. } => self.items.plan(plan, out),
            Error { error, will_retry, .. } => {
                self.items.abandon_speech(out);
                out.extend(will_retry.then(|| Event::Notice { kind: NoticeKind::Retry, message: describe(error) }));
            }
        }
    }

    /// Reads only what matters once nobody is listening, so that a long backlog passes quickly.
    pub fn skim(&mut self, line: &str) {
        if ["thread/tokenUsage/updated", "turn/completed"]
            .iter()
            .any(|method| memmem::find(line.as_bytes(), method.as_bytes()).is_some())
        {
            self.push(line, &mut Progress::default());
        }
    }

    fn end(&self, turn: Turn) -> Ending {
        let message = match (turn.status, turn.error) {
            (TurnStatus::Completed, _) => return Ok(()),
            (TurnStatus::Interrupted, None) => Some("Codex interrupted the turn by itself.".to_owned()),
            (_, error) => error.map(describe),
        };
        Err(failure::of_turn(message.as_deref(), self.zone.as_deref()))
    }
}

/// As `codex exec` words it.
fn describe(error: TurnError) -> String {
    match error.additional_details.filter(|details| !details.is_empty()) {
        Some(details) => format!("{} ({details})", error.message),
        None => error.message,
    }
}
