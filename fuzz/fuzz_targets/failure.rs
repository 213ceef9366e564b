//! Whatever Codex or a gateway says about a failure is classified, and a turn's failure keeps its words.
#![no_main]

use codex_host::process::Exit;
use codex_host::translate::failure::{of_exit, of_request, of_turn};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let input = String::from_utf8_lossy(input);
    let (source, message) = input.split_once('\n').unwrap_or(("UTC", &input));
    match source {
        "request" => drop(of_request(message)),
        "stderr" => assert!(!of_exit(&Exit { status: None, stderr: message.into() }, false).message.is_empty()),
        zone => assert!(of_turn(Some(message), Some(zone)).message.starts_with(message.trim_end_matches('.'))),
    }
});
