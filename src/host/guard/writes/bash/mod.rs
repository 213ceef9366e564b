//! Reads a bash script, by walking its syntax tree in the order in which the shell would run it.

mod heredoc;
#[cfg(test)]
mod tests;
mod word;

use std::rc::Rc;

use tree_sitter::{Node, Tree};

use super::programs;
use super::scope::{Folder, Scope, UNKNOWN};
use super::syntax::{self, children, text};
use heredoc::Lifted;

/// The grammar reads `|` and backticks in several ways at once. If the script then ends in a syntax error, the
/// parser takes quadratic memory in one step that cannot be stopped: gigabytes for 4,000 of them.
const MOST_AMBIGUOUS: usize = 1024;

pub fn walk(script: &str, scope: &mut Scope) {
    let lifted = &Lifted::new(script);
    let source = lifted.script.as_str();
    scope.open_bytes += source.len();
    if let Some(tree) = parse(lifted, scope) {
        // A stack of steps and not recursion, because a tree is as deep as its script is long.
        let steps = vec![Step::visit(tree.root_node())];
        let mut walker = Walker { lifted, source, scope, steps, piped: Rc::default() };
        while let Some(step) = walker.steps.pop() {
            walker.take(step);
        }
    }
    scope.open_bytes -= source.len();
}

fn parse(lifted: &Lifted, scope: &mut Scope) -> Option<Tree> {
    let is_affordable =
        |script: &&String| memchr::memchr2_iter(b'|', b'`', script.as_bytes()).count() <= MOST_AMBIGUOUS;
    let Some(script) = [&lifted.script, &lifted.masked].into_iter().find(is_affordable) else {
        scope.give_up();
        return None;
    };
    syntax::parse(&tree_sitter_bash::LANGUAGE.into(), script, scope)
}

enum Step<'a> {
    /// A node, with the redirections that apply to it.
    Visit(Node<'a>, Vec<Node<'a>>),
    Run(Node<'a>, Vec<Node<'a>>),
    Assign(&'a str, String),
    Restore(Folder),
}

impl<'a> Step<'a> {
    fn visit(node: Node<'a>) -> Self {
        Self::Visit(node, Vec::new())
    }
}

struct Walker<'a> {
    lifted: &'a Lifted<'a>,
    source: &'a str,
    scope: &'a mut Scope,
    steps: Vec<Step<'a>>,
    /// What the last command printed, if it only passed on text from the script.
    piped: Rc<str>,
}

/// What a command's redirections hold besides their files.
#[derive(Default)]
struct Redirected<'a> {
    arguments: Vec<Node<'a>>,
    input: Option<Rc<str>>,
}

impl<'a> Walker<'a> {
    fn take(&mut self, step: Step<'a>) {
        match step {
            Step::Visit(node, redirects) => self.visit(node, redirects),
            Step::Run(node, redirects) => self.run(node, &redirects),
            Step::Assign(name, value) => self.scope.assign(name, value),
            Step::Restore(cwd) => self.scope.cwd = cwd,
        }
    }

    fn then_visit(&mut self, nodes: Vec<Node<'a>>) {
        // Most nodes are bare words, in which there is nothing to find.
        self.steps.extend(nodes.into_iter().rev().filter(|node| node.child_count() > 0).map(Step::visit));
    }

    fn visit(&mut self, node: Node<'a>, mut redirects: Vec<Node<'a>>) {
        let mut inner = children(node);
        match node.kind() {
            // The grammar hangs the redirection of `cd a && b > c` on the whole list, but it is the last command's.
            "list" | "pipeline" | "negated_command" => {
                self.steps.extend(inner.pop().map(|last| Step::Visit(last, redirects)));
                self.then_visit(inner);
            }
            "redirected_statement" => {
                redirects.splice(..0, inner.extract_if(.., |child| is_redirect(*child)));
                self.steps.push(match inner.pop() {
                    Some(body) => Step::Visit(body, redirects),
                    None => Step::Run(node, redirects),
                });
            }
            "command" => {
                redirects.splice(..0, inner.extract_if(.., |child| is_redirect(*child)));
                self.steps.push(Step::Run(node, redirects));
                // `A=1 command` sets nothing for later commands, but its substitutions run.
                let words = inner.into_iter().flat_map(|child| match child.kind() {
                    "variable_assignment" => children(child),
                    "command_name" => Vec::from_iter(child.child(0)),
                    _ => vec![child],
                });
                self.then_visit(words.collect());
            }
            _ if is_redirect(node) => drop(self.redirect(&[node])),
            kind => {
                self.redirect(&redirects);
                match kind {
                    "subshell" | "command_substitution" | "process_substitution" | "function_definition" => {
                        self.steps.push(Step::Restore(self.scope.cwd.clone()));
                    }
                    "variable_assignment" => self.assign(node),
                    "for_statement" => {
                        inner.retain(|child| child.kind() != "do_group");
                        self.unroll(node);
                    }
                    _ => {}
                }
                self.then_visit(inner);
            }
        }
    }

