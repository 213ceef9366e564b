//! Splits TOML into whole statements, so that an edit keeps every other byte. It tolerates invalid TOML.

use std::borrow::Cow;
use std::rc::Rc;

use toml_parser::Source;
use toml_parser::lexer::{Token, TokenKind};

/// A statement with its trailing comment and line ending. A multi-line value is one `Line`.
pub struct Line<'a> {
    pub text: &'a str,
    pub kind: Kind,
    pub subject: Subject,
    pub has_trailing_comment: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Blank,
    Comment,
    Header,
    Pair,
}

/// What a statement defines, however its key is spelled.
#[derive(Clone, PartialEq)]
pub enum Subject {
    /// The root `model_provider`.
    Selection,
    /// `model_providers` itself.
    Providers,
    Provider(Rc<str>),
    McpServer(Rc<str>),
    Other,
}

impl Subject {
    /// The subject of `key` inside `table`, which is `None` at the root.
    fn of<'a>(table: Option<&Self>, mut key: impl Iterator<Item = Cow<'a, str>>) -> Self {
        match table {
            None => match key.next().as_deref() {
                Some("model_provider") => Self::Selection,
                Some("model_providers") => key.next().map_or(Self::Providers, |id| Self::Provider(id.into())),
                Some("mcp_servers") => key.next().map_or(Self::Other, |name| Self::McpServer(name.into())),
                _ => Self::Other,
            },
            Some(Self::Providers) => key.next().map_or(Self::Other, |id| Self::Provider(id.into())),
            Some(table) => table.clone(),
        }
    }
}

impl Line<'_> {
    pub fn provider(&self) -> Option<&str> {
        if let Subject::Provider(id) = &self.subject { Some(id) } else { None }
    }

    pub fn mcp_server(&self) -> Option<&str> {
        if let Subject::McpServer(name) = &self.subject { Some(name) } else { None }
    }

    pub fn is_comment(&self, comment: &str) -> bool {
        self.kind == Kind::Comment && self.text.trim() == comment
    }
}

/// The byte order mark, or nothing, and the rest.
pub fn split_bom(text: &str) -> (&str, &str) {
    text.split_at(if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 })
}

/// The ending of the first line.
pub fn line_ending(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
}

/// Appends `lines` so that they start on a line of their own.
pub fn push_lines(text: &mut String, lines: &str, ending: &str) {
    if !split_bom(text).1.is_empty() && !text.ends_with('\n') {
        text.push_str(ending);
    }
    text.push_str(lines);
}

/// The lines of `text`, which together are all of it but the byte order mark.
pub fn outline(text: &str) -> Vec<Line<'_>> {
    lines(text).collect()
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let source = Source::new(text);
    let mut start = split_bom(text).0.len();
    let (mut table, mut kind, mut depth) = (None, Kind::Blank, 0_usize);
    let (mut key, mut in_key) = (Vec::new(), true);
    let mut has_trailing_comment = false;

    source.lex().filter_map(move |token| {
        depth = depth_after(token, depth);
        match token.kind() {
            TokenKind::Whitespace | TokenKind::Dot => {}
            TokenKind::Newline if depth > 0 => {}
            TokenKind::Newline | TokenKind::Eof => {
                let segments = key.drain(..).map(|token| decode_key(source, token));
                let subject = match kind {
                    Kind::Header => table.insert(Subject::of(None, segments)).clone(),
                    Kind::Pair => Subject::of(table.as_ref(), segments),
                    Kind::Blank | Kind::Comment => Subject::Other,
                };
                let end = token.span().end();
                let line = Line { text: &text[start..end], kind, subject, has_trailing_comment };
                has_trailing_comment = false;
                (start, kind, in_key) = (end, Kind::Blank, true);
                return Some(line).filter(|line| !line.text.is_empty());
            }
            TokenKind::Comment if kind == Kind::Blank => kind = Kind::Comment,
            TokenKind::Comment => has_trailing_comment = true,
            TokenKind::LeftSquareBracket if kind != Kind::Pair => kind = Kind::Header,
            TokenKind::Equals | TokenKind::RightSquareBracket => in_key = false,
            _ if in_key => key.push(token),
            _ => {}
        }
        if kind == Kind::Blank && !(in_key && key.is_empty()) {
            kind = Kind::Pair;
        }
        None
    })
}

/// `text` without the lines that are flagged in `cut`. `lines` is its outline.
pub fn without(text: &str, lines: &[Line], cut: &[bool]) -> String {
    let mut rest = String::with_capacity(text.len());
    rest.push_str(split_bom(text).0);
    rest.extend(lines.iter().zip(cut).filter(|(_, cut)| !**cut).map(|(line, _)| line.text));
    rest
}

/// The text of the lines that are neither `skipped` nor blank.
pub fn statements<'a>(lines: &'a [Line], skipped: &'a [bool]) -> impl Iterator<Item = &'a str> {
    let kept = lines.iter().zip(skipped).filter(|(line, skipped)| !**skipped && line.kind != Kind::Blank);
    kept.map(|(line, _)| line.text.trim())
}

/// Flags the lines that are flagged in `some` or in `others`.
pub fn either(some: &[bool], others: &[bool]) -> Vec<bool> {
    some.iter().zip(others).map(|(one, other)| *one || *other).collect()
}

/// Respells `model_providers = { a = … }` as `model_providers.a = …`, since no table may be added to the first.
pub fn unfold_providers(text: &str) -> String {
    let mut start = split_bom(text).0.len();
    for line in lines(text).take_while(|line| line.kind != Kind::Header) {
        let end = start + line.text.len();
        if line.subject == Subject::Providers
            && let Some(entries) = dotted_entries(line.text, line_ending(text))
        {
            return [&text[..start], &entries, &text[end..]].concat();
        }
        start = end;
    }
    text.to_owned()
}

/// `None` unless the statement's value is an inline table.
fn dotted_entries(statement: &str, ending: &str) -> Option<String> {
    let mut tokens = Source::new(statement)
        .lex()
        .filter(|token| !matches!(token.kind(), TokenKind::Whitespace | TokenKind::Newline | TokenKind::Eof));
    // The key and the equals sign come first.
    tokens.nth(2).filter(|token| token.kind() == TokenKind::LeftCurlyBracket)?;

    let (mut lines, mut entry, mut depth) = (String::new(), None::<(usize, usize)>, 1);
    for token in tokens {
        depth = depth_after(token, depth);
        let (start, end) = (token.span().start(), token.span().end());
        match (token.kind(), depth) {
            (TokenKind::Comment, 0 | 1) => lines.extend([&statement[start..end], ending]),
            (TokenKind::Comma, 1) | (_, 0) => {
                if let Some((start, end)) = entry.take() {
                    lines.extend(["model_providers.", &statement[start..end], ending]);
                }
            }
            _ => entry.get_or_insert((start, end)).1 = end,
        }
    }
    Some(lines)
}

fn depth_after(token: Token, depth: usize) -> usize {
    match token.kind() {
        TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => depth + 1,
        TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => depth.saturating_sub(1),
        _ => depth,
    }
}

fn decode_key(source: Source<'_>, token: Token) -> Cow<'_, str> {
    let mut key = Cow::Borrowed("");
    if let Some(raw) = source.get(token) {
        raw.decode_key(&mut key, &mut ());
    }
    key
}
