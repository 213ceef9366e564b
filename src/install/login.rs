//! Renews an expired ChatGPT login once, however many turns need it, and whatever becomes of them.
//!
//! Every Codex renews such a login as it starts, with a token that works only once. Two that start together lock each
//! other out, and one that is stopped before it has saved the answer loses the login.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::Value;

use super::Install;
use crate::gateway::PROVIDERS_VARIABLE;
use crate::gateway::selection::LOGIN_VARIABLE;
use crate::gateway::upstream::names_credential;
use crate::process::{Child, Launch, Manner, off_thread};

/// When Codex renews: this long before the token's end, or at this age if it names no end.
const BEFORE_EXPIRY: SignedDuration = SignedDuration::from_mins(5);
const OLDEST: SignedDuration = SignedDuration::from_hours(8 * 24);

/// For one renewal, and for the wait on another's.
const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(60);

/// The renewal does not get the turn's settings, so it must do nothing that those might have turned off.
const QUIET: [&str; 3] = ["analytics.enabled=false", "features.plugins=false", "features.apps=false"];

/// The logins that could not be renewed lately. Their turns go ahead, and Codex reports the cause if it needs them.
static FAILURES: Mutex<Vec<(PathBuf, Instant)>> = Mutex::new(Vec::new());

impl Install {
    /// Call this before Codex starts or takes a turn. The renewal goes on if the caller stops waiting.
    pub async fn renew_login(&self) {
        if self.env.filled(LOGIN_VARIABLE).is_some() {
            return;
        }
        let path = self.home.join("auth.json");
        let mut launch = self.launch(["app-server"].into_iter().chain(QUIET.iter().flat_map(|key| ["-c", key])));
        // It needs no gateway's key.
        let is_key = |name: &str| name == PROVIDERS_VARIABLE || (names_credential(name) && !name.starts_with("CODEX_"));
        launch.env = self.env.iter().filter(|(name, _)| !is_key(name)).collect();
        launch.cwd = Some(self.home.clone());
        launch.grace = PATIENCE;
        launch.manner = Some(Manner::LetFinish);
        let _ = tokio::spawn(renew(path, launch)).await;
    }
}

async fn renew(path: PathBuf, launch: Launch) -> Option<()> {
    let locked = path.clone();
    let _lock = off_thread(move || lock_if_due(&locked)).await.ok()??;
    let (child, stdin, _output) = Child::spawn(launch).await.ok()?;
    // With nothing to serve, Codex exits as soon as it has started.
    drop(stdin);
    child.stop().await;
    off_thread(move || is_due(&path).then(|| FAILURES.lock().push((path, Instant::now())))).await.ok()?
}

fn lock_if_due(path: &Path) -> Option<File> {
    let deadline = Instant::now() + PATIENCE;
    let mut file = None;
    // Whoever holds the lock renews the login for all.
    while is_due(path) && !has_failed_lately(path) && Instant::now() < deadline {
        let lock = file.take().or_else(|| open_lock(path))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => file = Some(lock),
            // Where the file system has no locks, the renewal is still kept from an abort.
            _ => return (is_due(path) && !has_failed_lately(path)).then_some(lock),
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    None
}

/// Homes may share one login through links, so the lock goes with the file that they lead to.
fn open_lock(path: &Path) -> Option<File> {
    if cfg!(windows) {
        // There a lock on the login itself would keep Codex from reading it.
        File::create(dunce::canonicalize(path).ok()?.with_extension("lock")).ok()
    } else {
        File::open(path).ok()
    }
}

fn has_failed_lately(path: &Path) -> bool {
    let mut failures = FAILURES.lock();
    failures.retain(|(_, at)| at.elapsed() < PAUSE_AFTER_FAILURE);
    failures.iter().any(|(failed, _)| failed == path)
}

fn is_due(path: &Path) -> bool {
    read(path).and_then(|login| renewal_time(&login)).is_some_and(|time| time <= Timestamp::now())
}

fn read(path: &Path) -> Option<Value> {
    let bytes = path.is_file().then(|| std::fs::read(path).ok())??;
    serde_json::from_slice(&bytes).ok()
}

/// None for a login that Codex does not renew.
fn renewal_time(login: &Value) -> Option<Timestamp> {
    let token = login["tokens"]["access_token"].as_str().filter(|_| is_chatgpt(login))?;
    match expiry(token) {
        Some(end) => end.checked_sub(BEFORE_EXPIRY).ok(),
        None => login["last_refresh"].as_str()?.parse::<Timestamp>().ok()?.checked_add(OLDEST).ok(),
    }
}

fn is_chatgpt(login: &Value) -> bool {
    match login["auth_mode"].as_str() {
        Some(mode) => mode == "chatgpt",
        None => login["OPENAI_API_KEY"].is_null(),
    }
}

fn expiry(token: &str) -> Option<Timestamp> {
    let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
    Timestamp::from_second(claims["exp"].as_i64()?).ok()
}
