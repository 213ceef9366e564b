//! Reads the far file system in few round trips.
//!
//! Code that reads it runs against what is known so far, and each thing that it cannot be told is noted. One script
//! answers all the notes, and the code runs again, until it has asked nothing new.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::runtime::Handle;

use super::file_system::{MOST_LINKS, TEXT_LIMIT};
use super::script::Script;
use super::transport::unavailable;
use super::{Executor, FileSystem};
use crate::event::Failure;

const MOST_ROUNDS: usize = 16;

#[derive(Clone, PartialEq)]
pub(super) enum Node {
    Folder,
    File,
    Link(PathBuf),
    Other,
    Missing,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Question {
    Look(PathBuf),
    Text(PathBuf),
    List(PathBuf),
    /// With the words to look for, a line each.
    Parts(PathBuf, String),
}

#[derive(Default)]
pub struct Survey {
    known: Mutex<Known>,
    open: Mutex<BTreeSet<Question>>,
    /// Takes what it does not know for a folder instead of for nothing, and so finds the questions that would come next.
    is_hopeful: AtomicBool,
}

/// Each by a path with no link above its last name.
#[derive(Default)]
struct Known {
    nodes: HashMap<PathBuf, Node>,
    texts: HashMap<PathBuf, String>,
    listed: HashSet<PathBuf>,
    parts: HashMap<(PathBuf, String), Vec<u8>>,
}

/// Gives what `read` makes of the file system on which commands run. It may run several times, so it must have no
/// effect. Blocks.
pub fn examine<T>(executor: Option<&Executor>, read: impl Fn(&FileSystem) -> T) -> Result<T, Failure> {
    let Some(executor) = executor else { return Ok(read(&FileSystem::Here)) };
    let far = executor.shared.far.borrow().clone().ok_or_else(|| unavailable("it has no link yet"))?;
    let survey = Arc::<Survey>::default();
    let files = FileSystem::Far(survey.clone());
    for _ in 0..MOST_ROUNDS {
        let found = read(&files);
        if survey.open.lock().is_empty() {
            return Ok(found);
        }
        survey.is_hopeful.store(true, Ordering::Relaxed);
        read(&files);
        survey.is_hopeful.store(false, Ordering::Relaxed);
        let args = arguments(std::mem::take(&mut *survey.open.lock()));
        let script = Script::start(&far.link, include_str!("survey.sh"), args, Value::Null);
        let answer = Handle::current().block_on(script.finish())?;
        survey.known.lock().learn(&answer);
    }
    Err(Failure::config(
        "The paths on the executor's machine cannot be followed to their end. Look for a loop in them.",
    ))
}

fn arguments(questions: BTreeSet<Question>) -> Vec<String> {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let mut args = vec![TEXT_LIMIT.to_string()];
    let mut questions = questions.into_iter().peekable();
    while let Some(question) = questions.next() {
        match question {
            // The way to the next one leads through it.
            Question::Look(path) if matches!(questions.peek(), Some(Question::Look(next)) if next.starts_with(&path)) =>
                {}
            Question::Look(path) => args.extend(["look".into(), text(&path)]),
            Question::Text(path) => args.extend(["text".into(), text(&path)]),
            Question::List(path) => args.extend(["list".into(), text(&path)]),
            Question::Parts(path, words) => args.extend(["parts".into(), text(&path), words]),
        }
    }
    args
}

impl Known {
    /// Each record of `survey.sh` is a kind, a path and a value, with a zero after each.
    fn learn(&mut self, answer: &[u8]) {
        let fields = Vec::from_iter(answer.split(|byte| *byte == 0));
        let mut words = String::new();
        for record in fields.chunks_exact(3) {
            let [kind, path, value] = [0, 1, 2].map(|index| String::from_utf8_lossy(record[index]).into_owned());
            let path = PathBuf::from(path);
            match kind.as_str() {
                "folder" => drop(self.nodes.insert(path, Node::Folder)),
                "file" => drop(self.nodes.insert(path, Node::File)),
                "link" => drop(self.nodes.insert(path, Node::Link(value.into()))),
                "other" => drop(self.nodes.insert(path, Node::Other)),
                "missing" => drop(self.nodes.insert(path, Node::Missing)),
                "text" => drop(self.texts.insert(path, value)),
                "listed" => drop(self.listed.insert(path)),
                "words" => words = value,
                "parts" => {
                    let unswap = |byte: &u8| match byte {
                        b'\n' => 0,
                        0xFF => b'\n',
                        other => *other,
                    };
                    self.parts.insert((path, words.clone()), record[2].iter().map(unswap).collect());
                }
                _ => {}
            }
        }
    }

