//! Splits a turn's input into what Codex is asked and what its supervisor is.

use serde_json::Value;

use super::answer::Expectation;
use super::output::{Judge, OutputSchema};
use super::supervisor::Job;
use crate::event::{ErrorCode, Failure};
use crate::options::{Image, Prompt, TurnInput};
use crate::plan::Plan;
use crate::process::off_thread;

pub fn split(input: TurnInput) -> (Job, Prompt) {
    let output_schema = input.output_schema.map(Value::Object);
    let records_content = input.caller.tracer.as_ref().is_some_and(|tracer| tracer.records_content);
    let judge = if input.caller.output_check.is_some() { Judge::Library } else { Judge::JsonSchema };
    let job = Job {
        caller: input.caller,
        traced_prompt: (records_content && !input.prompt.is_empty()).then(|| input.prompt.clone()),
        timeouts: input.timeouts,
        budget: input.budget,
        log: input.activity_log,
        wants_usage_events: input.usage_events,
        wants_reply_events: input.reply_events,
        is_aborted: input.is_aborted,
        expectation: output_schema.clone().map_or(Expectation::Message, |schema| Expectation::Output(schema, judge)),
    };
    (job, Prompt { text: input.prompt, images: input.images, output_schema })
}

/// The prompt as Codex is sent it. Codex would tell the model about an image that it cannot use, instead of failing.
pub async fn checked(mut prompt: Prompt, plan: &Plan) -> Result<Prompt, Failure> {
    if prompt.text.trim().is_empty() {
        return Err(Failure::of(ErrorCode::InvalidInput, "The prompt is empty. Give Codex something to do."));
    }
    if let Some(schema) = prompt.output_schema.take() {
        prompt.output_schema = Some(off_thread(move || OutputSchema::new(&schema).map(|it| it.strict())).await??);
    }
    for (index, mut image) in std::mem::take(&mut prompt.images).into_iter().enumerate() {
        if let Image::Path(path) = &mut image {
            // An image is the host's file, and an executor's `cwd` is not the host's folder.
            *path = match plan.keeper {
                Some(_) => std::path::absolute(&path).unwrap_or_default(),
                None => plan.cwd.join(&path),
            };
        }
        prompt.images.push(off_thread(move || super::image::check(&image, index).map(|()| image)).await??);
    }
    Ok(prompt)
}
