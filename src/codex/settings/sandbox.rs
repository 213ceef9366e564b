//! Turns `sandbox`, `writableRoots` and `protectedPaths` into a sandbox mode or a permission profile.

use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Settings;
use super::user::UserConfig;
use crate::codex::options::{Sandbox, ThreadOptions};
use crate::event::Failure;

const PROFILE: &str = "codex-host";
const WORKSPACE_WRITE: &str = "sandbox_workspace_write";

/// Codex keeps these read-only inside every writable root.
const READ_ONLY_FOLDERS: [&str; 3] = [".git", ".codex", ".agents"];

/// What the thread would run under without our paths.
enum Base<'a> {
    Mode(Sandbox),
    Profile(&'a str),
}

impl Settings {
    pub(super) fn confine(&mut self, options: &ThreadOptions, user: &UserConfig) -> Result<(), Failure> {
        self.sandbox = options.sandbox;
        if options.writable_roots.is_empty() && options.protected_paths.is_empty() {
            return Ok(());
        }
        let users_roots = user.values.list(&[WORKSPACE_WRITE, "writable_roots"]).iter().filter_map(Value::as_str);
        let base = base(options, user);
        let users_roots = users_roots.filter(|_| matches!(base, Base::Mode(_))).map(|root| self.expand_home(root));
        let mut roots: Vec<_> =
            users_roots.chain(options.writable_roots.clone()).map(|root| self.real_path(&root)).collect();
        let protected: Vec<_> = options.protected_paths.iter().map(|path| self.real_path(path)).collect();

        let parent = match base {
            Base::Mode(Sandbox::DangerFullAccess) if !protected.is_empty() => {
                return Err(Failure::config(
                    "protectedPaths needs a sandbox, and this turn has full access. Set sandbox to \"workspace-write\".",
                ));
            }
            Base::Mode(Sandbox::WorkspaceWrite) if !protected.is_empty() => ":workspace",
            Base::Profile(name) => name,
            Base::Mode(mode) => {
                self.config.set(&[WORKSPACE_WRITE, "writable_roots"], json!(roots));
                // The paths are only safe if Codex agrees that the turn is read-only.
                self.sandbox = self.sandbox.or((!protected.is_empty()).then_some(mode));
                return Ok(());
            }
        };

        let mut filesystem: Map<_, _> = roots.iter().map(|root| entry(root, "write")).collect();
        let is_workspace = extends_workspace(parent, user);
        if is_workspace {
            let temporary =
                ["/tmp"].into_iter().chain(self.env.filled("TMPDIR")).map(|path| self.real_path(Path::new(path)));
            roots.extend(temporary.chain([self.real_path(&self.cwd)]));
        }
        for path in &protected {
            // Each folder above it becomes a mount point, which cannot be renamed.
            let folders = path.ancestors().skip(1).filter(|folder| is_writable(folder, &roots, &protected));
            for folder in folders {
                std::fs::create_dir_all(folder).map_err(|error| {
                    Failure::config(format!(
                        "{}, which holds a protected path, cannot be made: {error}",
                        folder.display()
                    ))
                })?;
                filesystem.extend([entry(folder, "write")]);
            }
        }
        filesystem.retain(|root, _| !protected.iter().any(|path| Path::new(root).starts_with(path)));
        filesystem.extend(protected.iter().map(|path| entry(path, "read")));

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
        // Any sandbox mode beside it would silently discard the profile.
        self.sandbox = None;
        self.config.0.shift_remove("sandbox_mode");
        self.config.set(&["permissions", PROFILE], profile);
        self.config.set(&["default_permissions"], PROFILE);
        Ok(())
    }

    fn expand_home(&self, path: &str) -> PathBuf {
        let expanded = path.strip_prefix("~/").zip(self.env.filled("HOME"));
        expanded.map_or_else(|| path.into(), |(rest, home)| Path::new(home).join(rest))
    }

    /// Resolves symlinks as far as the path exists.
    fn real_path(&self, path: &Path) -> PathBuf {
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

fn base<'a>(options: &ThreadOptions, user: &'a UserConfig) -> Base<'a> {
    let users_mode = user.values.get(&["sandbox_mode"]).and_then(|mode| Sandbox::deserialize(mode).ok());
    match (options.sandbox, user.values.text(&["default_permissions"]), users_mode) {
        (Some(mode), ..) | (_, None, Some(mode)) => Base::Mode(mode),
        (_, Some(":danger-full-access"), _) => Base::Mode(Sandbox::DangerFullAccess),
        (_, Some(":read-only"), _) => Base::Mode(Sandbox::ReadOnly),
        (_, Some(profile), _) => Base::Profile(profile),
        _ if user.trusts_project => Base::Mode(Sandbox::WorkspaceWrite),
        _ => Base::Mode(Sandbox::ReadOnly),
    }
}

fn extends_workspace(profile: &str, user: &UserConfig) -> bool {
    let lineage = std::iter::successors(Some(profile), |name| user.values.text(&["permissions", name, "extends"]));
    lineage.take(32).any(|name| name == ":workspace")
}

/// Whether the sandbox lets commands write strictly inside a root at `folder`, so that saying so grants nothing.
fn is_writable(folder: &Path, roots: &[PathBuf], protected: &[PathBuf]) -> bool {
    let is_open = |name: Component| !READ_ONLY_FOLDERS.iter().any(|closed| name.as_os_str() == *closed);
    let is_inside =
        |root: &PathBuf| folder.strip_prefix(root).is_ok_and(|rest| rest.components().next().is_some_and(is_open));
    let is_closed =
        |root: &PathBuf| folder.strip_prefix(root).is_ok_and(|rest| !rest.components().take(1).all(is_open));
    roots.iter().any(is_inside)
        && !roots.iter().any(is_closed)
        && !protected.iter().any(|path| folder.starts_with(path))
}

fn entry(path: &Path, access: &str) -> (String, Value) {
    (path.to_string_lossy().into_owned(), access.into())
}
