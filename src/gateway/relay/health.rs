//! What this process has learnt of each gateway: whether it is resting, and what shape of request it takes.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::gateway::Gateway;
use crate::gateway::client::Client;
use crate::gateway::dialect::Quirks;

const FIRST_REST: Duration = Duration::from_secs(10);
const LONGEST_REST: Duration = Duration::from_secs(300);
/// A gateway's own word is taken up to this.
const LONGEST_ASKED_REST: Duration = Duration::from_secs(24 * 3600);
/// A gateway that was silent for a minute rests for this many, so that trying it again costs turns little.
const RESTS_PER_SILENCE: u32 = 10;
const CHECK_PATIENCE: Duration = Duration::from_secs(10);
const MOST_RECORDS: usize = 4096;

static RECORDS: LazyLock<Mutex<HashMap<Health, Record>>> = LazyLock::new(Mutex::default);
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// Stands for an address, a key and a model, because limits and quotas differ by each.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Health(u64);

#[derive(Default)]
struct Record {
    quirks: Quirks,
    /// In a row.
    failures: u32,
    rests_until: Option<Instant>,
    /// It rests on until a connection to it opens.
    is_unreachable: bool,
}

/// How a gateway failed.
#[derive(Clone, Copy, Default)]
pub struct Outage {
    pub retry_after: Option<Duration>,
    /// How long a request waited for it in vain.
    pub silence: Duration,
    pub is_unreachable: bool,
}

impl Health {
    pub fn of(gateway: &Gateway, model: &str) -> Self {
        let secrets = gateway.secrets();
        let secrets: Vec<_> = secrets.iter().map(|secret| secret.expose()).collect();
        Self(HASHER.hash_one((gateway.address.url(), gateway.dialect, secrets, model)))
    }

    fn update<T>(self, change: impl FnOnce(&mut Record) -> T) -> T {
        let mut records = RECORDS.lock();
        if records.len() >= MOST_RECORDS {
            records.clear();
        }
        change(records.entry(self).or_default())
    }

    pub fn quirks(self) -> Quirks {
        self.update(|record| record.quirks)
    }

    pub fn note_success(self, quirks: Quirks) {
        self.update(|record| *record = Record { quirks, ..Record::default() });
    }

    pub fn note_outage(self, outage: Outage) {
        self.update(|record| record.rest(outage, Instant::now()));
    }

    /// One that could not be reached is tried aside when its rest is over, so that no request waits for it.
    pub fn is_resting(self, client: &Arc<Client>) -> bool {
        let now = Instant::now();
        self.update(|record| {
            let is_over = record.rests_until.is_none_or(|until| until <= now);
            if is_over && record.is_unreachable {
                record.rests_until = Some(now + CHECK_PATIENCE);
                tokio::spawn(self.check(Arc::clone(client)));
            }
            !is_over || record.is_unreachable
        })
    }

    async fn check(self, client: Arc<Client>) {
        if client.reach(CHECK_PATIENCE).await.is_ok() {
            self.update(|record| {
                if std::mem::take(&mut record.is_unreachable) {
                    record.rests_until = None;
                }
            });
        }
    }
}

impl Record {
    fn rest(&mut self, outage: Outage, now: Instant) {
        // Requests that fail together are one failure.
        if self.rests_until.is_none_or(|until| until <= now) {
            self.failures = self.failures.saturating_add(1);
        }
        let doubled = FIRST_REST.saturating_mul(2_u32.saturating_pow(self.failures.saturating_sub(1)));
        let own = match outage.is_unreachable {
            true => FIRST_REST,
            false => doubled.min(LONGEST_REST).max(outage.silence.saturating_mul(RESTS_PER_SILENCE)),
        };
        self.rests_until = Some(now + outage.retry_after.unwrap_or(own).min(LONGEST_ASKED_REST));
        self.is_unreachable = outage.is_unreachable;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rests(outages: impl IntoIterator<Item = Outage>) -> Vec<u64> {
        let (mut record, mut now) = (Record::default(), Instant::now());
        let rest = |outage| {
            record.rest(outage, now);
            let start = std::mem::replace(&mut now, record.rests_until.unwrap());
            (now - start).as_secs()
        };
        outages.into_iter().map(rest).collect()
    }

    #[test]
    fn a_gateway_that_keeps_failing_rests_ever_longer() {
        assert_eq!(rests([Outage::default(); 7]), [10, 20, 40, 80, 160, 300, 300]);
    }

    #[test]
    fn a_rest_follows_the_gateways_word_or_the_time_that_it_wasted() {
        let asked = |seconds| Outage { retry_after: Some(Duration::from_secs(seconds)), ..Outage::default() };
        let silent = Outage { silence: Duration::from_secs(300), ..Outage::default() };
        assert_eq!(rests([asked(1), asked(3600), asked(u64::MAX), silent]), [1, 3600, 86_400, 3000]);
    }
}
