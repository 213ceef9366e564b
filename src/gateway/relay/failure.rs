//! Puts the failures of one or more gateways into words.

use std::time::Duration;

use super::health::Outage;
use crate::event::{ErrorCategory, ErrorCode, Failure, Redactor};
use crate::gateway::Gateway;
use crate::gateway::client::{Obstacle, Unsent};
use crate::gateway::dialect::Fault;

/// Why one attempt gave no reply.
pub struct Miss {
    /// Its message names the provider, and lacks the cure.
    pub failure: Failure,
    cure: Option<&'static str>,
    /// Set when the gateway is at fault, and another may well answer the same request.
    pub outage: Option<Outage>,
    /// How often the same gateway may be asked again after such a failure.
    pub retries: u32,
}

impl Miss {
    pub fn of_fault(gateway: &Gateway, fault: Fault) -> Self {
        let (id, address) = (&gateway.id, gateway.address.public());
        let what = fault.status.map_or_else(|| "failed".to_owned(), |status| format!("answered {status}"));
        let message = format!("provider {id:?} at {address} {what}: {}", fault.message);
        let retries = if fault.status.is_some() { gateway.request_retries } else { gateway.stream_retries };
        Self {
            cure: fault.cure(),
            retries: if fault.code.is_retryable() { retries } else { 0 },
            outage: fault.may_fail_over().then(|| Outage { retry_after: fault.retry_after, ..Outage::default() }),
            failure: Failure { message, ..fault.into() },
        }
    }

    pub fn of_unsent(gateway: &Gateway, unsent: Unsent) -> Self {
        let mut failure =
            Failure::of(ErrorCode::ConnectionFailed, format!("provider {:?}: {}", gateway.id, unsent.problem));
        failure.retryable = matches!(unsent.obstacle, Obstacle::Unreachable | Obstacle::Dropped);
        let is_unreachable = !matches!(unsent.obstacle, Obstacle::Dropped | Obstacle::Redirect);
        let outage = Outage { is_unreachable, ..Outage::default() };
        let retries = if failure.retryable { gateway.request_retries } else { 0 };
        Self { retries, failure, cure: Some(unsent.cure), outage: Some(outage) }
    }

    pub fn of_silence(gateway: &Gateway, silence: Duration) -> Self {
        let message = format!("The model showed no sign of life for {} s.", silence.as_secs_f64());
        let is_gateways_limit = gateway.idle_limit == Some(silence);
        let cure = match is_gateways_limit {
            true => "Raise the provider's stream_idle_timeout_ms if it needs longer.",
            false => "Raise timeouts.modelMs if it needs longer.",
        };
        Self {
            cure: Some(cure),
            outage: Some(Outage { silence, ..Outage::default() }),
            // A retry would multiply the turn's own limit.
            retries: if is_gateways_limit { gateway.stream_retries } else { 0 },
            ..Self::of_fault(gateway, Fault::new(ErrorCode::ModelTimeout, message))
        }
    }

    pub fn redacted(mut self, redactor: &Redactor) -> Self {
        redactor.failure(&mut self.failure);
        self
    }

    pub fn sentence(&self) -> String {
        format!("{}.", self.failure.message.trim_end().trim_end_matches('.'))
    }

    pub fn into_failure(self) -> Failure {
        let message = match self.cure {
            Some(cure) => format!("{} {cure}", self.sentence()),
            None => self.sentence(),
        };
        Failure { message, ..self.failure }
    }
}

/// The failure to act on, with the words of the others: a refused key, else the one that passes soonest.
pub fn of_all(mut misses: Vec<Miss>) -> Option<Failure> {
    misses.sort_by_key(|Miss { failure, .. }| {
        (failure.category != ErrorCategory::Auth, !failure.retryable, failure.retry_after_ms)
    });
    let mut misses = misses.into_iter();
    let mut failure = misses.next()?.into_failure();
    for other in misses {
        failure.message.push_str(&format!(" Also, {}", other.sentence()));
    }
    Some(failure)
}
