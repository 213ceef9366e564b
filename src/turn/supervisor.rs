//! Drives one operation on either wire: its events, its limits, its cancellation and its single ending.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::mpsc;

use super::answer::{Expectation, Reached};
use super::clock::{Alarm, Clock};
use super::commands::Commands;
use super::credential;
use super::handle::{Gathered, Setup, Steer, Turn};
use super::host_calls::{HostCalls, Waiting};
use super::meter::Allowance;
use super::output::mismatch;
use super::recorder::Recorder;
use super::trace::Trace;
use crate::event::{Event, Failure, Outcome, StopReason};
use crate::executor::Link;
use crate::gateway::account::Budget;
use crate::host::{Channel, Message, ToolServer, unguarded};
use crate::operation::{Activity, END_OF_TURN, Ending, Ids, Operation, Progress, Summary};
use crate::options::{Caller, LogOptions, Timeouts};
use crate::process::off_thread;
use crate::stored::failures::FailedTurn;

const WRAP_UP: &str = "The time for this turn is nearly up. Finish the current step, leave the work in a \
                       consistent state, and reply with what is done and what remains.";

/// What the host asks of the supervisor, whatever the operation is.
#[derive(Default)]
pub struct Job {
    pub timeouts: Timeouts,
    pub budget: Budget,
    pub log: Option<LogOptions>,
    pub wants_usage_events: bool,
    pub wants_reply_events: bool,
    /// Its signal had fired before it began.
    pub is_aborted: bool,
    pub expectation: Expectation,
    pub caller: Caller,
    pub traced_prompt: Option<String>,
}

/// Why the host's side ended an operation that Codex had not.
enum Cut {
    Cancelled,
    ByTool,
    Failed(Failure),
}

pub struct Supervisor {
    turn: Arc<Turn>,
    job: Job,
    clock: Clock,
    commands: Commands,
    recorder: Recorder,
    steers: mpsc::UnboundedReceiver<Steer>,
    messages: mpsc::UnboundedReceiver<Message>,
    host_calls: HostCalls,
    are_hooks_live: bool,
    is_ended_by_tool: bool,
    link: Option<Arc<Link>>,
}

impl Supervisor {
    pub fn new(turn: Arc<Turn>, mut job: Job, steers: mpsc::UnboundedReceiver<Steer>) -> (Self, Setup) {
        let (sender, messages) = mpsc::unbounded_channel();
        let allowance = Allowance { budget: job.budget, silence: job.timeouts.model() };
        let (caller, tracer) = (job.caller.id, job.caller.tracer.clone());
        let trace = tracer.clone().map(|tracer| Trace::start(tracer, job.traced_prompt.take()));
        let channel = Channel {
            sender,
            guard_limit: job.timeouts.guard(),
            ids: Ids::default(),
            caller,
            tracer,
            is_ending: Arc::default(),
            recall: Arc::default(),
        };
        let setup = Setup::new(channel, allowance);
        let (clock, recorder) = (Clock::new(job.timeouts, turn.began), Recorder::new(turn.feed.clone(), trace));
        let (host_calls, commands) = (HostCalls::default(), Commands::default());
        (
            Self {
                turn,
                job,
                clock,
                commands,
                recorder,
                steers,
                messages,
                host_calls,
                are_hooks_live: false,
                is_ended_by_tool: false,
                link: None,
            },
            setup,
        )
    }

    pub async fn run(mut self, start: impl Future<Output = Result<impl Operation, Failure>>, setup: Setup) -> Outcome {
        let began = Timestamp::now();
        let started = self.start(start).await;
        let Gathered { plan, stored_in, tools, link, events, cleanups } = setup.take();
        self.link = link;
        if let Some(plan) = &plan {
            self.recorder.redactor = plan.redactor.clone();
            self.commands = Commands::new(plan, self.job.timeouts.command_idle);
        }
        self.show(events);

        let (ending, summary) = match started {
            Ok(operation) => self.drive(operation, tools.as_deref()).await,
            Err(cut) => (Err(cut), Summary::default()),
        };
        self.messages.close();
        if ending.is_err() {
            setup.was_cut.cancel();
        }
        for cleanup in cleanups.into_iter().rev() {
            cleanup.await;
        }

        let credential = plan.as_ref().and_then(|plan| credential::used(plan, summary.login));
        let provider = plan.and_then(|plan| plan.provider_used(summary.spending.latest()));
        let outcome = self.conclude(ending, summary).await;
        let outcome = Outcome { credential, provider, turn_id: setup.channel.ids.turn_id(), ..outcome };
        if let Some(home) = stored_in {
            self.store_failure(&outcome, began, home).await;
        }
        self.recorder.close(&outcome).await;
        outcome
    }

