//! What the `development` sandbox adds to the workspace: git's data, and caches for package managers.
//!
//! Nothing that it opens may decide what runs outside the sandbox later.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::profile::Profile;
use crate::event::Failure;
use crate::plan::disk::{Disk, Git};
use crate::process::Environment;

/// The folder in the Codex home with each project's caches.
pub const CACHES: &str = "sandbox-caches";

/// The user's own caches hold code that runs outside the sandbox, so tools are pointed at others.
const CACHE_VARIABLES: [(&str, &str); 13] = [
    ("XDG_CACHE_HOME", "xdg"),
    ("npm_config_cache", "npm"),
    ("npm_config_devdir", "node-gyp"),
    ("pnpm_config_store_dir", "pnpm"),
    ("YARN_CACHE_FOLDER", "yarn"),
    ("YARN_GLOBAL_FOLDER", "yarn-berry"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("COREPACK_HOME", "corepack"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("GOCACHE", "go-build"),
    ("GOMODCACHE", "go-mod"),
    ("GOPATH", "go"),
];

/// Cargo's home is also where it finds its mirrors.
const CARGO_SETTINGS: [&str; 2] = ["config.toml", "config"];

/// Every path whose real place [`open`] may need.
pub fn named_paths(disk: &Disk, env: &Environment) -> Vec<PathBuf> {
    let mut paths = vec![disk.codex_home.join(CACHES), "~".into()];
    paths.extend(CARGO_SETTINGS.map(|name| users_cargo_home(env).join(name)));
    paths.extend(disk.git_settings.iter().flatten().cloned());
    paths.extend(program_folders(env).flat_map(|folder| [folder.with_file_name("pyvenv.cfg"), folder]));
    paths
}

/// Gives the variables that point tools at their caches.
pub fn open(profile: &mut Profile, env: &Environment, can_hide: bool) -> Result<Vec<(String, PathBuf)>, Failure> {
    let disk = profile.disk;
    let user_home = disk.real(Path::new("~"));
    profile.protect_around_roots(&user_home)?;
    if disk.user_home.is_some() && profile.rules.can_write(&user_home) {
        return Err(Failure::config(format!(
            "The development sandbox cannot open the home folder {}, whose files run outside it. \
             Work in a project's folder, or set sandbox to \"workspace-write\".",
            user_home.display()
        )));
    }
    if let Some((git, settings)) = disk.git.as_ref().zip(disk.git_settings.as_ref()) {
        open_git(profile, git, settings)?;
    }
    for folder in program_folders(env).filter(|folder| !is_for_packages(folder, disk)) {
        profile.protect_around_roots(&disk.real(&folder))?;
    }
    open_caches(profile, env, can_hide)
}

fn open_git(profile: &mut Profile, git: &Git, settings: &[PathBuf]) -> Result<(), Failure> {
    profile.open(&git.common)?;
    // The last two hold the settings of other checkouts.
    for name in ["hooks", "modules", "worktrees"] {
        profile.needs.folders.push(git.common.join(name));
        profile.protect_around_roots(&git.common.join(name))?;
    }
    profile.needs.commondir = Some(git.common.join("commondir"));
    profile.protect_around_roots(&git.common.join("commondir"))?;
    if git.own != git.common {
        profile.open(&git.own)?;
        profile.needs.folders.push(git.own.join("modules"));
        for name in ["commondir", "gitdir", "modules"] {
            profile.protect_around_roots(&git.own.join(name))?;
        }
    }
    for path in settings {
        profile.protect_around_roots(&profile.disk.real(path))?;
    }
    Ok(())
}

fn open_caches(profile: &mut Profile, env: &Environment, can_hide: bool) -> Result<Vec<(String, PathBuf)>, Failure> {
    let disk = profile.disk;
    // Apart for each repository, so that no project can read or spoil another's packages.
    let project = disk.git.as_ref().map_or_else(|| disk.real(&disk.cwd), |git| git.common.clone());
    let all = disk.real(&disk.codex_home.join(CACHES));
    let own = all.join(hex::encode(&Sha256::digest(project.as_os_str().as_encoded_bytes())[..8]));
    // Each is a root, so that no command can swap the folder in which we make links.
    let (cargo, others) = (own.join("cargo"), own.join("others"));
    for folder in [&cargo, &others] {
        profile.open(folder)?;
        profile.needs.folders.push(folder.clone());
    }
    if can_hide {
        profile.hide_existing(&all)?;
    }
    for name in CARGO_SETTINGS {
        let target = users_cargo_home(env).join(name);
        if disk.exists(&target) {
            profile.needs.links.push((cargo.join(name), disk.real(&target)));
        }
    }
    let variables = CACHE_VARIABLES.map(|(variable, name)| (variable.to_owned(), others.join(name)));
    Ok(variables.into_iter().chain([("CARGO_HOME".to_owned(), cargo)]).collect())
}

fn users_cargo_home(env: &Environment) -> PathBuf {
    env.filled("CARGO_HOME").unwrap_or("~/.cargo").into()
}

fn program_folders(env: &Environment) -> impl Iterator<Item = PathBuf> {
    std::env::split_paths(env.get("PATH").unwrap_or_default()).filter(|folder| !folder.as_os_str().is_empty())
}

/// `npm run` and an active venv put these on PATH for a while, and installs must write them.
fn is_for_packages(folder: &Path, disk: &Disk) -> bool {
    folder.ends_with("node_modules/.bin") || disk.exists(&folder.with_file_name("pyvenv.cfg"))
}
