//! Walks a JSON document and jumps over its strings. serde_json stops at every escape, which makes it five
//! times slower on a history of source code. What is jumped over is not checked: the upstream does that.

use super::json::Text;

/// Each method gives nothing if the document is broken.
pub struct Cursor<'a> {
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(json: &'a str) -> Self {
        Self { rest: json }
    }

    /// The first byte of what comes next.
    pub fn peek(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_ascii_start();
        self.rest.bytes().next()
    }

    /// Runs `read`, and also gives the text that it went over.
    pub fn spanned<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<(T, &'a str)> {
        self.peek()?;
        let start = self.rest;
        let value = read(self)?;
        Some((value, &start[..start.len() - self.rest.len()]))
    }

    /// `on_member` gets each key, and must read its value.
    pub fn object(&mut self, mut on_member: impl FnMut(&'a str, &mut Self) -> Option<()>) -> Option<()> {
        self.list(b'{', b'}', |cursor| {
            let key = cursor.string()?;
            cursor.take(b':')?;
            on_member(key, cursor)
        })
    }

    pub fn array<T>(&mut self, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut elements = Vec::new();
        self.list(b'[', b']', |cursor| read(cursor).map(|element| elements.push(element)))?;
        Some(elements)
    }

    /// Reads any value. The inner option is empty unless it is a string.
    pub fn text(&mut self) -> Option<Option<Text<'a>>> {
        self.value().map(Text::of_json)
    }

    /// The same, for a name of the protocol, which has no escapes.
    pub fn word(&mut self) -> Option<Option<&'a str>> {
        self.value().map(|json| json.strip_prefix('"')?.strip_suffix('"'))
    }

    /// Any value, as it is written.
    pub fn value(&mut self) -> Option<&'a str> {
        self.spanned(Self::skip).map(|((), json)| json)
    }

    fn skip(&mut self) -> Option<()> {
        let mut depth = 0_usize;
        loop {
            let length = match self.peek()? {
                b'"' => self.string().map(|_| 0)?,
                b'{' | b'[' => {
                    depth += 1;
                    1
                }
                b'}' | b']' => {
                    depth = depth.checked_sub(1)?;
                    1
                }
                b',' | b':' if depth > 0 => 1,
                _ => {
                    let is_literal = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
                    Some(self.rest.bytes().take_while(is_literal).count()).filter(|length| *length > 0)?
                }
            };
            self.rest = &self.rest[length..];
            if depth == 0 {
                return Some(());
            }
        }
    }

    fn string(&mut self) -> Option<&'a str> {
        self.take(b'"')?;
        let bytes = self.rest.as_bytes();
        let backslashes_before = |at: usize| bytes[..at].iter().rev().take_while(|byte| **byte == b'\\').count();
        let end = memchr::memchr_iter(b'"', bytes).find(|at| backslashes_before(*at) % 2 == 0)?;
        let escaped = &self.rest[..end];
        self.rest = &self.rest[end + 1..];
        Some(escaped)
    }

    fn list(&mut self, open: u8, close: u8, mut read: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.take(open)?;
        if self.take(close).is_some() {
            return Some(());
        }
        loop {
            read(self)?;
            if self.take(b',').is_none() {
                return self.take(close);
            }
        }
    }

    fn take(&mut self, expected: u8) -> Option<()> {
        (self.peek()? == expected).then(|| self.rest = &self.rest[1..])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;

    use super::*;

    const TRICKY: &str = r#"["\\,:{}\[\]é1 \n]{0,12}"#;

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![TRICKY.prop_map(Value::from), any::<Option<f32>>().prop_map(Value::from)];
        leaf.prop_recursive(3, 16, 4, |inner| {
            let members = prop::collection::vec((TRICKY, inner.clone()), 0..4);
            prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Value::from), members.prop_map(Value::from_iter)]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn values_end_where_serde_wrote_their_end(values in prop::collection::vec(any_json(), 0..4)) {
            let written: Vec<_> = values.iter().map(|value| format!("{value:#}")).collect();
            let json = format!("[ {} ]", written.join(" ,\n"));
            prop_assert_eq!(Cursor::new(&json).array(Cursor::value).unwrap(), written);
            for (cut, _) in json.char_indices() {
                prop_assert_eq!(Cursor::new(&json[..cut]).value(), None);
            }
        }
    }
}
