//! Takes a turn's events to the host: redacted, accounted for, and written to the activity log first.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::feed::Feed;
use super::ledger::Ledger;
use super::trace::Trace;
use crate::activity::ActivityLog;
use crate::event::{Event, Outcome, Redactor};
use crate::options::LogOptions;
use crate::process::off_thread;

pub struct Recorder {
    feed: Arc<Feed>,
    pub ledger: Ledger,
    pub redactor: Redactor,
    pub log_path: Option<String>,
    /// Output that may be the start of a secret, by call.
    held_back: HashMap<String, String>,
    batch: Batch,
    log: Log,
    trace: Option<Trace>,
}

#[derive(Default)]
struct Batch {
    events: Vec<Event>,
    /// Answered once the events are in the log and the feed.
    receipts: Vec<oneshot::Sender<()>>,
}

enum Log {
    None,
    Ready(ActivityLog),
    /// On a thread of its own, so that a slow disk holds up this turn alone. It gives the log back, unless it failed.
    Writing(JoinHandle<Option<ActivityLog>>),
}

impl Recorder {
    pub fn new(feed: Arc<Feed>, trace: Option<Trace>) -> Self {
        let (ledger, redactor, held_back, batch) = Default::default();
        Self { feed, ledger, redactor, log_path: None, held_back, batch, log: Log::None, trace }
    }

    pub async fn open_log(&mut self, LogOptions { dir, name }: LogOptions) {
        match off_thread(move || ActivityLog::create(&dir, &name)).await {
            Ok(Ok(log)) => {
                self.log_path = Some(log.path().to_string_lossy().into_owned());
                self.log = Log::Ready(log);
            }
            Ok(Err(error)) => self.push([log_warning(&error)]),
            Err(failure) => self.push([log_warning(&failure)]),
        }
    }

    pub fn push(&mut self, events: impl IntoIterator<Item = Event>) {
        for event in events {
            self.redact(event);
        }
        self.send();
    }

    pub fn note_cancel(&mut self) {
        if let Some(trace) = &mut self.trace {
            trace.is_cancelled = true;
        }
    }

    /// Answers once all that was pushed has been passed on.
    pub fn confirm(&mut self, receipt: oneshot::Sender<()>) {
        self.batch.receipts.push(receipt);
        self.send();
    }

    /// Whether the log and the host have kept up.
    pub fn has_room(&self) -> bool {
        !matches!(self.log, Log::Writing(_)) && self.feed.has_room()
    }

    /// Cancel-safe.
    pub async fn room(&mut self) {
        self.written().await;
        self.feed.room().await;
    }

    /// Writes the turn's last event, which the caller passes on. Nothing may follow it, not even a warning.
    pub async fn close(mut self, outcome: &Outcome) {
        self.written().await;
        if let Log::Ready(mut log) = self.log {
            let last = outcome.last_event();
            let _ = off_thread(move || log.record(&last)).await;
        }
        if let Some(trace) = self.trace {
            trace.end(outcome, &self.redactor).await;
        }
    }

    async fn written(&mut self) {
        while let Log::Writing(writing) = &mut self.log {
            self.log = writing.await.ok().flatten().map_or(Log::None, Log::Ready);
            self.send();
        }
    }

    fn send(&mut self) {
        if matches!(self.log, Log::Writing(_)) {
            return;
        }
        let mut batch = std::mem::take(&mut self.batch);
        match std::mem::replace(&mut self.log, Log::None) {
            // Written before the host sees them, so that the log holds all that the host acted on.
            Log::Ready(mut log) if !batch.events.is_empty() => {
                let feed = self.feed.clone();
                self.log = Log::Writing(tokio::task::spawn_blocking(move || {
                    let error = batch.events.iter().try_for_each(|event| log.record(event)).err();
                    batch.events.extend(error.as_ref().map(|error| log_warning(error)));
                    batch.deliver(&feed);
                    error.is_none().then_some(log)
                }));
            }
            log => {
                self.log = log;
                batch.deliver(&self.feed);
            }
        }
    }

    fn redact(&mut self, mut event: Event) {
        if let Event::ToolOutputDelta { tool_call_id, delta } = &mut event {
            let held = self.held_back.entry(tool_call_id.clone()).or_default();
            delta.insert_str(0, held);
            self.redactor.text(delta);
            *held = self.redactor.hold_back(delta);
            if delta.is_empty() {
                return;
            }
        } else if let Event::ToolResult { tool_call_id, .. } = &event
            && let Some(delta) = self.held_back.remove(tool_call_id).filter(|held| !held.is_empty())
        {
            self.batch.events.push(Event::ToolOutputDelta { tool_call_id: tool_call_id.clone(), delta });
        }
        self.redactor.event(&mut event);
        self.ledger.record(&event);
        if let Some(trace) = &mut self.trace {
            trace.record(&event);
        }
        self.batch.events.push(event);
    }
}

impl Batch {
    fn deliver(self, feed: &Feed) {
        feed.push(self.events);
        for receipt in self.receipts {
            let _ = receipt.send(());
        }
    }
}

fn log_warning(error: &dyn std::fmt::Display) -> Event {
    Event::warning(format!("The activity log cannot be written, so the turn goes on without it: {error}"))
}
