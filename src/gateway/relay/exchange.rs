//! Gets one request of Codex's answered. The budget, every retry and every switch of gateway are decided here.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use hyper::HeaderMap;
use tokio::time::{Instant, sleep_until, timeout};

use super::attempt::{Attempt, Outcome};
use super::failure::{self, Miss};
use super::health::Health;
use super::outlet::Outlet;
use super::serving::Turn;
use super::{Report, Shared};
use crate::event::{ErrorCategory, ErrorCode, Failure, NoticeKind};
use crate::gateway::account::unpriced;
use crate::gateway::dialect::requested_model;

const FIRST_WAIT: Duration = Duration::from_millis(400);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// Past this much waiting that gateways asked for, the host decides.
const MOST_ASKED_WAITING: Duration = Duration::from_secs(60);
/// How long a spent budget waits for the requests in flight, whose usage is lost if they are cut.
const SETTLING: Duration = Duration::from_secs(5);

/// About 15,000 tokens.
const LONGEST_TRANSCRIPT: u64 = 60_000;

pub struct Exchange {
    pub shared: Arc<Shared>,
    pub turn: Arc<Turn>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

enum Unanswered {
    Failed(Failure),
    /// The budget ends the whole turn, whichever agent asked.
    Stopped(Failure),
    Cancelled,
}

/// How one gateway has fared with this request.
struct Standing {
    health: Health,
    attempts: u32,
    asked_waiting: Duration,
    /// When it may be asked again. None once it has had its last chance.
    ready_at: Option<Instant>,
    last_miss: Option<Miss>,
}

impl Exchange {
    pub fn new(shared: Arc<Shared>, turn: Arc<Turn>, headers: HeaderMap, body: Bytes) -> Self {
        let body = shared.scrubber.scrub(body);
        Self { shared, turn, headers, body }
    }

    pub async fn run(self, mut outlet: Outlet) {
        let is_subagent = self.is_subagent();
        if !is_subagent {
            *self.turn.failure.lock() = None;
        }
        let failure = match self.answer(&mut outlet).await {
            Ok(last_events) => {
                if self.turn.over.run_until_cancelled(outlet.write(last_events)).await.is_none() {
                    self.leave_unanswered(outlet);
                }
                return;
            }
            Err(Unanswered::Cancelled) => return self.leave_unanswered(outlet),
            Err(Unanswered::Failed(failure)) => failure,
            Err(Unanswered::Stopped(failure)) => {
                let mut in_flight = self.turn.in_flight.subscribe();
                let settled = timeout(SETTLING, async { drop(in_flight.wait_for(|count| *count == 0).await) });
                self.turn.over.run_until_cancelled(settled).await;
                // The thread's own request ends the turn by failing.
                if is_subagent {
                    self.turn.report(Report::Stopped(failure.clone()));
                }
                failure
            }
        };
        if !is_subagent {
            *self.turn.failure.lock() = Some(failure.clone());
        } else if failure.category != ErrorCategory::Budget {
            self.notice(NoticeKind::Warning, format!("A sub-agent's request failed: {}", failure.message), false);
        }
        let is_codex = self.headers.contains_key("originator");
        self.turn.over.run_until_cancelled(outlet.fail(&failure, is_codex)).await;
    }

    /// Keeps the response of a stopped turn open until Codex has given it up.
    fn leave_unanswered(&self, mut outlet: Outlet) {
        if self.turn.over.is_cancelled() {
            tokio::spawn(self.turn.released.clone().run_until_cancelled_owned(async move { outlet.closed().await }));
        }
    }

    /// Codex also sends this header for a review and a compaction, which are the thread's own work.
    pub fn is_subagent(&self) -> bool {
        self.headers.get("x-openai-subagent").is_some_and(|kind| kind == "collab_spawn")
    }

    /// The work behind the thread's encrypted summary, in a quarter of the smallest window at most. It blocks.
    pub fn transcript(&self) -> Option<&str> {
        let read = || {
            let windows = self.shared.models.values().filter_map(|model| model.context_window.map(u64::from));
            let room = windows.fold(LONGEST_TRANSCRIPT, u64::min) as usize;
            let asking = self.headers.get("thread-id").and_then(|id| id.to_str().ok());
            let text = self.shared.stored.retell.as_ref()?(asking, room)?;
            serde_json::from_slice(&self.shared.scrubber.scrub(serde_json::to_vec(&text).ok()?.into())).ok()
        };
        self.turn.transcript.get_or_init(read).as_deref()
    }

    /// Returns when nobody waits for the answer any more.
    pub async fn cancelled(&self, outlet: &mut Outlet) {
        self.turn.over.run_until_cancelled(outlet.closed()).await;
    }

