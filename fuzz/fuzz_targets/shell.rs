//! Any script gives paths that a guard can compare, in bounded time and memory. Nothing is run.
#![no_main]

use std::path::Path;

use codex_host::host::guard::writes::of_command;
use codex_host_fuzz::check_paths;

libfuzzer_sys::fuzz_target!(|script: &str| {
    let writes = |script: &str| of_command(script, Path::new("/project/app"), Some(Path::new("/home/user")));
    check_paths(&writes(script).unwrap_or_default());
    // This many pipes are hidden from the parser, which must hide no write with them.
    let after = |padding: &str| writes(&format!(": '{}'\n{script}", padding.repeat(1025)));
    if let (Ok(hiding), Ok(plain)) = (after("|"), after("_")) {
        assert_eq!(hiding, plain);
    }
});
