//! The only code that imports napi. It converts values and holds no logic.

mod config;
mod json;
