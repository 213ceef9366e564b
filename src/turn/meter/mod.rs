//! Wraps an operation with the count of its model requests: their usage, their cost and the turn's budget.

mod direct;
mod relayed;
mod timing;

use std::pin::Pin;
use std::time::Duration;

use super::handle::Setup;
use crate::event::Failure;
use crate::gateway::account::Budget;
use crate::gateway::relay::Relay;
use crate::operation::{Activity, Ending, Landmark, Operation, Origin, Progress, Summary};
use crate::plan::Plan;
use direct::Direct;
use relayed::Relayed;

/// What a turn may spend, and how long it waits for a model.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub budget: Budget,
    pub silence: Duration,
}

pub enum Meter {
    Relayed(Relayed),
    Direct(Box<Direct>),
}

pub struct Metered<Op> {
    operation: Op,
    meter: Meter,
    /// Whether the budget ended the work, and Codex did not.
    was_stopped: bool,
}

impl Meter {
    /// Call it before the work starts. `model` is the thread's, if it is known.
    pub fn start(relay: Option<&Relay>, plan: &Plan, model: Option<&str>, setup: &Setup) -> Result<Self, Failure> {
        let (Allowance { budget, silence }, tracer) = (setup.allowance, setup.channel.tracer.clone());
        Ok(match relay {
            Some(relay) => Self::Relayed(Relayed::new(relay.serve(budget, silence, tracer), plan.wire)),
            None => Self::Direct(Direct::new(plan, model, budget, tracer)?.into()),
        })
    }

    pub fn around<Op>(self, operation: Op) -> Metered<Op> {
        Metered { operation, meter: self, was_stopped: false }
    }
}

impl<Op: Operation> Operation for Metered<Op> {
    async fn read(&mut self, progress: &mut Progress) -> Option<Ending> {
        let (ending, stop) = match &mut self.meter {
            Meter::Relayed(relayed) => relayed.read(&mut self.operation, progress).await,
            Meter::Direct(direct) => {
                let ending = self.operation.read(progress).await;
                let stop = direct.count(progress);
                direct.timing.watch(self.operation.activity());
                (ending, stop)
            }
        };
        self.was_stopped = ending.is_none() && stop.is_some();
        ending.or(stop.map(Err))
    }

    fn activity(&self) -> Activity {
        match (&self.meter, self.operation.activity()) {
            // The relay keeps the time of each attempt, so that a silent gateway can give way to the next.
            (Meter::Relayed(relayed), Activity::AwaitingModel) if relayed.is_waiting() => Activity::Receiving,
            (_, activity) => activity,
        }
    }

    fn landmark_of(&self, origin: &Origin) -> Option<Landmark> {
        self.operation.landmark_of(origin)
    }

    fn can_steer(&self) -> bool {
        self.operation.can_steer()
    }

    fn steer(&self, text: String) -> Pin<Box<dyn Future<Output = Ending> + Send>> {
        self.operation.steer(text)
    }

    async fn finish(self, ending: Option<&mut Ending>, grace: Duration, progress: &mut Progress) -> Summary {
        let ending = ending.filter(|_| !self.was_stopped);
        let is_whole = matches!(ending, Some(Ok(())));
        let may_have_asked = ending.is_none() && self.operation.activity() == Activity::AwaitingModel;
        let finishing = self.operation.finish(ending, grace, progress);
        match self.meter {
            Meter::Relayed(relayed) => {
                relayed.stop().await;
                let summary = finishing.await;
                relayed.conclude(summary, progress)
            }
            Meter::Direct(direct) => {
                let summary = finishing.await;
                direct.conclude(summary, is_whole, may_have_asked, progress)
            }
        }
    }
}
