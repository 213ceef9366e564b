//! Codex's answers about its config, kept while the files behind them are unchanged.
//!
//! Asking would add a tenth to the start of every thread on a warm server.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::layers::{Files, Layers};

const MOST_ANSWERS: usize = 64;
const MOST_BYTES: usize = 4 << 20;

struct Answer {
    program: PathBuf,
    files: Files,
    layers: Arc<Layers>,
}

/// Newest first.
static ANSWERS: Mutex<VecDeque<Answer>> = Mutex::new(VecDeque::new());

pub fn recall(program: &Path, files: &Files) -> Option<Layers> {
    let is_same = |answer: &&Answer| answer.program == program && answer.files == *files;
    let layers = ANSWERS.lock().iter().find(is_same)?.layers.clone();
    Some(Layers::clone(&layers))
}

pub fn remember(program: &Path, files: Files, layers: Layers) {
    let mut answers = ANSWERS.lock();
    answers.push_front(Answer { program: program.to_owned(), files, layers: layers.into() });
    answers.truncate(MOST_ANSWERS);
    while answers.len() > 1 && answers.iter().map(|answer| answer.files.size()).sum::<usize>() > MOST_BYTES {
        answers.pop_back();
    }
}
