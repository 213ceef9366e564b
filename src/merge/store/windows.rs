//! The store's file operations on Windows, where a file inherits its folder's access list.

use std::fs::{File, Metadata};
use std::io;
pub use std::os::windows::fs::symlink_file as symlink;
use std::path::Path;

/// A folder cannot be locked here. The file stays empty, and stays: removing it would let two callers in.
pub fn open_lock(home: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).open(home.join("config.toml.paperclip-lock"))
}

pub fn sync_folder(_lock: &File) -> io::Result<()> {
    Ok(())
}

pub fn create_private(path: &Path, _like: &Path) -> io::Result<File> {
    File::create_new(path)
}

pub fn mode(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() { 0o444 } else { 0o666 }
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}
