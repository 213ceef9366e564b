//! Reads a child's pipes, which a descendant may hold open for ever.

use std::pin::Pin;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::watch;
use tokio::time::timeout;

use super::child::Stage;

const READ_SIZE: usize = 64 << 10;
const STDERR_TAIL: usize = 16 << 10;

// All that a child wrote is in the pipe when it exits, so later or further bytes are a descendant's.
const SILENCE_AFTER_EXIT: Duration = Duration::from_millis(200);
const LARGEST_PIPE: usize = 1 << 20;

pub struct Output {
    pipe: Pin<Box<dyn AsyncRead + Send + Sync>>,
    stage: watch::Receiver<Stage>,
    buffer: Vec<u8>,
    read_after_exit: usize,
}

impl Output {
    pub(super) fn new(pipe: impl AsyncRead + Send + Sync + 'static, stage: watch::Receiver<Stage>) -> Self {
        Self { pipe: Box::pin(pipe), stage, buffer: Vec::with_capacity(READ_SIZE), read_after_exit: 0 }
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

/// Drains `output`, and reports its last lines when it ends.
pub(super) fn tail(mut output: Output) -> watch::Receiver<Option<String>> {
    let (report, receiver) = watch::channel(None);
    tokio::spawn(async move {
        let (mut kept, mut is_cut) = (Vec::new(), false);
        while let Some(bytes) = output.read().await {
            kept.extend_from_slice(bytes);
            is_cut |= kept.len() > STDERR_TAIL;
            kept.drain(..kept.len().saturating_sub(STDERR_TAIL));
        }
        // The word at the cut may be half of a secret, which redaction would not recognise.
        let start = if is_cut { kept.iter().position(u8::is_ascii_whitespace).unwrap_or(STDERR_TAIL / 2) } else { 0 };
        report.send_replace(Some(String::from_utf8_lossy(&kept[start..]).into_owned()));
    });
    receiver
}
