//! What PowerShell's file cmdlets and their aliases write, given their arguments.

use super::parameters::{Argument, Bound};
use crate::host::guard::writes::programs;
use crate::host::guard::writes::scope::{Scope, UNKNOWN};

/// Runs a command on the values that are piped to it, and gives its output as far as that is known.
pub fn run(command: &str, arguments: &[Argument], piped: &[String], scope: &mut Scope) -> Vec<String> {
    let command = command.rsplit(['/', '\\']).next().unwrap_or(command).to_ascii_lowercase();
    let bind = |positional: &[&'static str]| Bound::new(arguments, positional);
    let bound = bind(&["path"]);
    let mut paths = |bound: &Bound| to_paths(bound.find("path").unwrap_or(piped), scope);
    match command.as_str() {
        _ if bound.find("whatif").is_some_and(<[_]>::is_empty) => {}
        "set-content" | "sc" | "add-content" | "ac" | "out-file" | "tee-object" | "tee" | "export-csv" => {
            write(&to_paths(bound.find("path").unwrap_or_default(), scope), scope);
        }
        "remove-item" | "ri" | "rm" | "rmdir" | "rd" | "del" | "erase" | "clear-content" | "clc" => {
            write(&paths(&bound), scope);
        }
        "invoke-webrequest" | "iwr" | "invoke-restmethod" | "irm" => {
            write(&to_paths(bound.find("outfile").unwrap_or_default(), scope), scope);
        }
        "new-item" | "ni" => {
            let is_folder = bound.first("itemtype").is_some_and(|kind| kind.starts_with(['d', 'D']));
            create(&bound, is_folder, scope);
        }
        "mkdir" | "md" => create(&bound, true, scope),
        "copy-item" | "cpi" | "cp" | "copy" => copy(&bind(&["path", "destination"]), piped, scope),
        "move-item" | "mi" | "mv" | "move" => {
            let bound = bind(&["path", "destination"]);
            write(&paths(&bound), scope);
            copy(&bound, piped, scope);
        }
        "rename-item" | "rni" | "ren" => {
            let bound = bind(&["path", "newname"]);
            for path in paths(&bound) {
                let name = bound.first("newname").and_then(|name| name.rsplit(['/', '\\']).next()).unwrap_or(UNKNOWN);
                scope.write(&path);
                if scope.spend(name.len()) {
                    scope.write(&format!("{path}/../{name}"));
                }
            }
        }
        "set-location" | "sl" | "cd" | "chdir" => change_folder(&bound, scope),
        "push-location" | "pushd" => {
            scope.push_folder();
            change_folder(&bound, scope);
        }
        "pop-location" | "popd" => scope.pop_folder(),
        "get-location" | "gl" | "pwd" => return vec![scope.variable("PWD")],
        "get-item" | "gi" | "resolve-path" | "rvpa" => {
            let paths = paths(&bound);
            let resolved = paths.iter().map(|path| scope.resolve(path));
            return resolved.map(|path| path.map_or_else(|| UNKNOWN.into(), |it| it.display().to_string())).collect();
        }
        "join-path" => return vec![join(arguments)],
        "write-output" | "echo" => return bound.find("path").unwrap_or_default().to_vec(),
        "powershell" | "powershell.exe" | "pwsh" | "pwsh.exe" => {
            let script = bound.find("command").unwrap_or_default().join(" ");
            scope.in_child(|scope| scope.nest(|scope| super::walk(&script, scope)));
        }
        _ => run_program(command.trim_end_matches(".exe"), arguments, piped, scope),
    }
    vec![UNKNOWN.into()]
}

/// The values as paths with forward slashes, which Windows takes too.
pub fn to_paths(values: &[String], scope: &mut Scope) -> Vec<String> {
    let to_path = |value: &String| {
        let path = value.replace('\\', "/");
        // `Env:`, `HKCU:` and the like are not drives with files.
        let is_other_provider = path.split_once(':').is_some_and(|(drive, _)| drive.len() > 1 && !drive.contains('/'));
        match path.strip_prefix('~') {
            _ if is_other_provider || path.eq_ignore_ascii_case("nul") => UNKNOWN.into(),
            Some(rest) if rest.is_empty() || rest.starts_with('/') => scope.variable("HOME") + rest,
            _ => path,
        }
    };
    values.iter().map(to_path).collect()
}

pub fn write(paths: &[String], scope: &mut Scope) {
    for path in paths {
        scope.write(path);
    }
}

fn create(bound: &Bound, is_folder: bool, scope: &mut Scope) {
    let name = bound.first("name").unwrap_or_default().replace('\\', "/");
    let here = Vec::from_iter((!name.is_empty()).then(|| ".".to_owned()));
    for parent in to_paths(bound.find("path").unwrap_or(&here), scope) {
        if !scope.spend(name.len()) {
            return;
        }
        let path = format!("{parent}/{name}");
        if is_folder { scope.make_folder(&path) } else { scope.write(&path) }
    }
}

fn copy(bound: &Bound, piped: &[String], scope: &mut Scope) {
    let sources = to_paths(bound.find("path").unwrap_or(piped), scope);
    let sources: Vec<_> = sources.iter().map(String::as_str).collect();
    let destinations = to_paths(bound.find("destination").unwrap_or_default(), scope);
    scope.copy(&sources, destinations.first().map_or(".", String::as_str));
}

fn change_folder(bound: &Bound, scope: &mut Scope) {
    if let Some(folder) = to_paths(bound.find("path").unwrap_or_default(), scope).first() {
        scope.change_folder(folder);
    }
}

fn join(arguments: &[Argument]) -> String {
    let bound = Bound::new(arguments, &["path", "childpath", "third", "fourth", "fifth"]);
    let parts = ["path", "childpath", "third", "fourth", "fifth"].map(|name| bound.first(name));
    Vec::from_iter(parts.into_iter().flatten()).join("/")
}

/// A program such as `git` or `apply_patch` gets plain words.
fn run_program(program: &str, arguments: &[Argument], piped: &[String], scope: &mut Scope) {
    let mut words = vec![program.to_owned()];
    for argument in arguments {
        match argument {
            Argument::Parameter(written) => words.push(written.clone()),
            Argument::Values(values) if matches!(program, "bash" | "sh") => words.extend_from_slice(values),
            Argument::Values(values) => words.extend(values.iter().map(|value| value.replace('\\', "/"))),
        }
    }
    programs::run(&Vec::from_iter(words.iter().map(String::as_str)), &piped.join("\n"), scope);
}
