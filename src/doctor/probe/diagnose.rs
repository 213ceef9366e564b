//! Tells from one reply, or from the lack of one, what is wrong with a gateway.

use hyper::StatusCode;
use regex_lite::Regex;
use serde_json::Value;
use url::Url;

use super::stream::{Events, Outcome};
use crate::doctor::report::{Check, Diagnosis, Id, Status};
use crate::event::Redactor;

const LONGEST_QUOTE: usize = 300;

// What gateways say. LiteLLM without a database answers a wrong key with "No connected db".
const BAD_KEY: &str = r"no connected db|(invalid|incorrect|missing).{0,16}(api.?key|token\b)|api.?key not valid";
const BAD_MODEL: &str = concat!(
    r"model_?not_?found|deploymentnotfound|(unknown|invalid|unsupported|no such|not a valid|access( to)?) model",
    r"|\b(model|deployment)\b.{0,100}(not found|not exist|not available|not supported)|no endpoints found",
);
const WANTS_CHAT: &str =
    r"chat.?completions|\bmessages\b.{0,40}(required|missing)|(required|missing).{0,40}\bmessages\b";
const OUT_OF_QUOTA: &str = r"(rate.?limit|budget).{0,16}exceeded|insufficient_quota";
const NO_STREAMING: &str = r"\bstream(ing)?\b.{0,30}(not supported|unsupported|disabled)|not support stream";

/// Where the request went.
pub struct Target {
    pub url: Url,
    pub model: String,
    pub has_key: bool,
    /// The host and port of the proxy in between.
    pub proxy: Option<String>,
    /// One that should name certificates to trust, and does not.
    pub useless_variable: Option<&'static str>,
    pub redactor: Redactor,
}

pub struct Reply {
    pub status: StatusCode,
    pub content_type: String,
    pub location: Option<String>,
    pub body: String,
    pub events: Events,
    pub end: End,
}

#[derive(PartialEq)]
pub enum End {
    /// The gateway ended the reply.
    Closed,
    /// The probe had seen enough, or ran out of time.
    Left,
}

pub fn fault(diagnosis: Diagnosis, message: impl Into<String>, instruction: impl Into<String>) -> Check {
    Check { diagnosis: Some(diagnosis), ..Id::Gateway.fail(message, instruction) }
}

/// A turn may still work.
fn doubt(diagnosis: Diagnosis, message: String, instruction: &str) -> Check {
    Check { status: Status::Warn, ..fault(diagnosis, message, instruction) }
}

fn mentions(text: &str, pattern: &str) -> bool {
    Regex::new(&format!("(?i){pattern}")).expect("the pattern is valid").is_match(text)
}

