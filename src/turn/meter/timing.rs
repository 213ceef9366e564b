//! Estimates when a model request ran that Codex sent by itself. Codex only counts it, at times after its calls.

use std::time::SystemTime;

use crate::operation::Activity;

pub struct Timing {
    activity: Activity,
    asked_at: SystemTime,
    /// Of a request whose calls have begun, and that is not counted yet.
    answered: Option<(SystemTime, SystemTime)>,
    is_counted: bool,
}

impl Timing {
    pub fn new() -> Self {
        Self { activity: Activity::AwaitingModel, asked_at: SystemTime::now(), answered: None, is_counted: false }
    }

    pub fn watch(&mut self, activity: Activity) {
        if std::mem::replace(&mut self.activity, activity) == activity {
            return;
        }
        match activity {
            Activity::AwaitingModel => {
                self.asked_at = SystemTime::now();
                self.is_counted = false;
            }
            Activity::Acting if !self.is_counted => {
                self.answered.get_or_insert((self.asked_at, SystemTime::now()));
            }
            Activity::Receiving => self.is_counted = false,
            Activity::Acting => {}
        }
    }

    /// The start and the end of the thread's own request that has just been counted.
    pub fn take(&mut self) -> (SystemTime, SystemTime) {
        self.answered.take().unwrap_or_else(|| {
            let now = SystemTime::now();
            self.is_counted = true;
            (std::mem::replace(&mut self.asked_at, now), now)
        })
    }
}
