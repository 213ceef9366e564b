//! Says why a request got no reply, and what to do about it.

use std::error::Error;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    /// No connection could be opened.
    Unreachable,
    /// The connection closed before the reply began.
    Dropped,
    Certificate,
    /// TLS was spoken to a port that has none.
    PlainPort,
    /// The proxy wants credentials.
    Proxy,
    /// One that cannot be followed.
    Redirect,
}

#[derive(Debug)]
pub struct Unsent {
    pub obstacle: Obstacle,
    /// A sentence. It holds no part of the request that may be a secret, except in a redirect's path.
    pub problem: String,
    pub cure: &'static str,
}

/// Where the request was going.
pub struct Way<'a> {
    pub origin: &'a str,
    /// Its host and port.
    pub proxy: Option<&'a str>,
    /// One that should name certificates to trust, and does not.
    pub useless_variable: Option<&'a str>,
}

impl Way<'_> {
    pub fn unreachable(&self, cause: &str) -> Unsent {
        let origin = self.origin;
        let says = |words: &str| cause.to_lowercase().contains(words);
        if says("certificate") {
            return self.certificate_refused(cause);
        }
        let (obstacle, way, cure) = match self.proxy {
            Some(_) if says("proxy auth") => return self.proxy_refusal(),
            Some(proxy) => (
                Obstacle::Unreachable,
                format!(" through the proxy {proxy}"),
                "Check the proxy and base_url, or add the gateway's host to NO_PROXY.",
            ),
            None if says("corrupt message") => {
                (Obstacle::PlainPort, " over TLS".to_owned(), "Start base_url with http://.")
            }
            None => (
                Obstacle::Unreachable,
                String::new(),
                "Start the gateway, or fix the scheme, host and port in base_url.",
            ),
        };
        Unsent { obstacle, problem: format!("{origin} is unreachable{way}: {cause}."), cure }
    }

    pub fn dropped(&self, cause: &str) -> Unsent {
        Unsent {
            obstacle: Obstacle::Dropped,
            problem: format!("{} closed the connection without an answer: {cause}.", self.origin),
            cure: "See the gateway's log, and check the scheme and port in base_url.",
        }
    }

    pub fn proxy_refusal(&self) -> Unsent {
        Unsent {
            obstacle: Obstacle::Proxy,
            problem: format!("The proxy {} wants credentials.", self.proxy.unwrap_or_default()),
            cure: "Put the right user and password in the proxy variable, as http://user:password@host:port.",
        }
    }

    fn certificate_refused(&self, cause: &str) -> Unsent {
        let mut problem = format!("The certificate of {} is refused: {cause}.", self.origin);
        let says = |words: &str| cause.to_lowercase().contains(words);
        let cure = if says("expired") || says("not valid yet") {
            "Renew it, or correct this machine's clock."
        } else if says("for name") {
            "Put a name that the certificate covers in base_url."
        } else if says("causedasendentity") {
            "Reissue it with CA:FALSE, and set CODEX_CA_CERTIFICATE to a PEM file with its signer."
        } else {
            problem.extend(self.useless_variable.map(|name| format!(" {name} names no file of certificates.")));
            "Set CODEX_CA_CERTIFICATE to a PEM file with the authority that signed it."
        };
        Unsent { obstacle: Obstacle::Certificate, problem, cure }
    }
}

pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}
