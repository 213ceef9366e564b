//! Reads the file in which Codex records a thread, for what `codex exec` does not print.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use memchr::memmem;
use serde::Deserialize;
use serde_json::Value;

use crate::event::Usage;
use crate::translate::meter::{Count, Meter, Tally};

/// Quotes inside a JSON string are escaped, so no message can imitate these.
const COUNT_MARKER: &[u8] = br#""type":"token_count""#;
const TURN_MARKER: &[u8] = br#""type":"task_started""#;
const BLOCK: u64 = 64 << 10;

#[derive(PartialEq)]
pub struct Rollout(PathBuf);

impl Rollout {
    pub fn find(home: &Path, thread_id: &str) -> Option<Self> {
        let sessions = home.join("sessions");
        let ending = format!("{}.jsonl", thread_id.to_lowercase());
        let mut likely = days_around_creation(thread_id).into_iter().flatten().map(|day| sessions.join(day));
        likely.find_map(|day| search(&day, &ending, 0)).or_else(|| search(&sessions, &ending, 3)).map(Self)
    }

    /// The id of the provider that the thread is pinned to.
    pub fn provider(&self) -> Option<String> {
        let header: Value = serde_json::from_slice(&self.lines_from(0)?.next()?).ok()?;
        header.pointer("/payload/model_provider")?.as_str().map(str::to_owned)
    }

    pub fn size(&self) -> u64 {
        self.0.metadata().map_or(0, |file| file.len())
    }

    /// The usage of the last turn after `offset`, at which the thread's total was `total`.
    pub fn tally_from(&self, offset: u64, total: Usage) -> Tally {
        let mut meter = Meter { total, ..Meter::default() };
        for line in self.lines_from(offset).into_iter().flatten() {
            if let Some(count) = parse_count(&line) {
                meter.add(count);
            } else if memmem::find(&line, TURN_MARKER).is_some() {
                // A fork may begin with a copy of earlier turns.
                meter.tally = Tally::default();
            }
        }
        meter.tally
    }

    /// The payloads of the records after `offset` that hold `marker`.
    pub fn payloads(&self, offset: u64, marker: &'static str) -> impl Iterator<Item = Value> {
        let marked = self
            .lines_from(offset)
            .into_iter()
            .flatten()
            .filter(|line| memmem::find(line, marker.as_bytes()).is_some());
        marked.filter_map(|line| serde_json::from_slice::<Value>(&line).ok()?.get_mut("payload").map(Value::take))
    }

    /// Reads from the end, so that a long thread costs no more than a short one.
    pub fn last_count(&self) -> Option<Count> {
        let mut file = File::open(&self.0).ok()?;
        let mut end = file.metadata().ok()?.len();
        loop {
            let start = end.saturating_sub(BLOCK);
            let mut block = Vec::new();
            file.seek(SeekFrom::Start(start)).ok()?;
            file.by_ref().take(end - start).read_to_end(&mut block).ok()?;
            let count = block.rsplit(|byte| *byte == b'\n').find_map(parse_count);
            if count.is_some() || start == 0 {
                return count;
            }
            // Blocks overlap by more than a record, so that each record is whole in one of them.
            end = start + BLOCK / 4;
        }
    }

    fn lines_from(&self, offset: u64) -> Option<impl Iterator<Item = Vec<u8>>> {
        let mut file = File::open(&self.0).ok()?;
        file.seek(SeekFrom::Start(offset)).ok()?;
        Some(BufReader::with_capacity(BLOCK as usize, file).split(b'\n').map_while(Result::ok))
    }
}

fn parse_count(line: &[u8]) -> Option<Count> {
    memmem::find(line, COUNT_MARKER)?;
    Count::deserialize(serde_json::from_slice::<Value>(line).ok()?.pointer("/payload/info")?).ok()
}

/// A thread's id holds its time, and its folder is that day in whatever zone Codex ran in.
fn days_around_creation(thread_id: &str) -> Option<impl Iterator<Item = String>> {
    let (seconds, _) = uuid::Uuid::try_parse(thread_id).ok()?.get_timestamp()?.to_unix();
    let day = Timestamp::from_second(seconds.try_into().ok()?).ok()?.to_zoned_datetime(TimeZone::UTC).date();
    Some([0, -1, 1].into_iter().map(move |offset| day.saturating_add(offset.days()).strftime("%Y/%m/%d").to_string()))
}

fn search(folder: &Path, ending: &str, depth: u8) -> Option<PathBuf> {
    std::fs::read_dir(folder).ok()?.flatten().find_map(|entry| {
        if entry.file_name().as_encoded_bytes().ends_with(ending.as_bytes()) {
            return Some(entry.path());
        }
        let depth = depth.checked_sub(1)?;
        search(&entry.path(), ending, depth)
    })
}
