//! Reads an upstream's stream, and writes the one that Codex expects.

use serde::Deserialize;

use super::calls::Calls;
use super::fault::start_of;
use super::reply::{Kind, Reply};
use super::seal::Seal;
use super::sse::{self, Splitter};
use super::{Dialect, Fault, anthropic, chat, classify_words, responses};
use crate::event::{ErrorCode, Usage};

const MAX_STREAM_MIB: usize = 256;

/// What an event says of the reply.
pub enum Step {
    /// Only that the connection is open. A stalled model must still time out.
    Ping,
    Going,
    Over,
}

/// One dialect's events.
pub trait Stream: Send + Sync {
    fn read(&mut self, data: &[u8], reply: &mut Reply, out: &mut Vec<u8>) -> Result<Step, Fault>;

    /// Whether an error has come, which `end` will give.
    fn has_failed(&self) -> bool {
        false
    }

    /// Whether the usage so far, if there is any, is the reply's whole.
    fn is_usage_final(&self) -> bool {
        true
    }

    /// Adds what was held, once nothing more will come. An error unless the reply is whole.
    fn end(&mut self, reply: &mut Reply) -> Result<(), Fault>;
}

/// How an attempt ended. A failed one may have used tokens too.
#[derive(Debug)]
pub struct Ending {
    pub usage: Option<Usage>,
    pub is_usage_final: bool,
    /// Of the text, the reasoning and the calls' arguments that came.
    pub bytes_written: usize,
    /// Whether the upstream ran a tool of its own, for which it may charge a fee.
    pub has_hosted_call: bool,
    pub searches: usize,
    /// As the upstream names it.
    pub model: Option<String>,
    /// The gateway's own figure.
    pub cost_usd: Option<f64>,
    /// Whether the text is the model's refusal to answer.
    pub is_refusal: bool,
    pub fault: Option<Fault>,
}

/// Only `finish` writes a call or completes the reply. After a fault, another reader may go on in the same response.
pub struct Reader {
    splitter: Splitter,
    events: Events,
    bytes_read: usize,
}

struct Events {
    dialect: Dialect,
    stream: Box<dyn Stream>,
    reply: Reply,
    count: usize,
    /// Set once the reply is over.
    outcome: Option<Result<(), Fault>>,
}

impl Events {
    fn read(&mut self, data: &[u8], out: &mut Vec<u8>) {
        // Anything else is a server's way to keep the connection open.
        let is_event = data.starts_with(b"{") || data == b"[DONE]";
        if self.outcome.is_some() || !is_event {
            return;
        }
        let result = self.stream.read(data, &mut self.reply, out);
        match result.and_then(|step| self.reply.check_size().map(|()| step)) {
            Ok(Step::Ping) => {}
            Ok(Step::Going) => self.count += 1,
            Ok(Step::Over) => self.outcome = Some(Ok(())),
            Err(fault) => self.outcome = Some(Err(fault)),
        }
    }

    fn ending(self, fault: Option<Fault>) -> Ending {
        let Reply { report, model, is_refusal, bytes_written, pieces, .. } = self.reply;
        let has_hosted_call = pieces.iter().any(|piece| piece.kind == Kind::Hosted);
        let searches = pieces.iter().filter(|piece| piece.item["action"]["type"] == "search").count();
        let (usage, cost_usd) = (report.usage(self.dialect), report.cost_usd());
        let is_usage_final = fault.is_none() || self.stream.is_usage_final();
        Ending { usage, is_usage_final, bytes_written, has_hosted_call, searches, model, cost_usd, is_refusal, fault }
    }
}

impl Reader {
    pub(super) fn new(dialect: Dialect, calls: Calls, seal: Seal) -> Self {
        let stream: Box<dyn Stream> = match dialect {
            Dialect::Responses => Box::<responses::stream::Events>::default(),
            Dialect::Chat => Box::<chat::stream::Chunks>::default(),
            Dialect::Anthropic => Box::<anthropic::stream::Events>::default(),
        };
        let events = Events { dialect, stream, reply: Reply::new(calls, seal), count: 0, outcome: None };
        Self { splitter: Splitter::default(), events, bytes_read: 0 }
    }

    /// Appends what Codex may see now, and says whether the reply is over.
    pub fn push(&mut self, chunk: &[u8], out: &mut Vec<u8>) -> bool {
        self.bytes_read += chunk.len();
        if self.bytes_read > MAX_STREAM_MIB << 20 {
            let message = format!("The gateway's reply is longer than {MAX_STREAM_MIB} MiB.");
            self.events.outcome.get_or_insert(Err(Fault::new(ErrorCode::OutputTooLarge, message)));
        }
        if self.events.outcome.is_some() {
            return true;
        }
        let written = out.len();
        let count = self.events.count;
        self.splitter.push(chunk, &mut |data| self.events.read(data, out));
        // After an error the gateway may drop the connection or leave it open, so nothing more is waited for.
        let is_over = self.events.outcome.is_some() || self.events.stream.has_failed();
        // While a long call is held, Codex must not take the model for idle.
        if !is_over && self.events.count > count && out.len() == written {
            sse::write_raw(br#"{"type":"response.in_progress"}"#, out);
        }
        is_over
    }

    /// Whether any text or reasoning has gone out.
    pub fn has_spoken(&self) -> bool {
        self.events.reply.has_spoken()
    }

    /// Ends a reply that is over, or whose body has ended in good order. A fault is not told to Codex.
    pub fn finish(mut self, out: &mut Vec<u8>) -> Ending {
        self.splitter.finish(&mut |data| self.events.read(data, out));
        let mut events = self.events;
        let result = match events.outcome.take() {
            Some(Err(fault)) => Err(fault),
            None if events.count == 0 && !self.splitter.stray.is_empty() => Err(not_a_stream(&self.splitter.stray)),
            _ => events.stream.end(&mut events.reply),
        };
        match &result {
            Ok(()) => events.reply.complete(events.dialect, out),
            // This is never tried again, so the thread keeps the text and can go on from it.
            Err(fault) if fault.code == ErrorCode::IncompleteReply => events.reply.keep_text(out),
            Err(_) => {}
        }
        events.ending(result.err())
    }

    /// Ends a reply whose connection broke, or that nobody waits for.
    pub fn abandon(self) -> Ending {
        self.events.ending(Some(cut()))
    }
}

pub fn parse_event<'a, T: Deserialize<'a>>(data: &'a [u8]) -> Result<T, Fault> {
    serde_json::from_slice(data).map_err(|error| {
        let garbled = || Fault::new(ErrorCode::StreamCut, format!("The gateway sent an unreadable event: {error}"));
        if error.is_eof() { cut() } else { garbled() }
    })
}

pub fn cut() -> Fault {
    Fault::new(ErrorCode::StreamCut, "The gateway's stream ended before the reply did.")
}

pub fn at_output_limit() -> Fault {
    Fault::new(ErrorCode::IncompleteReply, "The model reached its limit of output tokens before it finished.")
}

pub fn filtered() -> Fault {
    Fault::new(ErrorCode::ContentRefused, "The gateway's content filter stopped the reply.")
}

/// Some servers answer an error with status 200.
fn not_a_stream(body: &[u8]) -> Fault {
    let fault = classify_words(None, &String::from_utf8_lossy(body));
    let is_error = serde_json::from_slice::<serde_json::Value>(body).is_ok_and(|body| !body["error"].is_null());
    if is_error && fault.code != ErrorCode::Unknown {
        return fault;
    }
    let start = start_of(&fault.message, 200);
    Fault::new(ErrorCode::EndpointNotFound, format!("The gateway's answer is not an event stream: {start}"))
}
