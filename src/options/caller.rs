//! What the code that asks for a turn gives it besides options.

use std::pin::Pin;
use std::sync::Arc;

use serde_json::Value;

use crate::event::Tracer;

/// Goes back with each call of the host's functions, which then run in that caller's async context.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct CallerId(pub u32);

#[derive(Default)]
pub struct Caller {
    pub id: CallerId,
    pub tracer: Option<Tracer>,
    pub output_check: Option<Arc<dyn OutputCheck>>,
}

/// The checks of a schema library, which go beyond its JSON Schema.
pub trait OutputCheck: Send + Sync {
    /// The error says where the output is wrong, and how.
    fn check<'a>(&'a self, output: &'a Value) -> Pin<Box<dyn Future<Output = Result<(), String>> + Send + 'a>>;
}
