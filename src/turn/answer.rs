//! Judges whether a turn that Codex calls complete has given what was asked for.

use serde_json::Value;

use crate::event::{ErrorCode, Event, Failure, Outcome, Usage};

#[derive(Default)]
pub enum Expectation {
    /// The operation is over when Codex says so.
    #[default]
    Nothing,
    Message,
    /// With its JSON Schema.
    Output(Value),
}

impl Expectation {
    /// Sets the outcome's text, output or failure, and may give a notice.
    pub fn judge(&self, outcome: &mut Outcome, is_answered: bool, has_output: bool) -> Option<Event> {
        if !is_answered {
            outcome.text.clear();
        }
        let judged = match self {
            Self::Nothing => Ok(None),
            _ if !has_output => Err(silence(outcome.usage)),
            Self::Message if is_answered => Ok(None),
            Self::Message => return Some(Event::warning("The model ended its turn without a final message.")),
            Self::Output(schema) if is_answered => parse_output(&outcome.text, schema).map(Some),
            Self::Output(_) => Err(Failure::of(
                ErrorCode::InvalidOutput,
                "The model ended its turn without the final message that outputSchema asks for. Resume the thread, and ask for it.",
            )),
        };
        match judged {
            Ok(output) => outcome.output = output,
            Err(failure) => outcome.failure = Some(failure),
        }
        None
    }
}

fn silence(usage: Usage) -> Failure {
    // Exec does not tell of hooks.
    if usage == Usage::default() {
        let message = "Codex ended the turn without a reply from the model, as it does when a UserPromptSubmit hook \
                       refuses the prompt. Check the hooks in Codex's config.";
        return Failure::of(ErrorCode::PromptBlocked, message);
    }
    Failure::of(
        ErrorCode::EmptyReply,
        "The model replied with no message and no call. Try again, or use another model.",
    )
}

/// A gateway may drop the schema on the way to its model.
fn parse_output(text: &str, schema: &Value) -> Result<Value, Failure> {
    let wrong = |problem: String| {
        let message =
            format!("The final message {problem}. Check that the gateway and model support structured output.");
        Failure::of(ErrorCode::InvalidOutput, message)
    };
    let output = serde_json::from_str(text)
        .map_err(|error| wrong(format!("is not the JSON that outputSchema asks for ({error})")))?;
    if let Ok(Err(error)) = jsonschema::validator_for(schema).as_ref().map(|validator| validator.validate(&output)) {
        return Err(wrong(format!("does not match outputSchema at \"{}\": {}", error.instance_path(), error.masked())));
    }
    Ok(output)
}
