//! Turns the sandbox options into a permission profile that binds, whatever the user's config says.

mod access;
mod base;
mod development;
mod home;
mod profile;
mod project_docs;

use std::path::{Path, PathBuf};

use access::{Access, Rules};
use base::Base;
use profile::Profile;
use serde_json::json;

use super::Facts;
use super::disk::{Disk, Needs};
use super::draft::{Draft, SHELL};
use super::user::UserConfig;
use crate::event::Failure;
use crate::options::{Sandbox, ThreadOptions};
use crate::process::Environment;
use crate::protocol::TurnSandbox;

/// Codex records a thread's profile by name, so a later turn can tell that it had paths to keep.
pub const PROFILE_WITH_PATHS: &str = "codex-host";
const PROFILE: &str = "codex-host-sandbox";

#[derive(Default)]
pub struct Confinement {
    /// None when a profile or the user's config decides.
    pub mode: Option<Sandbox>,
    /// Ours, if the host has named a sandbox.
    pub profile: Option<&'static str>,
    /// Whether the host has named any sandbox option.
    pub is_named: bool,
    /// The mode that Codex takes it for.
    pub kind: Option<Sandbox>,
    pub abilities: Abilities,
    /// A server that starts a thread which may write marks its project as trusted in config.toml, and then runs
    /// that project's MCP servers. So the thread starts read-only, and its first turn brings this.
    pub first_turn: TurnSandbox,
    pub needs: Needs,
    pub paths: Vec<PathBuf>,
    pub writable_roots: Vec<PathBuf>,
    /// None with full access.
    rules: Option<Rules>,
}

impl Confinement {
    pub fn denies(&self, real_path: &Path) -> bool {
        self.rules.as_ref().is_some_and(|rules| rules.at(real_path) == Some(Access::Deny))
    }
}

/// What commands can do.
#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Abilities {
    pub write: bool,
    /// None outside a git repository.
    pub commit: Option<bool>,
    pub network: bool,
}

/// Looks up all that [`confine`] needs to know of the disk. Blocks.
pub fn survey(disk: &mut Disk, options: &ThreadOptions, user: &UserConfig, env: &Environment) {
    let base = Base::of(options, user);
    let entries = access::entries(&access::flatten(&base.table(&user.values), &user.values), env);
    disk.resolve(entries.into_iter().map(|(path, _)| path).chain(base.roots(options, &user.values)));
    disk.resolve([disk.cwd.clone()]);
    if !is_named(options) || base.is(Sandbox::DangerFullAccess) {
        return;
    }
    disk.list_codex_home();
    if disk.is_windows {
        disk.find_rules();
    }
    disk.find_checkout_marker();
    disk.find_project_docs(&project_docs::names(&user.values));
    disk.resolve(home::secrets(disk, &user.values, env).into_iter().chain([disk.codex_home.clone()]));
    disk.resolve(options.protected_paths.iter().chain(&options.hidden_paths).cloned());
    disk.find_tracked(&options.hidden_paths);
    if base.is(Sandbox::Development) {
        disk.read_git_settings(env);
        disk.resolve(development::named_paths(disk, env));
    }
}

