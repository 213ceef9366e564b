//! Tells which kind of credential a turn's requests carried.

use serde_json::Value;

use crate::event::Credential;
use crate::gateway::selection::LOGIN_VARIABLE;
use crate::plan::Plan;

/// `login` is the kind of login that Codex had.
pub fn used(plan: &Plan, login: Option<Credential>) -> Option<Credential> {
    let Some(gateway) = &plan.route.gateway else {
        return if plan.provider_id == "openai" { login } else { Some(Credential::Provider) };
    };
    let takes_login = gateway.settings.get("requires_openai_auth") == Some(&Value::Bool(true));
    match &gateway.key {
        // A thread's own key goes as a provider's, because a server has one login.
        Some(key) if plan.env.filled(LOGIN_VARIABLE).map(str::trim) == Some(key.expose()) => Some(Credential::ApiKey),
        None if takes_login => login,
        _ => Some(Credential::Provider),
    }
}
