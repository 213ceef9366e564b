//! Hands settings to a Codex process: by argv where that is safe, and by a private file where it is not.

use std::path::PathBuf;

use serde_json::Value;

use super::gateway::may_hold_secret;
use super::{SHELL, Settings, Tree, UserConfig, Wire};
use crate::config::toml_literal;
use crate::event::Failure;
use crate::install::Install;
use crate::process::Launch;

/// Linux allows 128 KiB for one argument, and Windows 32 K characters for all of them.
const LONGEST_SETTING: usize = if cfg!(windows) { 8 << 10 } else { 100 << 10 };

/// Takes the parts in which people put secrets out of the `config` option.
pub(super) fn take_private(config: &mut Tree) -> Tree {
    let mut private =
        Tree(["model_providers", "otel"].iter().filter_map(|name| config.0.shift_remove_entry(*name)).collect());
    let shell = config.0.get_mut(SHELL).and_then(Value::as_object_mut);
    shell.and_then(|shell| shell.shift_remove("set")).into_iter().for_each(|set| private.set(&[SHELL, "set"], set));
    for (name, server) in config.0.get_mut("mcp_servers").and_then(Value::as_object_mut).into_iter().flatten() {
        let Some(server) = server.as_object_mut() else { continue };
        server.retain(|key, value| {
            let is_public = match value.as_str() {
                Some(url) if key == "url" => url::Url::parse(url).is_ok_and(|url| !may_hold_secret(&url)),
                _ => key != "bearer_token" && key != "args" && !value.is_object(),
            };
            if !is_public {
                private.set(&["mcp_servers", name, key], value.take());
            }
            is_public
        });
    }
    private
}

impl Settings {
    /// Unlike argv, the private file ranks below a trusted project's config.
    pub(super) fn check_private_file_wins(&self, user: &UserConfig) -> Result<(), Failure> {
        let Some(setting) = self.private.overlap(&user.project).filter(|_| self.wire == Wire::Exec) else {
            return Ok(());
        };
        Err(Failure::config(format!(
            "The project's .codex/config.toml would override {setting}. Remove it there, or in config."
        )))
    }

    /// All but the sandbox mode. Also gives the private file, which may go once Codex has read it. Blocks.
    pub fn launch(&self, install: &Install, args: &[&str]) -> (Launch, Option<PathBuf>) {
        let mut launch = install.launch(args);
        (launch.env, launch.cwd, launch.mark) = (self.env.clone(), Some(self.cwd.clone()), self.mark.clone());
        let (short, long) =
            self.config.0.clone().into_iter().partition(|(_, value)| toml_literal(value).len() < LONGEST_SETTING);
        launch.args.extend(Tree(short).arguments().map(Into::into));

        let mut private = self.private.clone();
        private.lay(Tree(long));
        if private.0.is_empty() {
            return (launch, None);
        }
        let name = unique_file_name();
        let profile = install.home.join(format!("{name}.config.toml"));
        // Codex makes its default home on first use, which is too late for this file. A failure shows on writing.
        let _ = std::fs::create_dir_all(&install.home);
        launch.files.push((profile.clone(), private.to_toml().into_bytes()));
        launch.args.extend(["--profile".into(), name.into()]);
        (launch, Some(profile))
    }
}

pub fn unique_file_name() -> String {
    format!("codex-host-{}", uuid::Uuid::new_v4().simple())
}
