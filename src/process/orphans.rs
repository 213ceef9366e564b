//! Reaps the orphans of our children in a host that is PID 1, as in a container without an init.
//!
//! Every orphan becomes a child of that host, and Node waits only for the children that it started. We must not take
//! those. A zombie has no environment left to show whose it was, but it keeps the limits that it inherited. So our
//! children get a telltale limit on file locks, which Linux does not enforce.

use std::sync::Once;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{
    Pid, Resource, Rlimit, WaitId, WaitIdOptions, WaitOptions, getpid, getrlimit, prlimit, waitid, waitpid,
};

const TELLTALE: u64 = 2_081_284_183;

/// Node owns the handler of SIGCHLD, and a blocking wait would spin on a zombie that is not ours.
const INTERVAL: Duration = Duration::from_millis(250);

/// Our own children, whose exit status another thread waits for.
static AWAITED: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// Keeps the reaper from a child of ours. Hold it until that child has been waited for.
pub struct Awaited(Pid);

/// Has whatever `child` starts from now on reaped, if it ends as an orphan of this host.
pub fn adopt_descendants(child: Pid) -> Option<Awaited> {
    if !getpid().is_init() {
        return None;
    }
    AWAITED.lock().push(child);
    let limit = Rlimit { current: Some(TELLTALE), ..getrlimit(Resource::Locks) };
    // A zombie costs only its pid, so neither failure is a reason to fail a turn.
    let _ = prlimit(Some(child), Resource::Locks, limit);
    static REAPER: Once = Once::new();
    REAPER.call_once(|| {
        let _ = std::thread::Builder::new().name("codex-host-reap".into()).stack_size(128 << 10).spawn(keep_reaping);
    });
    Some(Awaited(child))
}

impl Drop for Awaited {
    fn drop(&mut self) {
        let mut awaited = AWAITED.lock();
        if let Some(place) = awaited.iter().position(|pid| *pid == self.0) {
            awaited.swap_remove(place);
        }
    }
}

fn keep_reaping() {
    loop {
        std::thread::sleep(INTERVAL);
        if !has_zombie(WaitId::All) {
            continue;
        }
        let Ok(entries) = std::fs::read_dir("/proc") else { continue };
        let pids = entries.flatten().filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
        for pid in pids {
            // In this order, because a child is listed before it gets the telltale.
            if has_zombie(WaitId::Pid(pid)) && has_telltale(pid) && !AWAITED.lock().contains(&pid) {
                let _ = waitpid(Some(pid), WaitOptions::NOHANG);
            }
        }
    }
}

/// Looks without reaping.
fn has_zombie(among: WaitId<'_>) -> bool {
    matches!(waitid(among, WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT), Ok(Some(_)))
}

fn has_telltale(pid: Pid) -> bool {
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", pid.as_raw_nonzero())).unwrap_or_default();
    let locks = limits.lines().find_map(|line| line.strip_prefix("Max file locks"));
    locks.and_then(|values| values.split_whitespace().next()?.parse().ok()) == Some(TELLTALE)
}
