//! Takes the heredocs out of a script before it is parsed.
//!
//! The grammar loses the rest of the script after `<<EOF;`, `<<EOF)` or two heredocs on a line, ends a body at any
//! line that starts with the delimiter, and takes quadratic time over a long line of a body.

use crate::host::guard::writes::scope::UNKNOWN;

/// A script in which each `<<EOF` has become a `<` from a placeholder.
#[derive(Default)]
pub struct Lifted<'a> {
    pub script: String,
    /// The same with `_` for each `|` and backtick that is mere text in quotes.
    pub masked: String,
    heredocs: Vec<Heredoc<'a>>,
}

pub struct Heredoc<'a> {
    pub body: &'a str,
    delimiter: String,
    strips_tabs: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Inside {
    Commands,
    Quotes,
    Arithmetic,
}

impl<'a> Lifted<'a> {
    pub fn new(mut rest: &'a str) -> Self {
        let mut lifted = Self::default();
        let mut nesting = Vec::new();
        let mut bodies_read = 0;
        while let Some(first) = rest.chars().next() {
            let inside = nesting.last().copied().unwrap_or(Inside::Commands);
            if inside == Inside::Commands && rest.starts_with("<<") && !rest.starts_with("<<<") {
                rest = lifted.open(&rest[2..]);
                continue;
            }
            let starts_word = lifted.script.chars().next_back().is_none_or(|last| " \t\n;&|(".contains(last));
            let length = match rest.as_bytes() {
                [b'#', ..] if starts_word && inside == Inside::Commands => rest.find('\n').unwrap_or(rest.len()),
                bytes => token_length(bytes, inside, &mut nesting),
            };
            let (token, after) = rest.split_at(rest.ceil_char_boundary(length));
            rest = after;
            let token = match token.as_bytes() {
                // The grammar splits a word at a continuation, and joins a line such as `\rm` to the one before.
                b"\\\n" => "",
                [b'\\', letter] if letter.is_ascii_alphabetic() && inside == Inside::Commands => &token[1..],
                _ => token,
            };
            let is_in_quotes = inside == Inside::Quotes && token != "`";
            lifted.push(token, is_in_quotes || token.starts_with('\'') || token.starts_with("$'"));
            if first == '\n' && inside == Inside::Commands {
                rest = lifted.heredocs[bodies_read..].iter_mut().fold(rest, |rest, heredoc| heredoc.read_body(rest));
                bodies_read = lifted.heredocs.len();
            }
        }
        lifted
    }

    pub fn heredoc(&self, placeholder: &str) -> Option<&Heredoc<'a>> {
        self.heredocs.get(placeholder.strip_prefix(UNKNOWN)?.parse::<usize>().ok()?)
    }

    fn push(&mut self, token: &str, is_text: bool) {
        self.script.push_str(token);
        let mask = |character| if is_text && matches!(character, '|' | '`') { '_' } else { character };
        self.masked.extend(token.chars().map(mask));
    }

    /// Reads the delimiter that follows `<<`, and returns what follows that.
    fn open(&mut self, rest: &'a str) -> &'a str {
        let strips_tabs = rest.starts_with('-');
        let rest = rest[usize::from(strips_tabs)..].trim_start_matches([' ', '\t']);
        let mut quote = None;
        let end = rest.find(|character| {
            match quote {
                Some(open) if open == character => quote = None,
                None if "'\"".contains(character) => quote = Some(character),
                _ => {}
            }
            quote.is_none() && " \t\n;&|<>()".contains(character)
        });
        let (word, rest) = rest.split_at(end.unwrap_or(rest.len()));
        let delimiter = word.replace(['\'', '"', '\\'], "");
        self.push(&format!("<{UNKNOWN}{} ", self.heredocs.len()), false);
        self.heredocs.push(Heredoc { body: "", delimiter, strips_tabs });
        rest
    }
}

impl<'a> Heredoc<'a> {
    /// Returns what follows the closing line. Without one, the body is all the rest, as in bash.
    fn read_body(&mut self, rest: &'a str) -> &'a str {
        let mut length = 0;
        for line in rest.split_inclusive('\n') {
            let unindented = if self.strips_tabs { line.trim_start_matches('\t') } else { line };
            // bash also accepts `EOF)` as the end of `$(cat <<EOF`.
            let after = unindented.strip_prefix(self.delimiter.as_str());
            if let Some(after @ ("" | "\n" | ")" | ")\n" | ")\"" | ")\"\n")) = after {
                self.body = &rest[..length];
                return &rest[length + line.len() - after.trim_start_matches('\n').len()..];
            }
            length += line.len();
        }
        self.body = rest;
        ""
    }
}

/// The length of the piece of syntax at the start of `bytes`, which may open or close a level of `nesting`.
fn token_length(bytes: &[u8], inside: Inside, nesting: &mut Vec<Inside>) -> usize {
    let mut enter = |levels: &[Inside], length| {
        nesting.extend(levels);
        length
    };
    match (bytes, inside) {
        ([b'\\', ..], _) => 2,
        ([b'$', b'(', b'(', ..], _) => enter(&[Inside::Arithmetic; 2], 3),
        ([b'$', b'(', ..], _) => enter(&[Inside::Commands], 2),
        ([b'"', ..], Inside::Quotes) | ([b')', ..], Inside::Commands | Inside::Arithmetic) => {
            nesting.pop();
            1
        }
        (_, Inside::Quotes) => 1,
        ([b'"', ..], _) => enter(&[Inside::Quotes], 1),
        ([b'(', b'(', ..], _) => enter(&[Inside::Arithmetic; 2], 2),
        ([b'(', ..], _) => enter(&[inside], 1),
        ([b'<', b'<', b'<', ..], _) => 3,
        ([b'\'', quoted @ ..], _) => memchr::memchr(b'\'', quoted).unwrap_or(quoted.len()) + 2,
        ([b'$', b'\'', ..], _) => {
            let mut index = 2;
            while let Some(byte) = bytes.get(index).filter(|byte| **byte != b'\'') {
                index += if *byte == b'\\' { 2 } else { 1 };
            }
            index + 1
        }
        _ => 1,
    }
}
