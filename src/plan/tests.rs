//! Plans made from strings, with no file system and no Codex.
#![cfg(unix)]

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::disk::Disk;
use super::layers::Layers;
use super::user::UserConfig;
use super::*;
use crate::config::parse_values;
use crate::event::Secret;
use crate::install::Install;

const TRUSTED: &str = "[projects.'/w']\ntrust_level = 'trusted'\n";

/// A thread in `/w`, where `/w/link` leads to `/w/real`.
#[derive(Default)]
struct Case {
    config: &'static str,
    project: &'static str,
    env: &'static [(&'static str, &'static str)],
    options: Value,
    is_guarded: bool,
    is_windows: bool,
    has_rules: bool,
    others_secrets: BTreeSet<String>,
}

impl Case {
    fn with(options: Value) -> Self {
        Self { options, ..Self::default() }
    }

    fn plan(&self, wire: Wire) -> Result<Plan, Failure> {
        let options: ThreadOptions = serde_json::from_value(self.options.clone()).unwrap();
        let tree = |text| Tree(parse_values(text).unwrap());
        let layers = Layers { own: vec![tree(self.config)], projects: vec![tree(self.project)], ..Layers::default() };
        let given = Tree::of_options(&options.config, &options.config_overrides)?;
        let disk = Disk {
            is_windows: self.is_windows,
            has_rules: self.has_rules,
            codex_home: "/home/u/.codex".into(),
            cwd: "/w".into(),
            user_home: Some("/home/u".into()),
            project_names: vec!["/w".into()],
            real_paths: [("/w/link/a".into(), "/w/real/a".into())].into(),
            missing: ["/w/missing".into()].into(),
            ..Disk::default()
        };
        let facts = Facts {
            user: UserConfig::new(layers, &given, &disk.project_names),
            given,
            disk,
            process_env: self.env.iter().copied().collect(),
            passed: options.env.keys().cloned().collect(),
            removed: Vec::new(),
            dotenv: Environment::default(),
            missing_home: None,
            local_home: "/home/u/.codex".into(),
            remote: None,
            hooks: Vec::new(),
            mark: Mark::unique(),
        };
        let token = Secret::new("bridge-token");
        let bridge = BridgeAddress {
            url: "http://127.0.0.1:1/mcp".into(),
            token,
            namespace: None,
            is_guarded: true,
            can_end_turn: false,
        };
        let bridge = self.is_guarded.then_some(&bridge);
        Plan::new(
            &facts,
            &options,
            Setting { bridge, others_secret_variables: &self.others_secrets, ..Setting::alone(wire) },
        )
    }

    fn config(&self) -> Value {
        self.plan(Wire::Server).unwrap().thread_settings(false).config.into()
    }

    fn refusal(&self) -> String {
        self.plan(Wire::Server).err().expect("the plan is refused").message
    }
}

#[test]
fn a_protected_path_is_read_only_by_its_real_name_and_its_folders_cannot_be_renamed() {
    let case = Case::with(json!({ "sandbox": "workspace-write", "protectedPaths": ["link/a"] }));
    let filesystem = &case.config()["permissions"]["codex-host"]["filesystem"];
    assert_eq!(filesystem["/w/real"], "write");
    assert_eq!(filesystem["/w/real/a"], "read");
    assert_eq!(case.plan(Wire::Exec).unwrap().confinement.needs.folders, [PathBuf::from("/w/real")]);
}

#[test]
fn a_tilde_means_the_users_home() {
    let options = json!({ "sandbox": "workspace-write", "writableRoots": ["~/p"], "protectedPaths": ["~/p/STATE.md"] });
    assert_eq!(Case::with(options).config()["permissions"]["codex-host"]["filesystem"]["/home/u/p/STATE.md"], "read");
}

#[test]
fn a_thread_that_may_write_starts_read_only_unless_its_project_is_trusted() {
    let options = json!({ "sandbox": "workspace-write" });
    let plan = Case::with(options.clone()).plan(Wire::Server).unwrap();
    assert_eq!(plan.thread_settings(true).sandbox, Some(Sandbox::ReadOnly));
    assert_ne!(plan.first_turn_sandbox(), Default::default());

    let plan = Case { config: TRUSTED, ..Case::with(options) }.plan(Wire::Server).unwrap();
    assert_ne!(plan.thread_settings(true).sandbox, Some(Sandbox::ReadOnly));
    assert_eq!(plan.first_turn_sandbox(), Default::default());
}

#[test]
fn only_a_trusted_project_has_a_say_and_never_about_the_provider() {
    let project = "sandbox_mode = 'danger-full-access'\nmodel_provider = 'theirs'";
    let plan = |config| Case { config, project, ..Case::with(json!({})) }.plan(Wire::Exec).unwrap();
    assert!(!plan("").has_full_access());
    assert!(plan(TRUSTED).has_full_access());
    assert_eq!(plan(TRUSTED).provider_id, "openai");
}