    /// Walks as `survey.sh` does. The outer None is for a way that is not known yet.
    fn walk(&self, path: &Path, follows_last: bool) -> Option<Option<(PathBuf, Node)>> {
        let (mut real, mut node, mut rest, mut links) = (PathBuf::from("/"), Node::Folder, path.to_owned(), 0);
        loop {
            let mut components = rest.components();
            let Some(component) = components.next() else { return Some(Some((real, node))) };
            let mut after = components.as_path().to_owned();
            match component {
                _ if node != Node::Folder => return Some(None),
                Component::RootDir => real = "/".into(),
                Component::ParentDir => drop(real.pop()),
                Component::Normal(name) => match self.nodes.get(&real.join(name))? {
                    Node::Missing => return Some(None),
                    Node::Link(_) if links == MOST_LINKS => return Some(None),
                    Node::Link(target) if follows_last || after.components().next().is_some() => {
                        links += 1;
                        after = target.join(after);
                    }
                    found => {
                        real.push(name);
                        node = found.clone();
                    }
                },
                _ => {}
            }
            rest = after;
        }
    }
}

impl Survey {
    /// The real path, and what is there.
    pub(super) fn find(&self, path: &Path) -> Option<(PathBuf, Node)> {
        self.walk(path, true)
    }

    pub(super) fn read_link(&self, path: &Path) -> Option<PathBuf> {
        match self.walk(path, false)? {
            (_, Node::Link(target)) => Some(target),
            _ => None,
        }
    }

    pub(super) fn text(&self, path: &Path) -> Option<String> {
        self.content(path, Node::File, Question::Text(path.to_owned()), |known, real| known.texts.get(&real).cloned())
    }

    pub(super) fn list(&self, folder: &Path) -> Vec<PathBuf> {
        let entries = |known: &Known, real: PathBuf| {
            let inside =
                known.nodes.iter().filter(|(path, node)| path.parent() == Some(&real) && **node != Node::Missing);
            let paths = inside.filter_map(|(path, _)| Some(folder.join(path.file_name()?)));
            known.listed.contains(&real).then(|| BTreeSet::from_iter(paths).into_iter().collect())
        };
        self.content(folder, Node::Folder, Question::List(folder.to_owned()), entries).unwrap_or_default()
    }

    pub(super) fn parts_with(&self, path: &Path, words: &[PathBuf]) -> Vec<u8> {
        let words = Vec::from_iter(words.iter().map(|word| word.to_string_lossy())).join("\n");
        let question = Question::Parts(path.to_owned(), words.clone());
        self.content(path, Node::File, question, |known, real| known.parts.get(&(real, words)).cloned())
            .unwrap_or_default()
    }

    fn walk(&self, path: &Path, follows_last: bool) -> Option<(PathBuf, Node)> {
        self.known.lock().walk(path, follows_last).unwrap_or_else(|| {
            self.open.lock().insert(Question::Look(path.to_owned()));
            self.is_hopeful.load(Ordering::Relaxed).then(|| (path.to_owned(), Node::Folder))
        })
    }

    fn content<T>(
        &self,
        path: &Path,
        kind: Node,
        question: Question,
        get: impl FnOnce(&Known, PathBuf) -> Option<T>,
    ) -> Option<T> {
        let known = self.known.lock();
        let content = match known.walk(path, true) {
            Some(Some((real, node))) if node == kind => get(&known, real),
            Some(_) => return None,
            None => None,
        };
        if content.is_none() {
            self.open.lock().insert(question);
        }
        content
    }
}
