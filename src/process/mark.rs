//! Finds what a thread left behind after it left Codex's process group, and ends it.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::os::{self, Group};
use super::placeholders::Places;
use super::{Environment, off_thread};
use crate::event::Failure;

/// The name of a variable that descendants inherit. Its value says what started them.
#[derive(Clone)]
#[cfg_attr(windows, allow(dead_code))]
pub struct Mark {
    variable: String,
    pub(super) began: SystemTime,
    pub(super) sandbox: Option<Arc<SandboxPaths>>,
    /// Whether any MCP server carries it.
    pub has_servers: bool,
}

#[cfg_attr(windows, allow(dead_code))]
pub(super) struct SandboxPaths {
    /// The real paths that its rules name.
    pub named: Vec<PathBuf>,
    pub temp: PathBuf,
    pub places: Places,
    #[cfg(unix)]
    pub reservation: std::sync::OnceLock<super::reservation::Reservation>,
}

/// Which of the marked processes to end.
#[derive(Clone, Copy)]
#[cfg_attr(windows, allow(dead_code))]
pub(super) enum Reach {
    Commands,
    Everything,
}

impl Mark {
    /// The value in Codex itself, and so in the user's `notify` program.
    pub(super) const CODEX: &str = "codex";
    pub const COMMAND: &str = "1";
    pub const MCP_SERVER: &str = "server";

    pub fn unique() -> Self {
        let variable = format!("CODEX_HOST_RUN_{:X}", uuid::Uuid::new_v4().simple());
        Self { variable, began: SystemTime::now(), sandbox: None, has_servers: false }
    }

    /// Has each sweep also clear up after killed sandboxes. `paths` are the real paths that their rules name.
    pub fn set_sandbox(&mut self, paths: &[PathBuf], places: Places, env: &Environment) {
        let temp = env.filled("TMPDIR").unwrap_or("/tmp").into();
        self.sandbox = Some(Arc::new(SandboxPaths {
            named: paths.to_vec(),
            temp,
            places,
            #[cfg(unix)]
            reservation: Default::default(),
        }));
    }

    /// Takes charge of the placeholders. Call it before Codex may start sandboxes, and [`Self::release_places`] after.
    pub async fn reserve_places(&self) -> Result<(), Failure> {
        let Some(mark) = self.with_places() else { return Ok(()) };
        off_thread(move || os::reserve_places(&mark)).await?.map_err(|error| {
            Failure::config(format!("The sandbox cannot keep its records: {error}. Set TMPDIR to a writable folder."))
        })
    }

    /// A host's tool may look for a protected path, or make it. The files stay while a command runs.
    pub async fn without_placeholder_files<T>(&self, tool: impl Future<Output = T>) -> T {
        if self.sandbox.as_ref().is_none_or(|sandbox| sandbox.places.files.is_empty()) {
            return tool.await;
        }
        let (before, after) = (self.clone(), self.clone());
        let _ = off_thread(move || os::begin_tool(&before)).await;
        let result = tool.await;
        let _ = off_thread(move || os::end_tool(&after)).await;
        result
    }

    /// Gives false if a command still runs. This is then left to the sweep that ends it.
    pub async fn release_places(&self) -> bool {
        let Some(mark) = self.with_places() else { return true };
        off_thread(move || os::release_places(&mark)).await.unwrap_or(false)
    }

    fn with_places(&self) -> Option<Self> {
        let places = &self.sandbox.as_ref()?.places;
        (!places.files.is_empty() || !places.folders.is_empty()).then(|| self.clone())
    }

    pub fn variable(&self) -> &str {
        &self.variable
    }

    /// Marks Codex's sandboxed file helpers, which inherit no variable but PATH. Nobody can make this folder.
    pub(super) fn path_entry(&self) -> String {
        format!("/proc/{}", self.variable)
    }

    /// Whether a sandbox has left something for a sweep to remove. Blocks on the file system.
    pub fn has_placeholders(&self) -> bool {
        #[cfg(unix)]
        if let Some(found) = os::placeholders_of(self) {
            return found.has_records();
        }
        false
    }

    /// Kills the commands, and all that they started.
    pub async fn sweep(&self) {
        let mark = self.clone();
        // Whatever a failed sweep leaves ends with the thread.
        let _ = tokio::task::spawn_blocking(move || Group::sweep(&mark)).await;
    }

    /// For a thread whose Codex has another mark.
    pub async fn watch(&self) -> io::Result<Watch> {
        let mark = self.clone();
        let start = move || Group::new(&mark, Reach::Everything, Duration::ZERO, &[]).map(|group| Watch(Some(group)));
        tokio::task::spawn_blocking(start).await?
    }
}

/// Kills every process with its mark when it is dropped, or when the host dies.
pub struct Watch(pub(super) Option<Group>);

impl Watch {
    /// Waits until they are gone.
    pub async fn end(mut self) {
        if let Some(group) = self.0.take() {
            let _ = tokio::task::spawn_blocking(move || group.finish()).await;
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let Some(group) = self.0.take() else { return };
        group.stop();
        // This may be the host's main thread, and the watchdog has to be reaped.
        let reaper = std::thread::Builder::new().name("codex-host-wait".into()).stack_size(128 << 10);
        let _ = reaper.spawn(move || group.finish());
    }
}