#[test]
fn a_setting_that_cannot_hold_is_refused_by_name() {
    for (name, value) in [
        ("approval_policy", json!("on-request")),
        ("features.hooks", json!(false)),
        ("features.unified_exec_tty", json!(true)),
    ] {
        let case = Case { is_guarded: true, ..Case::with(json!({ "config": { name: value } })) };
        assert!(case.refusal().starts_with(name), "{name}");
    }
    assert_eq!(Case::with(json!({ "config": { "approval_policy": "never" } })).config()["approval_policy"], "never");
}

#[test]
fn windows_gets_a_sandbox_and_refuses_what_that_cannot_keep() {
    let on_windows = |config, options| Case { is_windows: true, config, ..Case::with(options) };
    let plain = on_windows("", json!({ "sandbox": "workspace-write" }));
    assert_eq!(plain.config()["windows"]["sandbox"], "unelevated");
    // Codex would refuse every command.
    assert!(!plain.config().to_string().contains("deny"));

    assert!(on_windows("", json!({ "network": false })).refusal().contains("network: false"));
    let protecting = on_windows("", json!({ "sandbox": "workspace-write", "protectedPaths": ["a"] }));
    assert!(protecting.plan(Wire::Server).is_ok());
    assert!(Case { has_rules: true, ..protecting }.refusal().contains("protectedPaths"));

    let hiding = json!({ "hiddenPaths": ["/secret"] });
    assert!(on_windows("", hiding.clone()).refusal().contains("elevated"));
    let elevated = on_windows("windows.sandbox = 'elevated'", hiding).config();
    assert_eq!(elevated["permissions"]["codex-host"]["filesystem"]["/secret"], "deny");
}

#[test]
fn a_profile_that_denies_everything_keeps_its_exceptions_but_opens_nothing() {
    let config = "default_permissions = 'p'\npermissions.p.filesystem = { ':root' = 'deny', ':minimal' = 'read', '/a' = 'write' }";
    let case = Case { config, ..Case::with(json!({ "sandbox": "read-only" })) };
    let filesystem = &case.config()["permissions"]["codex-host-sandbox"]["filesystem"];
    assert_eq!(*filesystem, json!({ ":root": "deny", ":minimal": "read", "/a": "read" }));
}

#[test]
fn no_shell_snapshot_is_taken_beside_a_placeholder() {
    let features = |path| {
        Case::with(json!({ "sandbox": "workspace-write", "protectedPaths": [path] })).config()["features"].take()
    };
    assert_eq!(features("present")["shell_snapshot_v2"], true);
    assert_eq!(
        (&features("missing")["shell_snapshot"], &features("missing")["shell_snapshot_v2"]),
        (&json!(false), &Value::Null)
    );
}

#[test]
fn no_secret_is_in_argv() {
    let provider =
        json!({ "base_url": "http://gw/v1", "env_key": "KEY", "http_headers": { "x-key": "header-secret" } });
    let options = json!({
        "providers": { "providers": { "gw": provider }, "model_provider": "gw" },
        "mcpServers": { "a": { "command": "a", "env": { "TOKEN": "server-secret" } } },
    });
    let plan = Case { env: &[("KEY", "gateway-secret")], is_guarded: true, ..Case::with(options) }.plan(Wire::Exec);
    let install = Install {
        has_executor: false,
        program: "/codex".into(),
        home: "/home/u/.codex".into(),
        env: Environment::default(),
        passed: BTreeSet::new(),
    };
    let argv = format!("{:?}", plan.unwrap().launch(&install, &["exec"]).0.args);
    assert!(argv.contains("mcp_servers.host_tools.url"));
    for secret in ["gateway-secret", "header-secret", "server-secret", "bridge-token"] {
        assert!(!argv.contains(secret), "{secret}");
    }
}

#[test]
fn the_bridge_keeps_clear_of_a_server_name_that_even_an_untrusted_project_has() {
    let case = Case { project: "[mcp_servers.host-tools]\ncommand = 'x'", is_guarded: true, ..Case::with(json!({})) };
    assert_eq!(case.plan(Wire::Server).unwrap().bridge_name.as_deref(), Some("host_tools_2"));
}

#[test]
fn another_threads_key_is_hidden_unless_this_thread_sets_that_variable() {
    let case = Case {
        env: &[("A", "first"), ("B", "second")],
        others_secrets: ["A".into(), "B".into()].into(),
        ..Case::with(json!({ "env": { "B": "mine" } }))
    };
    let set = &case.config()["shell_environment_policy"]["set"];
    assert_eq!((&set["A"], &set["B"]), (&json!(""), &json!("mine")));
}
