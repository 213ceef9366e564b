//! Reads and parses a Codex config file, with errors that never quote its text.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use serde_json::{Map, Value};
use toml_edit::{Document, Item, TableLike};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

pub(crate) const SIZE_LIMIT: u64 = 16 << 20;
/// A file at the limit must still be readable, and so restorable, once providers and edits are in it.
pub(crate) const MERGED_SIZE_LIMIT: u64 = 2 * SIZE_LIMIT;
const DEPTH_LIMIT: usize = 128;

/// Displays as a clause with the cause, and leaves it to the caller to name the file.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it is not a regular file")]
    NotAFile,
    #[error("it is larger than the limit of 16 MiB")]
    TooLarge,
    #[error("line {line} is not UTF-8, and Codex reads no other encoding")]
    NotUtf8 { line: usize },
    #[error("line {line} is nested deeper than the limit of {DEPTH_LIMIT} levels")]
    TooDeep { line: usize },
    #[error("line {line} is not valid TOML: {cause}")]
    Syntax { line: usize, cause: String },
}

/// The values in a config file, or `None` if there is no such file. Dates become strings.
pub fn read_values(path: &Path) -> Result<Option<Map<String, Value>>, ReadError> {
    read_text(path, SIZE_LIMIT)?.as_deref().map(parse_values).transpose()
}

pub fn parse_values(text: &str) -> Result<Map<String, Value>, ReadError> {
    Ok(table_values(parse(text)?.as_table()))
}

pub(crate) fn read_text(path: &Path, limit: u64) -> Result<Option<String>, ReadError> {
    read_bytes(path, limit)?.map(decode).transpose()
}

pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Option<Vec<u8>>, ReadError> {
    // Looking before opening keeps a FIFO from blocking the thread.
    let size = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error.into()),
        Ok(metadata) if !metadata.is_file() => return Err(ReadError::NotAFile),
        Ok(metadata) => metadata.len(),
    };
    if size > limit {
        return Err(ReadError::TooLarge);
    }
    let mut bytes = Vec::with_capacity(size as usize);
    if File::open(path)?.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(ReadError::TooLarge);
    }
    Ok(Some(bytes))
}

pub(crate) fn decode(bytes: Vec<u8>) -> Result<String, ReadError> {
    String::from_utf8(bytes)
        .map_err(|error| ReadError::NotUtf8 { line: line_at(error.as_bytes(), error.utf8_error().valid_up_to()) })
}

pub(crate) fn parse(text: &str) -> Result<Document<&str>, ReadError> {
    check_depth(text)?;
    // The error's own Display quotes the line, which may hold a key.
    Document::parse(text).map_err(|error| ReadError::Syntax {
        line: line_at(text.as_bytes(), error.span().map_or(0, |span| span.start)),
        cause: error.message().to_owned(),
    })
}

/// toml_edit limits brackets and dotted keys each alone. Multiplied, they overflow the stack and kill the host.
fn check_depth(text: &str) -> Result<(), ReadError> {
    let (mut open, mut depth) = (Vec::new(), 0);
    for token in Source::new(text).lex() {
        match token.kind() {
            TokenKind::Dot => depth += 1,
            TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => {
                depth += 1;
                open.push(depth);
            }
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => depth = open.pop().unwrap_or(0),
            TokenKind::Comma => depth = open.last().copied().unwrap_or(0),
            TokenKind::Newline if open.is_empty() => depth = 0,
            _ => {}
        }
        if depth > DEPTH_LIMIT {
            return Err(ReadError::TooDeep { line: line_at(text.as_bytes(), token.span().start()) });
        }
    }
    Ok(())
}

pub(crate) fn line_at(text: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', text).take_while(|&newline| newline < offset).count() + 1
}

fn table_values(table: &dyn TableLike) -> Map<String, Value> {
    table.iter().map(|(key, item)| (key.to_owned(), item_value(item))).collect()
}

fn item_value(item: &Item) -> Value {
    match item {
        Item::None => Value::Null,
        Item::Value(value) => plain_value(value),
        Item::Table(table) => table_values(table).into(),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| table_values(table)).collect(),
    }
}

fn plain_value(value: &toml_edit::Value) -> Value {
    use toml_edit::Value as Toml;
    match value {
        Toml::String(text) => text.value().as_str().into(),
        Toml::Integer(number) => (*number.value()).into(),
        Toml::Float(number) => (*number.value()).into(),
        Toml::Boolean(flag) => (*flag.value()).into(),
        Toml::Datetime(date) => date.value().to_string().into(),
        Toml::Array(items) => items.iter().map(plain_value).collect(),
        Toml::InlineTable(table) => table_values(table).into(),
    }
}
