//! Turns Codex's rate limits into what is left of a plan.

use crate::event::{Quota, QuotaWindow};
use crate::protocol::account::{Limits, Window};

pub fn quota_of(Limits { primary, secondary, credits }: Limits) -> Quota {
    let window = |window: Window| QuotaWindow {
        remaining_percent: (100.0 - window.used_percent).max(0.0),
        duration_ms: window.window_duration_mins.map(|minutes| minutes.saturating_mul(60_000)),
        resets_at: window.resets_at.map(|seconds| seconds.saturating_mul(1000)),
    };
    Quota {
        windows: primary.into_iter().chain(secondary).map(window).collect(),
        credits: credits.and_then(|credits| credits.balance?.parse().ok()),
    }
}
