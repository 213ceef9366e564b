//! Codex's own login: reading it, signing in and out, and its quota.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::mpsc;

use super::Server;
use super::connection::Connection;
use crate::event::{ErrorCode, Failure, Quota, Redactor};
use crate::options::LoginMethod;
use crate::protocol::account::{CancelLogin, LogOut, LoginCompleted, ReadAccount, ReadLimits};
use crate::protocol::request::LogIn;
use crate::translate::quota::quota_of;

/// Who Codex is signed in as.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Account {
    /// `'chatgpt'`, `'apiKey'`, or the name of a cloud provider.
    r#type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    email: Option<String>,
    /// A ChatGPT plan, such as `'plus'`.
    #[serde(skip_serializing_if = "Option::is_none")]
    plan: Option<String>,
}

/// What a person needs in order to sign in.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct LoginPrompt {
    /// The page to open.
    url: String,
    /// For a device code: what to enter there.
    #[serde(skip_serializing_if = "Option::is_none")]
    user_code: Option<String>,
}

/// Those who wait for a sign-in to end.
#[derive(Default)]
pub struct LoginListeners(Mutex<Vec<mpsc::UnboundedSender<LoginCompleted>>>);

impl LoginListeners {
    pub fn tell(&self, params: &str) {
        if let Ok(completed) = serde_json::from_str::<LoginCompleted>(params) {
            self.0.lock().retain(|listener| listener.send(completed.clone()).is_ok());
        }
    }

    pub fn close(&self) {
        self.0.lock().clear();
    }
}

/// A sign-in that waits for its person. Dropping it cancels that, and frees the port that a browser returns to.
pub struct Login {
    pub prompt: LoginPrompt,
    id: String,
    connection: Arc<Connection>,
    completions: mpsc::UnboundedReceiver<LoginCompleted>,
}

impl Login {
    pub async fn completed(&mut self) -> Result<(), Failure> {
        while let Some(LoginCompleted { login_id, success, error }) = self.completions.recv().await {
            match (login_id == Some(self.id.clone()), success) {
                (false, _) => {}
                (true, true) => return Ok(()),
                (true, false) => return Err(not_signed_in(error.as_deref().unwrap_or("Codex gave no reason"))),
            }
        }
        Err(not_signed_in("its Codex has ended"))
    }
}

impl Drop for Login {
    fn drop(&mut self) {
        self.connection.client.tell(&CancelLogin { login_id: &self.id });
    }
}

fn not_signed_in(cause: &str) -> Failure {
    let message = format!("The sign-in did not succeed: {}. Start it again.", cause.trim_end_matches('.'));
    Failure::of(ErrorCode::Unauthorized, message)
}

impl Server {
    pub async fn account(&self) -> Result<Option<Account>, Failure> {
        let account = self.client().await?.request(&ReadAccount {}).await?.account;
        Ok(account.map(|facts| Account { r#type: facts.r#type, email: facts.email, plan: facts.plan_type }))
    }

    /// None when there is nothing to wait for.
    pub async fn log_in(&self, method: LoginMethod) -> Result<Option<Login>, Failure> {
        let mut redactor = Redactor::default();
        let request = match &method {
            LoginMethod::ApiKey { api_key } if api_key.expose().trim().is_empty() => {
                return Err(Failure::of(ErrorCode::KeyMissing, "The apiKey to sign in with is empty. Give a key."));
            }
            LoginMethod::ApiKey { api_key } => {
                redactor.add(api_key);
                LogIn::ApiKey { api_key: api_key.expose().trim() }
            }
            LoginMethod::Browser {} => LogIn::Chatgpt,
            LoginMethod::DeviceCode {} => LogIn::ChatgptDeviceCode,
        };
        self.wire_log.conceal(&redactor);
        let connection = self.connection().await?;
        let (listener, completions) = mpsc::unbounded_channel();
        connection.router.logins.0.lock().push(listener);
        let started = connection.client.request(&request).await.map_err(|refusal| {
            let mut failure = Failure::from(refusal);
            redactor.failure(&mut failure);
            failure
        })?;
        Ok(started.login_id.zip(started.auth_url).map(|(id, url)| Login {
            prompt: LoginPrompt { url, user_code: started.user_code },
            id,
            connection,
            completions,
        }))
    }

    pub async fn log_out(&self) -> Result<(), Failure> {
        self.client().await?.request(&LogOut).await?;
        Ok(())
    }

    /// None unless the login is a ChatGPT one.
    pub async fn quota(&self) -> Result<Option<Quota>, Failure> {
        if self.account().await?.is_none_or(|account| account.r#type != "chatgpt") {
            return Ok(None);
        }
        Ok(Some(quota_of(self.client().await?.request(&ReadLimits).await?.rate_limits)))
    }
}
