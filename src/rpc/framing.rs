//! Splits a stream into messages, and shortens a string that would make its message too long.
//!
//! Codex puts the whole of a deleted file in one message, and all the threads of a server share the stream.

use crate::process::{LINE_LIMIT, LineTooLong, Lines};

/// What is kept of each string once a line has reached its limit: enough for a key, an id or a path.
const SHORT_STRING: usize = 4 << 10;
/// A line that is longer even than this is taken to have no end.
const LONGEST_READ: usize = 1 << 30;
/// Lines below this size are not looked into.
const ORDINARY_LINE: usize = 1 << 20;
const CUT_MARK: &[u8] = b" [cut at 128 MiB]";

pub struct Framing {
    lines: Lines,
    /// Set while a line is longer than an ordinary one.
    scanner: Option<Scanner>,
}

impl Default for Framing {
    fn default() -> Self {
        Self { lines: Lines::with_margin(), scanner: None }
    }
}

impl Framing {
    pub fn push(&mut self, mut bytes: &[u8], mut each: impl FnMut(&str)) -> Result<(), LineTooLong> {
        if self.scanner.is_none() && self.lines.unfinished().len() > ORDINARY_LINE {
            let mut scanner = Scanner::default();
            scanner.keep(self.lines.unfinished(), &mut |_| Ok(()))?;
            self.scanner = Some(scanner);
        }
        if let Some(scanner) = &mut self.scanner {
            let end = memchr::memchr(b'\n', bytes);
            let (long, rest) = bytes.split_at(end.unwrap_or(bytes.len()));
            scanner.keep(long, &mut |kept| self.lines.push(kept, |_| {}))?;
            self.scanner.take_if(|_| end.is_some());
            bytes = rest;
        }
        self.lines.push(bytes, &mut each)
    }
}

/// Follows the strings of one JSON text.
#[derive(Default)]
struct Scanner {
    /// The length of the line so far.
    read: usize,
    /// The length so far of the string that is open.
    string: Option<usize>,
    is_escaped: bool,
    /// How far off the next cut must be: none may fall inside a `\uXXXX`, nor between the two of a pair.
    escape_left: usize,
    is_cutting: bool,
}

impl Scanner {
    /// Passes on all of `bytes` but the end of an overlong string.
    fn keep(
        &mut self,
        mut bytes: &[u8],
        out: &mut impl FnMut(&[u8]) -> Result<(), LineTooLong>,
    ) -> Result<(), LineTooLong> {
        while let Some(&first) = bytes.first() {
            let is_special = !self.is_escaped && matches!(first, b'"' | b'\\');
            let length = match is_special || self.is_escaped {
                true => 1,
                false => memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len()),
            };
            let (piece, rest) = bytes.split_at(length);
            bytes = rest;
            if is_special && first == b'"' {
                self.string = if self.string.is_some() { None } else { Some(0) };
                self.is_cutting = false;
            } else if let Some(so_far) = &mut self.string {
                let is_too_long = self.read > LINE_LIMIT && *so_far > SHORT_STRING;
                if is_too_long && !self.is_cutting && !self.is_escaped && self.escape_left == 0 {
                    self.is_cutting = true;
                    out(CUT_MARK)?;
                }
                *so_far += length;
            }
            self.escape_left = match self.is_escaped && first == b'u' {
                true => 5,
                false => self.escape_left.saturating_sub(length),
            };
            self.read += length;
            self.is_escaped = is_special && first == b'\\';
            if !self.is_cutting {
                out(piece)?;
            }
        }
        if self.read > LONGEST_READ { Err(LineTooLong) } else { Ok(()) }
    }
}
