//! Holds one thread's notifications until its turn reads them.
//!
//! All threads share one pipe, so a slow consumer cannot be allowed to slow Codex. What it has not read
//! goes to a nameless file instead of memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::event::{ErrorCategory, Failure};

const MEMORY_LIMIT: usize = 256 << 10;
const BACKLOG_LIMIT: u64 = 4 << 30;

#[derive(Default)]
pub struct Inbox {
    state: Mutex<State>,
    changed: Notify,
}

/// The order of the bytes is: the backlog, then memory.
#[derive(Default)]
struct State {
    backlog: Option<Backlog>,
    memory: Vec<u8>,
    closed: Option<Failure>,
}

struct Backlog {
    file: File,
    written: u64,
    read: u64,
}

impl Inbox {
    pub fn push(&self, line: &str) {
        let mut state = self.state.lock();
        if state.closed.is_none() {
            if state.memory.len() > MEMORY_LIMIT
                && let Err(error) = state.spill()
            {
                state.closed = Some(overflow(&error));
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
            if let Some(taken) = self.state.lock().take() {
                return taken;
            }
            self.changed.notified().await;
        }
    }
}

impl State {
    fn spill(&mut self) -> io::Result<()> {
        let backlog = match &mut self.backlog {
            Some(backlog) => backlog,
            empty => empty.insert(Backlog { file: tempfile::tempfile()?, written: 0, read: 0 }),
        };
        if backlog.written > BACKLOG_LIMIT {
            return Err(io::Error::other("they passed the limit of 4 GiB"));
        }
        backlog.file.seek(SeekFrom::Start(backlog.written))?;
        backlog.file.write_all(&self.memory)?;
        backlog.written += std::mem::take(&mut self.memory).len() as u64;
        Ok(())
    }

    fn take(&mut self) -> Option<Result<Vec<u8>, Failure>> {
        if let Some(backlog) = &mut self.backlog {
            let bytes = backlog.read_some().map_err(|error| overflow(&error));
            self.backlog.take_if(|backlog| backlog.read == backlog.written);
            return Some(bytes);
        }
        if self.memory.is_empty() { self.closed.clone().map(Err) } else { Some(Ok(std::mem::take(&mut self.memory))) }
    }
}

impl Backlog {
    fn read_some(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (self.written - self.read).min(256 << 10) as usize];
        self.file.seek(SeekFrom::Start(self.read))?;
        self.file.read_exact(&mut bytes)?;
        self.read += bytes.len() as u64;
        Ok(bytes)
    }
}

fn overflow(error: &io::Error) -> Failure {
    let message = format!("The turn's unread events cannot be kept in the temp folder: {error}. Read them faster.");
    Failure::new(ErrorCategory::Crash, message)
}
