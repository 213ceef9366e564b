//! Imports point one way: up the table of modules in CONTRIBUTING.md.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn each_module_imports_only_from_those_listed_before_it() {
    let page = fs::read_to_string("CONTRIBUTING.md").unwrap();
    let table = &page[page.find("### Modules").unwrap()..page.find("### One turn").unwrap()];
    let listed: Vec<_> = table.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
    let import = Regex::new(r"\bcrate::(\w+)").unwrap();

    let folders = fs::read_dir("src").unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    for folder in folders.filter(|folder| !folder.ends_with("binding")) {
        let place = listed.iter().position(|name| folder.ends_with(name));
        let allowed = &listed[..=place.unwrap_or_else(|| panic!("{} is not in the table", folder.display()))];
        for source in sources(&folder) {
            for found in import.captures_iter(&fs::read_to_string(&source).unwrap()) {
                assert!(allowed.contains(&&found[1]), "{} imports {}", source.display(), &found[1]);
            }
        }
    }
}
