//! Whether Codex has credentials for a provider that takes them from `codex login`.

use super::call::{call, with_settings};
use super::report::{Check, Id};
use super::setup::Setup;
use crate::event::Secret;
use crate::install::Install;

/// It wins over a stored login. Codex sends `OPENAI_API_KEY` only where a provider's `env_key` names it.
const KEY_VARIABLE: &str = "CODEX_API_KEY";
const LOG_IN: &str = "Run \"codex login\", or set CODEX_API_KEY.";

/// None when another check has the fault that hides the answer.
pub async fn check(install: &Install, setup: &Setup) -> Option<Check> {
    if !setup.has_provider {
        return None;
    }
    if !setup.uses_login() {
        return Some(Id::Login.pass(format!("The provider {:?} needs no login.", setup.provider_id())));
    }
    if install.env.filled(KEY_VARIABLE).is_some() {
        return Some(Id::Login.pass(format!("Codex uses the API key in {KEY_VARIABLE}.")));
    }
    let mut config = setup.plan.public_config().clone();
    config.set(&["model_provider"], "openai");
    let keys = ["model_provider", "cli_auth_credentials_store", "forced_login_method", "chatgpt_base_url"];
    let answer = match call(with_settings(install, &["login", "status"], &config, &keys)).await {
        Ok(answer) => answer,
        Err(failure) => return Some(Id::Login.fail_as(&failure, LOG_IN)),
    };
    // The text of a success shows part of the key, so it is never passed on.
    let says = |words| answer.exit.stderr.contains(words);
    Some(match answer.succeeded() {
        true if says("API key") => Id::Login.pass("Codex is logged in with an API key."),
        true if says("ChatGPT") => Id::Login.pass("Codex is logged in with ChatGPT."),
        true => Id::Login.pass("Codex is logged in."),
        false if says("Not logged in") && install.env.filled("OPENAI_API_KEY").is_some() => Id::Login.fail(
            "Codex is not logged in, and does not read OPENAI_API_KEY.",
            "Set CODEX_API_KEY to that key, or run \"printenv OPENAI_API_KEY | codex login --with-api-key\".",
        ),
        false if says("Not logged in") => Id::Login.fail("Codex is not logged in.", LOG_IN),
        false if says("loading config") => return None,
        false => Id::Login.fail(format!("Codex cannot use its login: {}", answer.complaint()), LOG_IN),
    })
}

/// The API key that Codex would send, unless its login is of another kind or in a keyring. Blocks on the file system.
pub fn api_key(install: &Install, setup: &Setup) -> Option<Secret> {
    if let Some(key) = install.env.filled(KEY_VARIABLE) {
        return Some(Secret::new(key.trim()));
    }
    let is_in_file = setup.values.text(&["cli_auth_credentials_store"]).is_none_or(|store| store == "file");
    let path = Some(install.home.join("auth.json")).filter(|path| is_in_file && path.is_file())?;
    let login: serde_json::Value = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
    let is_key = login["auth_mode"].as_str().is_none_or(|mode| mode == "apikey");
    login["OPENAI_API_KEY"].as_str().filter(|_| is_key).map(Secret::new)
}
