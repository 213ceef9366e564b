//! What is known at one point of a script: its folder, its variables and what it has written.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::TooCostly;
use super::targets::Targets;
use crate::executor::FileSystem;

/// Stands in a word for what only running the script would tell. It is a Unicode noncharacter.
pub const UNKNOWN: &str = "\u{FFFF}";

const FUEL_PER_BYTE: usize = 8;
const DEEPEST_NESTING: usize = 16;
const LEAST_FUEL: usize = 1 << 20;
// The parser takes quadratic time to recover from some long runs of syntax errors.
const LONGEST_PARSE: Duration = Duration::from_secs(30);
/// A syntax tree takes nearly 200 times the memory of its script.
const MOST_OPEN_BYTES: usize = 1 << 20;

/// `None` after a `cd` to an unknown place.
pub type Folder = Option<Rc<Path>>;

pub struct Scope {
    pub files: FileSystem,
    pub cwd: Folder,
    previous_cwd: Folder,
    pushed_cwds: Vec<Folder>,
    /// How many scripts this one is inside.
    depth: usize,
    /// The length of those scripts and this one, without their heredocs.
    pub open_bytes: usize,
    /// How many PowerShell nodes are being evaluated in all those scripts, each on the stack.
    #[cfg(any(windows, test))]
    pub open_nodes: usize,
    targets: Targets,
    has_given_up: bool,
    variables: HashMap<String, String>,
    made_folders: HashSet<PathBuf>,
    /// The bytes left for variables, braces, loops and inner scripts, each of which can multiply the work.
    fuel: usize,
    started: Instant,
}

impl Scope {
    pub fn new(cwd: &Path, home: Option<&Path>, script_length: usize) -> Self {
        Self {
            files: FileSystem::Here,
            cwd: Some(cwd.into()),
            previous_cwd: None,
            pushed_cwds: Vec::new(),
            depth: 0,
            open_bytes: 0,
            #[cfg(any(windows, test))]
            open_nodes: 0,
            targets: Targets::default(),
            has_given_up: false,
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

    /// Once this is false it stays so, and the script is refused.
    pub fn may_parse(&mut self) -> bool {
        self.has_given_up |= self.open_bytes > MOST_OPEN_BYTES || self.started.elapsed() > LONGEST_PARSE;
        !self.has_given_up
    }

    pub fn give_up(&mut self) {
        self.has_given_up = true;
    }

    pub fn into_paths(self) -> Result<Vec<PathBuf>, TooCostly> {
        if self.has_given_up { Err(TooCostly) } else { self.targets.into_paths() }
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

    /// Does the work of a command that another one runs, unless they are nested too deeply.
    pub fn nest(&mut self, work: impl FnOnce(&mut Self)) {
        if self.depth < DEEPEST_NESTING {
            self.depth += 1;
            work(self);
            self.depth -= 1;
        }
    }

    /// Does the work of a child process, whose changes of folder do not last.
    pub fn in_child(&mut self, work: impl FnOnce(&mut Self)) {
        let cwd = self.cwd.clone();
        work(self);
        self.cwd = cwd;
    }

    pub fn change_folder(&mut self, word: &str) {
        let folder = if word == "-" { self.previous_cwd.take() } else { self.resolve(word).map(Rc::from) };
        self.previous_cwd = std::mem::replace(&mut self.cwd, folder);
    }

    pub fn push_folder(&mut self) {
        self.pushed_cwds.push(self.cwd.clone());
    }

    pub fn pop_folder(&mut self) {
        if let Some(folder) = self.pushed_cwds.pop() {
            self.cwd = folder;
        }
    }

    pub fn write(&mut self, word: &str) {
        if let Some(path) = self.resolve(word) {
            self.targets.add(path);
        }
    }

    pub fn make_folder(&mut self, word: &str) {
        if let Some(path) = self.resolve(word) {
            self.made_folders.insert(path.clone());
            self.targets.add(path);
        }
    }

    /// Writes the copies of `sources`, which go into `destination` if that is a folder.
    pub fn copy(&mut self, sources: &[&str], destination: &str) {
        let into_folder = sources.len() > 1 || self.is_folder(destination);
        for source in sources {
            let name = source.trim_end_matches('/').rsplit('/').next().unwrap_or(source);
            if into_folder && !name.contains(UNKNOWN) && self.spend(destination.len()) {
                self.write(&format!("{destination}/{name}"));
            } else {
                self.write(destination);
            }
        }
    }

    fn is_folder(&mut self, word: &str) -> bool {
        matches!(word.rsplit('/').next(), Some("" | "." | ".."))
            || self.resolve(word).is_some_and(|path| self.made_folders.contains(&path) || self.files.is_dir(&path))
    }

    pub fn resolve(&mut self, word: &str) -> Option<PathBuf> {
        if word.contains(UNKNOWN) { None } else { self.targets.resolve(self.cwd.as_deref(), word) }
    }
}
