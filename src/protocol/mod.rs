//! Codex's messages as types, with no logic.

pub mod item;
