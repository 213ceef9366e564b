//! Takes the strings out of a script before it is parsed, and quotes the bare words that the grammar misreads.
//!
//! The grammar loses statements after `$folder\a.txt`, `'a',b`, `-i.bak`, a tab and some here-strings. It also takes
//! `>a` and `1> a` for arguments.

use crate::host::guard::writes::scope::{Scope, UNKNOWN};

const LONGEST_FREE_LITERAL: usize = 260;

/// A script in which each literal has become its number in single quotes.
#[derive(Default)]
pub struct Lifted<'a> {
    pub script: String,
    literals: Vec<Literal<'a>>,
}

#[derive(Clone, Copy)]
pub enum Literal<'a> {
    SingleQuoted(&'a str),
    HereString(&'a str),
    /// Double-quoted or bare: variables and backticks count in it.
    Expandable(&'a str),
}

impl<'a> Lifted<'a> {
    /// `None` if more than `limit` bytes are left to parse.
    pub fn new(mut rest: &'a str, limit: usize) -> Option<Self> {
        let mut lifted = Self::default();
        let mut follows_comma = false;
        while let Some(first) = rest.chars().next() {
            let length = lifted.take(rest, follows_comma);
            rest = &rest[rest.ceil_char_boundary(length)..];
            follows_comma = first == ',' || (follows_comma && first.is_whitespace());
            if lifted.script.len() > limit {
                return None;
            }
        }
        Some(lifted)
    }

    pub fn literal(&self, placeholder: &str) -> Option<Literal<'a>> {
        self.literals.get(placeholder.trim_matches('\'').parse::<usize>().ok()?).copied()
    }

    /// Takes the token at the start of `rest`, and gives its length.
    fn take(&mut self, rest: &'a str, follows_comma: bool) -> usize {
        let mut replace = |text: &str, length: usize| {
            self.script.push_str(text);
            length
        };
        match rest.as_bytes() {
            [b'#', ..] => rest.find('\n').unwrap_or(rest.len()),
            [b'<', b'#', ..] => replace(" ", rest.find("#>").map_or(rest.len(), |end| end + 2)),
            [b'`', b'\n', ..] => replace(" ", 2),
            [b'`', b'\r', b'\n', ..] => replace(" ", 3),
            [b'\t', ..] => replace(" ", 1),
            [b'1'..=b'6' | b'*', b'>', b'&', _, ..] => replace(" ", 4),
            // Whichever stream it is, and whether or not it appends, the file is written.
            [b'1'..=b'6' | b'*', b'>', b'>', ..] => replace(" > ", 3),
            [b'1'..=b'6' | b'*' | b'>', b'>', ..] => replace(" > ", 2),
            [b'>', ..] => replace(" > ", 1),
            [b'@', b'\'', ..] => self.here_string(rest, "\n'@", Literal::HereString),
            [b'@', b'"', ..] => self.here_string(rest, "\n\"@", Literal::Expandable),
            [b'\'', ..] => {
                let end = closing_single_quote(rest);
                self.push(Literal::SingleQuoted(&rest[1..end]));
                end + 1
            }
            [b'"', ..] => {
                let end = closing_double_quote(rest);
                self.push(Literal::Expandable(&rest[1..end]));
                end + 1
            }
            _ => self.word(rest, follows_comma),
        }
    }

    fn here_string(&mut self, rest: &'a str, closing: &str, kind: fn(&'a str) -> Literal<'a>) -> usize {
        let end = rest.find(closing).unwrap_or(rest.len());
        let body = rest[..end].split_once('\n').map_or("", |(_, body)| body);
        self.push(kind(body.strip_suffix('\r').unwrap_or(body)));
        end + closing.len()
    }

    fn word(&mut self, rest: &'a str, follows_comma: bool) -> usize {
        let word = &rest[..word_length(rest)];
        let is_misread = match word.as_bytes() {
            [b'$', ..] => word.contains(['\\', '/']) && !word.contains('='),
            [b'-', ..] => word.contains('.') && !word.contains(':'),
            [b'@' | b'[', ..] => false,
            _ => {
                word.contains('`') || (follows_comma && word.starts_with(|it: char| it.is_alphanumeric() || it == '.'))
            }
        };
        if is_misread {
            self.push(Literal::Expandable(word));
        } else {
            self.script.push_str(word);
        }
        word.len()
    }

    fn push(&mut self, literal: Literal<'a>) {
        self.script.push_str(&format!("'{}'", self.literals.len()));
        self.literals.push(literal);
    }
}

