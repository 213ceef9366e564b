//! Turns on the records that we need in Codex's log, and takes them out of its stderr.

use memchr::{memchr, memmem, memrchr};
use serde_json::{Map, Value};

use crate::event::Credential;
use crate::process::{Child, Environment, WireLog};
use crate::protocol::item::Tokens;
use crate::protocol::log::{PICKED_BY, Record, RecordKind, TARGET, ToolRecord, VARIABLES};

/// Codex cuts a tool's output far below this, so a longer record has lost its end.
const LONGEST_RECORD: usize = 32 << 20;

/// The fields of a tool's record that may hold any text, in their order. Exec does not quote them.
const FREE_TEXT: [&str; 3] = [" arguments=", " output=", " mcp_server="];

/// Adds to the user's own filter. Commands must not inherit the two variables: see `plan`.
pub fn turn_on(env: &mut Environment) {
    let ours = PICKED_BY.map(|field| format!("{TARGET}[{{{field}}}]=info")).join(",");
    let [filter, format] = VARIABLES;
    // A filter that is meant for another program may not be valid, and Codex would then drop ours with it.
    let theirs = env.filled(filter).filter(|theirs| theirs.contains("codex")).unwrap_or("error");
    env.set(filter, format!("{theirs},{ours}"));
    // Exec ignores this, and writes `name=value`.
    env.set(format, "json");
}

/// Calls `each` for the records in the child's stderr, which its tail then leaves out.
pub fn read_from(child: &Child, wire_log: WireLog, mut each: impl FnMut(Record) + Send + 'static) {
    let mut reader = LogReader::default();
    child.stderr.filter(Box::new(move |bytes, rest| match bytes {
        Some(bytes) => reader.push(bytes, rest, |record| {
            wire_log.logged(&record);
            each(record);
        }),
        None => reader.finish(rest),
    }));
}

#[derive(Default)]
pub struct LogReader {
    /// An unfinished line, after the earlier lines of an unfinished record.
    pending: Vec<u8>,
    line_start: usize,
}

impl LogReader {
    /// Calls `each` for the records in the next bytes of stderr, and adds all other lines to `rest`.
    pub fn push(&mut self, mut bytes: &[u8], rest: &mut Vec<u8>, mut each: impl FnMut(Record)) {
        while !bytes.is_empty() {
            // Lines that are plainly no records pass in bulk.
            if self.pending.is_empty() {
                let candidate =
                    [memmem::find(bytes, TARGET.as_bytes()), memchr(b'{', bytes)].into_iter().flatten().min();
                let end = memrchr(b'\n', &bytes[..candidate.unwrap_or(bytes.len())]).map_or(0, |at| at + 1);
                rest.extend_from_slice(&bytes[..end]);
                bytes = &bytes[end..];
            }
            let piece;
            (piece, bytes) = bytes.split_at(memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1));
            self.pending.extend_from_slice(piece);
            if !piece.ends_with(b"\n") && self.pending.len() < LONGEST_RECORD {
                return;
            }
            let is_open = self.line_start > 0 || is_text_record(&self.pending);
            if is_open && !ends_text_record(&self.pending, self.line_start) && self.pending.len() < LONGEST_RECORD {
                self.line_start = self.pending.len();
                continue;
            }
            let text = String::from_utf8_lossy(&self.pending);
            let fields = if is_open { Some(text_fields(&text)) } else { json_fields(&text, rest) };
            if let Some(record) = fields.and_then(record) {
                each(record);
            }
            *self = Self::default();
        }
    }

    /// Adds a last line that has no end to `rest`.
    pub fn finish(&mut self, rest: &mut Vec<u8>) {
        let pending = std::mem::take(self).pending;
        if !contains(&pending, TARGET) && !pending.starts_with(b"{\"timestamp\"") {
            rest.extend(pending);
        }
    }
}

fn contains(bytes: &[u8], text: &str) -> bool {
    memmem::find(bytes, text.as_bytes()).is_some()
}

fn is_text_record(line: &[u8]) -> bool {
    line.first() != Some(&b'{') && contains(line, &format!(" {TARGET}: event.name="))
}

/// A record gives its time twice. An old log that a command has printed gives others.
fn ends_text_record(record: &[u8], line_start: usize) -> bool {
    const MARK: &[u8] = b" event.timestamp=";
    let time_at = |bytes: &[u8]| {
        let word = bytes.split(u8::is_ascii_whitespace).next()?;
        str::from_utf8(word).ok()?.parse::<jiff::Timestamp>().ok()
    };
    let line = &record[line_start..];
    let Some(at) = memmem::rfind(line, MARK).filter(|_| contains(line, " conversation.id=")) else { return false };
    let is_near = |began: jiff::Timestamp| {
        time_at(&line[at + MARK.len()..]).is_some_and(|given| began.duration_since(given).as_secs().abs() < 60)
    };
    time_at(record).is_none_or(is_near)
}

/// The fields of a record. Any other line goes to `rest`, as plain text.
fn json_fields(line: &str, rest: &mut Vec<u8>) -> Option<Map<String, Value>> {
    let mut logged: Value =
        if line.starts_with('{') { serde_json::from_str(line).unwrap_or_default() } else { Value::Null };
    match (logged.get_mut("fields").map(Value::take), logged["target"].as_str()) {
        (Some(Value::Object(fields)), Some(TARGET)) => return Some(fields),
        (Some(Value::Object(fields)), Some(target)) => {
            let words = fields.values().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            rest.extend(format!("{target}: {}\n", words.collect::<Vec<_>>().join(" ")).bytes());
        }
        _ => rest.extend_from_slice(line.as_bytes()),
    }
    None
}

