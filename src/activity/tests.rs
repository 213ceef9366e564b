//! The lines and names of logs, read back from the disk.

use std::fs;

use serde_json::{Value, json};

use super::*;
use crate::event::{ErrorCategory, Failure, Outcome, ToolResult};

fn entries(log: &ActivityLog) -> Vec<Value> {
    let without_time = |line| {
        let mut entry: Value = serde_json::from_str(line).unwrap();
        entry.as_object_mut().unwrap().remove("timestamp").unwrap();
        entry
    };
    fs::read_to_string(log.path()).unwrap().lines().map(without_time).collect()
}

fn recorded(events: &[Event]) -> Vec<Value> {
    let dir = tempfile::tempdir().unwrap();
    let mut log = ActivityLog::create(dir.path(), "unit").unwrap();
    events.iter().for_each(|event| log.record(event).unwrap());
    entries(&log)
}

fn text(text: &str) -> Event {
    Event::TextDelta { text: text.into() }
}

fn assistant(part: Value) -> Value {
    json!({ "type": "message", "message": { "role": "assistant", "content": [part] } })
}

fn file_name(dir: &Path, name: &str) -> String {
    let log = ActivityLog::create(dir, name).unwrap();
    log.path().strip_prefix(dir).unwrap().to_str().unwrap().into()
}

#[test]
fn deltas_become_one_entry_and_abandoned_text_none() {
    let end = |abandoned| Event::TextEnd { phase: None, abandoned };
    let events = [text("lost"), end(true), text("two\n"), text("lines"), end(false), text("unfinished")];
    assert_eq!(recorded(&events), [assistant(json!({ "type": "text", "text": "two\nlines" }))]);
}

#[test]
fn interleaved_calls_keep_their_own_arguments() {
    let start = |id: &str| Event::ToolCallStart { tool_call_id: id.into(), tool_name: "t".into(), detail: None };
    let delta = |id: &str, delta: &str| Event::ToolCallDelta { tool_call_id: id.into(), delta: delta.into() };
    let end = |id: &str| Event::ToolCallEnd { tool_call_id: id.into() };
    let result = Event::ToolResult { tool_call_id: "a".into(), tool_name: "t".into(), result: ToolResult::error("no") };
    let events = [start("a"), start("b"), delta("a", "{\"n\":\n"), end("b"), delta("a", "1}"), end("a"), result];
    let expected = [
        assistant(json!({ "type": "toolCall", "name": "t", "id": "b", "arguments": {} })),
        assistant(json!({ "type": "toolCall", "name": "t", "id": "a", "arguments": { "n": 1 } })),
        json!({ "type": "message", "message": {
            "role": "toolResult", "toolCallId": "a", "toolName": "t", "isError": true,
            "content": [{ "type": "text", "text": "no" }],
        } }),
    ];
    assert_eq!(recorded(&events), expected);
}

#[test]
fn the_end_of_a_turn_keeps_unfinished_text() {
    let error = Outcome::failed(Failure::new(ErrorCategory::Timeout, "late")).last_event();
    let expected = [
        assistant(json!({ "type": "text", "text": "half" })),
        json!({ "type": "error", "message": "late", "category": "timeout" }),
    ];
    assert_eq!(recorded(&[text("half"), error]), expected);
}

#[test]
fn a_log_takes_the_number_after_the_highest() {
    let dir = tempfile::tempdir().unwrap();
    assert_eq!(file_name(&dir.path().join("new/folder"), "a"), "001-a.jsonl");
    for name in ["007-x.jsonl", "notes-9.md", ".008.claim"] {
        fs::write(dir.path().join(name), "").unwrap();
    }
    assert_eq!(file_name(dir.path(), "a"), "009-a.jsonl");
    fs::write(dir.path().join("999-x.jsonl"), "").unwrap();
    assert_eq!(file_name(dir.path(), "a"), "1000-a.jsonl");
}

#[test]
fn a_name_cannot_leave_the_folder() {
    let dir = tempfile::tempdir().unwrap();
    assert_eq!(file_name(dir.path(), "execute-task-M001/S01"), "001-execute-task-M001-S01.jsonl");
    assert_eq!(file_name(dir.path(), "/../..\\c:\0"), "002--..-..-c--.jsonl");
    assert_eq!(file_name(dir.path(), &"€".repeat(999)), format!("003-{}.jsonl", "€".repeat(66)));
}

#[test]
fn concurrent_writers_with_different_names_share_no_number() {
    let (dir, gate) = (tempfile::tempdir().unwrap(), std::sync::Barrier::new(50));
    std::thread::scope(|threads| {
        for index in 0..50 {
            let (dir, gate) = (dir.path(), &gate);
            threads.spawn(move || {
                gate.wait();
                ActivityLog::create(dir, &format!("unit{index}")).unwrap();
            });
        }
    });
    let names = fs::read_dir(dir.path()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut numbers: Vec<u32> = names.map(|name| name.split_once('-').unwrap().0.parse().unwrap()).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(1..=50));
}
