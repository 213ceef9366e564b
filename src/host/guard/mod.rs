//! The check that a host makes on an action before it runs.

pub mod hook;
pub mod writes;
