//! Tells which kind of credential a turn's requests carried.

use crate::event::Credential;
use crate::gateway::selection::LOGIN_VARIABLE;
use crate::plan::Plan;

/// `login` is the kind of login that Codex had.
pub fn used(plan: &Plan, login: Option<Credential>) -> Option<Credential> {
    let Some(selection) = &plan.route.selection else {
        return if plan.provider_id == "openai" { login } else { Some(Credential::Provider) };
    };
    match &selection.credentials().key {
        // A thread's own key goes as a provider's, because a server has one login.
        Some(key) if plan.env.filled(LOGIN_VARIABLE).map(str::trim) == Some(key.expose()) => Some(Credential::ApiKey),
        None if selection.uses_login() => login,
        _ => Some(Credential::Provider),
    }
}
