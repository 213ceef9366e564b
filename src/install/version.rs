//! Which Codex releases are supported, and which release a program is.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::Install;
use crate::event::{ErrorCode, Failure};

/// Older releases mark a repository as trusted when a turn may write. CONTRIBUTING.md lists their other faults.
pub const OLDEST: Version = Version([0, 169, 0]);
/// Older releases let an action run when its hook fails.
pub const OLDEST_WITH_GUARD: Version = Version([0, 177, 3]);

pub const UPDATE: &str = "npm install -g @openai/codex@latest";
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version([u32; 3]);

impl Version {
    /// Ignores what follows the numbers. A build from source, which calls itself 0.0.0, is no release.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(['.', '-', '+', ' ', '\r', '\n']).map(|part| part.parse().ok());
        Some(Self([parts.next()??, parts.next()??, parts.next()??])).filter(|version| version.0 != [0; 3])
    }

    /// From the server's answer to `initialize`: `CLIENT/VERSION (SYSTEM) …`.
    pub fn of_user_agent(user_agent: &str) -> Option<Self> {
        Self::parse(user_agent.split_once('/')?.1)
    }

    /// Refuses a release that is too old, and names the one that is needed.
    pub fn check(self, is_guarded: bool) -> Result<(), Failure> {
        let (user, needed) = if is_guarded { ("A guard", OLDEST_WITH_GUARD) } else { ("codex-host", OLDEST) };
        if self >= needed {
            return Ok(());
        }
        Err(Failure::of(
            ErrorCode::CodexTooOld,
            format!("{user} needs Codex {needed} or newer, and this is {self}. Run \"{UPDATE}\", or set codexPath."),
        ))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(formatter, "{major}.{minor}.{patch}")
    }
}

/// What the files say about a program's version.
pub enum Evidence {
    Packaged(Version),
    /// A binary outside a package, which can be asked.
    Bare(Stamp),
    /// A script may do anything when it is run, so it is not asked.
    None,
}

/// A file, and when it last changed.
type Stamp = (PathBuf, Option<SystemTime>);
type Answer = Arc<OnceCell<Option<Version>>>;

static ANSWERS: LazyLock<Mutex<HashMap<Stamp, Answer>>> = LazyLock::new(Mutex::default);

impl Evidence {
    /// Blocks on the file system.
    pub fn gather(program: &Path) -> Self {
        let Ok(real) = dunce::canonicalize(program) else { return Self::None };
        if let Some(version) = packaged(&real) {
            return Self::Packaged(version);
        }
        let changed = real.metadata().and_then(|file| file.modified()).ok();
        if is_binary(&real) { Self::Bare((real, changed)) } else { Self::None }
    }

    /// Passes a program whose version cannot be learnt.
    pub async fn check(self, install: &Install, is_guarded: bool) -> Result<(), Failure> {
        let check = |version: Option<Version>| version.map_or(Ok(()), |version| version.check(is_guarded));
        match self {
            Self::None => Ok(()),
            Self::Packaged(version) => check(Some(version)),
            Self::Bare(stamp) => {
                let answer = ANSWERS.lock().entry(stamp.clone()).or_default().clone();
                // A version manager's shim stays the same file when the user follows the advice to update.
                check(*answer.get_or_init(|| ask(install)).await).inspect_err(|_| drop(ANSWERS.lock().remove(&stamp)))
            }
        }
    }
}

/// Every kind of Codex package keeps this manifest one folder above the binary's.
fn packaged(binary: &Path) -> Option<Version> {
    #[derive(Deserialize)]
    struct Manifest {
        version: String,
        entrypoint: PathBuf,
    }
    let package = binary.parent()?.parent()?;
    let manifest: Manifest = serde_json::from_slice(&std::fs::read(package.join("codex-package.json")).ok()?).ok()?;
    Version::parse(&manifest.version).filter(|_| package.join(manifest.entrypoint) == binary)
}

fn is_binary(program: &Path) -> bool {
    let mut start = [0; 4];
    let is_read = File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    // ELF, PE, Mach-O and universal Mach-O.
    is_read && matches!(&start, b"\x7fELF" | [b'M', b'Z', ..] | b"\xcf\xfa\xed\xfe" | b"\xca\xfe\xba\xbe")
}

async fn ask(install: &Install) -> Option<Version> {
    let (_child, _, mut output) = Install::spawn(install.launch(["--version"])).await.ok()?;
    // The one short line comes in one piece.
    let line = tokio::time::timeout(PATIENCE, output.read()).await.ok()??;
    Version::parse(str::from_utf8(line).ok()?.strip_prefix("codex-cli ")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_number() {
        let ascending = ["0.99.0", "0.160.0-linux-x64", "0.160.10\n", "0.1000.0-alpha.2", "1.0.0"];
        let versions = ascending.map(|text| Version::parse(text).expect(text));
        assert!(versions.is_sorted_by(|older, newer| older < newer));
    }

    #[test]
    fn only_a_release_has_a_version() {
        for text in ["0.0.0", "nightly", "", "1.2", "1.2.99999999999"] {
            assert_eq!(Version::parse(text), None, "{text}");
        }
    }

    #[test]
    fn the_server_names_its_version_before_the_systems() {
        let user_agent = "codex_host/0.169.0 (Debian 12.0.0; x86_64) xterm/3.2.1 (codex_host; 0.1.0)";
        assert_eq!(Version::of_user_agent(user_agent), Some(Version([0, 169, 0])));
    }
}
