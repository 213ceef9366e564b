//! Parses a script in bounded time and memory.

use tree_sitter::{Parser, Tree};

use super::scope::Scope;

const CHUNK: usize = 1024;

/// The grammar reads `|` and backticks in several ways at once. If the script then ends in a syntax error, the
/// parser takes quadratic memory in one step that cannot be stopped: gigabytes for 4,000 of them.
const MOST_AMBIGUOUS: usize = 1024;

pub fn parse(script: &str, scope: &mut Scope) -> Option<Tree> {
    // Before the offsets, which for a script far past the limit would take hundreds of megabytes.
    if !scope.may_parse() {
        return None;
    }
    let source = script.as_bytes();
    let ambiguous: Vec<_> = memchr::memchr2_iter(b'|', b'`', source).collect();
    if ambiguous.len() <= MOST_AMBIGUOUS {
        return parse_bytes(source, scope);
    }
    let tree = parse_hiding_quoted(source, &ambiguous, scope);
    if tree.is_none() {
        scope.give_up();
    }
    tree
}

/// A first parse, which sees none of them, tells which are quoted. The second sees the others, and must agree.
fn parse_hiding_quoted(source: &[u8], ambiguous: &[usize], scope: &mut Scope) -> Option<Tree> {
    let hidden = quoted(ambiguous, source, &parse_bytes(&hide(ambiguous, source), scope)?);
    if ambiguous.len() - hidden.len() > MOST_AMBIGUOUS {
        return None;
    }
    parse_bytes(&hide(&hidden, source), scope).filter(|tree| quoted(&hidden, source, tree) == hidden)
}

fn hide(offsets: &[usize], source: &[u8]) -> Vec<u8> {
    let mut changed = source.to_vec();
    offsets.iter().for_each(|&offset| changed[offset] = b'_');
    changed
}

/// Those of the sorted `offsets` that are mere text in `tree`.
fn quoted(offsets: &[usize], source: &[u8], tree: &Tree) -> Vec<usize> {
    let mut cursor = tree.walk();
    while cursor.goto_first_child() {}
    let mut is_quoted = |offset: usize| {
        // The cursor only moves forwards, to the first leaf that ends after the offset.
        while cursor.node().end_byte() <= offset {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return None;
                }
            }
            while cursor.node().end_byte() > offset && cursor.goto_first_child() {}
        }
        let is_escaped = source[..offset].ends_with(b"\\") && !source[..offset].ends_with(b"\\\\");
        Some(match cursor.node().kind() {
            _ if cursor.node().start_byte() > offset => false,
            "raw_string" | "ansi_c_string" | "comment" => true,
            "string_content" => source[offset] == b'|' || is_escaped,
            _ => false,
        })
    };
    offsets.iter().map_while(|&offset| Some(is_quoted(offset)?.then_some(offset))).flatten().collect()
}

fn parse_bytes(source: &[u8], scope: &mut Scope) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    // Ending the input early ends the parse.
    let mut read = |offset: usize, _| {
        let rest = source.get(offset..).filter(|_| scope.may_parse()).unwrap_or_default();
        &rest[..rest.len().min(CHUNK)]
    };
    parser.parse_with_options(&mut read, None, None)
}
