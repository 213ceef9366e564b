//! Any script gives paths that a guard can compare, in bounded time and memory. Nothing is run.
#![no_main]

use std::path::Path;

use codex_host::guard::writes::of_command;
use codex_host_fuzz::check_paths;

libfuzzer_sys::fuzz_target!(|script: &str| {
    check_paths(&of_command(script, Path::new("/project/app"), Some(Path::new("/home/user"))).unwrap_or_default());
});