pub fn confine(draft: &mut Draft, facts: &Facts, options: &ThreadOptions) -> Result<Confinement, Failure> {
    let Facts { user, disk, .. } = facts;
    // A reviewer would let commands out of the sandbox.
    draft.require(&["approvals_reviewer"], "user", "no model may approve in the host's place")?;
    let base = Base::of(options, user);
    let mut is_trust_open = user.trusts_project.is_none();
    // Trust in a folder that is not here loads nothing. A read-only start would read the far AGENTS.md twice.
    if is_trust_open && is_named(options) && facts.remote.as_ref().is_some_and(|remote| remote.is_only_there) {
        draft.config.set(&["projects", &disk.cwd.to_string_lossy(), "trust_level"], "trusted");
        is_trust_open = false;
    }
    if base.is(Sandbox::DangerFullAccess) {
        check_needs_no_sandbox(facts, options)?;
        let policy = is_trust_open.then(|| json!({ "type": "dangerFullAccess" }));
        return Ok(Confinement {
            mode: Some(Sandbox::DangerFullAccess).filter(|_| is_named(options) || options.thread_id.is_some()),
            is_named: is_named(options),
            kind: Some(Sandbox::DangerFullAccess),
            abilities: Abilities { write: true, commit: disk.checkout.as_ref().map(|_| true), network: true },
            first_turn: TurnSandbox { sandbox_policy: policy, permissions: None },
            ..Confinement::default()
        });
    }

    let mut table = base.table(&user.values);
    if let Some(has_network) = options.network {
        table["network"]["enabled"] = has_network.into();
    }
    let mut profile = Profile::new(table, &user.values, facts.commands_env(&draft.env), disk);
    let roots: Vec<_> = base.roots(options, &user.values).iter().map(|root| disk.real(root)).collect();
    let mut confinement = Confinement { is_named: is_named(options), ..Confinement::default() };
    if confinement.is_named {
        bind(draft, facts, options, &roots, &mut profile)?;
        let has_paths = !options.protected_paths.is_empty() || !options.hidden_paths.is_empty();
        let name = if has_paths { PROFILE_WITH_PATHS } else { PROFILE };
        if user.values.get(&["permissions", name]).is_some() {
            return Err(Failure::config(format!("The permission profile {name:?} is reserved. Rename it.")));
        }
        // Any sandbox mode beside it would silently discard the profile.
        draft.config.0.shift_remove("sandbox_mode");
        draft.config.set(&["permissions", name], profile.table.clone());
        draft.config.set(&["default_permissions"], name);
        confinement.profile = Some(name);
        confinement.first_turn.permissions = Some(name.to_owned());
    } else {
        for root in &roots {
            profile.rules.set(root, Access::Write);
        }
        leave_to_user(draft, facts, options, base, &roots, &mut confinement);
    }

    let Profile { rules, mut needs, has_network, .. } = profile;
    needs.places.folders = rules.kept_folders().collect();
    let can_write = rules.writable_roots().next().is_some();
    if !can_write || !is_trust_open {
        confinement.first_turn = TurnSandbox::default();
    }
    let can_commit = disk.git.as_ref().is_some_and(|git| rules.can_write(&git.own) && rules.can_write(&git.common));
    Ok(Confinement {
        kind: Some(if can_write { Sandbox::WorkspaceWrite } else { Sandbox::ReadOnly }),
        abilities: Abilities {
            write: rules.can_write(&disk.real(&disk.cwd)),
            commit: disk.checkout.as_ref().map(|_| can_commit),
            network: has_network,
        },
        needs,
        writable_roots: rules.writable_roots().map(Path::to_owned).collect(),
        paths: rules.paths().map(Path::to_owned).chain([disk.real(&disk.cwd)]).collect(),
        rules: Some(rules),
        ..confinement
    })
}

pub fn is_named(options: &ThreadOptions) -> bool {
    let lists = [&options.writable_roots, &options.protected_paths, &options.hidden_paths];
    options.sandbox.is_some() || options.network.is_some() || lists.iter().any(|paths| !paths.is_empty())
}

fn check_needs_no_sandbox(facts: &Facts, options: &ThreadOptions) -> Result<(), Failure> {
    let needs = [
        ("protectedPaths", !options.protected_paths.is_empty()),
        ("hiddenPaths", !options.hidden_paths.is_empty()),
        ("network: false", options.network == Some(false)),
        ("A deny entry in config.permissions", !base::denials(&facts.given, false).is_empty()),
    ];
    match needs.iter().find(|(_, is_given)| *is_given) {
        Some((option, _)) => Err(Failure::config(format!(
            "{option} needs a sandbox, and this turn has full access. Set sandbox to \"workspace-write\"."
        ))),
        None => Ok(()),
    }
}

/// Any denial in a profile also keeps a command in the sandbox that one of the user's rules allows.
fn bind(
    draft: &mut Draft,
    facts: &Facts,
    options: &ThreadOptions,
    roots: &[PathBuf],
    profile: &mut Profile,
) -> Result<(), Failure> {
    let Facts { user, disk, .. } = facts;
    draft.require(&["features", "exec_permission_approvals"], false, "it lets a command widen its own sandbox")?;
    let can_hide = !disk.is_windows || enable_windows_sandbox(draft, facts, options)?;
    for root in roots {
        profile.open(root)?;
    }
    if let Some(remote) = &facts.remote {
        // To Codex, a `~` in the user's config is the home on this machine.
        for (path, access) in access::entries(&access::flatten(&profile.table, &user.values), &remote.env) {
            if access == Access::Deny && path.starts_with("~") {
                profile.table["filesystem"][disk.real(&path).to_string_lossy().as_ref()] = access.name().into();
            }
        }
    }
    home::protect(profile)?;
    let is_development = options.sandbox == Some(Sandbox::Development);
    if is_development {
        for (variable, folder) in development::open(profile, facts.commands_env(&draft.env), can_hide)? {
            offer_variable(draft, facts, &variable, &folder.to_string_lossy());
        }
        // A profile may point tools back at the user's own caches.
        draft.prefer(&["allow_login_shell"], false);
        draft.warnings.extend(development::notices(profile));
    }
    // Outer paths first, as those inside them then need no entry.
    let real = |paths: &[PathBuf]| std::collections::BTreeSet::from_iter(paths.iter().map(|path| disk.real(path)));
    let (protected, hidden) = (real(&options.protected_paths), real(&options.hidden_paths));
    for path in &protected {
        profile.protect(path)?;
    }
    for path in &hidden {
        profile.hide(path)?;
    }
    for (needed, name) in [(&disk.cwd, "working directory"), (&disk.codex_home, "Codex home")] {
        let needed = disk.real(needed);
        if hidden.iter().any(|path| needed.starts_with(path)) && profile.rules.at(&needed) == Some(Access::Deny) {
            return Err(Failure::config(format!(
                "hiddenPaths hides the {name} {}, without which Codex cannot work. Name the paths beside it.",
                needed.display()
            )));
        }
    }
    if can_hide {
        home::hide(profile, &user.values, facts.commands_env(&draft.env))?;
        project_docs::guide_search(draft, disk, &user.values);
        // Codex takes that snapshot in a sandbox while it starts another, which fails if a placeholder then vanishes.
        if profile.has_placeholders {
            draft.skip_shell_profile();
        }
        draft.keep_shell_snapshot_in_memory(&user.values);
    }
    if is_development && let Some(parameter) = development::guide_git(profile) {
        add_git_parameters(draft, facts, &parameter);
    }
    if disk.git.as_ref().is_some_and(|git| profile.rules.at(&git.common) != Some(Access::Deny)) {
        let notice = |path: &PathBuf| {
            format!("Commands can read the hidden {} from git, which tracks it. Hide .git too.", path.display())
        };
        draft.warnings.extend(disk.tracked.iter().map(notice));
    }
    Ok(())
}

