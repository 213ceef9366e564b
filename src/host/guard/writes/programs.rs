//! What well-known programs write, given their arguments.

use super::options::{Options, Syntax};
use super::scope::{Scope, UNKNOWN};
use super::{patch, shell};

const DEEPEST_NESTING: usize = 16;

/// `input` is the text that the script shows going into the program.
pub fn run(words: &[&str], input: &str, scope: &mut Scope) {
    let Some((program, arguments)) = words.split_first() else { return };
    if scope.depth < DEEPEST_NESTING {
        scope.depth += 1;
        dispatch(program.rsplit('/').next().unwrap_or(program), arguments, input, scope);
        scope.depth -= 1;
    }
}

fn dispatch(program: &str, arguments: &[&str], input: &str, scope: &mut Scope) {
    let parse = |valued| Syntax::valued(valued).parse(arguments);
    match program {
        "cd" | "pushd" | "popd" => change_folder(program, &parse(""), scope),
        "tee" | "rm" | "rmdir" | "unlink" | "sponge" => write(&parse("").operands, scope),
        "touch" => write(&parse("d r t date reference").operands, scope),
        "truncate" => write(&parse("s r size reference").operands, scope),
        "shred" => write(&parse("n s iterations size").operands, scope),
        "mkdir" => parse("m mode").operands.iter().for_each(|folder| scope.make_folder(folder)),
        "chmod" | "chown" | "chgrp" => {
            let options = parse("reference");
            // In `chmod -x file` the mode looks like an option.
            write(options.operands_after(usize::from(!options.has("reference r w x"))), scope);
        }
        "cp" | "mv" | "ln" => copy(program, &parse("t S target-directory suffix"), scope),
        "install" => match parse("t S m o g target-directory suffix mode owner group") {
            options if options.has("d directory") => options.operands.iter().for_each(|path| scope.make_folder(path)),
            options => copy(program, &options, scope),
        },
        "sed" | "gsed" => sed(arguments, scope),
        "perl" | "ruby" => {
            let options = Syntax { attached: "iMmFx", ..Syntax::ordered("e E I r") }.parse(arguments);
            edit_in_place(&options, "e E", scope);
        }
        "dd" => arguments.iter().filter_map(|word| word.strip_prefix("of=")).for_each(|path| scope.write(path)),
        "sort" => write_option(&parse("o k t S T output"), "o output", scope),
        "curl" => write_option(&parse("o d H X u A F output data header"), "o output", scope),
        "wget" => write_option(&parse("O output-document"), "O output-document", scope),
        "git" => git(arguments, scope),
        "apply_patch" | "applypatch" => {
            arguments.iter().chain([&input]).for_each(|text| write(&patch::paths(text), scope));
        }
        "eval" => inner_script(&arguments.join(" "), scope),
        "sh" | "bash" | "zsh" | "dash" | "ksh" => {
            let options = Syntax::ordered("o O rcfile init-file").parse(arguments);
            let script = match options.operands.first() {
                Some(script) if options.has("c") => script,
                Some(file) if *file != "-" && !options.has("s") => return,
                _ => input,
            };
            in_child(scope, |scope| inner_script(script, scope));
        }
        "command" | "builtin" | "time" | "exec" => {
            let options = Syntax::ordered("a f o").parse(arguments);
            if !(program == "command" && options.has("v V")) {
                run(&options.operands, input, scope);
            }
        }
        _ => launcher(program, arguments, input, scope),
    }
}

/// Programs that run the rest of their arguments.
fn launcher(program: &str, arguments: &[&str], input: &str, scope: &mut Scope) {
    let (valued, own_operands) = match program {
        "env" => ("u C unset chdir", 0),
        "sudo" | "doas" => ("u g p D user group chdir", 0),
        "nohup" | "setsid" | "busybox" => ("", 0),
        "nice" => ("n adjustment", 0),
        "stdbuf" => ("i o e", 0),
        "timeout" => ("k s kill-after signal", 1),
        _ => return,
    };
    let options = Syntax::ordered(valued).parse(arguments);
    let words = options.operands_after(own_operands);
    let assignments = words.iter().take_while(|word| word.contains('=')).count();
    in_child(scope, |scope| {
        options.values("C D chdir").for_each(|folder| scope.change_folder(folder));
        run(&words[assignments..], input, scope);
    });
}

fn in_child(scope: &mut Scope, work: impl FnOnce(&mut Scope)) {
    let folders = (scope.cwd.clone(), scope.previous_cwd.clone());
    work(scope);
    (scope.cwd, scope.previous_cwd) = folders;
}

fn inner_script(script: &str, scope: &mut Scope) {
    if scope.spend(script.len()) {
        shell::walk(script, scope);
    }
}

fn change_folder(program: &str, options: &Options, scope: &mut Scope) {
    match program {
        "popd" => return scope.cwd = scope.pushed_cwds.pop().unwrap_or_else(|| scope.cwd.clone()),
        "pushd" => scope.pushed_cwds.push(scope.cwd.clone()),
        _ => {}
    }
    let folder = options.operands.first().map_or_else(|| scope.variable("HOME"), |folder| folder.to_string());
    scope.change_folder(&folder);
}

fn write(paths: &[&str], scope: &mut Scope) {
    paths.iter().for_each(|path| scope.write(path));
}

fn write_option(options: &Options, names: &str, scope: &mut Scope) {
    options.values(names).filter(|path| *path != "-").for_each(|path| scope.write(path));
}

fn copy(program: &str, options: &Options, scope: &mut Scope) {
    let (sources, destination, into_folder) = match (options.values("t target-directory").last(), &options.operands[..])
    {
        (Some(folder), sources) => (sources, folder, true),
        (None, sources @ [_]) if program == "ln" => (sources, ".", true),
        (None, [sources @ .., last]) if !sources.is_empty() => {
            (sources, *last, !options.has("T no-target-directory") && (sources.len() > 1 || scope.is_folder(last)))
        }
        _ => return,
    };
    if program == "mv" {
        write(sources, scope);
    }
    for source in sources {
        let name = source.trim_end_matches('/').rsplit('/').next().unwrap_or(source);
        if into_folder && !name.contains(UNKNOWN) && scope.spend(destination.len()) {
            scope.write(&format!("{destination}/{name}"));
        } else {
            scope.write(destination);
        }
    }
}

fn sed(arguments: &[&str], scope: &mut Scope) {
    let syntax = Syntax { attached: "i", ..Syntax::valued("e f l expression file line-length") };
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
    let global = Syntax::ordered("C c git-dir work-tree").parse(arguments);
    let Some((subcommand, arguments)) = global.operands.split_first() else { return };
    let options = Syntax::valued("s source").parse(arguments);
    in_child(scope, |scope| {
        global.values("C").for_each(|folder| scope.change_folder(folder));
        match *subcommand {
            _ if options.has("n dry-run cached") => {}
            "mv" => copy("mv", &options, scope),
            "rm" => write(&options.operands, scope),
            "restore" if !options.has("S staged") || options.has("W worktree") => write(&options.operands, scope),
            "checkout" => write(arguments.splitn(2, |word| *word == "--").nth(1).unwrap_or_default(), scope),
            _ => {}
        }
    });
}
