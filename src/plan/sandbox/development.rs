//! What the `development` sandbox adds to the workspace: git's data, and caches for package managers.
//!
//! Nothing that it opens may decide what runs outside the sandbox later.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::access::Access;
use super::profile::Profile;
use crate::event::Failure;
use crate::plan::disk::{Disk, Excludes, Git, Hooks};
use crate::process::Environment;

/// The folder in the Codex home with each project's caches.
pub const CACHES: &str = "sandbox-caches";

/// The folder in the Codex home with the hooks of the commands' git.
const HOOKS: &str = "sandbox-hooks";

/// The user's own caches hold code that runs outside the sandbox, so tools are pointed at others.
const CACHE_VARIABLES: [(&str, &str); 14] = [
    ("XDG_CACHE_HOME", "xdg"),
    ("npm_config_cache", "npm"),
    ("npm_config_devdir", "node-gyp"),
    // pnpm reads the first up to version 10, and the second after it.
    ("npm_config_store_dir", "pnpm"),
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

/// Husky has the first since version 5, and also the second since version 9.
const HUSKY_FILES: [&str; 2] = [".husky/_/husky.sh", ".husky/_/h"];

/// Every path whose real place [`open`] may need.
pub fn named_paths(disk: &Disk, env: &Environment) -> Vec<PathBuf> {
    let mut paths = vec![disk.codex_home.join(CACHES), disk.codex_home.join(HOOKS), "~".into()];
    paths.extend(CARGO_SETTINGS.map(|name| users_cargo_home(env).join(name)));
    paths.extend(disk.git_settings.iter().flatten().chain(&disk.git_excludes).chain(&disk.checkout).cloned());
    paths.extend(disk.checkout.iter().flat_map(|checkout| HUSKY_FILES.map(|name| checkout.join(name))));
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
        // Where git cannot write a file it still moves HEAD, and the next commit would undo that file's changes.
        let can_check_out = disk.checkout.as_ref().is_some_and(|top| profile.rules.can_write(&disk.real(top)));
        if can_check_out || profile.rules.can_write(&git.common) {
            open_git(profile, git)?;
        }
        for path in settings {
            profile.protect_around_roots(&disk.real(path))?;
        }
    }
    for folder in program_folders(env).filter(|folder| !is_for_packages(folder, disk)) {
        profile.protect_around_roots(&disk.real(&folder))?;
    }
    open_caches(profile, env, can_hide)
}

/// What a user would expect to work in this repository, and does not.
pub fn notices(profile: &Profile) -> Vec<String> {
    let disk = profile.disk;
    let Some(top) = &disk.checkout else { return Vec::new() };
    let mut notices = Vec::new();
    if disk.git_settings.is_none() {
        let cause = "its .git, hooks or config is a link, which a command could replace";
        notices.push(format!("Commands cannot commit in this repository: {cause}."));
    } else if !profile.rules.can_write(&disk.real(top)) && profile.needs.commondir.is_none() {
        notices.push(format!(
            "Commands cannot commit, as they can write only a part of the checkout. Add {} to writableRoots.",
            top.display()
        ));
    }
    let [script, newer] = HUSKY_FILES.map(|name| disk.real(&top.join(name)));
    if disk.exists(&script) && !disk.exists(&newer) && !profile.rules.can_write(&script) {
        let cure = "Have commands install with HUSKY=0 before the command, or upgrade to Husky 9.";
        notices.push(format!("An install that runs \"husky install\" fails, as git's hooks are read-only. {cure}"));
    }
    notices
}

/// Comes after every path is in the profile. Gives a value for `GIT_CONFIG_PARAMETERS`.
pub fn guide_git(profile: &mut Profile) -> Option<String> {
    let parameters = Vec::from_iter([ignore_placeholders(profile), guard_tracked_files(profile)].into_iter().flatten());
    (!parameters.is_empty()).then(|| parameters.join(" "))
}

fn guard_tracked_files(profile: &mut Profile) -> Option<String> {
    let (disk, rules) = (profile.disk, &profile.rules);
    let git = disk.git.as_ref().filter(|git| !disk.is_windows && rules.can_write(&git.own))?;
    let folder = disk.real(&disk.codex_home.join(HOOKS));
    // Were ours hidden, git would run none of the user's. Were they writable, a command could choose what we write.
    if disk.git_settings.is_none() || rules.at(&folder) > Some(Access::Read) {
        return None;
    }
    Some(profile.needs.hooks.insert(Hooks::new(&folder, &disk.git_hooks)).parameter(&git.own))
}

fn ignore_placeholders(profile: &mut Profile) -> Option<String> {
    let (disk, rules) = (profile.disk, &profile.rules);
    let git = disk.git.as_ref().filter(|git| !disk.is_windows && rules.can_write(&git.own))?;
    let checkout = disk.real(disk.checkout.as_ref()?);
    let users = Vec::from_iter(disk.git_excludes.iter().map(|file| disk.real(file)));
    // The host copies them for commands, so a command must not be able to choose what they are.
    if users.iter().any(|file| rules.at(file) > Some(Access::Read)) {
        return None;
    }
    let kept = rules.kept_folders();
    let is_in_tree = |path: &PathBuf| path.starts_with(&checkout) && !path.starts_with(checkout.join(".git"));
    let paths = rules.paths().map(Path::to_owned).chain(kept).filter(|path| is_in_tree(path) && !rules.can_write(path));
    let (hidden, read_only) = paths.partition(|path| rules.at(path) == Some(Access::Deny));
    let excludes = Excludes { folder: own_caches(disk), checkout, users, read_only, hidden };
    Some(profile.needs.excludes.insert(excludes).parameter(&git.own))
}

fn open_git(profile: &mut Profile, git: &Git) -> Result<(), Failure> {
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
    Ok(())
}

fn open_caches(profile: &mut Profile, env: &Environment, can_hide: bool) -> Result<Vec<(String, PathBuf)>, Failure> {
    let disk = profile.disk;
    let (all, own) = (disk.real(&disk.codex_home.join(CACHES)), own_caches(disk));
    // Cargo's home is the root itself, which no command can swap before we make links in it. A root of its own
    // would cost each command five more mounts.
    profile.open(&own)?;
    profile.needs.folders.push(own.clone());
    if can_hide {
        profile.hide_existing(&all)?;
    }
    for name in CARGO_SETTINGS {
        let target = users_cargo_home(env).join(name);
        if disk.exists(&target) {
            profile.needs.links.push((own.join(name), disk.real(&target)));
        }
    }
    let variables = CACHE_VARIABLES.map(|(variable, name)| (variable.to_owned(), own.join(name)));
    Ok(variables.into_iter().chain([("CARGO_HOME".to_owned(), own.clone())]).collect())
}

/// Apart for each repository, so that no project can read or spoil another's packages.
fn own_caches(disk: &Disk) -> PathBuf {
    let project = disk.git.as_ref().map_or_else(|| disk.real(&disk.cwd), |git| git.common.clone());
    let name = hex::encode(&Sha256::digest(project.as_os_str().as_encoded_bytes())[..8]);
    disk.real(&disk.codex_home.join(CACHES)).join(name)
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