    /// Gives the events that complete the reply.
    async fn answer(&self, outlet: &mut Outlet) -> Result<Vec<u8>, Unanswered> {
        let model = requested_model(&self.body).map_err(|fault| Unanswered::Failed(fault.into()))?;
        self.admit(&model).map_err(Unanswered::Stopped)?;
        let _in_flight = scopeguard::guard((), |()| self.turn.in_flight.send_modify(|count| *count -= 1));

        let upstreams = &self.shared.upstreams;
        let now = Instant::now();
        let standing = |upstream: &super::Upstream| Standing {
            health: Health::of(&upstream.gateway, upstream.model.as_deref().unwrap_or(&model)),
            attempts: 0,
            asked_waiting: Duration::ZERO,
            ready_at: Some(now),
            last_miss: None,
        };
        let mut standings: Vec<_> = upstreams.iter().map(standing).collect();
        let mut previous = self.turn.current.load(Ordering::Relaxed);
        while let Some((index, ready_at)) = self.choose(&standings) {
            let follows_text = outlet.has_open_text && !self.is_subagent();
            if let Some((kind, message)) = self.announcement(&standings, previous, index, &model) {
                self.notice(kind, message, follows_text);
            }
            if follows_text {
                self.turn.over.run_until_cancelled(outlet.abandon_text()).await;
            }
            if ready_at > Instant::now() {
                tokio::select! {
                    () = self.cancelled(outlet) => return Err(Unanswered::Cancelled),
                    () = sleep_until(ready_at) => {}
                }
            }
            if standings[previous].attempts > 0 {
                self.turn.account.lock().check_funds().map_err(Unanswered::Stopped)?;
            }
            let (upstream, standing) = (&upstreams[index], &mut standings[index]);
            let miss = match Attempt::new(self, upstream, &model, standing.health).run(outlet).await {
                Outcome::Answered(last_events) => {
                    if !self.turn.is_endless() {
                        self.turn.current.store(index, Ordering::Relaxed);
                    }
                    return Ok(last_events);
                }
                Outcome::Cancelled => return Err(Unanswered::Cancelled),
                Outcome::Missed(miss) => miss,
            };
            // A fallback's refusal must not end a turn that the first gateway can still serve.
            let is_refusal = miss.outage.is_none();
            if is_refusal && (index == 0 || miss.failure.code == ErrorCode::IncompleteReply) {
                return Err(Unanswered::Failed(miss.into_failure()));
            }
            let is_about_request = is_refusal && !is_setup_fault(&miss.failure);
            if !is_about_request {
                standing.health.note_outage(miss.outage.unwrap_or_default());
            }
            standing.note(miss);
            // A refused request goes to no further fallback.
            for unasked in standings.iter_mut().skip(1).filter(|other| is_about_request && other.attempts == 0) {
                unasked.ready_at = None;
            }
            previous = index;
        }
        let misses = standings.into_iter().filter_map(|standing| standing.last_miss).collect();
        Err(failure::of_all(misses).map_or(Unanswered::Cancelled, Unanswered::Failed))
    }

    fn admit(&self, model: &str) -> Result<(), Failure> {
        if self.turn.account.lock().budget.usd.is_some() {
            for upstream in &self.shared.upstreams {
                let tariff = self.shared.tariff(upstream, model);
                if !tariff.is_reported_by_gateway() && !tariff.has_price() {
                    return Err(unpriced(tariff.model));
                }
            }
        }
        self.turn.account.lock().admit()?;
        self.turn.in_flight.send_modify(|count| *count += 1);
        Ok(())
    }

    /// Each gateway is asked once before any is asked again: the turn's own first, and those that rest last.
    fn choose(&self, standings: &[Standing]) -> Option<(usize, Instant)> {
        let current = self.turn.current.load(Ordering::Relaxed);
        let candidates = standings.iter().enumerate().filter_map(|(index, standing)| Some((index, standing.ready_at?)));
        candidates.min_by_key(|&(index, ready_at)| {
            let Standing { health, attempts, .. } = standings[index];
            let is_resting =
                attempts == 0 && standings.len() > 1 && health.is_resting(&self.shared.upstreams[index].client);
            (ready_at, is_resting, index != current)
        })
    }

    fn announcement(
        &self,
        standings: &[Standing],
        previous: usize,
        next: usize,
        requested_model: &str,
    ) -> Option<(NoticeKind, String)> {
        let upstreams = &self.shared.upstreams;
        let miss = standings[previous].last_miss.as_ref();
        let cause = match miss {
            Some(miss) => miss.sentence(),
            None if previous == next => return None,
            None => format!("provider {:?} is resting after a failure.", upstreams[previous].gateway.id),
        };
        let message = if previous == next {
            let retries = miss.map_or(0, |miss| miss.retries);
            format!("{cause} Trying again ({}/{retries}).", standings[next].attempts)
        } else {
            let model = upstreams[next].model.as_deref().unwrap_or(requested_model);
            format!("{cause} Switching to provider {:?}, with {model}.", upstreams[next].gateway.id)
        };
        let needs_a_person = miss.is_some_and(|miss| miss.outage.is_none());
        Some((if needs_a_person { NoticeKind::Warning } else { NoticeKind::Retry }, message))
    }

    pub fn notice(&self, kind: NoticeKind, message: String, follows_text: bool) {
        self.turn.report(Report::Notice { kind, message, follows_text });
    }
}

impl Standing {
    fn note(&mut self, miss: Miss) {
        let asked = miss.failure.retry_after_ms.map(Duration::from_millis);
        let doubled = FIRST_WAIT.saturating_mul(2_u32.saturating_pow(self.attempts)).min(LONGEST_WAIT);
        // Turns that failed together should not all come back together.
        let wait = doubled.mul_f64(0.9 + fastrand::f64() / 5.0).max(asked.unwrap_or_default());
        self.asked_waiting = self.asked_waiting.saturating_add(asked.unwrap_or_default());
        let may_retry = self.attempts < miss.retries && self.asked_waiting <= MOST_ASKED_WAITING;
        self.ready_at = may_retry.then(|| Instant::now() + wait);
        self.attempts += 1;
        self.last_miss = Some(miss);
    }
}

fn is_setup_fault(failure: &Failure) -> bool {
    failure.category == ErrorCategory::Auth
        || matches!(failure.code, ErrorCode::ModelNotFound | ErrorCode::EndpointNotFound | ErrorCode::RegionBlocked)
}
