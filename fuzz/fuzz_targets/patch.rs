//! Any patch gives paths that a guard can compare, whatever its line endings.
#![no_main]

use std::path::Path;

use codex_host::host::guard::writes::of_patch;
use codex_host::protocol::patch::changes_in;
use codex_host_fuzz::check_paths;

libfuzzer_sys::fuzz_target!(|patch: &str| {
    let cwd = Path::new("/project/app");
    let paths = of_patch(patch, cwd).unwrap_or_default();
    check_paths(&paths);
    assert_eq!(of_patch(&patch.replace('\n', "\r\n"), cwd).unwrap_or_default(), paths);
    let changes = changes_in(patch, cwd);
    assert!(paths.len() <= changes.len());
});
