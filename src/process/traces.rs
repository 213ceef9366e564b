//! A quick look at /proc, which spares the watchdog its sweep when it is certain that nothing is left.
//!
//! It ends nothing, and leaves every doubt to that sweep.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;

use memchr::memmem::Finder;
use rustix::io::Errno;
use rustix::process::Pid;

/// An environment is read in one call, as the process may be replaced between two.
const LARGEST_ENVIRONMENT: usize = 256 << 10;

/// On a machine that keeps starting processes, the list may never come to rest.
const MOST_LISTINGS: usize = 8;

const GONE_OR_ANOTHERS: [Errno; 4] = [Errno::NOENT, Errno::SRCH, Errno::ACCESS, Errno::PERM];

/// Whether it is certain that no process but `except` has `text` in its environment. Blocks.
pub fn is_nowhere(text: &str, except: Option<Pid>) -> bool {
    let finder = Finder::new(text);
    let mut buffer = vec![0; LARGEST_ENVIRONMENT];
    let mut seen = HashSet::<Pid>::from_iter(except);
    // One may fork and exit between the listing and the look, so only a listing with nothing new counts.
    for _ in 0..MOST_LISTINGS {
        let Ok(entries) = fs::read_dir("/proc") else { return false };
        let pids = entries.flatten().filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
        let new: Vec<Pid> = pids.filter(|pid| seen.insert(*pid)).collect();
        if new.is_empty() {
            return true;
        }
        if new.into_iter().any(|pid| may_have(pid, &finder, &mut buffer)) {
            return false;
        }
    }
    false
}

fn may_have(pid: Pid, finder: &Finder, buffer: &mut [u8]) -> bool {
    let pid = pid.as_raw_nonzero();
    match File::open(format!("/proc/{pid}/environ")).and_then(|mut file| file.read(buffer)) {
        Ok(0) => fs::read(format!("/proc/{pid}/stat")).is_ok_and(|stat| has_met_exec(&String::from_utf8_lossy(&stat))),
        Ok(length) => length == buffer.len() || finder.find(&buffer[..length]).is_some(),
        Err(error) => Errno::from_io_error(&error).is_none_or(|errno| !GONE_OR_ANOTHERS.contains(&errno)),
    }
}

/// For a process that showed no environment. It may also have none, or be a zombie or a thread of the kernel.
fn has_met_exec(stat: &str) -> bool {
    // Numbered as in proc(5), in which the name is the second and may hold anything.
    let fields: Vec<_> = stat.rsplit_once(") ").map_or("", |(_, rest)| rest).split_whitespace().collect();
    let [memory, code, environment_start, environment_end] = [23, 26, 50, 51].map(|number| fields.get(number - 3));
    memory != Some(&"0") && (code.is_none_or(|start| *start == "0") || environment_start != environment_end)
}
