//! Whatever `codex exec --json` prints gives orderly events.
#![no_main]

use codex_host::translate::Progress;
use codex_host::exec::Translator;
use codex_host::process::Exit;
use codex_host_fuzz::{check_events, lines_of};

libfuzzer_sys::fuzz_target!(|output: &[u8]| {
    let mut translator = Translator::new("call".into(), Some("host_tools".into()), Some("UTC".into()));
    let mut progress = Progress::default();
    lines_of(output).iter().for_each(|line| translator.push(line, &mut progress));
    check_events(&progress.events);
    if translator.ending.is_none() {
        assert!(translator.exited(&Exit { status: None, stderr: String::new() }).is_err());
    }
});
