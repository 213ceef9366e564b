//! Watches a turn's commands for two faults that Codex does not report: one that hangs, and a sandbox that runs none.

use std::collections::HashSet;
use std::pin::Pin;
use std::time::Duration;

use super::clock::spell;
use crate::event::{Block, ErrorCode, Event, Failure, ToolResult};
use crate::executor::Keeper;
use crate::plan::Plan;
use crate::process::{Mark, commands_stall, listed_commands_stall};
use crate::translate::failure;

#[derive(Default)]
pub struct Commands {
    /// Their mark, and how long they may do no work.
    limit: Option<(Mark, Duration)>,
    keeper: Option<Keeper>,
    running: HashSet<String>,
    /// Calls whose work no process here shows, such as a remote tool or a sub-agent.
    other_calls: HashSet<String>,
    /// Begins anew with each event.
    stall: Option<Pin<Box<dyn Future<Output = ()> + Send>>>,
    /// Whether a sandbox is in use, and has not yet been seen to run anything.
    is_sandbox_in_doubt: bool,
    refusal: Option<Failure>,
}

impl Commands {
    pub fn new(plan: &Plan, limit: Option<Duration>) -> Self {
        let limit = limit.map(|limit| (plan.mark.clone(), limit));
        Self { limit, keeper: plan.keeper.clone(), is_sandbox_in_doubt: !plan.has_full_access(), ..Self::default() }
    }

    /// Gives a warning to show after these events.
    pub fn note(&mut self, events: &[Event]) -> Option<Event> {
        let mut warning = None;
        for event in events {
            match event {
                // A model that polls a hung command makes requests, and gets nowhere.
                Event::Usage { .. } | Event::ReplyEnd { .. } | Event::Quota { .. } | Event::Notice { .. } => continue,
                Event::ToolCallStart { tool_call_id, tool_name, .. } => {
                    let calls = if tool_name == "Bash" { &mut self.running } else { &mut self.other_calls };
                    calls.insert(tool_call_id.clone());
                }
                Event::ToolResult { tool_call_id, tool_name, result } => {
                    self.running.remove(tool_call_id);
                    self.other_calls.remove(tool_call_id);
                    warning = self.judge_sandbox(tool_name, result).or(warning);
                }
                _ => {}
            }
            self.stall = None;
        }
        warning
    }

    /// A command that has waited for its approval has not been hanging.
    pub fn begin_anew(&mut self) {
        self.stall = None;
    }

    /// Waits until the running commands have done nothing for their limit. Cancel-safe.
    pub async fn hang(&mut self) -> Failure {
        let is_command_alone = !self.running.is_empty() && self.other_calls.is_empty();
        let Some((mark, limit)) = self.limit.as_ref().filter(|_| is_command_alone) else {
            return std::future::pending().await;
        };
        let stall = || -> Pin<Box<dyn Future<Output = ()> + Send>> {
            match (self.keeper.clone(), *limit) {
                (Some(keeper), limit) => {
                    Box::pin(async move { listed_commands_stall(|| keeper.list_processes(), limit).await })
                }
                (None, limit) => Box::pin(commands_stall(mark.clone(), limit)),
            }
        };
        self.stall.get_or_insert_with(stall).await;
        let message = format!(
            "A command printed nothing and did no work for {}, and the turn was stopped. \
             Raise timeouts.commandIdleMs if it needs longer.",
            spell(*limit)
        );
        Failure::of(ErrorCode::CommandTimeout, message)
    }

    /// Why the turn did not do its work, if the sandbox refused every command.
    pub fn take_refusal(&mut self) -> Option<Failure> {
        self.refusal.take().filter(|_| self.is_sandbox_in_doubt)
    }

    fn judge_sandbox(&mut self, tool_name: &str, result: &ToolResult) -> Option<Event> {
        if !self.is_sandbox_in_doubt || tool_name != "Bash" {
            return None;
        }
        let refusal = match &result.content[..] {
            [Block::Text { text }] if result.is_error => failure::of_command(text),
            _ => None,
        };
        let Some(refusal) = refusal else {
            self.is_sandbox_in_doubt = false;
            return None;
        };
        let warning = Event::warning(&refusal.message);
        self.refusal.replace(refusal).is_none().then_some(warning)
    }
}
