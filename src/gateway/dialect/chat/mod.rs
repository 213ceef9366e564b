//! Chat Completions, with the ways in which each vendor sends reasoning and wants it back.

pub mod request;
pub mod stream;

/// In what is sealed for a reply, each call's `extra_content` by its id. The other keys are the message's own.
const CALL_EXTRAS: &str = "calls";
