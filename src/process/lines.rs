//! Splits bytes into lines, in linear time and bounded memory.

use crate::event::{ErrorCode, Failure};

pub const LINE_LIMIT: usize = 128 << 20;

#[derive(Debug, PartialEq)]
pub struct LineTooLong;

impl From<LineTooLong> for Failure {
    fn from(_: LineTooLong) -> Self {
        let message = format!(
            "Codex printed a line over the limit of {} MiB, and was stopped. Have the tool return less.",
            LINE_LIMIT >> 20
        );
        Self::of(ErrorCode::OutputTooLarge, message)
    }
}

#[derive(Default)]
pub struct Lines {
    unfinished: Vec<u8>,
    /// Allowed beyond the limit.
    margin: usize,
}

impl Lines {
    /// For lines that are cut at the limit, and then still need their ends.
    pub fn with_margin() -> Self {
        Self { unfinished: Vec::new(), margin: 1 << 20 }
    }

    /// Calls `each` for every line that `chunk` completes. Only `\n` ends a line; blank ones are skipped.
    pub fn push(&mut self, chunk: &[u8], mut each: impl FnMut(&str)) -> Result<(), LineTooLong> {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            if self.unfinished.is_empty() {
                emit(&chunk[start..end], &mut each);
            } else {
                self.keep(&chunk[start..end])?;
                self.finish(&mut each);
            }
            start = end + 1;
        }
        self.keep(&chunk[start..])
    }

    /// The start of a line whose end has not come.
    pub fn unfinished(&self) -> &[u8] {
        &self.unfinished
    }

    /// Calls `each` for a last line that has no `\n`.
    pub fn finish(&mut self, mut each: impl FnMut(&str)) {
        emit(&self.unfinished, &mut each);
        self.unfinished.clear();
        self.unfinished.shrink_to(1 << 20);
    }

    fn keep(&mut self, bytes: &[u8]) -> Result<(), LineTooLong> {
        if self.unfinished.len() + bytes.len() > LINE_LIMIT + self.margin {
            self.unfinished = Vec::new();
            return Err(LineTooLong);
        }
        self.unfinished.extend_from_slice(bytes);
        Ok(())
    }
}

fn emit(line: &[u8], each: &mut impl FnMut(&str)) {
    let line = line.trim_ascii();
    if !line.is_empty() {
        each(&encoding_rs::UTF_8.decode_with_bom_removal(line).0);
    }
}
