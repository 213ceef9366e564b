//! Reads a PowerShell script, which is what Codex runs on Windows.

mod cmdlets;
mod literals;
mod parameters;
#[cfg(test)]
mod tests;

use tree_sitter::Node;

use super::scope::{Folder, Scope, UNKNOWN};
use super::syntax::{children, parse, text};
use literals::{Lifted, Literal};
use parameters::Argument;

/// Its tree takes up to 700 times the memory of a script. Windows runs no command line of over 32 KiB anyway.
const MOST_BYTES: usize = 256 << 10;
/// How many bytes of a bash script take as much memory as one byte of this.
const WEIGHT: usize = 4;
const DEEPEST_NESTING: usize = 100;
/// Separates the items of an array in a variable. It is a Unicode noncharacter.
const BETWEEN_ITEMS: &str = "\u{FFFE}";

pub fn walk(script: &str, scope: &mut Scope) {
    let Some(lifted) = Lifted::new(script, MOST_BYTES) else { return scope.give_up() };
    scope.open_bytes += WEIGHT * lifted.script.len();
    if let Some(tree) = parse(&tree_sitter_powershell::LANGUAGE.into(), &lifted.script, scope) {
        let process_cwd = scope.cwd.clone();
        Walker { lifted: &lifted, scope, process_cwd }.evaluate(tree.root_node());
    }
    scope.open_bytes -= WEIGHT * lifted.script.len();
}

struct Walker<'a> {
    lifted: &'a Lifted<'a>,
    scope: &'a mut Scope,
    /// .NET's methods resolve paths here, wherever `Set-Location` has gone.
    process_cwd: Folder,
}

impl<'a> Walker<'a> {
    /// Runs `node`, and gives the values that it puts out.
    fn evaluate(&mut self, mut node: Node) -> Vec<String> {
        // The grammar wraps each value in a node for every level of precedence.
        while node.child_count() == 1
            && node.kind() != "command"
            && let Some(inner) = node.named_child(0)
        {
            node = inner;
        }
        if self.scope.open_nodes == DEEPEST_NESTING || !self.scope.may_parse() {
            self.scope.give_up();
            return Vec::new();
        }
        self.scope.open_nodes += 1;
        let values = self.evaluate_unwrapped(node);
        self.scope.open_nodes -= 1;
        values
    }

    fn evaluate_unwrapped(&mut self, node: Node) -> Vec<String> {
        let written = self.text(node);
        match (node.kind(), children(node).as_slice()) {
            ("verbatim_string_characters", _) => vec![self.value(self.lifted.literal(written))],
            // A quote in the middle of a word holds the number of a literal.
            ("generic_token" | "decimal_integer_literal" | "real_literal", _) => {
                vec![self.value(Some(Literal::Expandable(written)).filter(|_| !written.contains('\'')))]
            }
            ("variable" | "braced_variable", _) => {
                variable(written, self.scope).split(BETWEEN_ITEMS).map(String::from).collect()
            }
            ("assignment_expression", [name, operator, value]) => {
                let values = self.evaluate(*value);
                let value = if self.text(*operator) == "=" { values.join(BETWEEN_ITEMS) } else { UNKNOWN.into() };
                self.scope.assign(&variable_key(self.text(*name)), value);
                Vec::new()
            }
            ("command", _) => self.run(node, &[]),
            ("pipeline_chain", stages) => stages.iter().fold(Vec::new(), |piped, stage| self.stage(*stage, piped)),
            ("redirection", [_, file]) => {
                let files = children(*file).pop().map(|file| self.evaluate(file)).unwrap_or_default();
                cmdlets::write(&cmdlets::to_paths(&files, self.scope), self.scope);
                Vec::new()
            }
            ("foreach_statement", [.., name, list, body]) => self.unroll(*name, *list, *body),
            ("additive_expression" | "additive_argument_expression", _) => vec![self.concatenate(node)],
            ("member_access", [object, member]) if is_any_of(self.text(*member), "path fullname") => {
                self.evaluate(*object)
            }
            ("invokation_expression", [class, method, arguments]) => self.call(*class, *method, *arguments),
            (kind, inner) => {
                let values = inner.iter().flat_map(|child| self.evaluate(*child)).collect();
                let passes_on = "parenthesized_expression array_expression sub_expression array_literal_expression";
                if is_any_of(kind, passes_on) { values } else { vec![UNKNOWN.into()] }
            }
        }
    }

