//! What the fuzz targets hold true of events and of paths, beyond not panicking.

use std::collections::{HashMap, HashSet};
use std::path::{Component, PathBuf};

use codex_host::event::Event;
use codex_host::process::Lines;

/// The lines of `output`, which must be the same however a pipe cuts it into chunks.
pub fn lines_of(output: &[u8]) -> Vec<String> {
    let split = |chunk_size: usize| {
        let (mut lines, mut found) = (Lines::default(), Vec::new());
        for chunk in output.chunks(chunk_size) {
            lines.push(chunk, |line| found.push(line.to_owned())).expect("the input is far below the limit");
        }
        lines.finish(|line| found.push(line.to_owned()));
        found
    };
    let whole = split(usize::MAX);
    assert_eq!(split(1 + output.len() % 61), whole);
    whole
}

/// Each call has its events once and in order, no text is empty, and only an open message ends.
pub fn check_events(events: &[Event]) {
    let mut steps_made = HashMap::new();
    let mut advance = |id: &String, expected: u8, by: u8| {
        let steps = steps_made.entry(id.clone()).or_insert(0);
        assert_eq!(*steps, expected, "call {id} is out of order");
        *steps += by;
    };
    let (mut is_saying, mut is_thinking) = (false, false);
    for event in events {
        match event {
            Event::ToolCallStart { tool_call_id, .. } => advance(tool_call_id, 0, 1),
            Event::ToolCallDelta { tool_call_id, delta } => {
                assert!(serde_json::from_str::<&serde_json::value::RawValue>(delta).is_ok());
                advance(tool_call_id, 1, 1);
            }
            Event::ToolCallEnd { tool_call_id } => advance(tool_call_id, 2, 1),
            Event::ToolOutputDelta { tool_call_id, .. } => advance(tool_call_id, 3, 0),
            Event::ToolResult { tool_call_id, .. } => advance(tool_call_id, 3, 1),
            Event::TextDelta { text } => is_saying = !text.is_empty(),
            Event::ThinkingDelta { thinking } => is_thinking = !thinking.is_empty(),
            Event::TextEnd { .. } => assert!(std::mem::take(&mut is_saying)),
            Event::ThinkingEnd => assert!(std::mem::take(&mut is_thinking)),
            Event::Completion { .. } | Event::Error { .. } => panic!("only the supervisor ends a turn"),
            _ => {}
        }
    }
    serde_json::to_string(events).expect("events can cross to JavaScript");
}

/// A guard compares these as text, so each must be absolute, normalised and there once.
pub fn check_paths(paths: &[PathBuf]) {
    assert_eq!(paths.iter().collect::<HashSet<_>>().len(), paths.len());
    for path in paths {
        assert!(path.has_root() && path.as_os_str().len() <= 4096, "{path:?}");
        assert!(path.components().all(|part| part != Component::ParentDir), "{path:?}");
        assert_eq!(path.components().collect::<PathBuf>().as_os_str(), path.as_os_str());
    }
}
