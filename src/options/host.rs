//! The options through which a host lends its own functions.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// The host's own functions, for one conversation.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct HostOptions {
    /// The host's own functions, lent to the model.
    #[cfg_attr(test, ts(type = "Tool[]"))]
    pub tools: Vec<Tool>,
    /// The MCP server name under which the model sees `tools`. Default: `'host_tools'`.
    pub tool_namespace: Option<String>,
    /// Asked before every command, patch and MCP call.
    #[serde(deserialize_with = "Function::never_null")]
    #[cfg_attr(test, ts(type = "Guard"))]
    pub guard: Option<Function>,
    /// An OpenTelemetry tracer, which gets a span for each turn, model request and tool call.
    #[cfg_attr(test, ts(type = "Tracer"))]
    pub tracer: Option<Function>,
    /// Puts the prompt, the answer, and the tools' arguments and results into those spans.
    pub trace_content: bool,
}

/// What `startToolBridge` serves.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields, rename = "ToolBridgeOptions"))]
pub struct BridgeOptions {
    /// The host's own functions.
    #[cfg_attr(test, ts(type = "Tool[]"))]
    pub tools: Vec<Tool>,
    /// The MCP server's name in `codexArgs`. Default: `'host_tools'`.
    pub tool_namespace: Option<String>,
    /// Asked before each of `tools`, and with `codexArgs` before Codex's own actions too.
    #[serde(deserialize_with = "Function::never_null")]
    #[cfg_attr(test, ts(type = "Guard"))]
    pub guard: Option<Function>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// Unparsed, as options are read on the main thread.
    pub input_schema: Box<RawValue>,
    pub execute: Function,
    #[serde(default)]
    pub ends_turn: bool,
}

/// Stands where the host gave a function. The binding holds the function itself, under the option's name.
#[derive(Clone, Copy)]
pub struct Function;

impl Function {
    /// A `null` where a guard was meant must not pass for "no guard".
    pub(super) fn never_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        Self::deserialize(deserializer).map(Some)
    }
}

/// `js/options.ts` writes a function as `["function", n]`, where `n` tells one function from another.
impl<'de> Deserialize<'de> for Function {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match <(&str, u64)>::deserialize(deserializer) {
            Ok(("function", _)) => Ok(Self),
            _ => Err(D::Error::invalid_type(serde::de::Unexpected::Other("value"), &"a function")),
        }
    }
}

impl From<BridgeOptions> for HostOptions {
    fn from(BridgeOptions { tools, tool_namespace, guard }: BridgeOptions) -> Self {
        Self { tools, tool_namespace, guard, ..Self::default() }
    }
}
