//! Finds a checkout's git folders, and the files from which git takes what to run.
//!
//! It reads them itself: the `git` on PATH could be one that a command has put there.

use std::path::{Path, PathBuf};

use crate::executor::FileSystem;
use crate::process::Environment;

const MOST_CONFIGS: usize = 64;

#[derive(Clone, Default)]
pub struct Git {
    /// Holds this checkout's index and HEAD.
    pub own: PathBuf,
    /// Holds the objects, refs, config and hooks. It differs from `own` in a linked worktree.
    pub common: PathBuf,
    files: FileSystem,
}

pub struct Settings {
    /// The config files and hooks that git uses, wherever they are.
    pub paths: Vec<PathBuf>,
    pub hook_names: Vec<String>,
}

impl Git {
    /// A `.git` file can name any repository, so it counts only if that repository names this checkout too.
    pub fn find(files: &FileSystem, checkout: &Path) -> Option<Self> {
        let (read, real) = (|path: &Path| files.text(path), |path: &Path| files.canonicalize(path));
        let entry = checkout.join(".git");
        if files.read_link(&entry).is_none() && files.is_dir(&entry) {
            let own = real(&entry).filter(|own| files.exists(&own.join("HEAD")))?;
            return Some(Self { common: own.clone(), own, files: files.clone() });
        }
        let own = real(&checkout.join(read(&entry)?.strip_prefix("gitdir:")?.trim()))?;
        if let Some(back) = read(&own.join("gitdir")) {
            let common = own.parent().filter(|folder| folder.ends_with("worktrees"))?.parent()?.to_owned();
            return (real(&own.join(back.trim())) == real(&entry)).then_some(Self {
                own,
                common,
                files: files.clone(),
            });
        }
        let config = read(&own.join("config"))?;
        let is_submodule = values(&config, "core", "worktree").any(|back| real(&own.join(back)) == real(checkout));
        is_submodule.then(|| Self { common: own.clone(), own, files: files.clone() })
    }

    /// Whether a command could swap the hooks or the config for its own. Only a link's target can be protected.
    pub fn has_linked_settings(&self) -> bool {
        ["hooks", "config"].iter().any(|name| self.files.read_link(&self.common.join(name)).is_some())
    }

    pub fn settings(&self, checkout: &Path, user_home: Option<&Path>, env: &Environment) -> Settings {
        let expand = |base: &Path, path: &str| expand(base, path, user_home);
        let mut configs = vec![self.common.join("config"), "/etc/gitconfig".into()];
        configs.extend(user_home.iter().flat_map(|home| [home.join(".gitconfig"), home.join(".config/git/config")]));
        configs.extend(env.filled("XDG_CONFIG_HOME").map(|folder| Path::new(folder).join("git/config")));
        configs.extend(env.filled("GIT_CONFIG_GLOBAL").map(PathBuf::from));
        configs.retain(|path| self.files.exists(path));

        let mut hook_folders = vec![self.common.join("hooks")];
        let mut programs = Vec::new();
        for index in 0..MOST_CONFIGS {
            let Some(path) = configs.get(index).cloned() else { break };
            let (text, folder) = (self.files.text(&path).unwrap_or_default(), path.parent().unwrap_or(checkout));
            configs.extend(values(&text, "include", "path").map(|included| expand(folder, included)));
            if values(&text, "extensions", "worktreeConfig").next().is_some() {
                configs.extend([&self.own, &self.common].map(|folder| folder.join("config.worktree")));
            }
            hook_folders.extend(values(&text, "core", "hooksPath").map(|hooks| expand(checkout, hooks)));
            let monitors = values(&text, "core", "fsmonitor").map(|program| expand(checkout, program));
            programs.extend(monitors.filter(|program| self.files.exists(program)));
        }
        let mut hook_names = Vec::new();
        for folder in hook_folders {
            let hooks = self.files.list(&folder);
            let names = hooks.iter().filter_map(|hook| hook.file_name()?.to_str());
            hook_names.extend(names.filter(|name| !name.contains('.')).map(str::to_owned));
            programs.extend(hooks.into_iter().filter(|hook| self.files.read_link(hook).is_some()));
            // Husky's hooks in `.husky/_` only run the scripts above them.
            programs.push(if folder.ends_with(".husky/_") { folder.with_file_name("") } else { folder });
        }
        // git goes into each submodule, and follows its `.git` file to a config.
        let modules = self.files.text(&checkout.join(".gitmodules")).unwrap_or_default();
        let submodules = values(&modules, "submodule", "path").map(|path| checkout.join(path).join(".git"));
        let paths = configs.into_iter().chain(programs).chain(submodules.filter(|path| self.files.exists(path)));
        Settings { paths: paths.collect(), hook_names }
    }

