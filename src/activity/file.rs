//! The name of a new log, and the claim on its number.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

// With the number and the extension, this stays within the 255 bytes that file systems allow.
const LONGEST_NAME: usize = 200;

/// Creating the log exclusively is not enough, as writers with different names would share a number. A writer first
/// creates a claim that is named by the number alone. No lock is held, so a writer that dies costs only its number.
pub fn create_next(dir: &Path, name: &str) -> io::Result<(PathBuf, File)> {
    let dir = std::path::absolute(dir)?;
    fs::create_dir_all(&dir)?;
    let mut number = highest_number(&dir)?;
    loop {
        number += 1;
        let claim = dir.join(format!(".{number:03}.claim"));
        match create_private(&claim) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
            claimed => drop(claimed?),
        }
        let created = create_numbered(&dir, number, name);
        let _ = fs::remove_file(&claim);
        match created {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number = number.max(highest_number(&dir)?),
            created => return created,
        }
    }
}

fn create_numbered(dir: &Path, number: u128, name: &str) -> io::Result<(PathBuf, File)> {
    // An earlier holder of the claim made its log before it let go.
    if numbers(dir)?.contains(&number) {
        return Err(ErrorKind::AlreadyExists.into());
    }
    let path = dir.join(format!("{number:03}-{}.jsonl", safe_name(name)));
    create_private(&path).map(|file| (path, file))
}

fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

fn highest_number(dir: &Path) -> io::Result<u128> {
    Ok(numbers(dir)?.into_iter().max().unwrap_or(0))
}

fn numbers(dir: &Path) -> io::Result<Vec<u128>> {
    fs::read_dir(dir)?.filter_map(|entry| entry.map(|entry| number_of(&entry.file_name())).transpose()).collect()
}

fn number_of(file_name: &OsStr) -> Option<u128> {
    let file_name = file_name.to_string_lossy();
    let (digits, _) = file_name.split_once('-')?;
    // Too long for a count: some other file, whose successor might not fit in a name.
    digits.parse().ok().filter(|number| *number < u128::MAX / 2)
}

/// Replaces what separates paths, or is not allowed in a file name, on any system.
fn safe_name(name: &str) -> String {
    name[..name.floor_char_boundary(LONGEST_NAME)]
        .replace(|character: char| character.is_control() || r#"/\:*?"<>|"#.contains(character), "-")
}
