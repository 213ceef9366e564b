//! The Responses API: as Codex speaks it for OpenAI's models, and cut down to plain functions for the rest.

pub mod native;
pub mod plain;
mod repeats;
pub mod stream;
