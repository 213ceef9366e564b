//! A thread's small shell on the far machine. It makes what the sandbox needs there, and ends the thread's processes
//! when it is told to, or when the link ends.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;
use tokio::sync::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::script::Script;
use super::{Executor, Far, Link, Machine};
use crate::event::Failure;
use crate::process::{Mark, WATCHDOG, placeholders};

/// How long the end of a turn waits for its placeholders to go.
const RELEASE_LIMIT: Duration = Duration::from_secs(3);

/// Something to make before a thread's commands run.
pub enum Step {
    Folder(PathBuf),
    /// One that cannot be made is no error.
    Link {
        link: PathBuf,
        target: PathBuf,
    },
    /// The next three add to the text that the next `Save` writes.
    Line(String),
    LinesOf(PathBuf),
    /// Unless the path has any content.
    LineIfVacant(String, PathBuf),
    Save(PathBuf),
    /// A file that can be run. One that exists is kept.
    Program(PathBuf, &'static str),
    /// A file with this one line, which threads share. The last of them removes it.
    Hold(PathBuf, &'static str),
    /// Has each turn keep sandboxes from removing the placeholder of this file, if it needs one.
    Reserve(PathBuf),
    /// Has each sweep remove an empty folder here, if there is nothing now.
    NoteMissing(PathBuf),
}

#[derive(Clone)]
pub struct Keeper {
    executor: Arc<Executor>,
    mark: String,
    /// Those of `keeper.sh`.
    env: serde_json::Value,
    steps: Vec<String>,
    state: Arc<Mutex<State>>,
    untold_cut: Arc<parking_lot::Mutex<Option<Failure>>>,
    /// Whether any `Step::Reserve` has found nothing real.
    has_places: Arc<AtomicBool>,
}

#[derive(Default)]
struct State {
    script: Option<Script>,
    /// How many scripts it has had, and how many orders they were given.
    starts: u32,
    orders: u64,
    is_ready: bool,
    has_ended: bool,
}

impl Keeper {
    /// `sandbox_paths` are the real paths that its sandbox names. Nothing starts yet.
    pub fn new(
        executor: Arc<Executor>,
        machine: &Machine,
        mark: &Mark,
        sandbox_paths: &[PathBuf],
        steps: &[Step],
    ) -> Self {
        let candidates = placeholders::candidates(sandbox_paths, &machine.temp, |_| true);
        let litter = candidates.iter().map(|(name, path)| format!("placeholder:{name}:{}", path.display()));
        let env = json!({
            "KEEPER": include_str!("keeper.sh"),
            "WATCHDOG": WATCHDOG,
            "REGISTRY": placeholders::registry(&machine.temp, &machine.user_id).to_string_lossy(),
            // A file's time comes from a coarser clock, and ours is rounded twice.
            "SINCE": machine.now().saturating_sub(2).to_string(),
        });
        let steps = steps.iter().flat_map(Step::arguments).chain(["--".to_owned()]).chain(litter).collect();
        Self {
            executor,
            mark: mark.variable().to_owned(),
            env,
            steps,
            state: Arc::default(),
            untold_cut: Arc::default(),
            has_places: Arc::default(),
        }
    }

    pub fn executor(&self) -> &Arc<Executor> {
        &self.executor
    }

    /// Makes sure of the link, and that the keeper runs behind it. It takes no round trip if both are there.
    pub async fn stand_by(&self) -> Result<Arc<Link>, Failure> {
        let far = self.executor.reach().await?;
        // An open order shows that the keeper runs, and only a command has to wait for it.
        if !self.executor.shared.open_orders.lock().contains_key(&self.mark) {
            self.start_unless_running(&mut *self.state.lock().await, &far).await?;
        }
        Ok(far.link)
    }

    /// Why an earlier link ended, if this thread ran behind it or no thread has been told.
    pub fn take_cut(&self) -> Option<Failure> {
        let executors = self.executor.untold_cut.lock().take();
        self.untold_cut.lock().take().or(executors)
    }

    /// Ends the commands that run now.
    pub fn sweep(&self) -> impl Future<Output = ()> + use<> {
        self.order_before_commands("sweep")
    }

    /// As [`Mark::reserve_places`].
    pub fn reserve_places(&self) {
        if self.has_places.load(Ordering::Relaxed) {
            drop(self.order_before_commands("reserve"));
        }
    }

    /// It takes a round trip only where a path is missing.
    pub async fn release_places(&self) {
        if self.has_places.load(Ordering::Relaxed) {
            let _ = tokio::time::timeout(RELEASE_LIMIT, self.order_before_commands("release")).await;
        }
    }

    /// These are carried out in turn. A command that Codex starts later waits for them, so the caller need not.
    fn order_before_commands(&self, order: &'static str) -> impl Future<Output = ()> + use<> {
        let (keeper, done) = (self.clone(), CancellationToken::new());
        let earlier = self.executor.shared.open_orders.lock().insert(self.mark.clone(), done.clone());
        let is_over = done.clone().cancelled_owned();
        tokio::spawn(async move {
            if let Some(earlier) = earlier {
                earlier.cancelled().await;
            }
            keeper.order(order).await;
            done.cancel();
            keeper.executor.shared.open_orders.lock().retain(|_, done| !done.is_cancelled());
        });
        is_over
    }

    /// The far machine's processes, as `keeper.sh` lists them.
    pub async fn list_processes(&self) -> Option<String> {
        self.order("list").await.map(|listing| String::from_utf8_lossy(&listing).into_owned())
    }

    /// Once the guard is dropped or the executor closes, the commands are ended and what was held is removed.
    pub fn guard(&self) -> DropGuard {
        let (keeper, is_over) = (self.clone(), self.executor.closing.child_token());
        let guard = is_over.clone().drop_guard();
        self.executor.clearing.spawn(async move {
            is_over.cancelled().await;
            keeper.end().await;
        });
        guard
    }

    async fn end(&self) {
        let mut state = self.state.lock().await;
        // The far side may not have noticed that an earlier link was cut.
        if let Some(far) = self.executor.shared.live().filter(|_| state.starts > 0) {
            let _ = self.start_unless_running(&mut state, &far).await;
        }
        state.has_ended = true;
        if let Some(script) = state.script.take() {
            script.write_line("end");
            let _ = script.finish().await;
        }
    }

    async fn order(&self, order: &str) -> Option<Vec<u8>> {
        let mut state = self.state.lock().await;
        state.orders += 1;
        // Numbered, since the answer to one that was given up may still come.
        let receipt = format!("{}-{}", self.mark, state.orders);
        let script = state.script.as_mut()?;
        script.write_line(&format!("{order} {receipt}"));
        script.read_until(&format!("\n{receipt}\n")).await.ok()
    }

    async fn start_unless_running(&self, state: &mut State, far: &Far) -> Result<(), Failure> {
        if !state.has_ended && state.script.as_mut().is_none_or(Script::is_over) {
            self.start(state, far);
        }
        // Whoever started it may have given up waiting.
        if let Some(script) = state.script.as_mut().filter(|_| !state.is_ready) {
            let said = script.read_until("ready\n").await?;
            self.has_places.store(said.ends_with(b"reserves\n"), Ordering::Relaxed);
            state.is_ready = true;
        }
        Ok(())
    }

    fn start(&self, state: &mut State, far: &Far) {
        *self.untold_cut.lock() = state.script.take().and_then(|script| script.link.cause_of_end().cloned());
        state.starts += 1;
        let mut env = self.env.clone();
        env[format!("{}_{}", self.mark, state.starts)] = "1".into();
        let args = [self.mark.clone(), (state.starts - 1).to_string()].into_iter().chain(self.steps.clone()).collect();
        // The exec-server kills its own processes as it exits, which is just when the keeper has work to do.
        let launcher = r#"PATH=/usr/bin:/bin:$PATH; setsid sh -c 'eval "$KEEPER"' codex-host-keeper "$@"; exit"#;
        state.script = Some(Script::start(&far.link, launcher, args, json!({ "env": env, "pipeStdin": true })));
        state.is_ready = false;
    }
}

impl Step {
    fn arguments(&self) -> [String; 3] {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let (name, first, second) = match self {
            Self::Folder(path) => ("folder", text(path), String::new()),
            Self::Link { link, target } => ("link", text(link), text(target)),
            Self::Line(line) => ("line", String::new(), line.clone()),
            Self::LinesOf(path) => ("lines-of", text(path), String::new()),
            Self::LineIfVacant(line, path) => ("line-if-vacant", text(path), line.clone()),
            Self::Save(path) => ("save", text(path), String::new()),
            Self::Program(path, script) => ("program", text(path), (*script).to_owned()),
            Self::Reserve(path) => ("reserve", text(path), placeholders::record_name(path)),
            Self::NoteMissing(path) => ("note-missing", text(path), placeholders::record_name(path)),
            Self::Hold(path, line) => ("hold", text(path), (*line).to_owned()),
        };
        [name.to_owned(), first, second]
    }
}
