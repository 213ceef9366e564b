//! Finds the native Codex binary, behind npm's Node wrapper where there is one.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::{Path, PathBuf};

use crate::event::{ErrorCategory, Failure};
use crate::options::CodexOptions;
use crate::process::Environment;

const PACKAGE: &str = "@openai/codex";
const INSTALL: &str = "Install it with \"npm install -g @openai/codex\", or set codexPath.";

/// The program to run. `env` gains what the wrapper would have set.
pub fn locate(options: &CodexOptions, env: &mut Environment) -> Result<PathBuf, Failure> {
    let name = options.codex_path.as_deref().unwrap_or(Path::new("codex"));
    let here = std::env::current_dir().unwrap_or_default();
    let found = which::which_in(name, env.get("PATH"), &here).ok().map(|path| here.join(path));
    let package = match (&found, &options.codex_path) {
        (Some(program), _) => wrapped_package(program),
        // Windows does not count the wrapper's codex.js as a program.
        (None, Some(path)) => wrapped_package(path),
        (None, None) => options.module_dirs.iter().find_map(|dir| resolve_package(dir, PACKAGE)),
    };
    package.and_then(|package| native_binary(&package, env)).or(found).ok_or_else(|| {
        let problem = match &options.codex_path {
            Some(path) => format!("Codex was not found: {} is not a program that can be run.", path.display()),
            None => format!("Codex was not found on PATH, nor as an installed {PACKAGE}."),
        };
        Failure::new(ErrorCategory::NotInstalled, format!("{problem} {INSTALL}"))
    })
}

/// The package behind a symlink to its `bin/codex.js`, or behind a package manager's shim.
fn wrapped_package(program: &Path) -> Option<PathBuf> {
    let real = dunce::canonicalize(program).ok()?;
    let folder = real.parent()?;
    if real.ends_with("bin/codex.js") {
        return folder.parent().map(Path::to_owned);
    }
    // npm's global batch file stands beside its packages. Any other is the user's own, and must run.
    let is_global_shim = real.extension().is_some_and(|end| end.eq_ignore_ascii_case("cmd"))
        && folder.join("node_modules").join(PACKAGE).is_dir();
    let is_shim = is_global_shim || folder.ends_with("node_modules/.bin");
    (is_shim && real.file_stem()?.eq_ignore_ascii_case("codex")).then(|| resolve_package(folder, PACKAGE))?
}

/// Node's own lookup: `node_modules` in each ancestor.
fn resolve_package(from: &Path, name: &str) -> Option<PathBuf> {
    from.ancestors().find_map(|dir| dunce::canonicalize(dir.join("node_modules").join(name)).ok())
}

fn native_binary(package: &Path, env: &mut Environment) -> Option<PathBuf> {
    let (platform, system) = match OS {
        "macos" => ("darwin", "apple-darwin"),
        "windows" => ("win32", "pc-windows-msvc"),
        _ => ("linux", "unknown-linux-musl"),
    };
    let processor = if ARCH == "aarch64" { "arm64" } else { "x64" };
    let holder = resolve_package(package, &format!("{PACKAGE}-{platform}-{processor}"));
    let vendor = holder.as_deref().unwrap_or(package).join("vendor").join(format!("{ARCH}-{system}"));
    // Older releases keep the binary in `codex`, and need their helpers in `path` put on PATH.
    let binary = ["bin", "codex"]
        .iter()
        .map(|dir| vendor.join(dir).join(format!("codex{EXE_SUFFIX}")))
        .find(|path| path.is_file())?;
    let helpers = vendor.join("path");
    if helpers.is_dir() {
        let path =
            std::env::join_paths([helpers].into_iter().chain(std::env::split_paths(env.get("PATH").unwrap_or(""))));
        env.set("PATH", path.ok()?.to_string_lossy());
    }
    env.set("CODEX_MANAGED_BY_NPM", "1");
    env.set("CODEX_MANAGED_PACKAGE_ROOT", package.to_string_lossy());
    Some(binary)
}
