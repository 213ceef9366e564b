//! A quick look at /proc, which spares the watchdog its sweep when it is certain that nothing is left.
//!
//! It ends nothing, and leaves every doubt to that sweep.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::time::Duration;

use memchr::memmem::Finder;
use rustix::io::Errno;
use rustix::process::Pid;

const USUAL_ENVIRONMENT: usize = 64 << 10;

/// On a machine that keeps starting processes, the list may never come to rest.
const MOST_LISTINGS: usize = 100;
/// Lets a process get through its exec.
const PAUSE: Duration = Duration::from_millis(1);

const GONE_OR_ANOTHERS: [Errno; 4] = [Errno::NOENT, Errno::SRCH, Errno::ACCESS, Errno::PERM];

enum Look {
    Clear,
    InExec,
    /// Or it cannot be told.
    Found,
}

/// Whether it is certain that no process but `except` has `text` in its environment. Blocks.
pub fn is_nowhere(text: &str, except: Option<Pid>) -> bool {
    let finder = Finder::new(text);
    let mut buffer = vec![0; USUAL_ENVIRONMENT];
    let mut cleared = HashSet::<Pid>::from_iter(except);
    // One may fork and exit between the listing and the look, so only a listing with nothing new counts.
    for _ in 0..MOST_LISTINGS {
        let Ok(entries) = fs::read_dir("/proc") else { return false };
        let pids = entries.flatten().filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
        let new: Vec<Pid> = pids.filter(|pid| !cleared.contains(pid)).collect();
        if new.is_empty() {
            return true;
        }
        for pid in new {
            match look_at(pid, &finder, &mut buffer) {
                Look::Clear => drop(cleared.insert(pid)),
                Look::InExec => std::thread::sleep(PAUSE),
                Look::Found => return false,
            }
        }
    }
    false
}

fn look_at(pid: Pid, finder: &Finder, buffer: &mut Vec<u8>) -> Look {
    let pid = pid.as_raw_nonzero();
    let is_in_exec =
        || fs::read(format!("/proc/{pid}/stat")).is_ok_and(|stat| has_met_exec(&String::from_utf8_lossy(&stat)));
    loop {
        // In one call, as the process may be replaced between two.
        return match File::open(format!("/proc/{pid}/environ")).and_then(|mut file| file.read(buffer)) {
            Ok(length) if length == buffer.len() => {
                buffer.resize(2 * length, 0);
                continue;
            }
            Ok(0) if is_in_exec() => Look::InExec,
            Ok(length) if finder.find(&buffer[..length]).is_none() => Look::Clear,
            Err(error) if Errno::from_io_error(&error).is_some_and(|errno| GONE_OR_ANOTHERS.contains(&errno)) => {
                Look::Clear
            }
            _ => Look::Found,
        };
    }
}

/// For a process that showed no environment. It may also have none, or be a zombie or a thread of the kernel.
fn has_met_exec(stat: &str) -> bool {
    // Numbered as in proc(5), in which the name is the second and may hold anything.
    let fields: Vec<_> = stat.rsplit_once(") ").map_or("", |(_, rest)| rest).split_whitespace().collect();
    let [memory, code, environment_start, environment_end] = [23, 26, 50, 51].map(|number| fields.get(number - 3));
    memory != Some(&"0") && (code.is_none_or(|start| *start == "0") || environment_start != environment_end)
}

#[test]
fn a_huge_environment_is_read_to_its_end() {
    let filling = (0..4).map(|index| (format!("FILLING_{index}"), "x".repeat(100_000)));
    let mark = super::Mark::unique();
    let mut sleeper =
        std::process::Command::new("sleep").arg("60").envs(filling).env("LAST", mark.variable()).spawn().unwrap();
    let answers = [mark.variable(), super::Mark::unique().variable()].map(|text| is_nowhere(text, None));
    sleeper.kill().unwrap();
    sleeper.wait().unwrap();
    assert_eq!(answers, [false, true]);
}
