//! The options of the public API, and their strict reading.
//!
//! To add an option, add a documented field to its group here, then run `npm run types`. A nested struct needs
//! `deny_unknown_fields` and a `TS` derive, like [`Timeouts`].

mod call;
mod caller;
mod codex;
mod error;
mod executor;
mod given;
mod host;
mod image;
mod input;
mod interactive;
mod providers;
mod relay;
mod request;
mod suggest;
mod thread;

pub use call::{
    BridgeCall, CheckCall, Fixed, ModelsCall, ModelsOptions, OpenCall, ProbeOptions, ServerCall, ServerTurnCall,
    ThreadTurnCall, TurnCall,
};
pub use caller::{Caller, CallerId, OutputCheck};
pub use codex::{CodexOptions, Transport};
pub use error::OptionError;
pub use executor::{ExecutorOption, HostStream, StreamFuture, StreamOpener};
pub use host::{BridgeOptions, Function, HostOptions, Tool};
pub use image::Image;
pub use input::{LogOptions, Prompt, Timeouts, TurnInput};
pub use interactive::{
    ForkOptions, LoginCall, LoginMethod, ModelChoice, ReviewTarget, ThreadFilter, WorkCall, parse_options,
};
pub use relay::{RelayCall, RelayOptions};
pub use thread::{InheritEnv, McpServer, Sandbox, ThreadOptions};
