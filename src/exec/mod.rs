//! A turn on its own `codex exec --json` process.

mod command;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use crate::event::{Event, Failure, ToolCall, Usage};
use crate::install::Install;
use crate::operation::{Activity, Ending, Ids, Landmark, Operation, Origin, Progress, Summary};
use crate::options::Prompt;
use crate::plan::{Plan, overruled_sandbox};
use crate::process::{Child, EXIT_PATIENCE, Lines, Output, WireLog, off_thread};
use crate::protocol::log::Record;
use crate::stored::resume::{self, Resumption};
use crate::stored::rollout::Rollout;
use crate::translate::exec::Translator;
use crate::translate::{Context, failure, log};

pub struct ExecTurn {
    child: Child,
    output: Output,
    /// Read from stdout, and waiting for the log to catch up.
    unread: Vec<u8>,
    lines: Lines,
    records: mpsc::UnboundedReceiver<Record>,
    translator: Translator,
    wire_log: WireLog,
    profile: Option<PathBuf>,
    names_sandbox: bool,
    /// When stdout ended with the turn still open.
    closed_at: Option<Instant>,
    _prompt_writer: AbortOnDropHandle<()>,
}

impl ExecTurn {
    /// Also gives the warnings that come before Codex's own events.
    pub async fn start(
        install: Install,
        plan: Arc<Plan>,
        prompt: Prompt,
        ids: Ids,
        grace: Duration,
        wire_log: WireLog,
    ) -> Result<(Self, Vec<Event>), Failure> {
        let names_sandbox = plan.names_sandbox();
        resume::wait_until_released(plan.thread_id.as_deref()).await;
        let context = Context {
            id_prefix: ToolCall::unique_id(),
            ids,
            bridge_name: plan.bridge_name.clone(),
            cwd: plan.cwd.clone(),
            zone: plan.env.get("TZ").map(str::to_owned),
        };
        let (mut command, resumption, total, text) = off_thread(move || {
            let rollout = plan.thread_id.as_ref().and_then(|id| Rollout::find(&install.home, id));
            let resumption = Resumption::of(rollout.as_ref(), &plan)?;
            let command = command::build(&install, &plan, &prompt, resumption.forks)?;
            let total = rollout.and_then(|rollout| rollout.last_count()).map(|count| Usage::from(count.total));
            Ok::<_, Failure>((command, resumption, total.unwrap_or_default(), prompt.text))
        })
        .await??;
        let text = resumption.before_prompt(text);

        command.launch.grace = grace;
        log::turn_on(&mut command.launch.env);
        let (child, mut stdin, output) = Install::spawn(command.launch).await?;
        let (recorded, records) = mpsc::unbounded_channel();
        log::read_from(&child, wire_log.clone(), move |record| drop(recorded.send(record)));
        wire_log.sent(&text);
        // A Codex that exits without reading says why on stderr.
        let writer = tokio::spawn(async move { drop(stdin.write_all(text.as_bytes()).await) });
        let turn = Self {
            child,
            output,
            unread: Vec::new(),
            lines: Lines::default(),
            records,
            translator: Translator::new(context, total),
            wire_log,
            profile: command.profile,
            names_sandbox,
            closed_at: None,
            _prompt_writer: AbortOnDropHandle::new(writer),
        };
        Ok((turn, resumption.warning.into_iter().collect()))
    }

    /// A record names its thread, so it waits until the turn's own is known.
    fn take_records(&mut self, progress: &mut Progress) {
        while self.translator.thread_id.is_some()
            && let Ok(record) = self.records.try_recv()
        {
            self.translator.record(record, progress);
        }
    }

    fn take_lines(&mut self, progress: &mut Progress) -> Result<(), Failure> {
        let mut translate = |line: &str| {
            self.wire_log.received(line);
            if !self.translator.push(line, progress) {
                self.wire_log.unreadable(line);
            }
        };
        self.lines.push(&self.unread, &mut translate)?;
        self.unread.clear();
        if self.closed_at.is_some() {
            self.lines.finish(translate);
        }
        Ok(())
    }
}

impl Operation for ExecTurn {
    async fn read(&mut self, progress: &mut Progress) -> Option<Ending> {
        if let Some(closed_at) = self.closed_at {
            let exit = self.child.finish(EXIT_PATIENCE.saturating_sub(closed_at.elapsed())).await;
            return Some(self.translator.exited(&exit));
        }
        if self.unread.is_empty() {
            tokio::select! {
                biased;
                chunk = self.output.read() => match chunk {
                    Some(chunk) => self.unread.extend_from_slice(chunk),
                    None => self.closed_at = Some(Instant::now()),
                },
                Some(record) = self.records.recv(), if self.translator.thread_id.is_some() => {
                    self.translator.record(record, progress);
                    return None;
                }
            }
        }
        // What was logged before a line was printed comes before it. Only the end of a line can need that.
        if self.unread.contains(&b'\n') {
            self.child.stderr.catch_up().await;
        }
        self.take_records(progress);
        if let Err(too_long) = self.take_lines(progress) {
            self.child.begin_to_stop();
            return Some(Err(too_long));
        }
        if let Some(failure) = overruled_sandbox(&progress.events).filter(|_| self.names_sandbox) {
            self.child.begin_to_stop();
            return Some(Err(failure));
        }
        if let Some(profile) = self.profile.take_if(|_| self.translator.thread_id.is_some()) {
            // The child tries again when it ends.
            tokio::task::spawn_blocking(|| std::fs::remove_file(profile));
        }
        self.translator.ending.clone()
    }

    fn activity(&self) -> Activity {
        self.translator.activity()
    }

    fn landmark_of(&self, origin: &Origin) -> Option<Landmark> {
        self.translator.landmark_of(origin)
    }

    async fn finish(mut self, ending: Option<&mut Ending>, _grace: Duration, progress: &mut Progress) -> Summary {
        // A Codex that is blocked on a full pipe cannot stop its commands.
        let drain = async {
            while self.output.read().await.is_some() {}
            std::future::pending().await
        };
        let exiting =
            async { if ending.is_some() { self.child.finish(EXIT_PATIENCE).await } else { self.child.stop().await } };
        let exit = tokio::select! { exit = exiting => exit, exit = drain => exit };
        if let Some(Err(failure)) = ending {
            *failure = failure::with_exit(failure.clone(), &exit);
        }
        self.take_records(progress);
        self.translator.finish(progress)
    }
}
