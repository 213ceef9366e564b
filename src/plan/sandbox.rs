//! Turns `sandbox`, `writableRoots` and `protectedPaths` into a sandbox mode or a permission profile.

use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Settings;
use super::access::{Access, Rules, WORKSPACE};
use super::user::UserConfig;
use crate::config::Tree;
use crate::event::Failure;
use crate::options::{Sandbox, ThreadOptions};

const PROFILE: &str = "codex-host";
const MOST_LINKS: usize = 40;
const WORKSPACE_WRITE: &str = "sandbox_workspace_write";

/// What Codex would run the thread under.
enum Base {
    Mode(Sandbox),
    Profile(String),
}

impl Settings {
    pub(super) fn confine(&mut self, options: &ThreadOptions, user: &UserConfig) -> Result<(), Failure> {
        self.sandbox = options.sandbox;
        if options.writable_roots.is_empty() && options.protected_paths.is_empty() {
            return Ok(());
        }
        let users_roots = user.values.list(&[WORKSPACE_WRITE, "writable_roots"]).iter().filter_map(Value::as_str);
        let base = self.base(user);
        let users_roots = users_roots.filter(|_| matches!(base, Base::Mode(_))).map(|root| self.expand_home(root));
        let roots: Vec<_> =
            users_roots.chain(options.writable_roots.clone()).map(|root| self.real_path(&root)).collect();
        let protected: Vec<_> = options.protected_paths.iter().map(|path| self.written_path(path)).collect();

        let parent = match base {
            Base::Mode(Sandbox::DangerFullAccess) if !protected.is_empty() => {
                return Err(Failure::config(
                    "protectedPaths needs a sandbox, and this turn has full access. Set sandbox to \"workspace-write\".",
                ));
            }
            Base::Mode(Sandbox::WorkspaceWrite) if !protected.is_empty() => WORKSPACE,
            Base::Profile(ref name) => name,
            Base::Mode(mode) => {
                self.config
                    .set(&[WORKSPACE_WRITE, "writable_roots"], Vec::from_iter(roots.iter().map(|root| key(root))));
                // The paths are only safe if Codex agrees that the turn is read-only.
                self.sandbox = self.sandbox.or((!protected.is_empty()).then_some(mode));
                return Ok(());
            }
        };

        let filesystem: Map<_, _> = roots.iter().map(|root| (key(root), "write".into())).collect();
        let mut profile = json!({ "extends": parent, "filesystem": filesystem });
        if matches!(base, Base::Mode(_)) {
            let is_on = |name| user.values.get(&[WORKSPACE_WRITE, name]) == Some(&Value::Bool(true));
            profile["network"] = json!({ "enabled": is_on("network_access") });
            for (switch, place) in [("exclude_slash_tmp", ":slash_tmp"), ("exclude_tmpdir_env_var", ":tmpdir")] {
                if is_on(switch) {
                    profile["filesystem"][place] = "read".into();
                }
            }
        }
        let rules = Rules::of(&profile, self, user);
        protect(&protected, &rules, &mut profile["filesystem"])?;
        // Any sandbox mode beside it would silently discard the profile.
        self.sandbox = None;
        self.config.0.shift_remove("sandbox_mode");
        self.config.set(&["permissions", PROFILE], profile);
        self.config.set(&["default_permissions"], PROFILE);
        Ok(())
    }

    /// A server that starts a thread which may write marks its project as trusted in config.toml, and then runs
    /// that project's MCP servers. So the thread starts read-only, and its first turn brings these parameters.
    pub(super) fn sandbox_for_first_turn(&self, user: &UserConfig) -> Option<(&'static str, Value)> {
        let setting = |name| self.config.get(&[WORKSPACE_WRITE, name]).or(user.values.get(&[WORKSPACE_WRITE, name]));
        let is_on = |name| setting(name) == Some(&Value::Bool(true));
        let policy = match self.base(user) {
            _ if user.trusts_project.is_some() => return None,
            Base::Mode(Sandbox::ReadOnly) => return None,
            Base::Profile(name) => return Some(("permissions", name.into())),
            Base::Mode(Sandbox::DangerFullAccess) => json!({ "type": "dangerFullAccess" }),
            Base::Mode(Sandbox::WorkspaceWrite) => {
                let roots =
                    setting("writable_roots").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
                json!({
                    "type": "workspaceWrite",
                    "writableRoots": Vec::from_iter(roots.map(|root| key(&self.real_path(&self.expand_home(root))))),
                    "networkAccess": is_on("network_access"),
                    "excludeTmpdirEnvVar": is_on("exclude_tmpdir_env_var"),
                    "excludeSlashTmp": is_on("exclude_slash_tmp"),
                })
            }
        };
        Some(("sandboxPolicy", policy))
    }

