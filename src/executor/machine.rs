//! Greets an exec-server, and learns what holds for its whole machine.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::Far;
use super::link::{Heard, Link};
use super::script::Script;
use super::transport::{Transport, unavailable};
use crate::event::{ErrorCode, Failure};
use crate::install::version::{OLDEST, UPDATE, Version};
use crate::process::Environment;

const GREETING_LIMIT: Duration = Duration::from_secs(60);

/// Prints the user's id, the time, the real temp folder and the variables, each with a zero after it.
const INTRODUCTION: &str = r#"PATH=/usr/bin:/bin:$PATH
for tool in awk flock grep readlink setsid; do
  command -v $tool >/dev/null || { echo "it lacks the program $tool" >&2; exit 1; }
done
printf '%s\0' "$(id -u)" "$(date +%s)" "$(readlink -f "${TMPDIR:-/tmp}")"
cat /proc/$$/environ"#;

pub struct Machine {
    /// Of its Codex.
    pub version: String,
    /// Where its exec-server was started.
    pub folder: PathBuf,
    pub user_home: Option<PathBuf>,
    /// What commands inherit there.
    pub env: Environment,
    pub(super) user_id: String,
    pub(super) temp: PathBuf,
    /// Its clock, in seconds since 1970, with the moment at which that was read.
    clock: (u64, Instant),
    /// Its answer to `initialize`, as Codex is given it.
    pub(super) greeting: Value,
}

impl Machine {
    /// `path` may be relative, or start with `~`.
    pub fn absolute(&self, path: &Path) -> PathBuf {
        let path = match (path.strip_prefix("~"), &self.user_home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.folder.join(path),
        };
        path.components().collect()
    }

    pub fn codex_home(&self) -> PathBuf {
        self.absolute(Path::new(self.env.filled("CODEX_HOME").unwrap_or("~/.codex")))
    }

    pub(super) fn now(&self) -> u64 {
        self.clock.0.saturating_add(self.clock.1.elapsed().as_secs())
    }
}

pub async fn greet(transport: &Transport, closed: &CancellationToken) -> Result<Far, Failure> {
    let cut = closed.child_token();
    let unless_greeted = cut.clone().drop_guard();
    let greeting = async {
        let link = Link::open(transport, cut).await?;
        let machine = introduce(&link).await?.into();
        Ok::<_, Failure>(Far { link, machine })
    };
    let late = |_| unavailable("it did not answer within a minute. It must run \"codex exec-server --listen stdio\"");
    let far = timeout(GREETING_LIMIT, greeting).await.map_err(late)?.map_err(as_unavailable)?;
    unless_greeted.disarm();
    Ok(far)
}

/// A link that ends before its greeting was never there.
fn as_unavailable(failure: Failure) -> Failure {
    match failure.message.split_once(": ") {
        Some((_, words)) if failure.code == ErrorCode::ExecutorDisconnected => {
            let unreached = unavailable(words.trim_end_matches('.'));
            Failure { stderr: failure.stderr, exit_code: failure.exit_code, ..unreached }
        }
        _ => failure,
    }
}

/// Gives the exec-server's greeting.
pub async fn initialize(link: &Link) -> Result<Value, Failure> {
    let (_, mut heard) = link.request("initialize", |_| json!({ "clientName": "codex-host" }));
    match heard.recv().await {
        Some(Heard::Reply(greeting)) => {
            link.send(json!({ "method": "initialized", "params": {} }));
            Ok(greeting)
        }
        Some(Heard::Refusal(words)) => Err(unavailable(format!("it is no Codex exec-server ({words})"))),
        _ => Err(link.why_unheard().await),
    }
}

async fn introduce(link: &Arc<Link>) -> Result<Machine, Failure> {
    let mut greeting = initialize(link).await?;
    let info = greeting["environmentInfo"].clone();
    let version = check(&info)?;
    // With it, that machine's files would add MCP servers to a thread, and could take the place of ours.
    if let Some(reads_config) = greeting.pointer_mut("/environmentInfo/capabilities/environmentConfigRead") {
        *reads_config = false.into();
    }

    let output = Script::start(link, INTRODUCTION, Vec::new(), Value::Null).finish().await?;
    let output = String::from_utf8_lossy(&output);
    let mut fields = output.split('\0');
    let [user_id, time, temp] = std::array::from_fn(|_| fields.next().unwrap_or_default());
    let path = |name: &str| Url::parse(info[name].as_str()?).ok()?.to_file_path().ok();
    Ok(Machine {
        version,
        folder: path("cwd").unwrap_or_else(|| "/".into()),
        user_home: path("userHomeDir"),
        env: fields.filter_map(|variable| variable.split_once('=')).collect(),
        user_id: user_id.to_owned(),
        temp: temp.into(),
        clock: (time.parse().unwrap_or_default(), Instant::now()),
        greeting,
    })
}

/// Gives its version.
fn check(info: &Value) -> Result<String, Failure> {
    let text = info["executorVersion"].as_str();
    // A build from source is no release, and passes.
    let Some(text) = text.filter(|text| Version::parse(text).is_none_or(|version| version >= OLDEST)) else {
        let message = format!(
            "The executor needs Codex {OLDEST} or newer, and has {}. Run \"{UPDATE}\" on its machine.",
            text.unwrap_or("an older one")
        );
        return Err(Failure::of(ErrorCode::CodexTooOld, message));
    };
    match info["platformOs"].as_str().unwrap_or("another system") {
        "linux" => Ok(text.to_owned()),
        system => Err(Failure::config(format!("The executor runs on {system}. Use one that runs on Linux."))),
    }
}

impl Far {
    /// Runs an empty command in its sandbox.
    pub async fn try_sandbox(&self, cwd: &Path) -> Result<(), Failure> {
        let cwd = Url::from_file_path(cwd).map(String::from).unwrap_or_default();
        let everything = json!({ "path": { "type": "special", "value": { "kind": "root" } }, "access": "read" });
        let files = json!({ "type": "restricted", "entries": [everything] });
        let sandbox = json!({
            "permissions": { "type": "managed", "file_system": files, "network": "restricted" },
            "cwd": cwd, "workspaceRoots": [cwd], "windowsSandboxLevel": "disabled", "useLegacyLandlock": false,
        });
        Script::start(&self.link, ":", Vec::new(), json!({ "cwd": cwd, "sandbox": sandbox })).finish().await.map(drop)
    }
}
