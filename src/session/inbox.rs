//! Holds one thread's notifications until its turn reads them.
//!
//! All threads share one pipe, so neither a slow consumer nor a slow disk can be allowed to slow its reader. What
//! a consumer has not read goes to a nameless file, in a task of its own.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::event::{ErrorCode, Failure};
use crate::process::off_thread;

const MEMORY_LIMIT: usize = 256 << 10;
const BACKLOG_LIMIT: u64 = 4 << 30;
/// What may gather while the disk is busy: two of the longest lines.
const UNWRITTEN_LIMIT: usize = 256 << 20;

#[derive(Default)]
pub struct Inbox {
    state: Mutex<State>,
    changed: Notify,
}

/// The order of the bytes is: the backlog, those on their way to it, then memory.
#[derive(Default)]
struct State {
    backlog: Backlog,
    is_spilling: bool,
    memory: Vec<u8>,
    closed: Option<Failure>,
}

#[derive(Clone, Default)]
struct Backlog {
    /// Only blocking tasks lock it.
    file: Arc<Mutex<Option<File>>>,
    written: u64,
    read: u64,
}

impl Inbox {
    pub fn push(self: &Arc<Self>, line: &str) {
        let mut state = self.state.lock();
        if state.memory.len() > UNWRITTEN_LIMIT {
            state.closed.get_or_insert_with(|| overflow("the disk is too slow"));
        }
        if state.closed.is_none() {
            if state.memory.len() > MEMORY_LIMIT && !state.is_spilling {
                state.is_spilling = true;
                let (inbox, backlog, bytes) = (self.clone(), state.backlog.clone(), std::mem::take(&mut state.memory));
                tokio::task::spawn_blocking(move || inbox.spill(&backlog, &bytes));
            }
            state.memory.extend_from_slice(line.as_bytes());
            state.memory.push(b'\n');
        }
        self.changed.notify_one();
    }

    /// What was pushed can still be taken.
    pub fn close(&self, reason: Failure) {
        self.state.lock().closed.get_or_insert(reason);
        self.changed.notify_one();
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().closed.is_some()
    }

    /// The next bytes, which may end inside a line. Cancel-safe.
    pub async fn take(&self) -> Result<Vec<u8>, Failure> {
        loop {
            let unread = {
                let mut state = self.state.lock();
                if state.backlog.read == state.backlog.written && !state.is_spilling {
                    if state.backlog.written > 0 {
                        state.backlog = Backlog::default();
                    }
                    if !state.memory.is_empty() {
                        return Ok(std::mem::take(&mut state.memory));
                    }
                    state.closed.clone().map_or(Ok(()), Err)?;
                }
                Some(state.backlog.clone()).filter(|backlog| backlog.read < backlog.written)
            };
            let Some(backlog) = unread else {
                self.changed.notified().await;
                continue;
            };
            let bytes = off_thread(move || backlog.read_some()).await?.map_err(overflow)?;
            self.state.lock().backlog.read += bytes.len() as u64;
            return Ok(bytes);
        }
    }

    fn spill(&self, backlog: &Backlog, bytes: &[u8]) {
        let written = backlog.append(bytes);
        let mut state = self.state.lock();
        state.is_spilling = false;
        match written {
            Ok(()) => state.backlog.written += bytes.len() as u64,
            Err(error) => {
                // What follows the lost bytes would make no sense.
                state.memory = Vec::new();
                state.closed = Some(overflow(error));
            }
        }
        self.changed.notify_one();
    }
}

impl Backlog {
    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        if self.written > BACKLOG_LIMIT {
            return Err(io::Error::other("they passed the limit of 4 GiB"));
        }
        self.at(self.written, |file| file.write_all(bytes))
    }

    fn read_some(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (self.written - self.read).min(MEMORY_LIMIT as u64) as usize];
        self.at(self.read, |file| file.read_exact(&mut bytes))?;
        Ok(bytes)
    }

    fn at(&self, position: u64, work: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
        let mut file = self.file.lock();
        let file = match &mut *file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        file.seek(SeekFrom::Start(position))?;
        work(file)
    }
}

fn overflow(cause: impl std::fmt::Display) -> Failure {
    let message = format!("The turn's unread events cannot be kept in the temp folder: {cause}. Read them faster.");
    Failure::of(ErrorCode::OutputTooLarge, message)
}
