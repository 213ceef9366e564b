//! One Codex: its binary, its home and the variables that it runs with.

mod locate;
mod login;
pub mod version;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use tokio::process::ChildStdin;

use crate::event::{ErrorCategory, Failure};
use crate::options::CodexOptions;
use crate::process::{Child, Environment, Launch, Output};
use locate::locate;

#[derive(Clone)]
pub struct Install {
    pub program: PathBuf,
    pub home: PathBuf,
    pub env: Environment,
    /// The variables that the host named in `env`, also to remove them.
    pub passed: BTreeSet<String>,
    /// Whether commands run on another machine, so that `cwd` need not exist here.
    pub has_executor: bool,
}

impl Install {
    /// Blocks on the file system.
    pub fn find(options: &CodexOptions) -> Result<Self, Failure> {
        let mut env = options.whole_env.clone();
        let program = locate(options, &mut env)?;
        let home = match options.codex_home.clone().or_else(|| env.filled("CODEX_HOME").map(PathBuf::from)) {
            Some(chosen) => {
                let home = existing_home(&chosen)?;
                env.set("CODEX_HOME", home.to_string_lossy());
                home
            }
            None => default_home(&env)?,
        };
        // Codex reads this file too, and keys are kept in it.
        env.lay_over(&home.join(".env"));
        let passed = options.env.keys().cloned().collect();
        Ok(Self { program, home, env, passed, has_executor: options.executor.is_some() })
    }

    pub fn launch(&self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Launch {
        Launch::new(self.program.clone(), args, self.env.clone())
    }

    pub async fn spawn(launch: Launch) -> Result<(Child, ChildStdin, Output), Failure> {
        let program = launch.program.clone();
        Child::spawn(launch).await.map_err(|error| {
            let (category, cure) = match error.kind() {
                ErrorKind::NotFound | ErrorKind::PermissionDenied => (ErrorCategory::NotInstalled, " Reinstall it."),
                ErrorKind::InvalidInput => (ErrorCategory::Config, " Remove the NUL character from the options."),
                ErrorKind::ArgumentListTooLong => (ErrorCategory::Config, " Pass less in env and config."),
                _ => (ErrorCategory::Crash, ""),
            };
            Failure::new(category, format!("Codex ({}) could not be started: {error}.{cure}", program.display()))
        })
    }
}

/// Keeps calls of the bridge, and its token, away from a proxy.
pub fn bypass_proxy_for_loopback(env: &mut Environment) {
    // On macOS and Windows the system's settings may name one too.
    if cfg!(target_os = "linux") && !has_http_proxy(env) {
        return;
    }
    let hosts = match env.filled("NO_PROXY").or(env.filled("no_proxy")) {
        Some(hosts) => format!("{hosts},127.0.0.1"),
        None => "127.0.0.1".to_owned(),
    };
    env.set("NO_PROXY", hosts);
}

pub fn has_http_proxy(env: &Environment) -> bool {
    ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"].iter().any(|name| env.filled(name).is_some())
}

/// Codex runs in another directory, where a relative path would name another home.
fn existing_home(chosen: &Path) -> Result<PathBuf, Failure> {
    std::path::absolute(chosen).ok().filter(|home| home.is_dir()).ok_or_else(|| {
        Failure::config(format!("The Codex home {} is not a folder. Create it, or fix the path.", chosen.display()))
    })
}

fn default_home(env: &Environment) -> Result<PathBuf, Failure> {
    let user = env.filled("HOME").filter(|_| cfg!(unix)).map(PathBuf::from).or_else(std::env::home_dir);
    Ok(user.ok_or_else(|| Failure::config("The user has no home folder. Set codexHome."))?.join(".codex"))
}
