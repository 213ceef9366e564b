//! Tells a command that works in silence from one that hangs.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Mark;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(250);
const LONGEST_INTERVAL: Duration = Duration::from_secs(15);

/// A process that only waits still wakes now and then, so work is at least one part in this many of a core.
const WORKING_SHARE: u32 = 100;

/// What one process has done so far.
#[derive(Default)]
struct Process {
    parent: u32,
    is_marked: bool,
    processor_time: Duration,
    /// Changes when a child ends, which may have lived between two looks.
    faults_of_ended_children: u64,
    /// From the disk, and to the disk, pipes and terminals.
    moved_bytes: u64,
}

type Processes = BTreeMap<u32, Process>;

/// Returns once the commands with this mark have done no work for `limit`. Nothing is looked at for a while at first.
pub async fn commands_stall(mark: Mark, limit: Duration) {
    let look = || {
        let entry = format!("{}={}", mark.variable(), Mark::COMMAND);
        let all = move || if cfg!(target_os = "linux") { from_proc(&entry) } else { from_ps(&entry) };
        async { tokio::task::spawn_blocking(all).await.unwrap_or_default() }
    };
    stall(look, limit).await;
}

/// The same on another machine. `list` gives what `grep -H` prints of its files in /proc: the name alone of each
/// `environ` with the mark, and the lines of each `stat` and `io`.
pub async fn listed_commands_stall<Listing>(list: impl Fn() -> Listing, limit: Duration)
where
    Listing: Future<Output = Option<String>>,
{
    let look = || {
        let listing = list();
        async { from_listing(&listing.await.unwrap_or_default()) }
    };
    stall(look, limit).await;
}

async fn stall<Look: Future<Output = Processes>>(look: impl Fn() -> Look, limit: Duration) {
    let interval = (limit / 4).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
    let mut before: Option<Processes> = None;
    let mut worked_at = Instant::now();
    loop {
        sleep(interval).await;
        let now = commands(look().await);
        match before {
            Some(before) if has_worked(&before, &now, interval) => worked_at = Instant::now(),
            Some(_) if worked_at.elapsed() >= limit => return,
            _ => {}
        }
        before = Some(now);
    }
}

fn has_worked(before: &Processes, now: &Processes, interval: Duration) -> bool {
    if !before.keys().eq(now.keys()) {
        return true;
    }
    let mut computed = Duration::ZERO;
    for (before, now) in before.values().zip(now.values()) {
        if now.moved_bytes != before.moved_bytes || now.faults_of_ended_children != before.faults_of_ended_children {
            return true;
        }
        computed += now.processor_time.saturating_sub(before.processor_time);
    }
    computed >= interval / WORKING_SHARE
}

/// The marked processes, and their descendants, which may have cleared their environment.
fn commands(mut all: Processes) -> Processes {
    let mut children = HashMap::<u32, Vec<u32>>::new();
    for (pid, process) in &all {
        children.entry(process.parent).or_default().push(*pid);
    }
    let mut pending: Vec<u32> = all.iter().filter(|(_, process)| process.is_marked).map(|(pid, _)| *pid).collect();
    let mut found = Processes::new();
    while let Some(pid) = pending.pop() {
        found.extend(all.remove_entry(&pid));
        pending.extend(children.remove(&pid).unwrap_or_default());
    }
    found
}

fn from_proc(entry: &str) -> Processes {
    let names = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = names.filter_map(|name| name.file_name().to_str()?.parse().ok());
    pids.filter_map(|pid| Some((pid, read_proc(pid, entry)?))).collect()
}

fn read_proc(pid: u32, entry: &str) -> Option<Process> {
    // Empty for a process that has ended or is another user's.
    let read = |file: &str| std::fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let [stat, io] = ["stat", "io"].map(|file| String::from_utf8_lossy(&read(file)).into_owned());
    parse_proc(&stat, &io, memchr::memmem::find(&read("environ"), entry.as_bytes()).is_some())
}

fn from_listing(listing: &str) -> Processes {
    let mut files = BTreeMap::<u32, (&str, String, bool)>::new();
    for line in listing.lines() {
        let Some((pid, rest)) = line.strip_prefix("/proc/").and_then(|line| line.split_once('/')) else { continue };
        let Ok(pid) = pid.parse() else { continue };
        let (stat, io, is_marked) = files.entry(pid).or_default();
        match rest.split_once(':') {
            Some(("stat", text)) => *stat = text,
            Some((_, counter)) => io.extend([counter, "\n"]),
            None => *is_marked = true,
        }
    }
    files
        .into_iter()
        .filter_map(|(pid, (stat, io, is_marked))| Some((pid, parse_proc(stat, &io, is_marked)?)))
        .collect()
}

fn parse_proc(stat: &str, io: &str, is_marked: bool) -> Option<Process> {
    // Numbered as in proc(5), in which the name is the second and may hold anything.
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    let counters = io.lines().filter_map(|line| line.split_once(": "));
    let moved = counters.filter(|(name, _)| ["read_bytes", "write_bytes", "wchar"].contains(name));
    Some(Process {
        parent: field(4)?.try_into().ok()?,
        is_marked,
        processor_time: Duration::from_millis((field(14)? + field(15)?) * 10),
        faults_of_ended_children: field(11)?,
        moved_bytes: moved.filter_map(|(_, count)| count.parse::<u64>().ok()).sum(),
    })
}

/// Empty on Windows, which has no `ps`.
fn from_ps(entry: &str) -> Processes {
    let listing = std::process::Command::new("/bin/ps").args(["-axwwE", "-o", "pid=,ppid=,time=,command="]).output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listing).lines().filter_map(|line| parse_ps(line, entry)).collect()
}

fn parse_ps(line: &str, entry: &str) -> Option<(u32, Process)> {
    let mut fields = line.split_whitespace();
    let pid = fields.next()?.parse().ok()?;
    let parent = fields.next()?.parse().ok()?;
    let (minutes, seconds) = fields.next()?.split_once(':')?;
    let seconds = minutes.parse::<f64>().ok()? * 60.0 + seconds.parse::<f64>().ok()?;
    let processor_time = Duration::try_from_secs_f64(seconds).ok()?;
    Some((pid, Process { parent, is_marked: line.contains(entry), processor_time, ..Process::default() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(lines: &[&str]) -> Processes {
        lines.iter().filter_map(|line| parse_ps(line, "MARK=1")).collect()
    }

    #[test]
    fn computing_or_a_new_process_is_work_and_waking_is_not() {
        let before = listing(&["  71     1 125:03.50 cc a.c MARK=1"]);
        assert!(before[&71].is_marked);
        let worked = |lines| has_worked(&before, &listing(lines), Duration::from_secs(10));
        assert!(!worked(&["  71     1 125:03.52 cc a.c MARK=1"]));
        assert!(worked(&["  71     1 125:04.00 cc a.c MARK=1"]));
        assert!(worked(&["  71     1 125:03.50 cc a.c MARK=1", "72 71 0:00.00 ld"]));
    }
}
