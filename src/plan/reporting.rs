//! The settings by which a turn's work all shows in its events, and ends with it.

use super::draft::{Draft, SHELL};
use super::{Facts, variables};
use crate::event::Failure;
use crate::protocol::log::VARIABLES;

/// Above what Codex shows a model of any tool's output.
const LOGGED_OUTPUT_BYTES: u32 = 2 << 20;

pub fn set(draft: &mut Draft, facts: &Facts) -> Result<(), Failure> {
    draft.require(&["features", "goals"], false, "with a goal Codex starts turns that nobody supervises")?;

    // Codex lays this file over the variables that it is started with.
    if facts.dotenv.get(VARIABLES[0]).is_some() {
        return Err(Failure::config(
            "RUST_LOG in the Codex home's .env would hide denied commands and failed patches from the turn's events. \
             Set it in env instead.",
        ));
    }

    // The same limit holds for what Codex sends to a user's own collector, which must not get more than it did.
    let otel = |name| facts.user.values.get(&["otel", name]);
    if otel("tool_result").is_none() && otel("exporter").is_none_or(|exporter| exporter == "none") {
        draft.config.set(&["otel", "tool_result", "max_bytes"], LOGGED_OUTPUT_BYTES);
    }

    // Codex runs with our values of these, which would change what the user's own programs print.
    for name in VARIABLES {
        let is_given = [&draft.config, &facts.user.values].iter().any(|tree| tree.get(&[SHELL, "set", name]).is_some());
        match draft.env.get(name).map(str::to_owned) {
            _ if is_given => {}
            Some(value) => draft.config.set(&[SHELL, "set", name], value),
            None => variables::exclude(draft, facts, name),
        }
    }
    Ok(())
}
