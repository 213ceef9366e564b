//! The store's file operations on Unix.

use std::fs::{File, Metadata, Permissions};
use std::io;
pub use std::os::unix::fs::symlink;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

/// The folder itself is the lock, so no lock file is left in a home that gets shipped.
pub fn open_lock(home: &Path) -> io::Result<File> {
    File::open(home)
}

pub fn sync_folder(folder: &File) -> io::Result<()> {
    match folder.sync_all() {
        // Some network and virtual file systems cannot sync a folder.
        Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => Ok(()),
        result => result,
    }
}

/// A new file that only its owner can read. That is the owner of `like`, where we may arrange it.
pub fn create_private(path: &Path, like: &Path) -> io::Result<File> {
    let file = File::options().write(true).create_new(true).mode(super::PRIVATE).open(path)?;
    if let Ok(owner) = like.symlink_metadata() {
        let _ = fchown(&file, Some(owner.uid()), Some(owner.gid()));
    }
    Ok(file)
}

pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}
