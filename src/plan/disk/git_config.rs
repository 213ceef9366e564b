//! Gives the commands' git settings of its own for one repository.

use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// A part of `GIT_CONFIG_PARAMETERS`, by which `git -c` passes settings on. Other repositories are not affected.
pub fn include(git_folder: &Path, config_file: &Path) -> String {
    // The folder is a pattern within a key, which a line break or `=` would end.
    let folder = git_folder.to_string_lossy().replace(['\n', '='], "?");
    let setting = format!("includeIf.gitdir:{folder}.path={}", config_file.display());
    format!("'{}'", setting.replace('\'', r"'\''"))
}

/// The text of a config file with this one setting.
pub fn core_path(key: &str, path: &Path) -> String {
    let quoted = path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("[core]\n{key} = \"{quoted}\"\n")
}

/// By a rename, which follows no link that a command has left. Blocks.
pub fn replace(path: &Path, text: &str, mode: u32) -> io::Result<()> {
    draft_of(path, text, mode)?.persist(path)?;
    Ok(())
}

/// A whole file beside `path`, to be renamed to it. Blocks.
#[cfg_attr(windows, allow(unused_variables, unused_mut))]
pub fn draft_of(path: &Path, text: &str, mode: u32) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    let mut file = builder.tempfile_in(path.with_file_name(""))?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}