    pub fn has_full_access(&self, user: &UserConfig) -> bool {
        matches!(self.base(user), Base::Mode(Sandbox::DangerFullAccess))
    }

    /// The highest layer that names a mode or a profile decides. Within a layer, the profile wins.
    fn base(&self, user: &UserConfig) -> Base {
        let named_by = |layer: &Tree| match layer.text(&["default_permissions"]) {
            Some(":danger-full-access") => Some(Base::Mode(Sandbox::DangerFullAccess)),
            Some(":read-only") => Some(Base::Mode(Sandbox::ReadOnly)),
            Some(profile) => Some(Base::Profile(profile.to_owned())),
            None => Sandbox::deserialize(layer.get(&["sandbox_mode"])?).ok().map(Base::Mode),
        };
        let named = || [&self.config, &user.values].into_iter().find_map(named_by);
        let default = if user.trusts_project == Some(true) { Sandbox::WorkspaceWrite } else { Sandbox::ReadOnly };
        self.sandbox.map(Base::Mode).or_else(named).unwrap_or(Base::Mode(default))
    }

    /// What `~` means.
    pub fn user_home(&self) -> Option<&Path> {
        ["HOME", "USERPROFILE"].into_iter().find_map(|name| self.env.filled(name)).map(Path::new)
    }

    pub(super) fn expand_home(&self, path: &str) -> PathBuf {
        let expanded = path.strip_prefix("~/").or((path == "~").then_some("")).zip(self.user_home());
        expanded.map_or_else(|| path.into(), |(rest, home)| home.join(rest))
    }

    /// Where a write to `path` lands, also through a link to something that does not exist yet.
    fn written_path(&self, path: &Path) -> PathBuf {
        let follow = |path: &PathBuf| {
            let (link, target) = path.ancestors().find_map(|link| Some((link, link.read_link().ok()?)))?;
            Some(self.real_path(&link.with_file_name(target).join(path.strip_prefix(link).ok()?)))
        };
        std::iter::successors(Some(self.real_path(path)), follow).take(MOST_LINKS).last().unwrap_or_default()
    }

    /// Resolves symlinks as far as the path exists.
    pub(super) fn real_path(&self, path: &Path) -> PathBuf {
        let mut real = PathBuf::new();
        for component in self.cwd.join(path).components() {
            match component {
                Component::ParentDir => drop(real.pop()),
                Component::Normal(name) => {
                    real.push(name);
                    real = dunce::canonicalize(&real).unwrap_or(real);
                }
                _ => real.push(component),
            }
        }
        real
    }
}

fn protect(protected: &[PathBuf], rules: &Rules, filesystem: &mut Value) -> Result<(), Failure> {
    if let Some(pattern) = protected.iter().map(|path| key(path)).find(|path| path.contains(['*', '?', '[', ']'])) {
        return Err(Failure::config(format!(
            "{pattern} cannot be protected, as Codex takes *, ?, [ and ] for a pattern. Name a file or a folder without them."
        )));
    }
    let is_protected = |path: &Path| protected.iter().any(|above| path.starts_with(above));
    let can_be_renamed = |folder: &&Path| {
        rules.at(folder) == Some(Access::Write)
            && !is_protected(folder)
            && !rules.writable_roots().any(|root| root == *folder)
    };
    // An entry makes a folder a mount point, which cannot be renamed.
    for folder in protected.iter().flat_map(|path| path.ancestors()).filter(can_be_renamed) {
        std::fs::create_dir_all(folder).map_err(|error| {
            Failure::config(format!("{}, which holds a protected path, cannot be made: {error}", folder.display()))
        })?;
        filesystem[key(folder)] = "write".into();
    }
    // Where nothing can be written anyway an entry does harm: it opens a denied path, and for a missing file the
    // sandbox fails to make its placeholder.
    let is_open = |path: &&Path| rules.at(path) == Some(Access::Write) && !path.parent().is_some_and(is_protected);
    let roots_inside = rules.writable_roots().filter(|root| is_protected(root));
    for path in protected.iter().map(PathBuf::as_path).filter(is_open).chain(roots_inside) {
        filesystem[key(path)] = "read".into();
    }
    Ok(())
}

fn key(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
