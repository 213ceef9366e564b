//! Turns `sandbox`, `writableRoots` and `protectedPaths` into a sandbox mode or a permission profile.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Facts;
use super::access::{self, Access, Rules, WORKSPACE};
use super::draft::Draft;
use super::user::UserConfig;
use crate::event::Failure;
use crate::options::{Sandbox, ThreadOptions};
use crate::process::Environment;
use crate::protocol::TurnSandbox;

const PROFILE: &str = "codex-host";
const WORKSPACE_WRITE: &str = "sandbox_workspace_write";

pub struct Confinement {
    /// None when a profile or the user's config decides.
    pub mode: Option<Sandbox>,
    pub has_full_access: bool,
    /// A server that starts a thread which may write marks its project as trusted in config.toml, and then runs
    /// that project's MCP servers. So the thread starts read-only, and its first turn brings this.
    pub first_turn: TurnSandbox,
}

/// What Codex would run the thread under.
enum Base {
    Mode(Sandbox),
    Profile(String),
}

impl Base {
    fn of(options: &ThreadOptions, user: &UserConfig) -> Self {
        if let Some(mode) = options.sandbox {
            return Self::Mode(mode);
        }
        let default = if user.trusts_project == Some(true) { Sandbox::WorkspaceWrite } else { Sandbox::ReadOnly };
        match user.values.text(&["default_permissions"]) {
            Some(":danger-full-access") => Self::Mode(Sandbox::DangerFullAccess),
            Some(":read-only") => Self::Mode(Sandbox::ReadOnly),
            Some(profile) => Self::Profile(profile.to_owned()),
            None => {
                let named = user.values.get(&["sandbox_mode"]).and_then(|mode| Sandbox::deserialize(mode).ok());
                Self::Mode(named.unwrap_or(default))
            }
        }
    }
}

/// Every path whose real place [`confine`] may need.
pub fn named_paths(options: &ThreadOptions, user: &UserConfig, env: &Environment) -> Vec<PathBuf> {
    let mut paths: Vec<_> = users_roots(user).chain(options.writable_roots.clone()).collect();
    if !options.protected_paths.is_empty() {
        let parent = match Base::of(options, user) {
            Base::Profile(name) => name,
            Base::Mode(_) => WORKSPACE.to_owned(),
        };
        let entries = access::entries(&json!({ "extends": parent }), &user.values, env);
        paths.extend(entries.into_iter().map(|(path, _)| path).chain(options.protected_paths.clone()));
    }
    paths
}

/// Also gives the folders that must exist.
pub fn confine(
    draft: &mut Draft,
    facts: &Facts,
    options: &ThreadOptions,
) -> Result<(Confinement, Vec<PathBuf>), Failure> {
    let Facts { user, disk, .. } = facts;
    let base = Base::of(options, user);
    let users_roots = users_roots(user).filter(|_| matches!(base, Base::Mode(_)));
    let roots: Vec<_> = users_roots.chain(options.writable_roots.clone()).map(|root| key(&disk.real(&root))).collect();
    let protected: Vec<_> = options.protected_paths.iter().map(|path| disk.real(path)).collect();
    let is_untouched = options.writable_roots.is_empty() && protected.is_empty();

    let parent = match &base {
        _ if is_untouched => return Ok((Confinement::new(options.sandbox, base, roots, user), Vec::new())),
        Base::Mode(Sandbox::DangerFullAccess) if !protected.is_empty() => {
            return Err(Failure::config(
                "protectedPaths needs a sandbox, and this turn has full access. Set sandbox to \"workspace-write\".",
            ));
        }
        Base::Mode(Sandbox::WorkspaceWrite) if !protected.is_empty() => WORKSPACE,
        Base::Profile(name) => name,
        Base::Mode(mode) => {
            draft.config.set(&[WORKSPACE_WRITE, "writable_roots"], roots.clone());
            // The paths are only safe if Codex agrees that the turn is read-only.
            let mode = options.sandbox.or((!protected.is_empty()).then_some(*mode));
            return Ok((Confinement::new(mode, base, roots, user), Vec::new()));
        }
    };

    let filesystem: Map<_, _> = roots.into_iter().map(|root| (root, "write".into())).collect();
    let mut profile = json!({ "extends": parent, "filesystem": filesystem });
    if matches!(base, Base::Mode(_)) {
        profile["network"] = json!({ "enabled": is_on(user, "network_access") });
        for (switch, place) in [("exclude_slash_tmp", ":slash_tmp"), ("exclude_tmpdir_env_var", ":tmpdir")] {
            if is_on(user, switch) {
                profile["filesystem"][place] = "read".into();
            }
        }
    }
    let rules = Rules::new(access::entries(&profile, &user.values, &draft.env), disk);
    let folders = protect(&protected, &rules, &mut profile["filesystem"])?;
    if user.values.get(&["permissions", PROFILE]).is_some() {
        return Err(Failure::config(format!("The permission profile {PROFILE:?} is reserved. Rename it.")));
    }
    // Any sandbox mode beside it would silently discard the profile.
    draft.config.0.shift_remove("sandbox_mode");
    draft.config.set(&["permissions", PROFILE], profile);
    draft.config.set(&["default_permissions"], PROFILE);
    Ok((Confinement::new(None, Base::Profile(PROFILE.to_owned()), Vec::new(), user), folders))
}