    fn assign(&mut self, node: Node<'a>) {
        let Some(name) = node.child_by_field_name("name") else { return };
        let value = match node.child_by_field_name("value") {
            _ if node.child(1).is_some_and(|operator| operator.kind() == "+=") => UNKNOWN.into(),
            Some(value) => word::value(value, self.source, self.scope),
            None => String::new(),
        };
        self.steps.push(Step::Assign(text(name, self.source), value));
    }

    fn unroll(&mut self, node: Node<'a>) {
        let Some((name, body)) = node.child_by_field_name("variable").zip(node.child_by_field_name("body")) else {
            return;
        };
        let mut values = self.expand(node.children_by_field_name("value", &mut node.walk()).collect());
        if values.is_empty() || !self.scope.spend((values.len() - 1).saturating_mul(body.byte_range().len())) {
            values = vec![UNKNOWN.into()];
        }
        for value in values.into_iter().rev() {
            self.steps.extend([Step::visit(body), Step::Assign(text(name, self.source), value)]);
        }
    }

    fn run(&mut self, node: Node<'a>, redirects: &[Node<'a>]) {
        let Redirected { arguments, input } = self.redirect(redirects);
        let mut nodes = Vec::from_iter(node.child_by_field_name("name").and_then(|name| name.named_child(0)));
        nodes.extend(node.children_by_field_name("argument", &mut node.walk()).chain(arguments));
        let words = self.expand(nodes);
        let words: Vec<&str> = words.iter().map(String::as_str).collect();

        let before = self.source.get(..node.start_byte()).unwrap_or_default().trim_end();
        let follows_pipe = before.ends_with('|') && !before.ends_with("||");
        let piped = std::mem::take(&mut self.piped);
        let input = input.unwrap_or_else(|| match words[..] {
            _ if follows_pipe => piped,
            // `apply_patch "$(cat <<EOF …)"`
            ["apply_patch", _] => piped,
            _ => Rc::default(),
        });
        programs::run(&words, &input, self.scope);
        self.piped = match words[..] {
            ["cat"] | ["cat", "-"] => input,
            ["echo" | "printf", .., last] => last.into(),
            _ => Rc::default(),
        };
    }

    fn redirect(&mut self, redirects: &[Node<'a>]) -> Redirected<'a> {
        let mut found = Redirected::default();
        for &redirect in redirects {
            if redirect.kind() == "file_redirect" {
                self.redirect_file(redirect, &mut found);
            } else if let Some(word) = children(redirect).pop() {
                found.input = Some(word::value(word, self.source, self.scope).into());
            }
        }
        self.then_visit(redirects.iter().copied().flat_map(children).collect());
        found
    }

    fn redirect_file(&mut self, redirect: Node<'a>, found: &mut Redirected<'a>) {
        let mut cursor = redirect.walk();
        let operator = redirect.children(&mut cursor).find(|child| !child.is_named()).map_or("", |child| child.kind());
        let mut words = redirect.children_by_field_name("destination", &mut cursor);
        let Some(destination) = words.next() else { return };
        // The grammar takes the arguments after a redirection for more destinations.
        found.arguments.extend(words);
        if let Some(heredoc) = self.lifted.heredoc(text(destination, self.source)) {
            found.input = Some(heredoc.body.into());
        }
        let path = word::value(destination, self.source, self.scope);
        let is_descriptor = path.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        if matches!(operator, ">" | ">>" | ">|" | "&>" | "&>>") || (operator == ">&" && !is_descriptor) {
            self.scope.write(&path);
        }
    }

    fn expand(&mut self, nodes: Vec<Node<'a>>) -> Vec<String> {
        nodes.into_iter().flat_map(|node| word::expand(node, self.source, self.scope)).collect()
    }
}

fn is_redirect(node: Node) -> bool {
    matches!(node.kind(), "file_redirect" | "herestring_redirect")
}
