//! Splits server-sent events out of bytes that come in any chunks, and writes them.

use serde_json::Value;

const BOM: &[u8] = b"\xEF\xBB\xBF";
const MAX_STRAY: usize = 64 * 1024;

#[derive(Default)]
pub struct Splitter {
    /// The line that the last chunk ended in.
    line: Vec<u8>,
    /// An event whose data has several lines.
    data: Vec<u8>,
    /// The start of what was no part of any event.
    pub stray: Vec<u8>,
}

impl Splitter {
    /// Calls `on_data` for each event that `chunk` completes.
    pub fn push(&mut self, mut chunk: &[u8], on_data: &mut impl FnMut(&[u8])) {
        while let Some(end) = memchr::memchr(b'\n', chunk) {
            if self.line.is_empty() {
                self.read_line(&chunk[..end], on_data);
            } else {
                let mut line = std::mem::take(&mut self.line);
                line.extend_from_slice(&chunk[..end]);
                self.read_line(&line, on_data);
            }
            chunk = &chunk[end + 1..];
        }
        self.line.extend_from_slice(chunk);
    }

    /// Some servers leave out the last line break.
    pub fn finish(&mut self, on_data: &mut impl FnMut(&[u8])) {
        self.push(b"\n\n", on_data);
    }

    fn read_line(&mut self, line: &[u8], on_data: &mut impl FnMut(&[u8])) {
        let line = line.strip_prefix(BOM).unwrap_or(line).trim_ascii_end();
        // llama.cpp has sent its errors under a field of their own.
        if let Some(data) = line.strip_prefix(b"data:").or_else(|| line.strip_prefix(b"error:")) {
            let data = data.trim_ascii_start();
            // Nearly every event is one line, and not every server ends it with an empty one.
            if self.data.is_empty() && (data.ends_with(b"}") || data == b"[DONE]") {
                on_data(data);
            } else {
                self.data.extend_from_slice(data);
            }
        } else if line.is_empty() {
            if !self.data.is_empty() {
                on_data(&std::mem::take(&mut self.data));
            }
        } else if ![&b":"[..], b"event:", b"id:", b"retry:"].iter().any(|field| line.starts_with(field)) {
            let room = MAX_STRAY - self.stray.len();
            self.stray.extend_from_slice(&line[..line.len().min(room)]);
        }
    }
}

pub fn write(event: &Value, out: &mut Vec<u8>) {
    write_raw(event.to_string().as_bytes(), out);
}

/// Codex reads the type from the data, so there is no `event:` line.
pub fn write_raw(data: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(b"data: ");
    out.extend_from_slice(data);
    out.extend_from_slice(b"\n\n");
}
