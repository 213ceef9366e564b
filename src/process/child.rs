//! Starts a child in a group of its own, and stops that group.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::watch;
use tokio::time::timeout;

use super::mark::Reach;
use super::os::{Group, create_private};
use super::output::Output;
use super::stderr::Stderr;
use super::{DEFAULT_GRACE, Environment, Mark};

/// How long past the grace the watchdog may take before the group is killed without it.
const WATCHDOG_MARGIN: Duration = Duration::from_secs(3);
/// How long a killed child may take to go.
const KILL_MARGIN: Duration = Duration::from_millis(700);

pub struct Launch {
    /// A path: a bare name would make the spawn fork the host.
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub env: Environment,
    pub cwd: Option<PathBuf>,
    /// Written for the owner alone, and removed when the child or the host ends.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    pub mark: Mark,
    pub grace: Duration,
    pub manner: Option<Manner>,
}

impl Launch {
    pub fn new(program: PathBuf, args: impl IntoIterator<Item = impl Into<OsString>>, env: Environment) -> Self {
        Self {
            program,
            args: args.into_iter().map(Into::into).collect(),
            env,
            cwd: None,
            files: Vec::new(),
            mark: Mark::unique(),
            grace: DEFAULT_GRACE,
            manner: None,
        }
    }
}

/// A gentler way to stop a child than a signal to its whole group. Windows has none.
#[derive(Clone, Copy)]
pub enum Manner {
    /// The rest of its group, such as the user's `notify`, gets some time to finish. Nobody waits for that.
    /// For a child that also ends when its stdin does, since a wrapper may not pass a signal on.
    SpareGroup,
    /// The same, but only if the child has exited by itself.
    SpareGroupAfterExit,
    /// It gets no signal before the grace is over.
    LetFinish,
}

/// How a child ended.
#[derive(Clone)]
pub struct Exit {
    /// None if somebody else reaped it, or it could not be killed.
    pub status: Option<ExitStatus>,
    /// The tail alone.
    pub stderr: String,
}

#[derive(Clone, Copy)]
pub(super) enum Stage {
    Running,
    Exited(Option<ExitStatus>),
    /// Its descendants are gone too.
    Swept(Option<ExitStatus>),
}

/// Dropping it stops the child and all that it started.
pub struct Child {
    group: Arc<Group>,
    grace: Duration,
    stage: watch::Receiver<Stage>,
    pub stderr: Stderr,
    _files: Vec<PrivateFile>,
}

impl Child {
    pub async fn spawn(launch: Launch) -> io::Result<(Self, ChildStdin, Output)> {
        tokio::task::spawn_blocking(move || {
            let litter: Vec<_> = launch.files.iter().map(|(path, _)| path.clone()).collect();
            let group = Arc::new(Group::new(&launch.mark, Reach::Everything, launch.grace, &litter)?);
            Self::spawn_in(group.clone(), launch).inspect_err(|_| group.finish())
        })
        .await?
    }

    fn spawn_in(group: Arc<Group>, launch: Launch) -> io::Result<(Self, ChildStdin, Output)> {
        let files = launch.files.into_iter().map(PrivateFile::write).collect::<io::Result<_>>()?;
        let mut command = Command::new(launch.program);
        command.args(launch.args).env_clear().envs(launch.env.iter()).env(launch.mark.variable(), Mark::CODEX);
        if cfg!(target_os = "linux")
            && let Some(path) = launch.env.filled("PATH")
        {
            command.env("PATH", format!("{path}:{}", launch.mark.path_entry()));
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(cwd) = launch.cwd {
            command.current_dir(cwd);
        }
        let mut process = group.spawn(&mut command)?;
        if let Some(manner) = launch.manner {
            group.set_manner(manner);
        }
        let pipes = (process.stdin.take(), process.stdout.take(), process.stderr.take());

        // `tokio::process` waits on SIGCHLD, whose handler Node replaces.
        let (report, stage) = watch::channel(Stage::Running);
        let waited = group.clone();
        std::thread::Builder::new().name("codex-host-wait".into()).stack_size(128 << 10).spawn(move || {
            let status = process.wait().ok();
            // The host must not find those once it hears that the child is gone.
            if !waited.may_have_placeholders() {
                report.send_replace(Stage::Exited(status));
            }
            waited.finish();
            report.send_replace(Stage::Swept(status));
        })?;

        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else { return Err(io::ErrorKind::BrokenPipe.into()) };
        #[cfg(unix)]
        let direct = Some(File::from(std::os::fd::AsFd::as_fd(&stderr).try_clone_to_owned()?));
        #[cfg(not(unix))]
        let direct = None;
        let mut stderr = Output::new(ChildStderr::from_std(stderr)?, stage.clone());
        stderr.direct = direct;
        let stderr = Stderr::drain(stderr);
        let stdout = Output::new(ChildStdout::from_std(stdout)?, stage.clone());
        Ok((Self { group, grace: launch.grace, stage, stderr, _files: files }, ChildStdin::from_std(stdin)?, stdout))
    }

    /// Waits for the child itself. Its descendants are killed right after.
    pub async fn exited(&self) -> Exit {
        let stage = self.stage.clone().wait_for(|stage| !matches!(stage, Stage::Running)).await.map(|stage| *stage);
        let stderr = self.stderr.tail().await;
        let status = if let Ok(Stage::Exited(status) | Stage::Swept(status)) = stage { status } else { None };
        Exit { status, stderr }
    }

    /// It holds for every later stop, also one by the host's death.
    pub fn set_manner(&self, manner: Manner) {
        self.group.set_manner(manner);
    }

    pub fn begin_to_stop(&self) {
        self.group.stop();
    }

    /// Stops the child and its descendants, by force after the grace.
    pub async fn stop(&self) -> Exit {
        self.group.stop();
        let mut stage = self.stage.clone();
        let swept = stage.wait_for(|stage| matches!(stage, Stage::Swept(_)));
        if timeout(self.grace.saturating_add(WATCHDOG_MARGIN), swept).await.is_err() {
            self.group.kill();
        }
        timeout(KILL_MARGIN, self.exited()).await.unwrap_or(Exit { status: None, stderr: String::new() })
    }

    /// Lets the child exit by itself within `patience`, and stops it otherwise.
    pub async fn finish(&self, patience: Duration) -> Exit {
        match timeout(patience, self.exited()).await {
            Ok(exit) => exit,
            Err(_) => self.stop().await,
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.group.stop();
    }
}

pub(super) struct PrivateFile {
    path: PathBuf,
    handle: File,
}

impl PrivateFile {
    pub(super) fn write((path, content): (PathBuf, Vec<u8>)) -> io::Result<Self> {
        let name = path.display().to_string();
        let describe = |error| io::Error::other(format!("{name} could not be written: {error}"));
        let mut file = Self { handle: create_private(&path).map_err(describe)?, path };
        file.handle.write_all(&content).map_err(describe)?;
        Ok(file)
    }
}

impl Drop for PrivateFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
