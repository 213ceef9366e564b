//! What Codex asks of the host: its tools, and its guard's say.

pub mod guard;
pub mod mcp;
