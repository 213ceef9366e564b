//! Guesses the tokens of a reply that ended before its gateway had counted them.

use super::request::Body;
use crate::event::Usage;

const BYTES_PER_TOKEN: usize = 4;
const TOKENS_PER_IMAGE: usize = 1500;

/// Fills in what is not `reported`. `request` is Codex's, of which `cached` tokens were in the cache before.
pub fn estimate(reported: Usage, request: &[u8], cached: u64, bytes_written: usize) -> Usage {
    let output_tokens = reported.output_tokens.max(bytes_written.div_ceil(BYTES_PER_TOKEN) as u64);
    if reported.input_tokens > 0 {
        return Usage { output_tokens, ..reported };
    }
    let input_tokens = tokens_in(request) as u64;
    Usage { input_tokens, cache_read_tokens: cached.min(input_tokens), output_tokens, ..reported }
}

/// The length of an image or a ciphertext says little of its tokens.
fn tokens_in(request: &[u8]) -> usize {
    let items = Body::read(request).map(|body| body.input).unwrap_or_default();
    let images = || items.iter().flat_map(|item| &item.content).filter_map(|part| part.image_url.as_ref());
    let encrypted = items.iter().filter_map(|item| item.encrypted_content.as_ref());
    let opaque: usize = images().chain(encrypted).map(|data| data.escaped().len()).sum();
    (request.len() - opaque) / BYTES_PER_TOKEN + images().count() * TOKENS_PER_IMAGE
}

#[test]
fn an_image_counts_the_same_at_any_size() {
    let image = serde_json::json!({ "image_url": "A".repeat(1 << 20) });
    let request = serde_json::json!({ "model": "m", "input": [{ "content": [image, { "text": "a".repeat(4000) }] }] });
    let usage = estimate(Usage::default(), request.to_string().as_bytes(), 9000, 41);
    assert_eq!((usage.input_tokens / 100, usage.output_tokens), (25, 11));
    assert_eq!(usage.cache_read_tokens, usage.input_tokens);
}
