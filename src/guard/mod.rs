//! The check that a host makes on an action before it runs.

pub mod writes;
