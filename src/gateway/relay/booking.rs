//! Books what an attempt used: as its gateway counted it, or else by an estimate.

use std::sync::atomic::Ordering;

use super::exchange::Exchange;
use super::{Report, Upstream};
use crate::event::{ErrorCode, ModelUsage, Span, Usage};
use crate::gateway::dialect::{self, Ending};
use crate::gateway::price::Bill;

pub fn book(exchange: &Exchange, upstream: &Upstream, requested_model: &str, ending: &Ending, span: Option<&mut Span>) {
    let Exchange { shared, turn, body, .. } = exchange;
    // Some gateways report zeros where they do not know.
    let reported = ending.usage.filter(|usage| *usage != Usage::default());
    let is_counted = ending.is_usage_final && (reported.is_some() || ending.cost_usd.is_some_and(|cost| cost > 0.0));
    // An error that comes in place of a reply is not billed.
    let has_begun = reported.is_some() || ending.bytes_written > 0;
    let is_free = !is_counted && !has_begun && ending.fault.as_ref().is_some_and(|it| it.code != ErrorCode::StreamCut);
    if is_free || turn.is_endless() {
        return;
    }

    let is_cut = ending.fault.is_some() && !is_counted;
    let mut bill =
        Bill { usage: reported, model: ending.model.clone(), cost_usd: ending.cost_usd, searches: ending.searches };
    if is_cut {
        let cached = upstream.cached_tokens.load(Ordering::Relaxed);
        bill.usage = Some(dialect::estimate(reported.unwrap_or_default(), body, cached, ending.bytes_written));
        bill.cost_usd = None;
    } else if let Some(usage) = reported {
        upstream.cached_tokens.store(usage.cache_read_tokens + usage.cache_write_tokens, Ordering::Relaxed);
    }
    let provider = &upstream.gateway.id;
    let tariff = shared.tariff(upstream, requested_model);
    let mut used = ModelUsage {
        cost_usd: tariff.cost(&bill),
        model: tariff.model.to_owned(),
        provider: provider.clone(),
        usage: bill.usage.unwrap_or_default(),
        requests: 1,
    };

    let mut account = turn.account.lock();
    if is_cut && used.cost_usd.is_none() {
        // The gateway's own figure would have come last, and its lack must not make the whole turn's cost unknown.
        used.cost_usd = account.spending().at_rate_so_far(&used).or(tariff.is_reported_by_gateway().then_some(0.0));
    }
    if is_cut || reported.is_none() || (ending.has_hosted_call && ending.cost_usd.is_none()) {
        account.note_estimate();
    }
    if bill.usage.is_none() && ending.fault.is_none() {
        account.note_missing_usage(provider);
    }
    account.book(used.clone());
    if let Some(span) = span {
        span.set("gen_ai.response.model", ending.model.as_deref());
        if let Some(usage) = bill.usage {
            span.set_usage(usage, used.cost_usd);
            span.set("codex_host.is_estimate", is_cut.then_some(true));
        }
    }
    turn.report(Report::Used { used, is_subagent: exchange.is_subagent(), has_failed: ending.fault.is_some() });
}