fn text_fields(record: &str) -> Map<String, Value> {
    let [arguments, output, server] = FREE_TEXT;
    let mut fields = Map::new();
    let mut plain = [record, ""];
    if let Some((before, free)) = record.split_once(arguments)
        && let Some(end) = free.rfind(server)
        && let Some((given, returned)) = split_arguments(&free[..end], output)
    {
        fields.insert("arguments".into(), given.into());
        fields.insert("output".into(), returned.into());
        plain = [before, &free[end..]];
    }
    for (name, value) in plain.into_iter().flat_map(str::split_whitespace).filter_map(|pair| pair.split_once('=')) {
        fields.entry(name).or_insert(value.trim_matches('"').into());
    }
    fields
}

/// A command or a patch may itself hold the separator, so the search starts at its end.
fn split_arguments<'a>(both: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let mut json = serde_json::Deserializer::from_str(both).into_iter::<serde::de::IgnoredAny>();
    let end = match json.next() {
        Some(Ok(_)) => json.byte_offset(),
        _ => both.find("*** End Patch").unwrap_or(0),
    };
    let at = end + both[end..].find(separator)?;
    Some((&both[..at], &both[at + separator.len()..]))
}

fn record(mut fields: Map<String, Value>) -> Option<Record> {
    let mut text = |name: &str| match fields.swap_remove(name) {
        Some(Value::String(text)) => text,
        other => other.map(|value| value.to_string()).unwrap_or_default(),
    };
    let kind = match &text("event.name")[..] {
        "codex.api_request" if text("endpoint").contains("responses") && text("http.response.status_code") == "200" => {
            RecordKind::Responding
        }
        "codex.websocket_request" => RecordKind::Responding,
        "codex.sse_event" => RecordKind::Replied(
            Some(text("model")).filter(|model| !model.is_empty()),
            Tokens {
                input_tokens: Some(text("input_token_count").parse().ok()?),
                output_tokens: text("output_token_count").parse().ok(),
                cached_input_tokens: text("cached_token_count").parse().ok(),
                cache_write_input_tokens: text("cache_write_token_count").parse().ok(),
                reasoning_output_tokens: text("reasoning_token_count").parse().ok(),
            },
        ),
        "codex.sandbox_outcome" if text("outcome") == "denied" => RecordKind::Denied { call_id: text("call_id") },
        "codex.tool_result" => RecordKind::Returned(ToolRecord {
            call_id: text("call_id"),
            name: text("tool_name"),
            mcp_server: text("mcp_server"),
            arguments: text("arguments"),
            output: text("output"),
            is_success: text("success") == "true",
        }),
        _ => return None,
    };
    let login = match &text("auth_mode")[..] {
        "Chatgpt" => Some(Credential::Chatgpt),
        "ApiKey" => Some(Credential::ApiKey),
        _ => None,
    };
    Some(Record { thread_id: text("conversation.id"), kind, login })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(stderr: &str) -> (Vec<Record>, String) {
        let (mut reader, mut records, mut rest) = (LogReader::default(), Vec::new(), Vec::new());
        for chunk in stderr.as_bytes().chunks(7) {
            reader.push(chunk, &mut rest, |record| records.push(record));
        }
        reader.finish(&mut rest);
        (records, String::from_utf8(rest).unwrap())
    }

    #[test]
    fn a_record_of_several_lines_is_read_whole_whatever_its_texts_hold() {
        let (records, rest) = read(concat!(
            "Before\n2027-01-02T10:00:00.001Z  INFO codex_otel.log_only: event.name=\"codex.tool_result\" tool_name=exec_command call_id=c ",
            "success=true arguments={\"cmd\":\"a output=b\"} output=one success=false\n two mcp_server=x\n",
            "old event.timestamp=2026-01-01T00:00:00Z conversation.id=old\n",
            " mcp_server= mcp_server_origin= event.timestamp=2027-01-02T10:00:00Z conversation.id=t slug=m\nAfter",
        ));
        let tool = ToolRecord {
            call_id: "c".into(),
            name: "exec_command".into(),
            mcp_server: String::new(),
            arguments: r#"{"cmd":"a output=b"}"#.into(),
            output:
                "one success=false\n two mcp_server=x\nold event.timestamp=2026-01-01T00:00:00Z conversation.id=old\n"
                    .into(),
            is_success: true,
        };
        assert_eq!(records, [Record { thread_id: "t".into(), kind: RecordKind::Returned(tool), login: None }]);
        assert_eq!(rest, "Before\nAfter");
    }

    #[test]
    fn of_the_servers_log_only_what_is_not_ours_stays() {
        let (records, rest) = read(concat!(
            r#"{"fields":{"message":"No disk"},"target":"codex_core"}"#,
            "\n",
            r#"{"fields":{"event.name":"codex.user_prompt","prompt":"Private"},"target":"codex_otel.log_only"}"#,
            "\n",
            r#"{"fields":{"event.name":"codex.websocket_request","conversation.id":"t"},"target":"codex_otel.log_only"}"#,
            "\n",
        ));
        assert_eq!(records, [Record { thread_id: "t".into(), kind: RecordKind::Responding, login: None }]);
        assert_eq!(rest, "codex_core: No disk\n");
    }
}
