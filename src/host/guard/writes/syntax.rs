//! Parses a script with a tree-sitter grammar, in bounded time and memory.

use tree_sitter::{Language, Node, Parser, Tree};

use super::scope::Scope;

const CHUNK: usize = 1024;

pub fn parse(language: &Language, script: &str, scope: &mut Scope) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    // Ending the input early ends the parse.
    let mut read = |offset: usize, _| {
        let rest = script.as_bytes().get(offset..).filter(|_| scope.may_parse()).unwrap_or_default();
        &rest[..rest.len().min(CHUNK)]
    };
    parser.parse_with_options(&mut read, None, None)
}

pub fn text<'a>(node: Node, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}
