//! Reads a child's pipes, which a descendant may hold open for ever.

use std::fs::File;
use std::io::Read;
use std::pin::Pin;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::watch;
use tokio::time::timeout;

use super::child::Stage;

const READ_SIZE: usize = 64 << 10;

// All that a child wrote is in the pipe when it exits, so later or further bytes are a descendant's.
const SILENCE_AFTER_EXIT: Duration = Duration::from_millis(200);
const LARGEST_PIPE: usize = 1 << 20;

pub struct Output {
    pipe: Pin<Box<dyn AsyncRead + Send + Sync>>,
    /// The same pipe, to read without asking the runtime, which may not have noticed the latest bytes.
    pub(super) direct: Option<File>,
    stage: watch::Receiver<Stage>,
    buffer: Vec<u8>,
    read_after_exit: usize,
}

impl Output {
    pub(super) fn new(pipe: impl AsyncRead + Send + Sync + 'static, stage: watch::Receiver<Stage>) -> Self {
        Self { pipe: Box::pin(pipe), direct: None, stage, buffer: Vec::with_capacity(READ_SIZE), read_after_exit: 0 }
    }

    /// The bytes that are in the pipe now. Always None on Windows, whose pipes cannot be read without waiting.
    pub(super) fn read_now(&mut self) -> Option<&[u8]> {
        self.buffer.clear();
        // An empty pipe is an error, and what was read before it stays in the buffer.
        let _ = self.direct.as_ref()?.take(READ_SIZE as u64).read_to_end(&mut self.buffer);
        (!self.buffer.is_empty()).then_some(&self.buffer)
    }

    /// The next bytes, or None when the child has no more. Cancel-safe.
    pub async fn read(&mut self) -> Option<&[u8]> {
        self.buffer.clear();
        let read_while_running = tokio::select! {
            biased;
            _ = self.stage.wait_for(|stage| !matches!(stage, Stage::Running)) => None,
            read = self.pipe.read_buf(&mut self.buffer) => Some(read),
        };
        let count = match read_while_running {
            Some(read) => read.ok()?,
            None if self.read_after_exit > LARGEST_PIPE => 0,
            None => {
                let count = timeout(SILENCE_AFTER_EXIT, self.pipe.read_buf(&mut self.buffer)).await.ok()?.ok()?;
                self.read_after_exit += count;
                count
            }
        };
        (count > 0).then_some(&self.buffer)
    }
}
