//! A plan as the params of an app-server's requests.

use super::Plan;
use crate::options::Sandbox;
use crate::protocol::{ThreadSettings, TurnSandbox};

impl Plan {
    /// Codex remembers none of this: a resume or a fork without it would use the default provider.
    pub fn thread_settings(&self, is_new: bool) -> ThreadSettings {
        let mut config = self.private.clone();
        config.lay(self.config.clone());
        let text = |name| config.text(&[name]).map(str::to_owned);
        let starts_read_only = is_new && self.confinement.first_turn != TurnSandbox::default();
        ThreadSettings {
            cwd: self.cwd.clone(),
            approval_policy: config.get(&["approval_policy"]).cloned().unwrap_or_default(),
            sandbox: if starts_read_only { Some(Sandbox::ReadOnly) } else { self.confinement.mode },
            model: text("model"),
            model_provider: text("model_provider"),
            config: config.0,
            ephemeral: self.ephemeral,
        }
    }

    /// What a new thread's first turn must bring.
    pub fn first_turn_sandbox(&self) -> TurnSandbox {
        self.confinement.first_turn.clone()
    }
}
