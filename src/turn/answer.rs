//! Judges whether a turn that Codex calls complete has given what was asked for.

use serde_json::Value;

use super::output::{Judge, OutputSchema};
use crate::event::{ErrorCode, Event, Failure, Outcome};
use crate::operation::Summary;

#[derive(Default)]
pub enum Expectation {
    /// The operation is over when Codex says so.
    #[default]
    Nothing,
    Message,
    /// With its JSON Schema.
    Output(Value, Judge),
    Review,
}

/// How far a complete turn has come.
#[derive(Clone, Copy, PartialEq)]
pub enum Reached {
    NoRequest,
    EmptyReply,
    /// The model has said or done something, but has not answered.
    Work,
    Answer,
}

impl Reached {
    pub fn of(summary: &Summary, has_output: bool) -> Self {
        match (summary.is_answered, has_output) {
            (true, _) => Self::Answer,
            (false, true) => Self::Work,
            (false, false) if summary.has_asked_model => Self::EmptyReply,
            (false, false) => Self::NoRequest,
        }
    }
}

const NO_REQUEST: &str = "Codex ended the turn without asking the model, as it does when a UserPromptSubmit hook \
                          refuses the prompt. Check the hooks in Codex's config.";
const EMPTY_REPLY: &str = "The model replied with no message and no call. Try again, or use another model.";
const NO_FINDINGS: &str =
    "The reviewer's reply is not the list of findings that Codex asks for. Try again, or use another model.";
const NO_OUTPUT: &str = "The model ended its turn without the final message that outputSchema asks for. \
                         Resume the thread, and ask for it.";

impl Expectation {
    /// Sets the outcome's text, output or failure, and may give a notice.
    pub fn judge(&self, outcome: &mut Outcome, reached: Reached) -> Option<Event> {
        if reached != Reached::Answer {
            outcome.text.clear();
        }
        let judged = match (self, reached) {
            (Self::Nothing, _) | (Self::Message, Reached::Answer) => Ok(None),
            (Self::Review, _) if outcome.review.is_some() => Ok(None),
            // Codex would pass it on as a review that has found nothing.
            (Self::Review, _) => Err(Failure::of(ErrorCode::InvalidOutput, NO_FINDINGS)),
            (_, Reached::NoRequest) => Err(Failure::of(ErrorCode::PromptBlocked, NO_REQUEST)),
            (_, Reached::EmptyReply) => Err(Failure::of(ErrorCode::EmptyReply, EMPTY_REPLY)),
            (Self::Message, Reached::Work) => {
                return Some(Event::warning("The model ended its turn without a final message."));
            }
            (Self::Output(..), Reached::Work) => Err(Failure::of(ErrorCode::InvalidOutput, NO_OUTPUT)),
            (Self::Output(schema, judge), Reached::Answer) => {
                OutputSchema::new(schema).and_then(|schema| schema.parse(&outcome.text, *judge)).map(Some)
            }
        };
        match judged {
            Ok(output) => outcome.output = output,
            Err(failure) => outcome.failure = Some(failure),
        }
        None
    }
}
