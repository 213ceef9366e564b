//! What well-known programs write, given their arguments.

use super::bash;
use super::options::{Options, Syntax};
use super::scope::Scope;
use crate::protocol::patch;

/// `input` is the text that the script shows going into the program.
pub fn run(words: &[&str], input: &str, scope: &mut Scope) {
    if let Some((program, arguments)) = words.split_first() {
        scope.nest(|scope| dispatch(program.rsplit('/').next().unwrap_or(program), arguments, input, scope));
    }
}

fn dispatch(program: &str, arguments: &[&str], input: &str, scope: &mut Scope) {
    let parse = |valued| Syntax::valued(valued).parse(arguments);
    match program {
        "cd" => change_folder(&parse(""), scope),
        "pushd" => {
            scope.push_folder();
            change_folder(&parse(""), scope);
        }
        "popd" => scope.pop_folder(),
        "tee" | "rm" | "rmdir" | "unlink" => write(&parse("").operands, scope),
        "touch" => write(&parse("d r t date reference").operands, scope),
        "truncate" => write(&parse("s r size reference").operands, scope),
        "mkdir" => make_folders(&parse("m mode"), scope),
        "chmod" | "chown" => {
            let options = parse("");
            // In `chmod -x file` the mode looks like an option.
            write(options.operands_after(usize::from(!options.has("r w x"))), scope);
        }
        "cp" | "mv" | "ln" => copy(program, &parse("t target-directory"), scope),
        "install" => match parse("t m o g target-directory") {
            options if options.has("d") => make_folders(&options, scope),
            options => copy(program, &options, scope),
        },
        "sed" => sed(arguments, scope),
        "perl" => {
            let options = Syntax { attached: "iMmFx", ..Syntax::ordered("e E I") }.parse(arguments);
            edit_in_place(&options, "e E", scope);
        }
        "dd" => write(&Vec::from_iter(arguments.iter().filter_map(|word| word.strip_prefix("of="))), scope),
        "sort" => write_option(&parse("o k t S T output"), "o output", scope),
        "curl" => write_option(&parse("o d H X u A F output data header"), "o output", scope),
        "wget" => write_option(&parse("O output-document"), "O output-document", scope),
        "git" => git(arguments, scope),
        "apply_patch" | "applypatch" => {
            for text in arguments.iter().chain([&input]) {
                write(&patch::paths(text), scope);
            }
        }
        "sh" | "bash" | "zsh" => shell(arguments, input, scope),
        "env" | "sudo" | "nohup" | "time" | "command" | "exec" => launch(arguments, 0, input, scope),
        "timeout" => launch(arguments, 1, input, scope),
        _ => {}
    }
}

fn shell(arguments: &[&str], input: &str, scope: &mut Scope) {
    let options = Syntax::ordered("o O").parse(arguments);
    let script = match options.operands.first() {
        Some(script) if options.has("c") => script,
        Some(file) if *file != "-" && !options.has("s") => return,
        _ => input,
    };
    if scope.spend(script.len()) {
        scope.in_child(|scope| bash::walk(script, scope));
    }
}

/// Runs the arguments that follow a launcher's own options and operands.
fn launch(arguments: &[&str], own_operands: usize, input: &str, scope: &mut Scope) {
    let options = Syntax::ordered("u k s C").parse(arguments);
    let words = options.operands_after(own_operands);
    let assignments = words.iter().take_while(|word| word.contains('=')).count();
    // `command -v rm` only looks the program up.
    if !options.has("v") {
        in_folders(&options, scope, |scope| run(&words[assignments..], input, scope));
    }
}

/// Works in the folder that `-C` names, as for `git` and `env`.
fn in_folders(options: &Options, scope: &mut Scope, work: impl FnOnce(&mut Scope)) {
    scope.in_child(|scope| {
        for folder in options.values("C") {
            scope.change_folder(folder);
        }
        work(scope);
    });
}

fn change_folder(options: &Options, scope: &mut Scope) {
    let folder = options.operands.first().map_or_else(|| scope.variable("HOME"), |folder| folder.to_string());
    scope.change_folder(&folder);
}

fn make_folders(options: &Options, scope: &mut Scope) {
    for folder in &options.operands {
        scope.make_folder(folder);
    }
}

fn write(paths: &[&str], scope: &mut Scope) {
    for path in paths {
        scope.write(path);
    }
}

fn write_option(options: &Options, names: &str, scope: &mut Scope) {
    write(&Vec::from_iter(options.values(names).filter(|path| *path != "-")), scope);
}

fn copy(program: &str, options: &Options, scope: &mut Scope) {
    let (sources, destination) = match (options.values("t target-directory").last(), &options.operands[..]) {
        (Some(folder), sources) => (sources, format!("{folder}/")),
        (None, sources @ [_]) if program == "ln" => (sources, ".".into()),
        (None, [sources @ .., last]) => (sources, last.to_string()),
        (None, []) => return,
    };
    if program == "mv" {
        write(sources, scope);
    }
    scope.copy(sources, &destination);
}

fn sed(arguments: &[&str], scope: &mut Scope) {
    let syntax = Syntax { attached: "i", ..Syntax::valued("e f expression file") };
    let mut options = syntax.parse(arguments);
    // BSD's `-i ''` gives its suffix as a word of its own.
    options.operands.retain(|operand| !operand.is_empty());
    edit_in_place(&options, "e f expression file", scope);
}

/// Without one of `script_options`, the first operand is the script.
fn edit_in_place(options: &Options, script_options: &str, scope: &mut Scope) {
    if options.has("i in-place") {
        write(options.operands_after(usize::from(!options.has(script_options))), scope);
    }
}

fn git(arguments: &[&str], scope: &mut Scope) {
    let global = Syntax::ordered("C c").parse(arguments);
    let Some((subcommand, arguments)) = global.operands.split_first() else { return };
    let options = Syntax::valued("s source").parse(arguments);
    in_folders(&global, scope, |scope| match *subcommand {
        _ if options.has("n dry-run cached") => {}
        "mv" => copy("mv", &options, scope),
        "rm" => write(&options.operands, scope),
        "restore" if !options.has("S staged") || options.has("W worktree") => write(&options.operands, scope),
        "checkout" => write(arguments.splitn(2, |word| *word == "--").nth(1).unwrap_or_default(), scope),
        _ => {}
    });
}
