//! Keeps the Codex home's login, keys and threads from commands.
//!
//! The whole folder cannot be hidden: patches, skills and the user's own scripts are read from it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::development::CACHES;
use super::profile::Profile;
use crate::config::Tree;
use crate::event::Failure;
use crate::plan::PRIVATE_FILE_PREFIX;
use crate::plan::disk::Disk;
use crate::process::Environment;

const LOGIN_FILES: [&str; 3] = ["auth.json", ".env", ".credentials.json"];

/// These are named, as Codex may make them after the plan.
const FILES: [&str; 3] = ["config.toml", "history.jsonl", "session_index.jsonl"];
const DATABASES: [&str; 7] =
    ["state_5", "thread_history_1", "turn_metadata_1", "logs_2", "queue_1", "memories_1", "goals_1"];
const FOLDERS: [&str; 6] = [CACHES, "sessions", "archived_sessions", "shell_snapshots", "log", "secrets"];

/// Files that hold no secret. Each entry slows every command down a little.
const HARMLESS_ENDINGS: [&str; 6] = [".md", "-shm", "installation_id", "_migration", "version.json", "_cache.json"];

/// The paths to hide, as they are spelt.
pub fn secrets(disk: &Disk, config: &Tree, env: &Environment) -> BTreeSet<PathBuf> {
    let home = &disk.codex_home;
    let is_secret = |name: &&str| {
        // A file that goes away as a command starts makes that command fail.
        let is_fleeting = name.starts_with(PRIVATE_FILE_PREFIX) || name.starts_with(".tmp");
        !is_fleeting && !HARMLESS_ENDINGS.iter().any(|ending| name.ends_with(ending))
    };
    let listed = disk.codex_home_files.iter().map(String::as_str).filter(is_secret);
    let mut paths: BTreeSet<_> =
        listed.chain(LOGIN_FILES).chain(FILES).chain(FOLDERS).map(|name| home.join(name)).collect();

    let databases = config.text(&["sqlite_home"]).or(env.filled("CODEX_SQLITE_HOME")).map_or(home.as_path(), Path::new);
    for name in DATABASES {
        paths.extend(["sqlite", "sqlite-wal"].map(|ending| databases.join(name).with_extension(ending)));
    }
    // With this feature the model is told to read them.
    if config.get(&["features", "memories"]).is_none_or(|is_on| is_on != true) {
        paths.insert(home.join("memories"));
    }
    // A host may keep a home of its own beside the user's.
    paths.extend(disk.user_home.iter().flat_map(|user| LOGIN_FILES.map(|name| user.join(".codex").join(name))));
    paths
}

/// Its rules, hooks and config decide what later runs outside the sandbox.
pub fn protect(profile: &mut Profile) -> Result<(), Failure> {
    profile.protect_around_roots(&profile.disk.real(&profile.disk.codex_home))
}

pub fn hide(profile: &mut Profile, config: &Tree, env: &Environment) -> Result<(), Failure> {
    let disk = profile.disk;
    let (cwd, home) = (disk.real(&disk.cwd), disk.real(&disk.codex_home));
    for path in secrets(disk, config, env).iter().map(|path| disk.real(path)) {
        // A pattern hides no folder, so these must exist.
        let is_under_root = profile.rules.writable_roots().any(|root| path.starts_with(root));
        if is_under_root && FOLDERS.iter().any(|name| path == home.join(name)) && !cwd.starts_with(&path) {
            profile.needs.folders.push(path.clone());
            profile.hide_existing(&path)?;
        } else if !cwd.starts_with(&path) {
            profile.hide_without_placeholder(&path)?;
        }
    }
    Ok(())
}
