//! A plan as a command line, for `codex exec` and `codex sandbox`.

use std::path::PathBuf;

use super::draft::Draft;
use super::{Facts, Plan};
use crate::config::{Tree, toml_literal};
use crate::event::Failure;
use crate::install::Install;
use crate::process::{Launch, Manner};

/// Linux allows 128 KiB for one argument, and Windows 32 K characters for all of them.
const LONGEST_SETTING: usize = if cfg!(windows) { 8 << 10 } else { 100 << 10 };

pub const PRIVATE_FILE_PREFIX: &str = "codex-host-";

impl Plan {
    /// All but [`Plan::sandbox_mode`]. Also gives the private file, which may go once Codex has read it.
    pub fn launch(&self, install: &Install, args: &[&str]) -> (Launch, Option<PathBuf>) {
        let mut launch = install.launch(args);
        launch.env = self.env.clone();
        launch.cwd = Some(self.cwd.clone());
        launch.mark = self.mark.clone();
        launch.manner = self.has_notify.then_some(Manner::SpareGroupAfterExit);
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
        launch.files.push((profile.clone(), private.to_toml().into_bytes()));
        launch.args.extend(["--profile".into(), name.into()]);
        (launch, Some(profile))
    }
}

/// Unlike argv, the private file ranks below a trusted project's config.
pub(super) fn check_private_file_wins(draft: &Draft, facts: &Facts) -> Result<(), Failure> {
    match draft.private.overlap(&facts.user.project) {
        None => Ok(()),
        Some(setting) => Err(Failure::config(format!(
            "The project's .codex/config.toml would override {setting}. Remove it there, or in config."
        ))),
    }
}

pub fn unique_file_name() -> String {
    format!("{PRIVATE_FILE_PREFIX}{}", uuid::Uuid::new_v4().simple())
}