/// Sets a variable for commands, unless the host has.
fn offer_variable(draft: &mut Draft, facts: &Facts, name: &str, value: &str) {
    if !facts.passed.contains(name) && facts.given.get(&[SHELL, "set", name]).is_none() {
        draft.config.set(&[SHELL, "set", name], value);
    }
}

/// The host's own come last, and so win.
fn add_git_parameters(draft: &mut Draft, facts: &Facts, ours: &str) {
    const NAME: &str = "GIT_CONFIG_PARAMETERS";
    let passed = draft.env.get(NAME).filter(|_| facts.passed.contains(NAME));
    let hosts = facts.given.text(&[SHELL, "set", NAME]).or(passed);
    let all = format!("{ours} {}", hosts.unwrap_or_default());
    // The host's may hold a token.
    let is_private = hosts.is_some();
    draft.tree(is_private).set(&[SHELL, "set", NAME], all.trim_end());
}

/// Without it, Codex is read-only whatever it is told. Gives whether it can hide paths.
fn enable_windows_sandbox(draft: &mut Draft, facts: &Facts, options: &ThreadOptions) -> Result<bool, Failure> {
    const CURE: &str = "Set windows.sandbox to \"elevated\" in config.toml, and run \"codex\" once to set that up.";
    match facts.user.values.text(&["windows", "sandbox"]) {
        None => draft.config.set(&["windows", "sandbox"], "unelevated"),
        Some("unelevated") => {}
        Some(_) => return Ok(true),
    }
    let beyond_it = [
        ("hiddenPaths", !options.hidden_paths.is_empty()),
        // It only gives commands the address of a proxy that does not exist.
        ("network: false", options.network == Some(false)),
        (
            "protectedPaths from a command that a rule allows",
            !options.protected_paths.is_empty() && facts.disk.has_rules,
        ),
    ];
    if let Some((option, _)) = beyond_it.iter().find(|(_, is_given)| *is_given) {
        return Err(Failure::config(format!("Codex's unelevated Windows sandbox cannot keep {option}. {CURE}")));
    }
    let gaps = "commands can read the Codex home and reach the network, and those that a rule allows run outside it";
    draft.warnings.push(format!("In Codex's unelevated Windows sandbox, {gaps}. {CURE}"));
    Ok(false)
}

/// A stored thread would ask for the profile that it last ran under, so a resume names the user's choice.
fn leave_to_user(
    draft: &mut Draft,
    facts: &Facts,
    options: &ThreadOptions,
    base: Base,
    roots: &[PathBuf],
    confinement: &mut Confinement,
) {
    let is_on = |switch| base::is_on(&facts.user.values, switch);
    match base {
        Base::Profile(name) => {
            if options.thread_id.is_some() {
                draft.config.set(&["default_permissions"], name.as_str());
            }
            confinement.first_turn.permissions = Some(name);
        }
        Base::Mode(mode) => {
            confinement.mode = options.thread_id.is_some().then_some(mode);
            confinement.first_turn.sandbox_policy = Some(json!({
                "type": "workspaceWrite",
                "writableRoots": Vec::from_iter(roots.iter().map(|root| root.to_string_lossy())),
                "networkAccess": is_on("network_access"),
                "excludeTmpdirEnvVar": is_on("exclude_tmpdir_env_var"),
                "excludeSlashTmp": is_on("exclude_slash_tmp"),
            }));
        }
    }
}
