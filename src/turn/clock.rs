//! A turn's time limits.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::event::{ErrorCode, Event, Failure, NoticeKind};
use crate::operation::Activity;
use crate::options::Timeouts;

pub struct Clock {
    timeouts: Timeouts,
    began: Instant,
    has_passed_soft: bool,
    /// None while a tool is running, the guard is deciding or the consumer is behind.
    idle_since: Option<Instant>,
    /// None unless a model has been asked and has not begun to answer.
    asked_at: Option<Instant>,
}

pub enum Alarm {
    /// With its notice.
    Soft(Event),
    Expired(Failure),
}

impl Clock {
    pub fn new(timeouts: Timeouts, began: Instant) -> Self {
        Self { timeouts, began, has_passed_soft: false, idle_since: Some(began), asked_at: None }
    }

    pub fn watch(&mut self, activity: Activity) {
        self.idle_since = self.idle_since.or_else(|| Some(Instant::now())).filter(|_| activity != Activity::Acting);
        self.asked_at = self.asked_at.or_else(|| Some(Instant::now())).filter(|_| activity == Activity::AwaitingModel);
    }

    pub fn note(&mut self, events: &[Event]) {
        let is_retry = |event: &Event| matches!(event, Event::Notice { kind: NoticeKind::Retry, .. });
        // A command that prints while the model is silent has been left in the background.
        // A quota may come of another thread's reply, and so may the end of one.
        let is_aside = |event: &Event| {
            matches!(event, Event::ToolOutputDelta { .. } | Event::Quota { .. } | Event::ReplyEnd { .. })
        };
        if events.iter().any(|event| !is_retry(event) && !is_aside(event)) {
            self.idle_since = None;
        }
        if events.iter().any(|event| !is_aside(event)) {
            self.asked_at = None;
        }
    }

    pub fn note_progress(&mut self) {
        self.idle_since = None;
    }

    /// Waits for the next limit. Cancel-safe.
    pub async fn alarm(&mut self) -> Alarm {
        let Timeouts { soft, idle, hard, .. } = self.timeouts;
        let limits = [
            (Some(self.began), hard, Some((ErrorCode::HardTimeout, "The turn ran past its hard timeout of", "hardMs"))),
            (Some(self.began), soft.filter(|_| !self.has_passed_soft), None),
            (
                self.idle_since,
                idle,
                Some((ErrorCode::IdleTimeout, "The turn made no progress within its idle timeout of", "idleMs")),
            ),
            (
                self.asked_at,
                Some(self.timeouts.model()),
                Some((ErrorCode::ModelTimeout, "The model showed no sign of life for", "modelMs")),
            ),
        ];
        let running = limits.into_iter().filter_map(|(since, limit, fault)| Some((since? + limit?, limit?, fault)));
        let Some((moment, limit, fault)) = running.min_by_key(|(moment, ..)| *moment) else {
            return std::future::pending().await;
        };
        sleep_until(moment).await;
        let limit = spell(limit);
        match fault {
            Some((code, what, option)) => {
                let message = format!("{what} {limit}, and was stopped. Raise timeouts.{option} if it needs longer.");
                Alarm::Expired(Failure::of(code, message))
            }
            None => {
                self.has_passed_soft = true;
                let message = format!("The turn has passed its soft timeout of {limit}.");
                Alarm::Soft(Event::Notice { kind: NoticeKind::SoftTimeout, message })
            }
        }
    }
}

pub async fn until(moment: Option<Instant>) {
    match moment {
        Some(moment) => sleep_until(moment).await,
        None => std::future::pending().await,
    }
}

pub fn spell(limit: Duration) -> String {
    format!("{} s", limit.as_millis() as f64 / 1e3)
}