impl Confinement {
    fn new(mode: Option<Sandbox>, base: Base, roots: Vec<String>, user: &UserConfig) -> Self {
        let has_full_access = matches!(base, Base::Mode(Sandbox::DangerFullAccess));
        let policy = |policy| TurnSandbox { sandbox_policy: Some(policy), permissions: None };
        let first_turn = match base {
            _ if user.trusts_project.is_some() => TurnSandbox::default(),
            Base::Mode(Sandbox::ReadOnly) => TurnSandbox::default(),
            Base::Profile(name) => TurnSandbox { sandbox_policy: None, permissions: Some(name) },
            Base::Mode(Sandbox::DangerFullAccess) => policy(json!({ "type": "dangerFullAccess" })),
            Base::Mode(Sandbox::WorkspaceWrite) => policy(json!({
                "type": "workspaceWrite",
                "writableRoots": roots,
                "networkAccess": is_on(user, "network_access"),
                "excludeTmpdirEnvVar": is_on(user, "exclude_tmpdir_env_var"),
                "excludeSlashTmp": is_on(user, "exclude_slash_tmp"),
            })),
        };
        Self { mode, has_full_access, first_turn }
    }
}

fn users_roots(user: &UserConfig) -> impl Iterator<Item = PathBuf> {
    user.values.list(&[WORKSPACE_WRITE, "writable_roots"]).iter().filter_map(Value::as_str).map(PathBuf::from)
}

fn is_on(user: &UserConfig, switch: &str) -> bool {
    user.values.get(&[WORKSPACE_WRITE, switch]) == Some(&Value::Bool(true))
}

/// Gives the folders that must exist.
fn protect(protected: &[PathBuf], rules: &Rules, filesystem: &mut Value) -> Result<Vec<PathBuf>, Failure> {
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
    let folders: Vec<_> =
        protected.iter().flat_map(|path| path.ancestors()).filter(can_be_renamed).map(Path::to_owned).collect();
    // An entry makes a folder a mount point, which cannot be renamed.
    for folder in &folders {
        filesystem[key(folder)] = "write".into();
    }
    // Where nothing can be written anyway an entry does harm: it opens a denied path, and for a missing file the
    // sandbox fails to make its placeholder.
    let is_open = |path: &&Path| rules.at(path) == Some(Access::Write) && !path.parent().is_some_and(is_protected);
    let roots_inside = rules.writable_roots().filter(|root| is_protected(root));
    for path in protected.iter().map(PathBuf::as_path).filter(is_open).chain(roots_inside) {
        filesystem[key(path)] = "read".into();
    }
    Ok(folders)
}

fn key(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
