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
const COMPACTION_MARKER: &[u8] = br#""type":"compacted""#;
const CONTEXT_MARKER: &[u8] = br#""type":"turn_context""#;
const TURN_MARKER: &[u8] = br#""turn_id":""#;
const STATE_MARKER: &[u8] = br#""type":"world_state""#;
const BLOCK: u64 = 64 << 10;

/// Newest first. A fork, and a thread after a revert, has a file of its own that goes on from a part of another.
pub struct Rollout(Vec<Part>);

struct Part {
    path: PathBuf,
    /// How many of its bytes are this thread's.
    length: u64,
}

/// What bears on a model's instructions.
pub enum Told {
    Text(String),
    /// The earlier texts are gone.
    Compaction,
}

impl Rollout {
    pub fn find(home: &Path, thread_id: &str) -> Option<Self> {
        let thread_id = thread_id.to_lowercase();
        let path = after_last_revert(home, &thread_id).or_else(|| file_of(home, &thread_id))?;
        Some(Self::at(home, path))
    }

    /// `path` is the thread's newest file.
    pub fn at(home: &Path, path: PathBuf) -> Self {
        let mut parts = vec![Part { path, length: u64::MAX }];
        while let Some(base) = parts.last().and_then(|part| part.base(home))
            && parts.iter().all(|part| part.path != base.path)
        {
            parts.push(base);
        }
        Self(parts)
    }

    /// The id of the provider that the thread is pinned to.
    pub fn provider(&self) -> Option<String> {
        self.0.first()?.header()?["model_provider"].as_str().map(str::to_owned)
    }

    /// The texts of the developer messages, and those of the user's that start with `opening`, oldest first.
    pub fn instruction_texts(&self, opening: &str) -> impl Iterator<Item = Told> {
        let markers = [DEVELOPER_MARKER, COMPACTION_MARKER, opening.as_bytes()].map(memmem::Finder::new);
        let may_instruct = move |line: &Vec<u8>| markers.iter().any(|marker| marker.find(line).is_some());
        let lines = self.lines().filter(may_instruct);
        lines.filter_map(|line| serde_json::from_slice::<Value>(&line).ok()).flat_map(move |record| {
            // A compaction stores the whole of the history that it leaves.
            let payload = &record["payload"];
            let items = payload["replacement_history"].as_array().map_or(std::slice::from_ref(payload), Vec::as_slice);
            let mut texts = Vec::from_iter((record["type"] == "compacted").then_some(Told::Compaction));
            for item in items {
                let parts = item["content"].as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
                let instructs =
                    |text: &&str| item["role"] == "developer" || (item["role"] == "user" && text.starts_with(opening));
                texts.extend(parts.filter(instructs).map(|text| Told::Text(text.to_owned())));
            }
            texts
        })
    }

    pub fn last_count(&self) -> Option<Count> {
        self.find_last(|block| block.rsplit(|byte| *byte == b'\n').find_map(parse_count))
    }

    /// The id of the last turn, unless that began before `time`. Such an id holds its time.
    pub fn turn_since(&self, time: Timestamp) -> Option<String> {
        let id = self.find_last(|block| {
            let rest = &block[memmem::rfind(block, TURN_MARKER)? + TURN_MARKER.len()..];
            uuid::Uuid::try_parse_ascii(rest.get(..uuid::fmt::Hyphenated::LENGTH)?).ok()
        })?;
        let (seconds, nanoseconds) = id.get_timestamp()?.to_unix();
        let began = Timestamp::new(seconds.try_into().ok()?, nanoseconds.try_into().ok()?).ok()?;
        (began >= time).then(|| id.to_string())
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

    /// Whether any of its turns had an executor, which Codex calls the environment `remote`.
    pub fn had_executor(&self) -> bool {
        let markers = [STATE_MARKER, br#""remote":{"#].map(memmem::Finder::new);
        let states = self.lines().filter(|line| markers.iter().all(|marker| marker.find(line).is_some()));
        let mut states = states.filter_map(|line| serde_json::from_slice::<Value>(&line).ok());
        states.any(|record| record["payload"]["state"]["environments"]["environments"]["remote"].is_object())
    }

    /// Reads from the end, so that a long thread costs no more than a short one.
    fn find_last<T>(&self, find: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        self.0.iter().find_map(|part| part.find_last(&find))
    }

    /// Oldest first.
    pub fn lines(&self) -> impl Iterator<Item = Vec<u8>> {
        self.0.iter().rev().filter_map(Part::lines).flatten()
    }
}

impl Part {
    fn header(&self) -> Option<Value> {
        Some(serde_json::from_slice::<Value>(&self.lines()?.next()?).ok()?.get_mut("payload")?.take())
    }

    fn base(&self, home: &Path) -> Option<Self> {
        let base = self.header()?.get_mut("history_base")?.take();
        let id = base["thread_id"].as_str()?;
        let path = file_of(home, id).or_else(|| search(&home.join("archived_sessions"), &format!("{id}.jsonl"), 0))?;
        Some(Self { path, length: base["end_byte_offset"].as_u64()? })
    }

    fn find_last<T>(&self, find: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        let mut file = File::open(&self.path).ok()?;
        let mut end = file.metadata().ok()?.len().min(self.length);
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

    fn lines(&self) -> Option<impl Iterator<Item = Vec<u8>> + use<>> {
        let file = File::open(&self.path).ok()?.take(self.length);
        Some(BufReader::with_capacity(BLOCK as usize, file).split(b'\n').map_while(Result::ok))
    }
}

fn parse_count(line: &[u8]) -> Option<Count> {
    memmem::find(line, COUNT_MARKER)?;
    Count::deserialize(serde_json::from_slice::<Value>(line).ok()?.pointer("/payload/info")?).ok()
}

fn file_of(home: &Path, id: &str) -> Option<PathBuf> {
    let (sessions, ending) = (home.join("sessions"), format!("{id}.jsonl"));
    let mut likely = days_around_creation(id).into_iter().flatten().map(|day| sessions.join(day));
    likely.find_map(|day| search(&day, &ending, 0)).or_else(|| search(&sessions, &ending, 3))
}

/// Each revert starts a file `…-THREAD_ID_OWN_ID.jsonl`, in the folder of its own day.
fn after_last_revert(home: &Path, thread_id: &str) -> Option<PathBuf> {
    let sessions = home.join("sessions");
    let first_day = sessions.join(days_around_creation(thread_id)?.min()?);
    let inside = |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let days = inside(sessions).flat_map(inside).flat_map(inside).filter(|day| *day >= first_day);
    let mark = format!("{thread_id}_");
    let with_own_id = |path: PathBuf| Some((path.file_name()?.to_str()?.split_once(&mark)?.1.to_owned(), path));
    // These ids sort by their time.
    days.flat_map(inside).filter_map(with_own_id).max().map(|(_, path)| path)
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
