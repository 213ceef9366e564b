//! What a turn on a server is asked to do, and the request that starts each kind.

use std::pin::Pin;
use std::sync::Arc;

use serde_json::json;

use super::Thread;
use super::loaded::Loaded;
use crate::event::{ErrorCode, Failure, Review};
use crate::options::{Image, ModelChoice, Prompt, ReviewTarget};
use crate::protocol::TurnSandbox;
use crate::protocol::history::{CompactThread, StartReview};
use crate::protocol::request::{Input, StartTurn};

pub enum Work {
    Prompt(Prompt, ModelChoice),
    Compaction,
    /// With the thread that has asked for it. The review itself runs on one that cannot write.
    Review(ReviewTarget, Arc<Thread>),
}

impl Work {
    /// Sends the request at once, and gives the turn's id.
    pub(super) fn start(
        self,
        thread: &Thread,
        loaded: &Loaded,
    ) -> Pin<Box<dyn Future<Output = Result<String, Failure>> + Send>> {
        let (client, thread_id) = (&loaded.connection.client, loaded.id.as_str());
        let started = loaded.connection.router.expect_turn(thread_id);
        let reply = match self {
            Self::Prompt(prompt, choice) => client.request(&StartTurn {
                thread_id: thread_id.to_owned(),
                input: prompt.images.into_iter().map(input_of).chain([Input::Text { text: prompt.text }]).collect(),
                output_schema: prompt.output_schema,
                model: choice.model,
                effort: choice.reasoning_effort,
                sandbox: if thread.stored_id().is_none() {
                    thread.plan.first_turn_sandbox()
                } else {
                    TurnSandbox::default()
                },
            }),
            // Codex would look for the merge base on this machine.
            Self::Review(ReviewTarget::BaseBranch { branch }, _) if thread.plan.keeper.is_some() => {
                let instructions = format!(
                    "Review what would be merged into the branch {branch:?}. Find the merge base of HEAD and that \
                     branch with `git merge-base`, read `git diff` from that commit, and report your findings by priority."
                );
                client.request(&StartReview { thread_id, target: &ReviewTarget::Custom { instructions } })
            }
            Self::Review(target, _) => client.request(&StartReview { thread_id, target: &target }),
            Self::Compaction => {
                let reply = client.request(&CompactThread { thread_id });
                return Box::pin(async move {
                    reply.await?;
                    let lost = |_| Failure::of(ErrorCode::CodexCrashed, "Codex ended before it began to compact.");
                    started.await.map_err(lost)
                });
            }
        };
        Box::pin(async move { Ok(reply.await?.turn.id) })
    }
}

fn input_of(image: Image) -> Input {
    match image {
        Image::Path(path) => Input::LocalImage { path },
        Image::Encoded(encoded) => Input::Image { url: Image::data_url(&encoded) },
    }
}

/// So that the thread's next prompt can refer to the findings.
pub(super) async fn report(review: &Review, thread: &Thread) -> Result<(), Failure> {
    thread
        .tell_model(&format!("I had a reviewer look at the code. Its result, which I may refer to:\n{}", json!(review)))
        .await
}