    async fn store_failure(&mut self, outcome: &Outcome, began: Timestamp, home: PathBuf) {
        let (Some(failure), Some(thread_id)) = (outcome.failure.clone(), outcome.thread_id.clone()) else { return };
        let failed = FailedTurn { thread_id, turn_id: outcome.turn_id.clone(), began, failure };
        if let Ok(Err(error)) = off_thread(move || failed.store(&home)).await {
            let message = format!("This turn's error cannot be stored, so the thread's history may lack it: {error}");
            self.recorder.push([Event::warning(message)]);
        }
    }

    async fn start<Op>(&mut self, start: impl Future<Output = Result<Op, Failure>>) -> Result<Op, Cut> {
        if let Some(log) = self.job.log.take() {
            self.recorder.open_log(log).await;
        }
        let tracer = self.job.caller.tracer.clone();
        self.within_limits(async {
            // The host's functions run inside the turn's span.
            if let Some(tracer) = tracer {
                tracer.caught_up().await;
            }
            start.await
        })
        .await
    }

    async fn within_limits<T>(&mut self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Cut> {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                biased;
                () = self.turn.cancel.cancelled() => return Err(Cut::Cancelled),
                alarm = self.clock.alarm() => self.heed(alarm)?,
                done = &mut work => return done.map_err(Cut::Failed),
            }
        }
    }

    async fn drive(
        &mut self,
        mut operation: impl Operation,
        tools: Option<&ToolServer>,
    ) -> (Result<Ending, Cut>, Summary) {
        let mut ending = self.follow(&mut operation, tools).await;
        // This also fires the signals of the tools that are still running.
        self.messages.close();
        self.take_messages(&operation);
        self.host_calls.show_all(&mut self.recorder);
        if matches!(ending, Err(Cut::Cancelled)) {
            self.recorder.note_cancel();
        }

        let mut last = Progress::default();
        let summary = operation.finish(ending.as_mut().ok(), self.job.timeouts.grace(), &mut last).await;
        self.show(last.events);
        let closing = self.recorder.ledger.closing_events();
        self.recorder.push(closing);
        (ending, summary)
    }

    /// Passes Codex's events on as fast as the host takes them, and the host's steers to Codex.
    async fn follow(&mut self, operation: &mut impl Operation, tools: Option<&ToolServer>) -> Result<Ending, Cut> {
        let mut progress = Progress::default();
        loop {
            let has_room = self.recorder.has_room();
            let is_host_at_work = !has_room || self.host_calls.busy > 0;
            self.clock.watch(if is_host_at_work { Activity::Acting } else { operation.activity() });
            let awaits_command = !is_host_at_work && operation.activity() == Activity::Acting;
            tokio::select! {
                biased;
                () = self.turn.cancel.cancelled() => return Err(Cut::Cancelled),
                alarm = self.clock.alarm() => self.heed(alarm)?,
                Some(message) = self.messages.recv() => self.take(message, operation),
                Some((text, reply)) = self.steers.recv(), if operation.can_steer() => {
                    let steered = operation.steer(text);
                    tokio::spawn(async { reply.send(steered.await) });
                }
                () = self.recorder.room(), if !has_room => {}
                ending = operation.read(&mut progress), if has_room => {
                    // What the host told Codex came before what Codex has said to it.
                    self.take_messages(operation);
                    if std::mem::take(&mut progress.has_advanced) {
                        self.clock.note_progress();
                    }
                    let has_compacted = progress.events.iter().any(|event| matches!(event, Event::Compaction));
                    self.show(progress.events.drain(..).collect());
                    for landmark in progress.landmarks.drain(..) {
                        self.host_calls.reach(landmark, &mut self.recorder);
                    }
                    self.check_tools(tools, ending.as_ref()).map_err(Cut::Failed)?;
                    if let Some(ending) = ending {
                        return Ok(ending);
                    }
                    // Codex would now ask the model before it reads its steers.
                    if has_compacted && self.is_ended_by_tool {
                        return Err(Cut::ByTool);
                    }
                }
                failure = cut_of(self.link.as_deref()) => return Err(Cut::Failed(failure)),
                failure = self.commands.hang(), if awaits_command => return Err(Cut::Failed(failure)),
                // Last, so that whatever the pipes hold comes before such a call.
                () = self.host_calls.overdue(), if has_room => self.host_calls.show_overdue(&mut self.recorder),
            }
            // A full inbox is always ready, and would keep other turns from running.
            tokio::task::coop::consume_budget().await;
        }
    }

    fn heed(&mut self, alarm: Alarm) -> Result<(), Cut> {
        match alarm {
            Alarm::Soft(notice) => {
                self.recorder.push([notice]);
                drop(self.turn.steer(WRAP_UP.to_owned()));
                Ok(())
            }
            Alarm::Expired(failure) => Err(Cut::Failed(failure)),
        }
    }

    fn show(&mut self, mut events: Vec<Event>) {
        self.clock.note(&events);
        events.extend(self.commands.note(&events));
        events.retain(|event| match event {
            Event::Usage { .. } => self.job.wants_usage_events,
            Event::ReplyEnd { .. } => self.job.wants_reply_events,
            _ => true,
        });
        self.recorder.push(events);
    }

    fn take_messages(&mut self, operation: &impl Operation) {
        while let Ok(message) = self.messages.try_recv() {
            self.take(message, operation);
        }
    }

    fn take(&mut self, message: Message, operation: &impl Operation) {
        match message {
            Message::HooksAreLive => self.are_hooks_live = true,
            Message::Call { origin, events, shown } => {
                let call = Waiting::new(operation.landmark_of(&origin), events, shown);
                self.host_calls.add(call, &mut self.recorder);
            }
            Message::Result(result) if self.recorder.ledger.awaits(&result) => self.show(vec![result]),
            Message::Result(_) => {}
            Message::EndTurn(told) => {
                self.is_ended_by_tool = true;
                let steered = self.turn.steer(END_OF_TURN.to_owned());
                tokio::spawn(async { drop((steered.await, told)) });
            }
            Message::Busy => self.host_calls.busy += 1,
            Message::Done => {
                self.host_calls.busy -= 1;
                self.commands.begin_anew();
            }
        }
    }

    /// Codex passes over a hook that it does not trust, and an MCP server that a policy forbids, in silence.
    fn check_tools(&self, tools: Option<&ToolServer>, ending: Option<&Ending>) -> Result<(), Failure> {
        let has_output = self.recorder.ledger.has_output;
        let Some(tools) = tools.filter(|_| has_output || ending == Some(&Ok(()))) else { return Ok(()) };
        if tools.address.is_guarded && has_output && !self.are_hooks_live {
            return Err(unguarded("Codex did not call its hook"));
        }
        if self.is_ended_by_tool && !self.are_hooks_live {
            let message =
                "A tool cannot end the turn, as Codex did not call its hook. Check that no policy turns hooks off.";
            return Err(Failure::config(message));
        }
        tools.check_connected()
    }

    async fn conclude(&mut self, ending: Result<Ending, Cut>, summary: Summary) -> Outcome {
        let ledger = &mut self.recorder.ledger;
        let mut outcome = Outcome {
            text: std::mem::take(&mut ledger.final_text),
            thread_id: ledger.thread_id.clone(),
            usage: summary.usage,
            context_tokens: summary.context_tokens,
            review: summary.review.clone(),
            activity_log_path: self.recorder.log_path.clone(),
            ..Outcome::default()
        };
        let progress = Reached::of(&summary, ledger.has_output);
        outcome.set_spending(summary.spending);
        let ending = match ending.map(|ending| ending.and_then(|()| self.commands.take_refusal().map_or(Ok(()), Err))) {
            Ok(Ok(())) if self.is_ended_by_tool => Err(Cut::ByTool),
            Ok(Ok(())) => {
                let notice = self.job.expectation.judge(&mut outcome, progress);
                self.recorder.push(notice);
                self.check_output(&mut outcome).await
            }
            Ok(Err(failure)) => Err(Cut::Failed(failure)),
            Err(cut) => Err(cut),
        };
        match ending {
            Ok(()) => {}
            Err(Cut::Cancelled) => outcome.stop_reason = StopReason::Cancel,
            Err(Cut::ByTool) => outcome.stop_reason = StopReason::Tool,
            Err(Cut::Failed(failure)) => outcome.failure = Some(failure),
        }
        if let Some(failure) = &mut outcome.failure {
            self.recorder.redactor.failure(failure);
            failure.text = Some(outcome.text.clone()).filter(|text| !text.is_empty());
        }
        outcome
    }

    /// Before the last event, so that the events, the log and the result agree on how the turn ended.
    async fn check_output(&mut self, outcome: &mut Outcome) -> Result<(), Cut> {
        let Some(check) = self.job.caller.output_check.take() else { return Ok(()) };
        let Some(output) = outcome.output.take() else { return Ok(()) };
        self.clock.watch(Activity::Acting);
        self.within_limits(async { check.check(&output).await.map_err(|problem| mismatch(&problem)) }).await?;
        outcome.output = Some(output);
        Ok(())
    }
}

/// Codex would go on without its executor, and tell the model that each command has failed.
async fn cut_of(link: Option<&Link>) -> Failure {
    match link {
        Some(link) => link.gone().await,
        None => std::future::pending().await,
    }
}
