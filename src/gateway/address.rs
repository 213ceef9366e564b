//! Reads a `base_url` as its writer meant it.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};
use url::Url;

use super::dialect::Dialect;
use super::upstream::{invalid, names_key};
use crate::event::{Failure, Redactor, Secret};

/// `%` stays, for values that were encoded already.
const BREAKS_A_QUERY: &AsciiSet = &CONTROLS.add(b'&').add(b'#').add(b'+');

/// The root of a gateway's API. Its query may hold a secret, so it has no `Debug`.
#[derive(Clone)]
pub struct Address {
    /// Without a user, a password or a fragment.
    url: Url,
    /// The `user:password` that stood in the address.
    pub credentials: Option<Secret>,
    /// The dialect whose endpoint the address ended in.
    pub implied_dialect: Option<Dialect>,
}

impl Address {
    /// None if it is not an HTTP address.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let mut url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?;
        if text.contains(char::is_whitespace) {
            return None;
        }
        let has_credentials = !url.username().is_empty() || url.password().is_some();
        let credentials = has_credentials.then(|| {
            let encoded = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            Secret::new(percent_decode_str(&encoded).decode_utf8_lossy())
        });
        url.set_username("").ok()?;
        url.set_password(None).ok()?;
        url.set_fragment(None);

        let path = url.path().trim_end_matches('/').to_owned();
        let root_before = |dialect: Dialect| path.strip_suffix(dialect.path())?.strip_suffix('/');
        let implied_dialect = Dialect::ALL.into_iter().find(|dialect| root_before(*dialect).is_some());
        url.set_path(implied_dialect.and_then(root_before).unwrap_or(&path));
        Some(Self { url, credentials, implied_dialect })
    }

    /// Removes `base_url` and `query_params` from a provider's settings.
    pub fn take(id: &str, settings: &mut Map<String, Value>) -> Result<Self, Failure> {
        let unusable =
            r#"base_url is not an http:// or https:// address. Write it in full, as "http://localhost:4000/v1"."#;
        let written = settings.shift_remove("base_url");
        let mut address = written.and_then(|url| Self::parse(url.as_str()?)).ok_or_else(|| invalid(id, unusable))?;
        match settings.shift_remove("query_params") {
            None => {}
            Some(Value::Object(query)) => {
                for (name, value) in query {
                    address.add_query(&name, &value.as_str().map_or_else(|| value.to_string(), str::to_owned));
                }
            }
            Some(_) => return Err(invalid(id, "query_params must map names to strings.")),
        }
        Ok(address)
    }

    fn add_query(&mut self, name: &str, value: &str) {
        let pair = format!("{name}={}", utf8_percent_encode(value, BREAKS_A_QUERY));
        let kept = self.url.query().into_iter().flat_map(|query| query.split('&'));
        let mut pairs: Vec<_> = kept.filter(|kept| !kept.is_empty() && kept.split('=').next() != Some(name)).collect();
        pairs.push(&pair);
        self.url.set_query(Some(&pairs.join("&")));
    }

    /// Whether a part of the path is like `v1`.
    pub fn has_version(&self) -> bool {
        let is_version = |part: &str| matches!(part.as_bytes(), [b'v', digit, ..] if digit.is_ascii_digit());
        self.url.path().split('/').any(is_version)
    }

    pub fn add_version(&mut self) {
        self.url = self.endpoint("v1");
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn endpoint(&self, path: &str) -> Url {
        let mut url = self.url.clone();
        url.set_path(&format!("{}/{path}", self.url.path().trim_end_matches('/')));
        url
    }

    /// Without any part that may be a secret.
    pub fn public(&self) -> String {
        public(&self.url)
    }

    /// `base_url` and `query_params`, for Codex, which joins them as text.
    pub fn settings_for_codex(&self) -> Map<String, Value> {
        let mut root = self.url.clone();
        root.set_query(None);
        if let Some((user, password)) = self.credentials.as_ref().and_then(|login| login.expose().split_once(':')) {
            // Neither can fail for an HTTP address.
            let _ = root.set_username(user);
            let _ = root.set_password(Some(password));
        }
        let query: Map<_, _> = self.query().map(|(name, value)| (name.to_owned(), value.into())).collect();
        let mut settings = Map::from_iter([("base_url".to_owned(), root.as_str().into())]);
        if !query.is_empty() {
            settings.insert("query_params".to_owned(), query.into());
        }
        settings
    }

    /// All that is kept out of errors and events.
    pub fn secrets(&self) -> Vec<Secret> {
        self.values(|name| name != "api-version")
    }

    /// The secrets that are surely keys.
    pub fn keys(&self) -> Vec<Secret> {
        self.values(names_key)
    }

    fn query(&self) -> impl Iterator<Item = (&str, &str)> {
        self.url.query().into_iter().flat_map(|query| query.split('&')).filter_map(|pair| pair.split_once('='))
    }

    /// The user, the password and some of the query's values, as they are sent and as they were written.
    fn values(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Secret> {
        let mut secrets = Vec::new();
        for (_, value) in self.query().filter(|(name, _)| is_wanted(name)) {
            secrets.push(Secret::new(value));
            secrets.push(Secret::new(percent_decode_str(value).decode_utf8_lossy()));
        }
        let parts = self.credentials.iter().flat_map(|credentials| credentials.expose().splitn(2, ':'));
        secrets.extend(parts.map(Secret::new));
        secrets
    }
}

/// The address, without any part that may be a secret.
pub fn public(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

pub fn may_hold_secret(url: &Url) -> bool {
    url.query().is_some() || url.password().is_some() || !url.username().is_empty()
}

pub fn add_url_secrets(url: &Url, redactor: &mut Redactor) {
    for secret in Address::parse(url.as_str()).iter().flat_map(Address::secrets) {
        redactor.add(&secret);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_as_meant() {
        for (written, expected) in [
            ("https://h/v1", "https://h/v1/responses"),
            (" https://h/v1/ \r\n", "https://h/v1/responses"),
            ("https://h", "https://h/responses"),
            ("https://h/v1/responses/", "https://h/v1/responses"),
            ("https://h/v1/chat/completions", "https://h/v1/responses"),
            ("https://h/my-responses", "https://h/my-responses/responses"),
            ("https://h/v1?api-version=1#top", "https://h/v1/responses?api-version=1"),
            ("https://me:pw@h/v1/responses?a=1", "https://h/v1/responses?a=1"),
        ] {
            assert_eq!(Address::parse(written).unwrap().endpoint("responses").as_str(), expected);
        }
        for unusable in ["", "localhost:4000/v1", "ftp://h/v1", "https://h/v1 # the proxy"] {
            assert!(Address::parse(unusable).is_none(), "{unusable}");
        }
    }

    #[test]
    fn a_query_parameter_replaces_its_namesake_and_stays_one_value() {
        let mut address = Address::parse("https://h/v1?a=old&b=2").unwrap();
        address.add_query("a", "x&y+z");
        assert_eq!(address.url().query(), Some("b=2&a=x%26y%2Bz"));
    }
}
