//! The sandbox that the options or the user's config name, as the start of a profile.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::access::{self, Access, READ_ONLY, WORKSPACE};
use crate::config::Tree;
use crate::options::{Sandbox, ThreadOptions};
use crate::plan::user::UserConfig;

const WORKSPACE_WRITE: &str = "sandbox_workspace_write";

pub enum Base {
    Mode(Sandbox),
    Profile(String),
}

impl Base {
    pub fn of(options: &ThreadOptions, user: &UserConfig) -> Self {
        if let Some(mode) = options.sandbox {
            return Self::Mode(mode);
        }
        let default = if user.trusts_project == Some(true) { Sandbox::WorkspaceWrite } else { Sandbox::ReadOnly };
        match user.values.text(&["default_permissions"]) {
            Some(":danger-full-access") => Self::Mode(Sandbox::DangerFullAccess),
            Some(READ_ONLY) => Self::Mode(Sandbox::ReadOnly),
            Some(profile) => Self::Profile(profile.to_owned()),
            None => {
                let named = user.values.get(&["sandbox_mode"]).and_then(|mode| Sandbox::deserialize(mode).ok());
                Self::Mode(named.filter(|mode| *mode != Sandbox::Development).unwrap_or(default))
            }
        }
    }

    pub fn is(&self, mode: Sandbox) -> bool {
        matches!(self, Self::Mode(own) if *own == mode)
    }

    /// A table for `permissions` that means the same, with the denials of the user's own profile.
    pub fn table(&self, user: &Tree) -> Value {
        let mut table = match self {
            Self::Profile(name) => return json!({ "extends": name, "filesystem": {} }),
            Self::Mode(Sandbox::ReadOnly) => json!({ "extends": READ_ONLY }),
            Self::Mode(mode) => {
                let has_network = *mode == Sandbox::Development || is_on(user, "network_access");
                json!({ "extends": WORKSPACE, "network": { "enabled": has_network } })
            }
        };
        table["filesystem"] = denials(user, self.is(Sandbox::ReadOnly)).into();
        for (switch, place) in [("exclude_slash_tmp", ":slash_tmp"), ("exclude_tmpdir_env_var", ":tmpdir")] {
            if is_on(user, switch) && table["filesystem"].get(place).is_none() {
                table["filesystem"][place] = "read".into();
            }
        }
        table
    }

    /// The folders that may be written beside those in [`Self::table`], as they are spelt.
    pub fn roots(&self, options: &ThreadOptions, user: &Tree) -> Vec<PathBuf> {
        let users = user.list(&[WORKSPACE_WRITE, "writable_roots"]).iter().filter_map(Value::as_str).map(PathBuf::from);
        match self {
            Self::Mode(Sandbox::ReadOnly | Sandbox::DangerFullAccess) => Vec::new(),
            Self::Mode(_) => users.chain(options.writable_roots.clone()).collect(),
            Self::Profile(_) => options.writable_roots.clone(),
        }
    }
}

pub fn is_on(user: &Tree, switch: &str) -> bool {
    user.get(&[WORKSPACE_WRITE, switch]) == Some(&Value::Bool(true))
}

/// The `filesystem` entries by which the selected profile hides paths. With none selected, those of every profile.
pub fn denials(config: &Tree, is_read_only: bool) -> Map<String, Value> {
    let profiles = config.get(&["permissions"]).and_then(Value::as_object).into_iter().flat_map(Map::keys);
    let selected = config.text(&["default_permissions"]);
    let mut denials = Tree::default();
    for name in profiles.filter(|name| selected.is_none_or(|selected| selected == *name)) {
        let profile = access::flatten(&json!({ "extends": name }), config);
        let hides_all = profile.get(&["filesystem", ":root"]).and_then(Access::of) == Some(Access::Deny);
        for (place, grant) in profile.get(&["filesystem"]).and_then(Value::as_object).into_iter().flatten() {
            let is_workspace = [":workspace_roots", ":project_roots", ":slash_tmp", ":tmpdir"].contains(&&**place);
            let kept = |grant: &Value| match Access::of(grant) {
                Some(Access::Deny) => Some(grant.clone()),
                // Without its exceptions, nothing could run under such a profile.
                Some(_) if hides_all && (is_read_only || !is_workspace) => Some(Access::Read.name().into()),
                Some(_) => None,
                None => Some(grant.clone()),
            };
            match grant.as_object() {
                Some(scoped) => {
                    for (below, grant) in scoped.iter().filter_map(|(below, grant)| Some((below, kept(grant)?))) {
                        denials.set(&[place, below], grant);
                    }
                }
                None => denials.set(&[place], kept(grant)),
            }
        }
    }
    denials.0
}