    fn stage(&mut self, node: Node, piped: Vec<String>) -> Vec<String> {
        if node.kind() == "command" { self.run(node, &piped) } else { self.evaluate(node) }
    }

    fn run(&mut self, node: Node, piped: &[String]) -> Vec<String> {
        let Some(name) = node.child_by_field_name("command_name") else { return Vec::new() };
        let name = match self.text(name) {
            // After `&`, a string or a variable can name the command.
            written if written.starts_with(['\'', '$', '(', '{']) => self.evaluate(name).concat(),
            written => written.to_owned(),
        };
        let mut arguments = Vec::new();
        for element in node.child_by_field_name("command_elements").map(children).unwrap_or_default() {
            let follows_comma = self.lifted.script[..element.start_byte()].trim_end().ends_with(',');
            match (element.kind(), arguments.last_mut()) {
                ("command_argument_sep", Some(Argument::Parameter(name))) if self.text(element) == ":" => {
                    name.push(':')
                }
                ("command_argument_sep", _) => {}
                ("command_parameter", _) => arguments.push(Argument::Parameter(self.text(element).to_owned())),
                ("redirection", _) => drop(self.evaluate(element)),
                (_, Some(Argument::Values(values))) if follows_comma => values.extend(self.evaluate(element)),
                _ => arguments.push(Argument::Values(self.evaluate(element))),
            }
        }
        cmdlets::run(&name, &arguments, piped, self.scope)
    }

    fn unroll(&mut self, name: Node, list: Node, body: Node) -> Vec<String> {
        let mut values = self.evaluate(list);
        if values.is_empty() || !self.scope.spend((values.len() - 1).saturating_mul(body.byte_range().len())) {
            values = vec![UNKNOWN.into()];
        }
        for value in values {
            self.scope.assign(&variable_key(self.text(name)), value);
            self.evaluate(body);
        }
        vec![UNKNOWN.into()]
    }

    /// `a + b + c` is a tree as deep as it is long, so this goes down its left side in a loop.
    fn concatenate(&mut self, mut node: Node) -> String {
        let mut operands = Vec::new();
        while let (Some(left), Some(right)) = (node.child(0), node.child(2)) {
            operands.push(right);
            node = left;
        }
        operands.push(node);
        operands.into_iter().rev().map(|operand| self.evaluate(operand).join(UNKNOWN)).collect()
    }

    /// Models use `[IO.File]::WriteAllText` to write a file with no byte order mark.
    fn call(&mut self, class: Node, method: Node, arguments: Node) -> Vec<String> {
        self.evaluate(class);
        let arguments = arguments.named_child(0).map(children).unwrap_or_default();
        let values: Vec<_> = arguments.into_iter().map(|argument| self.evaluate(argument)).collect();
        let writers = "writealltext writealllines writeallbytes appendalltext appendalllines delete";
        if is_any_of(self.text(class), "[io.file] [system.io.file]")
            && is_any_of(self.text(method), writers)
            && let Some(files) = values.first()
        {
            self.scope.in_child(|scope| {
                scope.cwd = self.process_cwd.clone();
                cmdlets::write(&cmdlets::to_paths(files, scope), scope);
            });
        }
        vec![UNKNOWN.into()]
    }

    fn value(&mut self, literal: Option<Literal>) -> String {
        let in_string = |name: &str, scope: &mut Scope| variable(name, scope).replace(BETWEEN_ITEMS, " ");
        literal.map_or_else(|| UNKNOWN.into(), |literal| literal.value(self.scope, in_string))
    }

    fn text(&self, node: Node) -> &'a str {
        text(node, &self.lifted.script)
    }
}

fn variable(name: &str, scope: &mut Scope) -> String {
    scope.variable(&variable_key(name))
}

/// One spelling for each variable, since case does not count.
fn variable_key(written: &str) -> String {
    // As in `[string]$path = …`.
    let name = written.rsplit_once("]$").map_or(written, |(_, name)| name);
    match name.trim_matches(['$', '{', '}']).to_uppercase() {
        name if name == "ENV:USERPROFILE" => "HOME".into(),
        name => name,
    }
}

fn is_any_of(word: &str, names: &str) -> bool {
    names.split(' ').any(|name| name.eq_ignore_ascii_case(word))
}
