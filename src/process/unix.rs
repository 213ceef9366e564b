//! Process groups on Linux and macOS, each led by a watchdog shell.
//!
//! Only another process can clean up after a host that was SIGKILLed. PDEATHSIG is Linux alone, reaches no
//! grandchild, and needs `pre_exec`, which makes every spawn fork the host's whole heap.

use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};

use super::mark::Reach;
#[cfg(target_os = "linux")]
use super::orphans;
use super::placeholders::{self, Placeholders};
use super::reservation::Reservation;
#[cfg(target_os = "linux")]
use super::traces::is_nowhere;
use super::{Manner, Mark, WATCHDOG};

pub struct Group {
    id: Pid,
    /// None once it has been reaped.
    watchdog: Mutex<Option<Child>>,
    /// Closing this, or dying, sets the watchdog off.
    leash: Mutex<Option<ChildStdin>>,
    mark: Mark,
    litter: Vec<PathBuf>,
    placeholders: Option<Placeholders>,
    #[cfg(target_os = "linux")]
    awaited: Mutex<Vec<orphans::Awaited>>,
}

impl Group {
    pub fn new(mark: &Mark, reach: Reach, grace: Duration, litter: &[PathBuf]) -> io::Result<Self> {
        let mut path = OsString::from("/usr/bin:/bin:");
        path.extend(std::env::var_os("PATH"));
        let reach = match reach {
            Reach::Commands => "commands",
            Reach::Everything if mark.has_servers => "servers",
            Reach::Everything => "all",
        };
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", r#"eval "$SCRIPT""#, "codex-host-watchdog", mark.variable(), reach])
            .arg(format!("{:.3}", grace.as_secs_f64()))
            .args(litter.iter().map(|path| labelled("file:", path)))
            .env_clear();
        let placeholders = placeholders_of(mark);
        if let Some(placeholders) = &placeholders {
            command
                .args(
                    placeholders.candidates.iter().map(|(name, path)| labelled(&format!("placeholder:{name}:"), path)),
                )
                .args(missing_folders(mark))
                .env("REGISTRY", &placeholders.registry)
                .env("SINCE", placeholders.since.to_string())
                .env("AWAITED_HOST", std::process::id().to_string());
        } else {
            command.env("WATCHDOG_OF_HOST", std::process::id().to_string());
        }
        let mut watchdog = command
            .env("HELPERS", mark.path_entry())
            .env("PATH", path)
            .env("SCRIPT", WATCHDOG)
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .map_err(|error| io::Error::other(format!("/bin/sh, which supervises it, did not start: {error}")))?;
        let leash = watchdog.stdin.take().into();
        let id = Pid::from_child(&watchdog);
        Ok(Self {
            id,
            leash,
            watchdog: Some(watchdog).into(),
            mark: mark.clone(),
            litter: litter.to_owned(),
            placeholders,
            #[cfg(target_os = "linux")]
            awaited: Mutex::new(Vec::from_iter(orphans::adopt_descendants(id))),
        })
    }

    /// Kills the commands with this mark, and blocks until they are gone.
    pub fn sweep(mark: &Mark) -> io::Result<()> {
        if may_have_commands(mark) || placeholders_of(mark).is_some_and(|found| found.has_abandoned_records()) {
            Self::new(mark, Reach::Commands, Duration::ZERO, &[])?.finish();
        } else if let Some(reservation) = reservation_of(mark) {
            reservation.release();
        }
        Ok(())
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let child = command.process_group(self.id.as_raw_nonzero().get()).spawn()?;
        #[cfg(target_os = "linux")]
        self.awaited.lock().extend(orphans::adopt_descendants(Pid::from_child(&child)));
        self.tell(&child.id().to_string());
        Ok(child)
    }

    /// Whether `finish` may have to remove files from the user's folders. Blocks on the file system.
    pub fn may_have_placeholders(&self) -> bool {
        self.placeholders.as_ref().is_some_and(Placeholders::has_records)
    }

