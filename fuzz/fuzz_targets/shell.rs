//! Any script gives paths that a guard can compare, in bounded time and memory. Nothing is run.
#![no_main]

use std::path::Path;

use codex_host::host::guard::writes::of_command;
use codex_host_fuzz::check_paths;

libfuzzer_sys::fuzz_target!(|script: &str| {
    let writes = |script: &str| {
        of_command(script, Path::new("/project/app"), Some(Path::new("/home/user")), &Default::default())
    };
    check_paths(&writes(script).unwrap_or_default());
    // With this many pipes, the quoted ones are hidden from the parser.
    check_paths(&writes(&format!(": '{}'\n{script}", "|".repeat(1025))).unwrap_or_default());
});
