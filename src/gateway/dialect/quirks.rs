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
    pub(super) schema_blocks_calls: bool,
    pub(super) output_limit: Option<u64>,
    pub(super) no_schema: bool,
    pub(super) no_reasoning: bool,
    pub(super) no_compaction: bool,
    pub(super) no_images: bool,
}

impl Quirks {
    /// Those that hold for the model, whatever the thread.
    pub fn lasting(self) -> Self {
        Self { no_schema: false, no_reasoning: false, no_compaction: false, no_images: false, ..self }
    }
}

/// Words of a refusal, and the quirk that they show. The first that is new is learnt.
type Lesson = (&'static [&'static str], fn(&mut Quirks) -> &mut bool);

const NATIVE: &[Lesson] = &[
    (&["encrypted", "of type 'reasoning'"], |quirks| &mut quirks.no_reasoning),
    // Only once the reasoning is gone, as a compaction is all that is left of its thread.
    (&["encrypted"], |quirks| &mut quirks.no_compaction),
];

/// A server that says this knows native tools, and finds fault with one thread's own tool or schema.
const BAD_DEFINITION: &[&str] = &["invalid schema for", "string too long", "array too long", "does not match pattern"];

const NATIVE_TOOLS: &[Lesson] = &[
    (&["namespace", "additional_tools", "tool_search", "web_search", "custom"], |quirks| &mut quirks.plain_tools),
    (&["tool type", "tools.", "tools[", "'tools'", "\"tools\"", "'function'"], |quirks| &mut quirks.plain_tools),
    (&["type of 'item'", "input item", "for 'input'"], |quirks| &mut quirks.plain_tools),
];

const CHAT: &[Lesson] = &[
    (&["passed back", "reasoning_content is missing"], |quirks| &mut quirks.needs_reasoning_content),
    (&["missing a thought_signature"], |quirks| &mut quirks.needs_thought_signature),
    (&["length of 9", "after role 'tool'"], |quirks| &mut quirks.mistral_rules),
    (&["max_completion_tokens"], |quirks| &mut quirks.other_limit_name),
    (&["stream_options"], |quirks| &mut quirks.no_stream_options),
];

const ANTHROPIC: &[Lesson] = &[
    (&["block_binding:", "anthropic-beta", "beta flag"], |quirks| &mut quirks.no_binding),
    (&["adaptive", "the effort parameter"], |quirks| &mut quirks.other_thinking),
];

/// For a model that stands in for the one that the effort was chosen for. Elsewhere a refused effort is an error.
const STAND_IN: &[Lesson] =
    &[(&["effort", "thinking is not", "thinking.type.disabled", "support thinking"], |quirks| &mut quirks.no_effort)];

const TRANSLATED: &[Lesson] = &[
    (&["parallel_tool"], |quirks| &mut quirks.no_parallel_flag),
    (&["cache_control", "prompt_cache_key"], |quirks| &mut quirks.no_cache_hints),
    (&["response_format", "json_schema", "json mode", "mime type", ".format", "output_format"], |quirks| {
        &mut quirks.no_schema
    }),
    // Anthropic's limits on a schema, of which 17 optional fields pass the first.
    (&["with union types", "compiled grammar", "too complex for compilation"], |quirks| &mut quirks.no_schema),
    (&["signature", "encrypted", "`thinking`"], |quirks| &mut quirks.no_reasoning),
    (&["reasoning_content", "reasoning_details", "'reasoning'", ".reasoning"], |quirks| &mut quirks.no_reasoning),
    (&["image", "multimodal"], |quirks| &mut quirks.no_images),
];

/// How a request was written, which says how else it could be.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    dialect: Dialect,
    quirks: Quirks,
    pub(super) is_native: bool,
    pub(super) may_block_calls: bool,
    is_other_model: bool,
    has_own_limit: bool,
}

impl Shape {
    pub(super) fn new(target: &Target, is_other_model: bool) -> Self {
        let has_own_limit = target.max_output_tokens.is_some();
        Self {
            dialect: target.dialect,
            quirks: target.quirks,
            is_native: false,
            may_block_calls: false,
            is_other_model,
            has_own_limit,
        }
    }

    /// The quirks with which to ask again, if the answer was a success that cannot be trusted.
    pub fn after_headers(self, headers: &HeaderMap) -> Option<Quirks> {
        match headers.get("server")?.as_bytes() {
            // It serves any model name, and skips in silence the tools that it does not know.
            b"llama.cpp" if self.is_native => Some(Quirks { plain_tools: true, ..self.quirks }),
            // The second is vLLM's, SGLang's and LiteLLM's.
            b"llama.cpp" | b"uvicorn" if self.may_block_calls => {
                Some(Quirks { schema_blocks_calls: true, ..self.quirks })
            }
            _ => None,
        }
    }

    /// The quirks with which to ask again, if the refusal names something that the request can do without.
    pub fn after_fault(self, fault: &Fault) -> Option<Quirks> {
        if fault.code != ErrorCode::InvalidRequest {
            return None;
        }
        let message = fault.message.to_lowercase();
        let mut quirks = self.quirks;
        let has_default_limit = self.dialect == Dialect::Anthropic && !self.has_own_limit;
        if let (true, None, Some(limit)) = (has_default_limit, quirks.output_limit, stated_limit(&message)) {
            return Some(Quirks { output_limit: Some(limit), ..quirks });
        }
        let is_bad_definition = BAD_DEFINITION.iter().any(|words| message.contains(words));
        let lessons = match self.dialect {
            Dialect::Responses if self.is_native && is_bad_definition => [NATIVE, &[]],
            Dialect::Responses if self.is_native => [NATIVE, NATIVE_TOOLS],
            Dialect::Responses => [&[], TRANSLATED],
            Dialect::Chat => [CHAT, TRANSLATED],
            // It names adaptive thinking as the cure, and not as the fault.
            Dialect::Anthropic if message.contains("thinking.type.disabled") => [&[], TRANSLATED],
            Dialect::Anthropic => [ANTHROPIC, TRANSLATED],
        };
        let stand_in = if self.is_other_model { STAND_IN } else { &[] };
        for (words, quirk) in lessons[0].iter().chain(stand_in).chain(lessons[1]) {
            if !*quirk(&mut quirks) && words.iter().any(|word| message.contains(word)) {
                *quirk(&mut quirks) = true;
                return Some(quirks);
            }
        }
        None
    }
}

/// From "max_tokens: 32000 > 8192, which is the maximum allowed".
fn stated_limit(message: &str) -> Option<u64> {
    let (_, after) = message.split_once("max_tokens: ")?.1.split_once(" > ")?;
    after.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}
