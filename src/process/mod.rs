//! Child processes that never outlive their owner.

mod environment;

pub use environment::Environment;
