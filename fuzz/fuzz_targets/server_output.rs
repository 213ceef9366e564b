//! Whatever `codex app-server` notifies a turn of gives orderly events.
#![no_main]

use codex_host::translate::Progress;
use codex_host::session::Translator;
use codex_host_fuzz::{check_events, lines_of};

libfuzzer_sys::fuzz_target!(|output: &[u8]| {
    let mut translator = Translator::new("t".into(), "call".into(), Some("host_tools".into()), Some("UTC".into()));
    let mut progress = Progress::default();
    lines_of(output).iter().for_each(|line| translator.push(line, &mut progress));
    translator.items.abandon_speech(&mut progress.events);
    check_events(&progress.events);
});
