//! What an upstream turns out not to take, learnt from its refusals.

use hyper::HeaderMap;

use super::{Dialect, Fault, Target};
use crate::event::ErrorCode;

/// Departures from the usual request. Each is only ever switched on, so learning ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quirks {
    pub(super) plain_tools: bool,
    pub(super) no_effort: bool,
    pub(super) no_parallel_flag: bool,
    pub(super) no_stream_options: bool,
    pub(super) no_cache_hints: bool,
    pub(super) no_binding: bool,
    pub(super) other_limit_name: bool,
    pub(super) other_thinking: bool,
    pub(super) needs_reasoning_content: bool,
    pub(super) needs_thought_signature: bool,
    pub(super) mistral_rules: bool,
    pub(super) output_limit: Option<u64>,
    pub(super) no_schema: bool,
    pub(super) no_reasoning: bool,
    pub(super) no_images: bool,
}

impl Quirks {
    /// Those that hold for the model, whatever the thread.
    pub fn lasting(self) -> Self {
        Self { no_schema: false, no_reasoning: false, no_images: false, ..self }
    }
}

/// How a request was written, which says how else it could be.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    dialect: Dialect,
    quirks: Quirks,
    pub(super) is_native: bool,
    is_other_model: bool,
    has_own_limit: bool,
}

impl Shape {
    pub(super) fn new(target: &Target, is_other_model: bool) -> Self {
        let has_own_limit = target.max_output_tokens.is_some();
        Self { dialect: target.dialect, quirks: target.quirks, is_native: false, is_other_model, has_own_limit }
    }

    /// The quirks with which to ask again, if the answer was a success that cannot be trusted.
    pub fn after_headers(self, headers: &HeaderMap) -> Option<Quirks> {
        // It serves any model name, and skips in silence the tools that it does not know.
        let is_llama = headers.get("server").is_some_and(|server| server == "llama.cpp");
        (self.is_native && is_llama).then_some(Quirks { plain_tools: true, ..self.quirks })
    }

    /// The quirks with which to ask again, if the refusal names something that the request can do without.
    pub fn after_fault(self, fault: &Fault) -> Option<Quirks> {
        let message = fault.message.to_lowercase();
        let names = |words: &[&str]| words.iter().any(|word| message.contains(word));
        let mut quirks = self.quirks;
        let learn = |quirk: &mut bool, words: &[&str]| names(words) && !std::mem::replace(quirk, true);

        let has_learnt = match (fault.code, self.dialect) {
            (ErrorCode::InvalidRequest, Dialect::Responses) if self.is_native => {
                let tools = ["namespace", "additional_tools", "tool_search", "web_search", "custom", "tool type"];
                learn(&mut quirks.no_reasoning, &["encrypted", "of type 'reasoning'"])
                    || learn(&mut quirks.plain_tools, &tools)
                    || learn(&mut quirks.plain_tools, &["tools.", "tools[", "'tools'", "\"tools\"", "'function'"])
                    || learn(&mut quirks.plain_tools, &["type of 'item'", "input item", "for 'input'"])
            }
            (ErrorCode::InvalidRequest, dialect) => {
                let is_chat = dialect == Dialect::Chat;
                let is_anthropic = dialect == Dialect::Anthropic;
                let limit = stated_limit(&message).filter(|_| !self.has_own_limit && quirks.output_limit.is_none());
                let reasoning = ["signature", "encrypted", "`thinking`", "reasoning_content", "reasoning_details"];
                (is_anthropic && limit.is_some_and(|limit| quirks.output_limit.replace(limit).is_none()))
                    || (is_anthropic && learn(&mut quirks.no_binding, &["block_binding:", "anthropic-beta", "beta flag"]))
                    || (is_anthropic && learn(&mut quirks.other_thinking, &["adaptive", "the effort parameter"]))
                    || (is_chat && learn(&mut quirks.needs_reasoning_content, &["passed back", "content is missing"]))
                    || (is_chat && learn(&mut quirks.needs_thought_signature, &["missing a thought_signature"]))
                    || (is_chat && learn(&mut quirks.mistral_rules, &["length of 9", "after role 'tool'"]))
                    || (is_chat && learn(&mut quirks.other_limit_name, &["max_completion_tokens"]))
                    || (is_chat && learn(&mut quirks.no_stream_options, &["stream_options"]))
                    || learn(&mut quirks.no_parallel_flag, &["parallel_tool"])
                    || learn(&mut quirks.no_cache_hints, &["cache_control", "prompt_cache_key"])
                    || learn(&mut quirks.no_schema, &["response_format", "json_schema", "json mode", ".format"])
                    // The effort was chosen for the model that this one stands in for.
                    || (self.is_other_model && learn(&mut quirks.no_effort, &["effort", "thinking is not", "support thinking"]))
                    || learn(&mut quirks.no_reasoning, &reasoning)
                    || learn(&mut quirks.no_reasoning, &["'reasoning'", ".reasoning"])
                    || learn(&mut quirks.no_images, &["image", "multimodal"])
            }
            _ => false,
        };
        has_learnt.then_some(quirks)
    }
}

/// From "max_tokens: 32000 > 8192, which is the maximum allowed".
fn stated_limit(message: &str) -> Option<u64> {
    let (_, after) = message.split_once("max_tokens: ")?.1.split_once(" > ")?;
    after.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}
