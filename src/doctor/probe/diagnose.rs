//! Tells from one reply, or from the lack of one, what is wrong with a gateway.

use hyper::StatusCode;
use regex_lite::Regex;

use super::request::{BODY_LIMIT, Reply, Target};
use crate::doctor::report::{Check, Diagnosis, Id, Status};
use crate::event::{ErrorCategory, ErrorCode};
use crate::gateway::address::public;
use crate::gateway::client::{Obstacle, Unsent};
use crate::gateway::dialect::{Dialect, Fault};

const LONGEST_QUOTE: usize = 300;

/// LiteLLM without a database says this of a wrong key.
const BAD_KEY: &str = "no connected db";
const BAD_MODEL: &str =
    r"access( to)? model|\b(model|deployment)\b.{0,100}not (available|supported)|no endpoints found";
const WANTS_CHAT: &str =
    r"chat.?completions|\bmessages\b.{0,40}(required|missing)|(required|missing).{0,40}\bmessages\b";
const NO_STREAMING: &str = r"\bstream(ing)?\b.{0,30}(not supported|unsupported|disabled)|not support stream";
/// What only each dialect's replies hold.
const MARKS: [(Dialect, &str); 3] = [
    (Dialect::Responses, r#""type": ?"response\."#),
    (Dialect::Chat, r#""choices": ?\["#),
    (Dialect::Anthropic, r#""type": ?"message_start""#),
];

fn fault(diagnosis: Diagnosis, message: impl Into<String>, instruction: impl Into<String>) -> Check {
    Check { diagnosis: Some(diagnosis), ..Id::Gateway.fail(message, instruction) }
}

/// A turn may still work.
fn doubt(diagnosis: Diagnosis, message: String, instruction: &str) -> Check {
    Check { status: Status::Warn, ..fault(diagnosis, message, instruction) }
}

fn mentions(text: &str, pattern: &str) -> bool {
    let start = &text[..text.floor_char_boundary(4096)];
    Regex::new(&format!("(?i){pattern}")).expect("the pattern is valid").is_match(start)
}

impl Target {
    fn endpoint(&self) -> String {
        public(&self.gateway.address.endpoint(self.gateway.dialect.path()))
    }

    pub fn unsent(&self, mut unsent: Unsent) -> Check {
        let diagnosis = match unsent.obstacle {
            Obstacle::Unreachable | Obstacle::Dropped | Obstacle::PlainPort => Diagnosis::Unreachable,
            Obstacle::Certificate => Diagnosis::Certificate,
            Obstacle::Proxy => Diagnosis::Proxy,
            Obstacle::Redirect => Diagnosis::Redirect,
        };
        self.redactor.text(&mut unsent.problem);
        fault(diagnosis, unsent.problem, unsent.cure)
    }

    pub fn slow(&self) -> Check {
        let problem = format!("{} took the request, but did not start to answer in time.", self.endpoint());
        doubt(Diagnosis::Slow, problem, "Try again once the model has loaded, and turn off any buffering of replies.")
    }

    pub fn judge(&self, reply: &Reply) -> Check {
        let (address, model) = (self.endpoint(), &self.model);
        let streams = || {
            let call = if reply.has_called_tool { ", which called a tool" } else { "" };
            Id::Gateway.pass(format!("{address} streams a reply from {model:?}{call}."))
        };
        let Some(found) = &reply.fault else { return streams() };
        if !reply.status.is_success() {
            return self.refused(reply, found);
        }
        let spoken = MARKS.into_iter().find(|(_, mark)| mentions(&reply.body, mark)).map(|(dialect, _)| dialect);
        if let Some(dialect) = spoken.filter(|dialect| *dialect != self.gateway.dialect) {
            return self.wrong_api(dialect, "answers in another API's format");
        }
        let not_streaming = |problem: &str| {
            let cure = "Turn on streaming (server-sent events) in the gateway, and in any proxy before it.";
            fault(Diagnosis::NotStreaming, format!("{address} {problem}."), cure)
        };
        match found.code {
            ErrorCode::IncompleteReply => streams(),
            ErrorCode::StreamCut if reply.has_begun && reply.was_left => streams(),
            ErrorCode::StreamCut if reply.has_begun => not_streaming("ends its stream before the reply is complete"),
            _ if reply.is_html() => self.html_page(reply.status),
            _ if reply.was_left && reply.body.len() < BODY_LIMIT => self.slow(),
            ErrorCode::StreamCut | ErrorCode::EndpointNotFound => not_streaming("answers, but does not stream"),
            _ => self.refused(reply, found),
        }
    }

    fn refused(&self, reply: &Reply, found: &Fault) -> Check {
        let (address, status) = (self.endpoint(), reply.status);
        let says = |pattern| !reply.is_html() && mentions(&found.message, pattern);
        let answer = format!("{status}{}", if reply.is_html() { String::new() } else { self.quote(&found.message) });
        if found.code.category() == ErrorCategory::RateLimit {
            let problem = format!("{address} is out of quota, or limits requests ({answer}).");
            doubt(Diagnosis::RateLimit, problem, "Wait, or raise the key's limit or budget.")
        } else if says(NO_STREAMING) {
            let problem = format!("{address} does not stream ({answer}).");
            fault(Diagnosis::NotStreaming, problem, "Turn on streaming in the gateway, or choose another model.")
        } else if (found.code == ErrorCode::ModelNotFound && !reply.is_html()) || says(BAD_MODEL) {
            let problem = format!("{address} does not serve the model {:?} ({answer}).", self.model);
            fault(Diagnosis::UnknownModel, problem, "Set model to a name that the gateway serves to this key.")
        } else if reply.is_html() && !reply.is_unrouted() && status != StatusCode::UNAUTHORIZED {
            self.html_page(status)
        } else if found.code.category() == ErrorCategory::Auth || says(BAD_KEY) {
            self.key_rejected(status)
        } else if self.gateway.dialect == Dialect::Chat && says("/v1/responses") {
            self.wrong_api(Dialect::Responses, &format!("refuses a turn's request ({answer})"))
        } else if self.gateway.dialect == Dialect::Responses && says(WANTS_CHAT) {
            self.wrong_api(Dialect::Chat, &format!("asks for a chat request ({status})"))
        } else if reply.is_unrouted() && !self.gateway.address.has_version() {
            let problem = format!("{address} does not exist ({status}): base_url lacks /v1.");
            fault(Diagnosis::MissingV1, problem, format!("Set base_url to {}/v1.", self.gateway.address.public()))
        } else if reply.is_unrouted() {
            let problem = format!("{address} does not exist ({status}), and no other API answers beside it.");
            fault(Diagnosis::Error, problem, "Check the path in base_url.")
        } else {
            fault(Diagnosis::Error, format!("{address} failed the request ({answer})."), "See the gateway's log.")
        }
    }

    /// The body is left out, because gateways quote part of the key in it.
    fn key_rejected(&self, status: StatusCode) -> Check {
        let (problem, cure) = match self.gateway.headers().is_empty() {
            false => {
                ("rejected the key", "Give the provider a key that this gateway issued, and that has not expired.")
            }
            true => ("wants a key, and none is set", "Set the provider's env_key to the variable that holds it."),
        };
        fault(Diagnosis::KeyRejected, format!("{} {problem} ({status}).", self.endpoint()), cure)
    }

    pub fn wrong_api(&self, right: Dialect, problem: &str) -> Check {
        let diagnosis = if right == Dialect::Chat { Diagnosis::ChatOnly } else { Diagnosis::WrongApi };
        let problem = format!("{} {problem}: the gateway speaks {:?}.", self.endpoint(), right.name());
        fault(diagnosis, problem, format!("Set the provider's wire_api to {0:?} (--api {0}).", right.name()))
    }

    fn html_page(&self, status: StatusCode) -> Check {
        let problem = format!("{} answers with an HTML page ({status}), not as an API.", self.endpoint());
        let cure = match status.is_server_error() {
            true => "Check that the gateway is running behind the web server that answered.",
            false => "Set base_url to the API, not to the website, and check for a sign-in page or firewall before it.",
        };
        fault(Diagnosis::HtmlPage, problem, cure)
    }

    /// The gateway's own words, on one line and after a colon.
    fn quote(&self, words: &str) -> String {
        let mut words = words.to_owned();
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
