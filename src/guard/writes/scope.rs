//! What is known at one point of a script: its folder, its variables and what it has written.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::targets::{Targets, resolve};

/// Stands in a word for what only running the script would tell. It is a Unicode noncharacter.
pub const UNKNOWN: &str = "\u{FFFF}";

const FUEL_PER_BYTE: usize = 8;
const LEAST_FUEL: usize = 1 << 20;
// The parser takes quadratic time to recover from some long runs of syntax errors.
const LONGEST_PARSE: Duration = Duration::from_secs(10);

/// `None` after a `cd` to an unknown place.
pub type Folder = Option<Rc<Path>>;

pub struct Scope {
    pub cwd: Folder,
    pub previous_cwd: Folder,
    pub pushed_cwds: Vec<Folder>,
    pub targets: Targets,
    /// How many scripts this one is inside.
    pub depth: usize,
    variables: HashMap<String, String>,
    made_folders: HashSet<PathBuf>,
    /// The bytes left for variables, braces, loops and inner scripts, each of which can multiply the work.
    fuel: usize,
    started: Instant,
}

impl Scope {
    pub fn new(cwd: &Path, home: Option<&Path>, script_length: usize) -> Self {
        Self {
            cwd: Some(cwd.into()),
            previous_cwd: None,
            pushed_cwds: Vec::new(),
            targets: Targets::default(),
            depth: 0,
            variables: home.and_then(Path::to_str).map(|home| ("HOME".into(), home.into())).into_iter().collect(),
            made_folders: HashSet::new(),
            fuel: LEAST_FUEL + FUEL_PER_BYTE * script_length,
            started: Instant::now(),
        }
    }

    /// Whether that many more bytes may be worked on.
    pub fn spend(&mut self, bytes: usize) -> bool {
        self.fuel.checked_sub(bytes).map(|left| self.fuel = left).is_some()
    }

    pub fn is_overdue(&self) -> bool {
        self.started.elapsed() > LONGEST_PARSE
    }

    pub fn assign(&mut self, name: &str, value: String) {
        self.variables.insert(name.into(), value);
    }

    pub fn variable(&mut self, name: &str) -> String {
        let value = match name {
            "PWD" => self.cwd.as_deref().and_then(Path::to_str),
            _ => self.variables.get(name).map(String::as_str),
        };
        let value = value.filter(|value| value.len() <= self.fuel).unwrap_or(UNKNOWN).to_owned();
        self.spend(value.len());
        value
    }

    pub fn change_folder(&mut self, word: &str) {
        let folder = if word == "-" { self.previous_cwd.take() } else { self.resolve(word).map(Rc::from) };
        self.previous_cwd = std::mem::replace(&mut self.cwd, folder);
    }

    pub fn write(&mut self, word: &str) {
        if let Some(path) = self.resolve(word) {
            self.targets.add(path);
        }
    }

    pub fn make_folder(&mut self, word: &str) {
        self.write(word);
        self.made_folders.extend(self.resolve(word));
    }

    pub fn is_folder(&self, word: &str) -> bool {
        matches!(word.rsplit('/').next(), Some("" | "." | ".."))
            || self.resolve(word).is_some_and(|path| self.made_folders.contains(&path) || path.is_dir())
    }

    fn resolve(&self, word: &str) -> Option<PathBuf> {
        if word.contains(UNKNOWN) { None } else { resolve(self.cwd.as_deref(), word) }
    }
}