/// The length of the bare word at the start of `rest`, or else of its first character.
fn word_length(rest: &str) -> usize {
    let bytes = rest.as_bytes();
    let mut index = 0;
    while index < bytes.len() {
        index += match &bytes[index..] {
            [b'`', b'\r' | b'\n', ..] | [b'@', b'\'' | b'"', ..] => break,
            [b'`', ..] => 2,
            [b'$', b'{', name @ ..] => 2 + name.iter().take_while(|byte| !b"}$\n".contains(byte)).count() + 1,
            // In `a>b` there is no redirection, but in `$a>b` there is.
            [b'>', ..] if bytes[0] == b'$' => break,
            [byte, ..] if b" \t\r\n;,|&(){}'\"".contains(byte) => break,
            _ => 1,
        };
    }
    rest.ceil_char_boundary(index.max(1))
}

fn closing_single_quote(rest: &str) -> usize {
    let mut index = 1;
    while let Some(offset) = rest[index..].find('\'') {
        index += offset;
        if !rest[index..].starts_with("''") {
            return index;
        }
        index += 2;
    }
    rest.len()
}

/// A quote inside `$(…)` does not close the string.
fn closing_double_quote(rest: &str) -> usize {
    let bytes = rest.as_bytes();
    let (mut index, mut depth) = (1, 0_usize);
    while index < bytes.len() {
        match &bytes[index..] {
            [b'`', ..] | [b'"', b'"', ..] => index += 1,
            [b'"', ..] if depth == 0 => return index,
            [b'$', b'(', ..] if depth == 0 => {
                depth = 1;
                index += 1;
            }
            [b'(', ..] if depth > 0 => depth += 1,
            [b')', ..] => depth = depth.saturating_sub(1),
            _ => {}
        }
        index += 1;
    }
    rest.len()
}

impl Literal<'_> {
    /// Its value, as far as the script gives it away. `variable` looks a name up.
    pub fn value(self, scope: &mut Scope, variable: impl Fn(&str, &mut Scope) -> String) -> String {
        let (Self::SingleQuoted(mut rest) | Self::HereString(mut rest) | Self::Expandable(mut rest)) = self;
        // A loop pays only for its placeholders. Anything as short as a path is always read.
        if rest.len() > LONGEST_FREE_LITERAL && !scope.spend(rest.len()) {
            return UNKNOWN.into();
        }
        match self {
            Self::SingleQuoted(text) => return text.replace("''", "'"),
            Self::HereString(text) => return text.into(),
            Self::Expandable(_) => {}
        }
        let mut value = String::new();
        while let Some(start) = rest.find(['`', '$']) {
            value.push_str(&rest[..start]);
            let after = &rest[start + 1..];
            let length = if rest[start..].starts_with('`') {
                let escaped = &after[..after.ceil_char_boundary(1)];
                value.push_str(if escaped == "n" { "\n" } else { escaped });
                escaped.len()
            } else {
                let (name, length) = variable_name(after);
                value.push_str(&if length == 0 { "$".into() } else { variable(name, scope) });
                length
            };
            rest = &after[length..];
        }
        value + rest
    }
}

/// The name that follows a `$`, and the length of its spelling.
fn variable_name(text: &str) -> (&str, usize) {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_' || character == ':';
    let is_enclosed = text.starts_with(['{', '(']);
    let inner = if is_enclosed { text[1..].strip_prefix('$').unwrap_or(&text[1..]) } else { text };
    let name = &inner[..inner.find(|character| !is_in_name(character)).unwrap_or(inner.len())];
    match &inner[name.len()..] {
        _ if !is_enclosed => (name, name.len()),
        after if after.starts_with(['}', ')']) => (name, text.len() - after.len() + 1),
        // Code, whose value is as unknown as that of a variable with no name.
        _ => ("", 1),
    }
}
