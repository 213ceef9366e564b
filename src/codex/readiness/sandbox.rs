//! Has Codex load a turn's settings and run an empty command in its sandbox, which tests both.

use serde_json::json;

use super::call::call;
use super::report::{Check, Id};
use super::setup::{FIX_CONFIG, Setup};
use crate::codex::Install;
use crate::codex::options::Sandbox;
use crate::codex::settings::Settings;
use crate::event::ErrorCategory;
use crate::process::Launch;

const EMPTY_COMMAND: [&str; 3] = if cfg!(windows) { ["cmd.exe", "/c", "exit"] } else { ["/bin/sh", "-c", ":"] };

const CURE: &str = if cfg!(target_os = "linux") {
    "Install bubblewrap and allow unprivileged user namespaces. In a container that is itself the sandbox, \
     set sandbox to \"danger-full-access\"."
} else {
    "Run \"codex\" once to set its sandbox up, and start the host outside any other sandbox."
};

pub async fn check(install: &Install, setup: &Setup) -> Vec<Check> {
    let attempt = |mode| call(launch(install, &setup.settings, mode));
    let answer = match attempt(setup.settings.sandbox).await {
        Ok(answer) => answer,
        Err(failure) if failure.category == ErrorCategory::Timeout => {
            return vec![Id::Sandbox.fail_as(&failure, CURE)];
        }
        Err(failure) => return vec![Id::Config.fail_as(&failure, FIX_CONFIG)],
    };
    // What also fails without the sandbox is no fault of the sandbox. That attempt skips the permission profile.
    let fails_anyway = async { !attempt(Some(Sandbox::DangerFullAccess)).await.is_ok_and(|bare| bare.succeeded()) };
    if !answer.succeeded() && (answer.exit.stderr.contains("default_permissions") || fails_anyway.await) {
        return vec![Id::Config.fail(format!("Codex refuses its settings: {}", answer.complaint()), FIX_CONFIG)];
    }
    let path = install.home.join("config.toml");
    let config = Id::Config.pass(match path.exists() {
        true => format!("Codex accepts {}.", path.display()),
        false => format!("There is no {}, so Codex's defaults apply.", path.display()),
    });
    let sandbox = if is_off(setup) {
        Id::Sandbox.pass("Commands run with full access, so no sandbox is needed.")
    } else if answer.succeeded() {
        Id::Sandbox.pass("The sandbox starts.")
    } else {
        Id::Sandbox.fail(format!("The sandbox cannot start, so no command will run: {}", answer.complaint()), CURE)
    };
    vec![config, sandbox]
}

fn is_off(setup: &Setup) -> bool {
    match (setup.settings.sandbox, setup.values.text(&["default_permissions"])) {
        (Some(mode), _) => mode == Sandbox::DangerFullAccess,
        (None, Some(profile)) => profile == ":danger-full-access",
        (None, None) => setup.values.text(&["sandbox_mode"]) == Some("danger-full-access"),
    }
}

fn launch(install: &Install, settings: &Settings, mode: Option<Sandbox>) -> Launch {
    let mut config = settings.config.clone();
    config.set(&["sandbox_mode"], json!(mode));
    config.0.shift_remove("developer_instructions");
    let mut launch = install.launch(["sandbox"]);
    (launch.env, launch.cwd) = (settings.env.clone(), Some(settings.cwd.clone()));
    launch.args.extend(config.assignments().into_iter().flat_map(|assignment| ["-c".into(), assignment.into()]));
    if !settings.private.0.is_empty() {
        let name = format!("codex-host-{}", uuid::Uuid::new_v4().simple());
        let _ = std::fs::create_dir_all(&install.home);
        launch.files.push((install.home.join(format!("{name}.config.toml")), settings.private.to_toml().into_bytes()));
        launch.args.extend(["--profile".into(), name.into()]);
    }
    launch.args.extend(["--"].into_iter().chain(EMPTY_COMMAND).map(Into::into));
    launch
}
