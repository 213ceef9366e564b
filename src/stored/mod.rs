//! Threads as Codex has stored them: their files, and how they go on.

pub mod failures;
pub mod instructions;
pub mod resume;
pub mod rollout;
pub mod transcript;
pub mod unlisted;
