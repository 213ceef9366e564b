//! The file system on which commands run, for code that must mean the same here and on an executor.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::survey::{Node, Survey};
use crate::config::read::read_text;

pub(super) const MOST_LINKS: usize = 40;
pub(super) const TEXT_LIMIT: u64 = 1 << 20;

/// Paths must be absolute. Here, each call blocks.
#[derive(Clone, Default)]
pub enum FileSystem {
    #[default]
    Here,
    /// See [`super::examine`].
    Far(Arc<Survey>),
}

impl FileSystem {
    pub fn exists(&self, path: &Path) -> bool {
        match self {
            Self::Here => path.exists(),
            Self::Far(survey) => survey.find(path).is_some(),
        }
    }

    pub fn is_dir(&self, path: &Path) -> bool {
        match self {
            Self::Here => path.is_dir(),
            Self::Far(survey) => matches!(survey.find(path), Some((_, Node::Folder))),
        }
    }

    pub fn is_file(&self, path: &Path) -> bool {
        match self {
            Self::Here => path.is_file(),
            Self::Far(survey) => matches!(survey.find(path), Some((_, Node::File))),
        }
    }

    /// None if `path` is no link.
    pub fn read_link(&self, path: &Path) -> Option<PathBuf> {
        match self {
            Self::Here => path.read_link().ok(),
            Self::Far(survey) => survey.read_link(path),
        }
    }

    /// None if nothing is there.
    pub fn canonicalize(&self, path: &Path) -> Option<PathBuf> {
        match self {
            Self::Here => dunce::canonicalize(path).ok(),
            Self::Far(survey) => survey.find(path).map(|(real, _)| real),
        }
    }

    /// Of a small file.
    pub fn text(&self, path: &Path) -> Option<String> {
        match self {
            Self::Here => read_text(path, TEXT_LIMIT).ok()?,
            Self::Far(survey) => survey.text(path),
        }
    }

    /// The paths of a folder's entries.
    pub fn list(&self, folder: &Path) -> Vec<PathBuf> {
        match self {
            Self::Here => folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect(),
            Self::Far(survey) => survey.list(folder),
        }
    }

    /// A large file whose parts end in zeros. The parts that hold none of `words` may be left out.
    pub fn parts_with(&self, path: &Path, words: &[PathBuf]) -> Vec<u8> {
        match self {
            Self::Here => std::fs::read(path).unwrap_or_default(),
            Self::Far(survey) => survey.parts_with(path, words),
        }
    }

    /// Also follows a link to something that does not exist yet.
    pub fn follow_links(&self, path: &Path) -> PathBuf {
        let follow = |path: &PathBuf| {
            let (link, target) = path.ancestors().find_map(|link| Some((link, self.read_link(link)?)))?;
            Some(self.resolve_existing(&link.with_file_name(target).join(path.strip_prefix(link).ok()?)))
        };
        std::iter::successors(Some(self.resolve_existing(path)), follow).take(MOST_LINKS).last().unwrap_or_default()
    }

    fn resolve_existing(&self, path: &Path) -> PathBuf {
        let mut real = PathBuf::new();
        for component in path.components() {
            match component {
                Component::ParentDir => drop(real.pop()),
                Component::Normal(name) => {
                    real.push(name);
                    real = self.canonicalize(&real).unwrap_or(real);
                }
                _ => real.push(component),
            }
        }
        real
    }
}
