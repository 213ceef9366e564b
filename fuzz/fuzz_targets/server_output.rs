//! Whatever `codex app-server` notifies a turn of gives orderly events.
#![no_main]

use codex_host::event::Usage;
use codex_host::operation::Progress;
use codex_host::translate::Context;
use codex_host::translate::server::Translator;
use codex_host_fuzz::{check_events, lines_of};

libfuzzer_sys::fuzz_target!(|output: &[u8]| {
    let context = Context { bridge_name: Some("host_tools".into()), zone: Some("UTC".into()), ..Context::default() };
    let mut translator = Translator::new(context, "thread".into(), "t".into(), Usage::default());
    let mut progress = Progress::default();
    for line in lines_of(output) {
        translator.push(&line, &mut progress);
    }
    translator.flush(&mut progress);
    check_events(&progress.events);
});
