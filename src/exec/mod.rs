//! A turn on its own `codex exec --json` process.

mod command;
mod history;
mod subagents;
mod translate;
mod wire;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use history::History;
use tokio::io::AsyncWriteExt;
use tokio_util::task::AbortOnDropHandle;
pub use translate::Translator;

use crate::event::{Event, Failure, ToolCall};
use crate::install::Install;
use crate::options::Prompt;
use crate::plan::Plan;
use crate::process::EXIT_PATIENCE;
use crate::process::off_thread;
use crate::process::{Child, Lines, Output};
use crate::stored::resume;
use crate::stored::resume::Resumption;
use crate::stored::rollout::Rollout;
use crate::translate::Ending;
use crate::translate::Progress;
use crate::translate::Run;
use crate::translate::Tally;
use crate::translate::failure;

pub struct ExecRun {
    child: Child,
    output: Output,
    lines: Lines,
    translator: Translator,
    profile: Option<PathBuf>,
    history: History,
    /// When stdout ended with the turn still open.
    closed_at: Option<tokio::time::Instant>,
    _prompt_writer: AbortOnDropHandle<()>,
}

impl ExecRun {
    /// Also gives the warnings that come before Codex's own events.
    pub async fn start(
        install: Install,
        settings: Arc<Plan>,
        prompt: Prompt,
        grace: Duration,
    ) -> Result<(Self, Vec<Event>), Failure> {
        resume::wait_until_released(settings.thread_id.as_deref()).await;
        let zone = settings.env.get("TZ").map(str::to_owned);
        let translator = Translator::new(ToolCall::unique_id(), settings.bridge_name.clone(), zone);
        let (mut command, history, fork_warning, text) = off_thread(move || {
            let rollout = settings.thread_id.as_ref().and_then(|id| Rollout::find(&install.home, id));
            let Resumption { forks, warning: fork_warning } = Resumption::of(rollout.as_ref(), &settings)?;
            let command = command::build(&install, &settings, &prompt, forks)?;
            let history = History::before_turn(install.home, &settings, rollout, forks);
            Ok::<_, Failure>((command, history, fork_warning, prompt.text))
        })
        .await??;

        command.launch.grace = grace;
        let (child, mut stdin, output) = Install::spawn(command.launch).await?;
        // A Codex that exits without reading says why on stderr.
        let writer = tokio::spawn(async move { drop(stdin.write_all(text.as_bytes()).await) });
        let run = Self {
            child,
            output,
            lines: Lines::default(),
            translator,
            profile: command.profile,
            history,
            closed_at: None,
            _prompt_writer: AbortOnDropHandle::new(writer),
        };
        Ok((run, fork_warning.into_iter().collect()))
    }
}

impl Run for ExecRun {
    async fn read(&mut self, progress: &mut Progress) -> Option<Ending> {
        if let Some(closed_at) = self.closed_at {
            let exit = self.child.finish(EXIT_PATIENCE.saturating_sub(closed_at.elapsed())).await;
            return Some(self.translator.exited(&exit));
        }
        let translate = |line: &str| self.translator.push(line, progress);
        match self.output.read().await {
            Some(chunk) => {
                if let Err(too_long) = self.lines.push(chunk, translate) {
                    self.child.begin_to_stop();
                    return Some(Err(too_long.into()));
                }
            }
            None => {
                self.lines.finish(translate);
                self.closed_at = Some(tokio::time::Instant::now());
            }
        }
        if let Some(profile) = self.profile.take_if(|_| self.translator.thread_id.is_some()) {
            // The child tries again when it ends.
            let _ = std::fs::remove_file(profile);
        }
        self.translator.ending.clone()
    }

    async fn finish(mut self, ending: Option<&mut Ending>, _grace: Duration) -> Tally {
        // A Codex that is blocked on a full pipe cannot stop its commands.
        let _drain = AbortOnDropHandle::new(tokio::spawn(async move { while self.output.read().await.is_some() {} }));
        match ending {
            None => drop(self.child.stop().await),
            Some(ending) => {
                let exit = self.child.finish(EXIT_PATIENCE).await;
                *ending = ending.clone().map_err(|failure| failure::with_exit(failure, &exit));
            }
        }
        let (thread_id, total) = (self.translator.thread_id, self.translator.usage);
        off_thread(move || self.history.tally(thread_id, total)).await.unwrap_or_default()
    }
}
