//! Structured output. Codex sends every schema in OpenAI's strict mode, which takes only a part of JSON Schema, so
//! the model is asked in a shape that this mode allows, and its answer is put back into the host's.

mod combine;
mod keywords;
mod read;
mod restore;
mod shape;
#[cfg(test)]
mod tests;

use jsonschema::Validator;
use serde_json::Value;

use crate::event::{ErrorCode, Failure};
use crate::host::mcp::validator_of;
use shape::Shapes;

/// Who decides whether an answer matches.
#[derive(Clone, Copy)]
pub enum Judge {
    JsonSchema,
    /// That of a Standard Schema, later on. Its JSON Schema loses a pattern's flags, a `trim` and a fallback value.
    Library,
}

pub struct OutputSchema {
    shapes: Shapes,
    /// Of the host's own schema, with the rules that strict mode has no words for.
    validator: Validator,
}

impl OutputSchema {
    pub fn new(schema: &Value) -> Result<Self, Failure> {
        let unusable = |problem: String| Failure::config(format!("outputSchema {problem}"));
        let validator = validator_of(schema).map_err(unusable)?;
        Ok(Self { shapes: read::shapes_of(schema).map_err(unusable)?, validator })
    }

    pub fn strict(&self) -> Value {
        self.shapes.strict()
    }

    pub fn parse(&self, text: &str, judge: Judge) -> Result<Value, Failure> {
        let answer: Value = serde_json::from_str(text)
            .or_else(|error| fenced(text).map_or(Err(error), serde_json::from_str))
            .map_err(|error| {
                let message = format!(
                    "The final message is not the JSON that outputSchema asks for ({error}). \
                     Check that the gateway and model support structured output."
                );
                Failure::of(ErrorCode::InvalidOutput, message)
            })?;
        let output = restore::restore(&self.shapes, answer.clone());
        let Err(error) = self.validator.validate(&output) else { return Ok(output) };
        // A gateway may drop the schema on the way to its model, which then follows the prompt.
        if self.validator.is_valid(&answer) {
            return Ok(answer);
        }
        let problem = format!("at \"{}\": {}", error.instance_path(), error.masked());
        match judge {
            Judge::JsonSchema => Err(mismatch(&problem)),
            Judge::Library => Ok(output),
        }
    }
}

pub fn mismatch(problem: &str) -> Failure {
    let problem = problem.trim_end_matches('.');
    let message = format!(
        "The final message does not match outputSchema {problem}. Resume the thread, and ask for a correct one."
    );
    Failure::of(ErrorCode::InvalidOutput, message)
}

/// What stands between the first Markdown fence and the last. Two blocks are no JSON, so neither is guessed at.
fn fenced(text: &str) -> Option<&str> {
    let (_, opened) = text.split_once("```")?;
    let (block, _) = opened.rsplit_once("```")?;
    let block = block.trim_matches('`');
    Some(block.strip_prefix("json").or_else(|| block.strip_prefix("JSON")).unwrap_or(block))
}
