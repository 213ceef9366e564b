//! Prices a turn that Codex sends to its provider by itself, and keeps its budget by Codex's count.

use std::time::SystemTime;

use url::Url;

use super::timing::Timing;
use crate::event::{Destination, Event, Failure, ModelUsage, Tracer, Usage};
use crate::gateway::Models;
use crate::gateway::account::{Account, Budget, unpriced};
use crate::gateway::price::{Bill, Tariff};
use crate::operation::{Progress, Summary};
use crate::plan::{Plan, Wire};

pub struct Direct {
    account: Account,
    provider: String,
    address: Option<Url>,
    models: Models,
    /// The thread's.
    model: Option<String>,
    /// Set once the budget allows no further request.
    spent: Option<Failure>,
    /// Whether the latest reply made a call, after which Codex asks the model again.
    has_called: bool,
    /// The part of the account that Codex has counted.
    counted: Usage,
    /// The part that stands for cut replies.
    guessed: Usage,
    tracer: Option<Tracer>,
    pub timing: Timing,
}

impl Direct {
    pub fn new(plan: &Plan, model: Option<&str>, budget: Budget, tracer: Option<Tracer>) -> Result<Self, Failure> {
        let selection = plan.route.selection.as_ref();
        let provider = selection.map_or(plan.provider_id.as_str(), |selection| selection.id());
        if plan.wire == Wire::Exec && budget != Budget::default() {
            return Err(Failure::config(format!(
                "With transport: 'exec', a budget cannot be kept on the provider {provider:?}, which Codex reaches \
                 by itself. Leave transport out."
            )));
        }
        let mut direct = Self {
            account: Account::new(budget),
            provider: provider.to_owned(),
            address: selection.and_then(|selection| Some(selection.address()?.url().clone())),
            models: plan.models.clone(),
            model: model.map(str::to_owned),
            spent: None,
            has_called: false,
            counted: Usage::default(),
            guessed: Usage::default(),
            tracer,
            timing: Timing::new(),
        };
        let model = model.unwrap_or_default();
        // Codex does not pass a gateway's own figure on.
        if budget.usd.is_some() && !direct.tariff(model).has_price() {
            return Err(unpriced(model));
        }
        direct.account.admit()?;
        Ok(direct)
    }

    /// Gives the budget's failure once it is spent and the work is seen to go on.
    pub fn count(&mut self, progress: &mut Progress) -> Option<Failure> {
        let mut goes_on = false;
        let mut of_guesses = Vec::new();
        for reply in std::mem::take(&mut progress.replies) {
            if reply.is_cut {
                of_guesses.extend(self.book_guess(reply.usage));
                self.spent = self.spent.take().or(self.account.check_funds().err());
                goes_on = true;
                continue;
            }
            goes_on |= self.spent.is_some();
            self.counted = self.counted.plus(reply.usage);
            if reply.is_own && reply.model.is_some() {
                self.model.clone_from(&reply.model);
            }
            self.book(reply.model.or(self.model.clone()), reply.usage, reply.is_own);
            self.spent = self.account.admit().err();
        }
        for event in &mut progress.events {
            match event {
                Event::ToolCallStart { tool_name, .. } if tool_name == "web_search" => {
                    self.has_called = true;
                    self.account.note_estimate();
                }
                Event::ToolCallStart { .. } | Event::Compaction => self.has_called = true,
                // It comes when the reply's calls have returned.
                Event::Usage { usage, model, cost_usd } => {
                    goes_on |= std::mem::take(&mut self.has_called);
                    *cost_usd = self.model.as_deref().and_then(|model| self.cost(model, *usage));
                    model.clone_from(&self.model);
                }
                Event::ReplyEnd { usage, model, cost_usd, .. } => {
                    *model = model.take().or(self.model.clone());
                    *cost_usd = model.as_deref().and_then(|model| self.cost(model, *usage));
                }
                _ => {}
            }
        }
        progress.events.append(&mut of_guesses);
        self.spent.clone().filter(|_| goes_on)
    }

    /// `is_whole` if Codex completed the turn. `may_have_asked` if it was stopped while it awaited the model.
    pub fn conclude(
        mut self,
        summary: Summary,
        is_whole: bool,
        may_have_asked: bool,
        progress: &mut Progress,
    ) -> Summary {
        self.count(progress);
        // Codex may count requests after the turn was cut short, or only the whole thread.
        let rest = summary.usage.since(self.counted);
        if rest != Usage::default() {
            let model = self.model.clone();
            let cost_usd = model.as_deref().and_then(|model| self.cost(model, rest));
            self.book(model.clone(), rest, true);
            progress.events.push(Event::ReplyEnd { usage: rest, model, cost_usd, is_subagent: false });
        }
        if let Some(guess) = summary.uncounted.latest.filter(|_| !is_whole) {
            progress.events.extend(self.book_guess(guess));
        }
        if may_have_asked || summary.uncounted.replies > 0 {
            self.account.note_estimate();
        }
        let spending = self.account.spending().clone();
        Summary { usage: summary.usage.plus(self.guessed), spending, ..summary }
    }

    /// Gives the events that any other reply has, as a host's ledger may be their sum.
    fn book_guess(&mut self, usage: Usage) -> [Event; 2] {
        self.guessed = self.guessed.plus(usage);
        self.account.note_estimate();
        let model = self.model.clone();
        self.book(model.clone(), usage, true);
        let cost_usd = model.as_deref().and_then(|model| self.cost(model, usage));
        let end = Event::ReplyEnd { usage, model: model.clone(), cost_usd, is_subagent: false };
        [end, Event::Usage { usage, model, cost_usd }]
    }

    fn book(&mut self, model: Option<String>, usage: Usage, is_own: bool) {
        let Some(model) = model else { return };
        let cost_usd = self.cost(&model, usage);
        if let Some(tracer) = &self.tracer {
            let (start, end) = if is_own { self.timing.take() } else { (SystemTime::now(), SystemTime::now()) };
            let to = Destination {
                model: &model,
                provider_id: &self.provider,
                vendor: "openai",
                address: self.address.as_ref(),
            };
            let mut span = tracer.start_request(&to, start);
            span.set_usage(usage, cost_usd);
            span.ended_at = Some(end);
        }
        self.account.book(ModelUsage { model, provider: self.provider.clone(), requests: 1, usage, cost_usd });
    }

    fn cost(&self, model: &str, usage: Usage) -> Option<f64> {
        self.tariff(model).cost(&Bill { usage: Some(usage), ..Bill::default() })
    }

    fn tariff<'a>(&'a self, model: &'a str) -> Tariff<'a> {
        Tariff::new(model, &self.models, self.address.as_ref())
    }
}