/// Without any part that may be a secret.
fn public(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

impl Target {
    /// The request failed before any reply.
    pub fn unsent(&self, cause: &str) -> Check {
        let origin = self.url.origin().ascii_serialization();
        let unreachable = |route: &str, cure: &str| {
            fault(Diagnosis::Unreachable, format!("{origin} is unreachable{route}: {cause}."), cure)
        };
        if mentions(cause, "certificate") {
            return self.certificate_refused(&origin, cause);
        }
        match &self.proxy {
            Some(proxy) if mentions(cause, "proxy auth") => Self::proxy_refusal(proxy),
            Some(proxy) => unreachable(
                &format!(" through the proxy {proxy}"),
                "Check the proxy and base_url, or add the gateway's host to NO_PROXY.",
            ),
            None if mentions(cause, "corrupt message") => unreachable(" over TLS", "Start base_url with http://."),
            None => unreachable("", "Start the gateway, or fix the scheme, host and port in base_url."),
        }
    }

    fn certificate_refused(&self, origin: &str, cause: &str) -> Check {
        let mut problem = format!("The certificate of {origin} is refused: {cause}.");
        let cure = if mentions(cause, "expired|not valid yet") {
            "Renew it, or correct this machine's clock."
        } else if mentions(cause, "for name") {
            "Put a name that the certificate covers in base_url."
        } else if mentions(cause, "CaUsedAsEndEntity") {
            "Reissue it with CA:FALSE, and set CODEX_CA_CERTIFICATE to a PEM file with its signer."
        } else {
            problem.extend(self.useless_variable.map(|name| format!(" {name} names no file of certificates.")));
            "Set CODEX_CA_CERTIFICATE to a PEM file with the authority that signed it."
        };
        fault(Diagnosis::Certificate, problem, cure)
    }

    pub fn slow(&self) -> Check {
        let problem = format!("{} took the request, but did not start to answer in time.", public(&self.url));
        doubt(Diagnosis::Slow, problem, "Try again once the model has loaded, and turn off any buffering of replies.")
    }

    pub fn judge(&self, reply: &Reply) -> Check {
        let (address, status) = (public(&self.url), reply.status);
        if status.is_redirection() {
            return self.redirected(reply);
        }
        if !status.is_success() {
            return self.refused(reply, &reply.body);
        }
        let not_streaming = |problem: &str| {
            let cure = "Turn on streaming (server-sent events) in the gateway, and in any proxy before it.";
            fault(Diagnosis::NotStreaming, format!("{address} {problem}."), cure)
        };
        match (&reply.events.outcome, reply.events.has_begun, &reply.end) {
            (Some(Outcome::Completed), ..) | (None, true, End::Left) => {
                Id::Gateway.pass(format!("{address} streams a reply from {:?}.", self.model))
            }
            (Some(Outcome::Failed(event)), ..) => self.refused(reply, event),
            (Some(Outcome::ChatChunks), ..) => self.chat_only("answers in the chat-completions format"),
            (None, true, End::Closed) => not_streaming("ends its stream before response.completed"),
            _ if is_html(reply) => self.html_page(status),
            _ => match serde_json::from_str::<Value>(&reply.body) {
                Ok(json) if json["choices"].is_array() => self.chat_only("answers in the chat-completions format"),
                Ok(json) if !json["error"].is_null() => self.refused(reply, &reply.body),
                Err(_) if reply.end == End::Left && reply.body.len() < super::BODY_LIMIT => self.slow(),
                _ => not_streaming("answers, but does not stream"),
            },
        }
    }

    fn refused(&self, reply: &Reply, body: &str) -> Check {
        let (address, status, code) = (public(&self.url), reply.status, reply.status.as_u16());
        let says = |pattern| !is_html(reply) && mentions(&body[..body.floor_char_boundary(4096)], pattern);
        let is_unrouted = matches!(code, 404 | 405 | 501);
        let answer = format!("{status}{}", if is_html(reply) { String::new() } else { self.quote(body) });
        if let Some(proxy) = self.proxy.as_ref().filter(|_| code == 407) {
            Self::proxy_refusal(proxy)
        } else if matches!(code, 402 | 429) || says(OUT_OF_QUOTA) {
            let problem = format!("{address} is out of quota, or limits requests ({answer}).");
            doubt(Diagnosis::RateLimit, problem, "Wait, or raise the key's limit or budget.")
        } else if says(NO_STREAMING) {
            let problem = format!("{address} does not stream ({answer}).");
            fault(Diagnosis::NotStreaming, problem, "Turn on streaming in the gateway, or choose another model.")
        } else if says(BAD_MODEL) {
            let problem = format!("{address} does not serve the model {:?} ({answer}).", self.model);
            fault(Diagnosis::UnknownModel, problem, "Set model to a name that the gateway serves to this key.")
        } else if is_html(reply) && !is_unrouted && code != 401 {
            self.html_page(status)
        } else if matches!(code, 401 | 403) || (says(BAD_KEY) && !status.is_server_error()) {
            self.key_rejected(status)
        } else if is_unrouted && let Some(check) = self.wrong_path(status) {
            check
        } else if is_unrouted || says(WANTS_CHAT) {
            self.chat_only(&format!("has no Responses API ({status})"))
        } else {
            fault(Diagnosis::Error, format!("{address} failed the request ({answer})."), "See the gateway's log.")
        }
    }

    /// The body is left out, because gateways quote part of the key in it.
    fn key_rejected(&self, status: StatusCode) -> Check {
        let (problem, cure) = match self.has_key {
            true => ("rejected the key", "Give the provider a key that this gateway issued, and that has not expired."),
            false => ("wants a key, and none is set", "Set the provider's env_key to the variable that holds it."),
        };
        fault(Diagnosis::KeyRejected, format!("{} {problem} ({status}).", public(&self.url)), cure)
    }

    fn wrong_path(&self, status: StatusCode) -> Option<Check> {
        let address = public(&self.url);
        let problem = format!("{address} does not exist ({status})");
        let Some(base) = address.strip_suffix("/responses") else {
            let cure = "Move the query from base_url to query_params.";
            return Some(fault(Diagnosis::Error, format!("{problem}: base_url has a query."), cure));
        };
        if let Some(root) = ["/chat/completions", "/responses"].iter().find_map(|end| base.strip_suffix(end)) {
            let problem = format!("{problem}: Codex adds /responses to base_url itself.");
            return Some(fault(Diagnosis::Error, problem, format!("Set base_url to {root}.")));
        }
        let cure = format!("Set base_url to {base}/v1.");
        (!mentions(self.url.path(), r"/v\d"))
            .then(|| fault(Diagnosis::MissingV1, format!("{problem}: base_url lacks /v1."), cure))
    }

    fn chat_only(&self, problem: &str) -> Check {
        let problem = format!("{} {problem}. Codex cannot use a chat-only endpoint.", public(&self.url));
        fault(Diagnosis::ChatOnly, problem, "Put LiteLLM in front of it, with use_chat_completions_api: true.")
    }

    fn html_page(&self, status: StatusCode) -> Check {
        let problem = format!("{} answers with an HTML page ({status}), not as an API.", public(&self.url));
        let cure = match status.is_server_error() {
            true => "Check that the gateway is running behind the web server that answered.",
            false => "Set base_url to the API, not to the website, and check for a sign-in page or firewall before it.",
        };
        fault(Diagnosis::HtmlPage, problem, cure)
    }

    fn proxy_refusal(proxy: &str) -> Check {
        let cure = "Put the right user and password in the proxy variable, as http://user:password@host:port.";
        fault(Diagnosis::Proxy, format!("The proxy {proxy} wants credentials."), cure)
    }

    fn redirected(&self, reply: &Reply) -> Check {
        let place = reply.location.as_ref().and_then(|location| self.url.join(location).ok());
        let place = place.as_ref().map_or_else(|| "another address".to_owned(), public);
        let mut problem = format!("{} redirects to {place} ({}).", public(&self.url), reply.status);
        self.redactor.text(&mut problem);
        let cure = "Set base_url to the API's final address.";
        // Only these two keep the request's body.
        match reply.status.as_u16() {
            307 | 308 => doubt(Diagnosis::Redirect, problem, cure),
            _ => fault(Diagnosis::Redirect, problem, cure),
        }
    }

    /// The gateway's own words, on one line and after a colon.
    fn quote(&self, body: &str) -> String {
        let mut words = match serde_json::from_str::<Value>(body) {
            Ok(json) => ["/error/message", "/error", "/message", "/detail", "/incomplete_details/reason"]
                .iter()
                .find_map(|place| json.pointer(place)?.as_str())
                .unwrap_or_default()
                .to_owned(),
            Err(_) => body.to_owned(),
        };
        // Before the cut, which could leave half of a key.
        self.redactor.text(&mut words);
        let words = words.split(|letter: char| letter.is_whitespace() || letter.is_control());
        let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        match line.floor_char_boundary(LONGEST_QUOTE) {
            0 => String::new(),
            end if end < line.len() => format!(": {}…", &line[..end]),
            _ => format!(": {}", line.trim_end_matches('.')),
        }
    }
}

/// Some servers label a plain error as HTML, so the body must look like it too.
fn is_html(reply: &Reply) -> bool {
    let start = reply.body.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']);
    let head = &start[..start.floor_char_boundary(32)];
    mentions(head, "^<(!doctype html|html)") || (reply.content_type.starts_with("text/html") && head.starts_with('<'))
}
