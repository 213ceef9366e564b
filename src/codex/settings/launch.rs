//! Hands settings to a Codex process: by argv where that is safe, and by a private file where it is not.

use std::path::PathBuf;

use super::{Settings, Tree};
use crate::codex::Install;
use crate::config::toml_literal;
use crate::process::Launch;

/// Linux allows 128 KiB for one argument, and Windows 32 K characters for all of them.
const LONGEST_SETTING: usize = if cfg!(windows) { 8 << 10 } else { 100 << 10 };

impl Settings {
    /// All but the sandbox mode. Also gives the private file, which may go once Codex has read it. Blocks.
    pub fn launch(&self, install: &Install, args: &[&str]) -> (Launch, Option<PathBuf>) {
        let mut launch = install.launch(args);
        (launch.env, launch.cwd, launch.mark) = (self.env.clone(), Some(self.cwd.clone()), self.mark.clone());
        let (short, long) =
            self.config.0.clone().into_iter().partition(|(_, value)| toml_literal(value).len() < LONGEST_SETTING);
        launch
            .args
            .extend(Tree(short).assignments().into_iter().flat_map(|assignment| ["-c".into(), assignment.into()]));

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
