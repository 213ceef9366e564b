//! A private file that is removed when it is dropped, and also when the host dies.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Mark;
use super::child::PrivateFile;
use super::mark::{Reach, Watch};
use super::os::Group;

pub struct ScratchFile {
    path: PathBuf,
    _file: PrivateFile,
    _watch: Watch,
}

impl ScratchFile {
    /// Blocks on the file system.
    pub fn write(path: PathBuf, content: Vec<u8>) -> io::Result<Self> {
        let watchdog = Group::new(&Mark::unique(), Reach::Everything, Duration::ZERO, std::slice::from_ref(&path))?;
        let watch = Watch(Some(watchdog));
        Ok(Self { _file: PrivateFile::write((path.clone(), content))?, _watch: watch, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}
