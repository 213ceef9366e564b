//! A shell word's value, as far as the script's text gives it away.

use tree_sitter::Node;

use crate::host::guard::writes::scope::{Scope, UNKNOWN};
use crate::host::guard::writes::syntax::{children, text};

const MOST_BRACE_WORDS: usize = 1024;

/// The arguments that a word becomes. Globs are left as they are written.
pub fn expand(node: Node, source: &str, scope: &mut Scope) -> Vec<String> {
    if matches!(node.kind(), "simple_expansion" | "expansion") {
        return value(node, source, scope).split_ascii_whitespace().map(String::from).collect();
    }
    let mut words = vec![String::new()];
    // The alternatives of an open `{a,b}`, which the grammar hands over as loose pieces.
    let mut braces: Option<Vec<String>> = None;
    for (index, part) in parts(node).into_iter().enumerate() {
        let piece = part_value(part, index == 0, source, scope);
        let endings = match (text(part, source), &mut braces) {
            ("{", None) => {
                braces = Some(vec![String::new()]);
                continue;
            }
            ("}", Some(alternatives)) if alternatives.len() == 1 => vec![format!("{{{}}}", alternatives[0])],
            ("}", Some(alternatives)) => std::mem::take(alternatives),
            (_, Some(alternatives)) => {
                let mut pieces = piece.split(|character| character == ',' && part.kind() == "word");
                alternatives.last_mut().into_iter().zip(pieces.next()).for_each(|(last, more)| last.push_str(more));
                alternatives.extend(pieces.map(String::from));
                continue;
            }
            (_, None) => vec![piece],
        };
        braces = None;
        if !append(&mut words, &endings, scope) {
            return vec![UNKNOWN.into()];
        }
    }
    if braces.is_some() { vec![value(node, source, scope)] } else { words }
}

/// A word's value where it is not split, as in an assignment.
pub fn value(node: Node, source: &str, scope: &mut Scope) -> String {
    parts(node).into_iter().enumerate().map(|(index, part)| part_value(part, index == 0, source, scope)).collect()
}

fn append(words: &mut Vec<String>, endings: &[String], scope: &mut Scope) -> bool {
    let bytes = |texts: &[String]| texts.iter().map(|text| text.len() + 1).sum::<usize>();
    if let ([word], [ending]) = (words.as_mut_slice(), endings) {
        word.push_str(ending);
        return true;
    }
    let affordable = words.len() * endings.len() <= MOST_BRACE_WORDS
        && scope.spend(bytes(words) * endings.len() + bytes(endings) * words.len());
    if affordable {
        *words = words.iter().flat_map(|word| endings.iter().map(move |ending| format!("{word}{ending}"))).collect();
    }
    affordable
}

fn parts(node: Node) -> Vec<Node> {
    if node.kind() == "concatenation" { node.children(&mut node.walk()).collect() } else { vec![node] }
}

fn part_value(node: Node, is_first: bool, source: &str, scope: &mut Scope) -> String {
    let written = text(node, source);
    match node.kind() {
        "word" if is_first && written.starts_with('~') => match &written[1..] {
            rest if rest.is_empty() || rest.starts_with('/') => scope.variable("HOME") + &unescape(rest, |_| true),
            _ => UNKNOWN.into(),
        },
        "word" | "number" => unescape(written, |_| true),
        "raw_string" => written.trim_matches('\'').into(),
        "ansi_c_string" => ansi_c(written),
        "string" => double_quoted(node, source, scope),
        _ if !node.is_named() => written.into(),
        _ => substituted(written, scope),
    }
}

fn substituted(written: &str, scope: &mut Scope) -> String {
    if matches!(written, "$(pwd)" | "`pwd`") {
        return scope.variable("PWD");
    }
    let name = written.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).or(written.strip_prefix('$'));
    match name {
        Some(name) if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') => scope.variable(name),
        _ => UNKNOWN.into(),
    }
}

fn double_quoted(node: Node, source: &str, scope: &mut Scope) -> String {
    let literal = |start, end| unescape(source.get(start..end).unwrap_or_default(), |next| "$`\"\\".contains(next));
    let mut value = String::new();
    let mut position = node.start_byte() + 1;
    for child in children(node).into_iter().filter(|child| child.kind() != "string_content") {
        // The grammar counts the blanks before an expansion as part of it.
        let written = text(child, source).trim_start();
        value += &literal(position, child.end_byte() - written.len());
        value += &substituted(written, scope);
        position = child.end_byte();
    }
    value + &literal(position, node.end_byte().saturating_sub(1))
}

fn unescape(written: &str, is_escapable: impl Fn(char) -> bool) -> String {
    let mut value = String::with_capacity(written.len());
    let mut characters = written.chars();
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            Some('\n') => {}
            Some(next) if is_escapable(next) => value.push(next),
            next => value.extend([character].into_iter().chain(next)),
        }
    }
    value
}

fn ansi_c(written: &str) -> String {
    let inner = written.strip_prefix("$'").and_then(|rest| rest.strip_suffix('\'')).unwrap_or(UNKNOWN);
    let decode = |piece: &str| {
        let piece = piece.replace("\\n", "\n").replace("\\t", "\t").replace("\\'", "'").replace("\\\"", "\"");
        piece.replace('\\', UNKNOWN)
    };
    inner.split("\\\\").map(decode).collect::<Vec<_>>().join("\\")
}
