//! Whatever `codex exec --json` prints gives orderly events.
#![no_main]

use codex_host::event::Usage;
use codex_host::operation::Progress;
use codex_host::process::Exit;
use codex_host::translate::Context;
use codex_host::translate::exec::Translator;
use codex_host_fuzz::{check_events, lines_of};

libfuzzer_sys::fuzz_target!(|output: &[u8]| {
    let context = Context { bridge_name: Some("host_tools".into()), zone: Some("UTC".into()), ..Context::default() };
    let mut translator = Translator::new(context, Usage::default());
    let mut progress = Progress::default();
    for line in lines_of(output) {
        translator.push(&line, &mut progress);
    }
    check_events(&progress.events);
    if translator.ending.is_none() {
        assert!(translator.exited(&Exit { status: None, stderr: String::new() }).is_err());
    }
});
