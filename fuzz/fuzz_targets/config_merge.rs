//! A merge changes only the providers of any config.toml, and is undone to the byte, also after a crash.
#![no_main]

use std::fs;

use codex_host::config::read_values;
use codex_host::gateway::PROVIDERS_VARIABLE;
use codex_host::merge::{prepare, strip_managed_blocks};
use codex_host::process::Environment;
use serde_json::{Map, Value};

const PROVIDERS: &str = r#"{"providers": {"gw": {"base_url": "http://127.0.0.1:1/v1"}}, "model_provider": "gw"}"#;

libfuzzer_sys::fuzz_target!(|input: &str| {
    // What follows a NUL is added to the merged file, as by an edit.
    let (original, added) = input.split_once('\0').unwrap_or((input, ""));
    let home = tempfile::tempdir().unwrap();
    let config = home.path().join("config.toml");
    fs::write(&config, original).unwrap();
    let before = read_values(&config);
    // Blocks that an earlier run left are removed on purpose.
    let is_clean = strip_managed_blocks(original) == original;

    let env = Environment::from_iter([(PROVIDERS_VARIABLE, PROVIDERS)]);
    let prepared = prepare(&env, Some(home.path())).unwrap();
    match (prepared.lease, before) {
        (None, Ok(Some(before))) if is_clean && before.get("model_providers").is_none_or(Value::is_object) => {
            panic!("a valid file was refused: {:?}", prepared.notes);
        }
        (None, _) => {}
        (Some(lease), before) => {
            let merged = read_values(&config).unwrap().unwrap();
            assert_eq!(merged["model_provider"], "gw");
            assert_eq!(merged["model_providers"]["gw"].as_object().unwrap().len(), 2);
            if is_clean {
                assert_eq!(the_users_own(merged), the_users_own(before.unwrap().unwrap()));
            }
            if !added.is_empty() {
                let edited = fs::read_to_string(&config).unwrap() + added;
                fs::write(&config, &edited).unwrap();
                let is_valid = read_values(&config).is_ok();
                let notes = lease.release().unwrap();
                assert!(read_values(&config).is_ok());
                if !is_valid && !notes.is_empty() {
                    let mut files = fs::read_dir(home.path()).unwrap();
                    assert!(files.any(|file| fs::read(file.unwrap().path()).unwrap() == edited.as_bytes()));
                    assert!(!is_clean || fs::read_to_string(&config).unwrap() == original);
                }
                return;
            }
            if original.len().is_multiple_of(2) {
                lease.release().unwrap();
            } else {
                prepare(&Environment::default(), Some(home.path())).unwrap();
            }
        }
    }
    assert!(!is_clean || fs::read_to_string(&config).unwrap() == original);
});

fn the_users_own(mut values: Map<String, Value>) -> (Map<String, Value>, Map<String, Value>) {
    values.remove("model_provider");
    let Some(Value::Object(mut providers)) = values.remove("model_providers") else { return (values, Map::new()) };
    providers.remove("gw");
    (values, providers)
}