    /// What `core.excludesFile` names. An include's condition is not weighed, so there can be several.
    pub fn excludes(&self, checkout: &Path, user_home: Option<&Path>, env: &Environment) -> Vec<PathBuf> {
        let xdg = env.filled("XDG_CONFIG_HOME").map(PathBuf::from).or(user_home.map(|home| home.join(".config")));
        let in_xdg = |name: &str| xdg.as_ref().map(|folder| folder.join(name));
        let global = match env.filled("GIT_CONFIG_GLOBAL") {
            Some(path) => [Some(path.into()), None],
            None => [user_home.map(|home| home.join(".gitconfig")), in_xdg("git/config")],
        };
        let local = [self.own.join("config.worktree"), self.common.join("config")];
        for strongest in local.into_iter().chain(global.into_iter().flatten()).chain(["/etc/gitconfig".into()]) {
            let (mut configs, mut files) = (vec![strongest], Vec::new());
            for index in 0..MOST_CONFIGS {
                let Some(path) = configs.get(index).cloned() else { break };
                let (text, folder) = (self.files.text(&path).unwrap_or_default(), path.parent().unwrap_or(checkout));
                configs.extend(values(&text, "include", "path").map(|included| expand(folder, included, user_home)));
                files
                    .extend(values(&text, "core", "excludesFile").last().map(|file| expand(checkout, file, user_home)));
            }
            if !files.is_empty() {
                return files;
            }
        }
        Vec::from_iter(in_xdg("git/ignore"))
    }

    /// Those of the relative `paths` at or below which the index has a file. It misses some in a compressed index.
    pub fn tracked(&self, mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
        if paths.is_empty() {
            return paths;
        }
        let index = self.files.parts_with(&self.own.join("index"), &paths);
        // Each name ends in a zero. Before it stands its length in two bytes, of which the first is then zero too.
        let names = index.split(|byte| *byte == 0).filter_map(|part| {
            let (length, name) = part.split_first()?;
            str::from_utf8(name).ok().filter(|name| name.len() == usize::from(*length))
        });
        let names = Vec::from_iter(names.map(Path::new));
        paths.retain(|path| !path.as_os_str().is_empty() && names.iter().any(|name| name.starts_with(path)));
        paths
    }
}

fn expand(base: &Path, path: &str, user_home: Option<&Path>) -> PathBuf {
    match (path.strip_prefix("~/"), user_home) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => base.join(path),
    }
}

/// The values of `key` in the sections of a git config whose names start with `section`.
fn values<'a>(config: &'a str, section: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let mut is_inside = false;
    config.trim_start_matches('\u{feff}').lines().filter_map(move |line| {
        let mut line = line.trim();
        if let Some((header, rest)) = line.strip_prefix('[').and_then(|line| line.rsplit_once(']')) {
            is_inside = header.to_lowercase().starts_with(section);
            line = rest;
        }
        let (name, value) = line.split_once('=').filter(|_| is_inside)?;
        let value = match value.trim().strip_prefix('"') {
            Some(quoted) => quoted.split('"').next()?,
            None => value.split(['#', ';']).next()?.trim(),
        };
        (name.trim().eq_ignore_ascii_case(key) && !value.is_empty()).then_some(value)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_read_in_any_usual_spelling() {
        let config = "[Core]\r\n\thookspath = a # why\r\n[user]\n hooksPath = no\n[core] hooksPath = \"b; c\"\n";
        assert_eq!(Vec::from_iter(super::values(config, "core", "hooksPath")), ["a", "b; c"]);
    }
}
