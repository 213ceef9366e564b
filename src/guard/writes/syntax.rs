//! Parses a script in bounded time and memory.

use std::borrow::Cow;

use tree_sitter::{Parser, Tree};

use super::heredoc::Lifted;
use super::scope::Scope;

const CHUNK: usize = 1024;

/// The grammar reads `|` and backticks in several ways at once. If the script then ends in a syntax error, the
/// parser takes quadratic memory in one step that cannot be stopped: gigabytes for 4,000 of them.
const MOST_AMBIGUOUS: usize = 1024;

pub fn parse(lifted: &Lifted, scope: &mut Scope) -> Option<Tree> {
    let Some(source) = within_limit(lifted) else {
        scope.give_up();
        return None;
    };
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    // Ending the input early ends the parse.
    let mut read = |offset: usize, _| {
        let rest = source.get(offset..).filter(|_| scope.may_parse()).unwrap_or_default();
        &rest[..rest.len().min(CHUNK)]
    };
    parser.parse_with_options(&mut read, None, None)
}

/// Quoted ones are hidden from the parser, not just left uncounted: after an error it may not take them for quoted.
fn within_limit<'a>(lifted: &'a Lifted) -> Option<Cow<'a, [u8]>> {
    let mut source = Cow::from(lifted.script.as_bytes());
    if count_ambiguous(&source) > MOST_AMBIGUOUS {
        for literal in &lifted.literals {
            source.to_mut()[literal.clone()]
                .iter_mut()
                .filter(|byte| b"|`".contains(byte))
                .for_each(|byte| *byte = b'_');
        }
    }
    (count_ambiguous(&source) <= MOST_AMBIGUOUS).then_some(source)
}

/// `||` has one meaning.
fn count_ambiguous(source: &[u8]) -> usize {
    memchr::memchr2_iter(b'|', b'`', source).count() - 2 * memchr::memmem::find_iter(source, b"||").count()
}