    pub fn set_manner(&self, manner: Manner) {
        self.tell(match manner {
            Manner::SpareGroup => "spare-group",
            Manner::SpareGroupAfterExit => "spare-group-after-exit",
            Manner::LetFinish => "let-finish",
        });
    }

    fn tell(&self, line: &str) {
        if let Some(leash) = self.leash.lock().as_mut() {
            // If the watchdog is gone, `kill` still ends the group.
            let _ = leash.write_all(format!("{line}\n").as_bytes());
        }
    }

    /// Starts to stop the group: SIGTERM, then SIGKILL after the grace.
    pub fn stop(&self) {
        if let Some(mut leash) = self.leash.lock().take() {
            // Closing is not enough on macOS, where a child spawned at the same moment can inherit the pipe.
            let _ = leash.write_all(b"\n\n");
        }
    }

    /// Only valid before `finish` returns: until then the unreaped watchdog keeps the id from being reused.
    pub fn kill(&self) {
        let _ = kill_process_group(self.id, Signal::KILL);
    }

    /// Stops the group, and blocks until nothing is left of it.
    pub fn finish(&self) {
        let mut slot = self.watchdog.lock();
        let Some(mut watchdog) = slot.take() else { return };
        release_places(&self.mark);
        if is_nowhere(self.mark.variable(), Some(self.id))
            && !self.placeholders.as_ref().is_some_and(Placeholders::has_abandoned_records)
        {
            for file in &self.litter {
                let _ = std::fs::remove_file(file);
            }
            self.kill();
        }
        self.stop();
        let _ = watchdog.wait();
        if let Some(reservation) = reservation_of(&self.mark) {
            reservation.release();
        }
    }
}

pub fn reserve_places(mark: &Mark) -> io::Result<()> {
    let Some(sandbox) = &mark.sandbox else { return Ok(()) };
    let Some(temp) = placeholders::real_temp(sandbox) else { return Ok(()) };
    sandbox
        .reservation
        .get_or_init(|| Reservation::new(placeholders::own_registry(&temp), sandbox.places.clone()))
        .take()
}

pub fn begin_tool(mark: &Mark) {
    if let Some(reservation) = reservation_of(mark) {
        reservation.begin_tool();
    }
    if let Some(reservation) = idle_reservation_of(mark) {
        reservation.vacate();
    }
}

pub fn end_tool(mark: &Mark) {
    if let Some(reservation) = reservation_of(mark) {
        reservation.end_tool();
    }
}

/// Gives whether no placeholder file is held any more.
pub fn release_places(mark: &Mark) -> bool {
    if let Some(reservation) = idle_reservation_of(mark) {
        reservation.release();
    }
    reservation_of(mark).is_none_or(|reservation| !reservation.holds_files())
}

pub(super) fn placeholders_of(mark: &Mark) -> Option<Placeholders> {
    Placeholders::find(mark.sandbox.as_ref()?, mark.began)
}

fn reservation_of(mark: &Mark) -> Option<&Reservation> {
    mark.sandbox.as_ref()?.reservation.get()
}

/// A command that runs has no record of the placeholder files under its mounts.
fn idle_reservation_of(mark: &Mark) -> Option<&Reservation> {
    reservation_of(mark).filter(|reservation| !reservation.holds_files() || !may_have_commands(mark))
}

fn may_have_commands(mark: &Mark) -> bool {
    !is_nowhere(&format!("{}={}", mark.variable(), Mark::COMMAND), None)
}

#[cfg(not(target_os = "linux"))]
fn is_nowhere(_text: &str, _except: Option<Pid>) -> bool {
    false
}

fn missing_folders(mark: &Mark) -> impl Iterator<Item = OsString> {
    let folders = mark.sandbox.iter().flat_map(|sandbox| &sandbox.places.folders).filter(|path| !path.exists());
    folders.map(|path| labelled(&format!("folder:{}:", placeholders::record_name(path)), path))
}

fn labelled(label: &str, path: &Path) -> OsString {
    OsString::from_iter([label.as_ref(), path.as_os_str()])
}

pub fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}
