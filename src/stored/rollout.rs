//! Reads the file in which Codex records a thread, for what neither wire tells.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use memchr::memmem;
use serde::Deserialize;
use serde_json::Value;

use crate::protocol::notification::Count;

/// Quotes inside a JSON string are escaped, so no message can imitate these.
const COUNT_MARKER: &[u8] = br#""type":"token_count""#;
const DEVELOPER_MARKER: &[u8] = br#""role":"developer""#;
const CONTEXT_MARKER: &[u8] = br#""type":"turn_context""#;
const BLOCK: u64 = 64 << 10;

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
        let header: Value = serde_json::from_slice(&self.lines()?.next()?).ok()?;
        header.pointer("/payload/model_provider")?.as_str().map(str::to_owned)
    }

    /// The texts of the developer messages, and those of the user's that start with `opening`, oldest first.
    pub fn instruction_texts(&self, opening: &str) -> impl Iterator<Item = String> {
        let markers = [DEVELOPER_MARKER, opening.as_bytes()].map(memmem::Finder::new);
        let may_instruct = move |line: &Vec<u8>| markers.iter().any(|marker| marker.find(line).is_some());
        let lines = self.lines().into_iter().flatten().filter(may_instruct);
        lines.filter_map(|line| serde_json::from_slice::<Value>(&line).ok()).flat_map(move |record| {
            // A compaction stores the whole of the history that it leaves.
            let payload = &record["payload"];
            let items = payload["replacement_history"].as_array().map_or(std::slice::from_ref(payload), Vec::as_slice);
            let mut texts = Vec::new();
            for item in items {
                let parts = item["content"].as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
                let instructs =
                    |text: &&str| item["role"] == "developer" || (item["role"] == "user" && text.starts_with(opening));
                texts.extend(parts.filter(instructs).map(str::to_owned));
            }
            texts
        })
    }

    pub fn last_count(&self) -> Option<Count> {
        self.find_last(|block| block.rsplit(|byte| *byte == b'\n').find_map(parse_count))
    }

    /// Whether the last turn ran under the permission profile of this name.
    pub fn ran_under(&self, profile: &str) -> bool {
        let marker = format!(r#""active_permission_profile":{{"id":"{profile}""#);
        let found = self.find_last(|block| {
            let (named, turn) = (memmem::rfind(block, marker.as_bytes()), memmem::rfind(block, CONTEXT_MARKER));
            named.or(turn).map(|_| named > turn)
        });
        found == Some(true)
    }

    /// Reads from the end, so that a long thread costs no more than a short one.
    fn find_last<T>(&self, find: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        let mut file = File::open(&self.0).ok()?;
        let mut end = file.metadata().ok()?.len();
        loop {
            let start = end.saturating_sub(BLOCK);
            let mut block = Vec::new();
            file.seek(SeekFrom::Start(start)).ok()?;
            file.by_ref().take(end - start).read_to_end(&mut block).ok()?;
            let found = find(&block);
            if found.is_some() || start == 0 {
                return found;
            }
            // Blocks overlap by more than a record, so that each record is whole in one of them.
            end = start + BLOCK / 4;
        }
    }

    fn lines(&self) -> Option<impl Iterator<Item = Vec<u8>>> {
        let file = File::open(&self.0).ok()?;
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
