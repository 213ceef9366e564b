//! Patches and tools' arguments, and what the tests of both shells share. Paths are shown from `/w`.

use serde_json::json;

use super::*;

pub fn shown(paths: Result<Vec<PathBuf>, TooCostly>) -> String {
    let paths = paths.unwrap();
    let paths: Vec<_> = paths.iter().map(|path| path.strip_prefix("/w").unwrap_or(path).to_string_lossy()).collect();
    paths.join(", ").replace('\\', "/")
}

/// Each case is a script and the paths that it writes.
#[track_caller]
pub fn check_with(writes: fn(&str) -> Result<Vec<PathBuf>, TooCostly>, cases: &[(&str, &str)]) {
    let results = cases.iter().map(|(script, expected)| (script, expected, shown(writes(script))));
    let wrong: Vec<_> = results.filter(|(_, expected, actual)| actual != *expected).collect();
    assert!(wrong.is_empty(), "script, expected, actual: {wrong:#?}");
}

pub const PATCH: &str = "*** Begin Patch\n  *** Add File: a b\n+*** Add File: no\n*** Update File: c\n*** Move to: /d\n@@\n \
                     *** Delete File: no\n-x\n+y\n*** Delete File: e/../f\n*** End Patch";

#[test]
fn a_patch_writes_the_files_in_its_headers() {
    for patch in [PATCH.to_owned(), PATCH.replace('\n', "\r\n")] {
        assert_eq!(shown(of_patch(&patch, Path::new("/w"))), "a b, c, /d, f");
    }
}

#[test]
fn a_tool_writes_the_arguments_that_are_named_like_paths() {
    let arguments = json!({
        "file_path": "a", "path": "/b", "target_path": "c", "output_path": "d", "destination": "e", "filepath": "./a",
        "edits": [{ "filePath": "f", "text": "no" }, { "path": 1 }, { "path": "" }, { "path": "https://no/x" }],
        "paths": ["g"], "content": "no",
    });
    assert_eq!(shown(of_arguments(&arguments, Path::new("/w"))), "a, /b, c, d, e, f, g");
}
