//! A turn for JavaScript to pull events from.

use std::sync::Arc;

use napi::bindgen_prelude::{Either, within_runtime_if_available};
use napi::{Env, Result};
use napi_derive::napi;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::context::lifetime;
use super::host::{Callback, lending};
use super::json::{Rejection, parse};
use crate::event::Event;
use crate::turn::{Turn, TurnInput, run_cold};

/// Small events reach JavaScript fastest as one JSON text, and events past this size as objects.
const LARGE_EVENT: usize = 2 << 10;

type Batch = Vec<Either<String, Value>>;

#[napi]
pub struct TurnHandle {
    turn: Arc<Turn>,
    closed: CancellationToken,
}

#[napi(catch_unwind)]
pub fn start_turn(env: &Env, options: String, prompt: String, host: Option<Callback>) -> Result<TurnHandle> {
    let (codex, thread, lending) = (parse(&options)?, parse(&options)?, lending(&options, host)?);
    let (input, cancel) = (input(&options, prompt)?, lifetime(env)?);
    Ok(TurnHandle::start(|| run_cold(codex, thread, lending, input, cancel)))
}

pub fn input(options: &str, prompt: String) -> std::result::Result<TurnInput, Rejection> {
    Ok(TurnInput { prompt, ..parse(options)? })
}

#[napi]
impl TurnHandle {
    pub fn start(start: impl FnOnce() -> Arc<Turn>) -> Self {
        Self { turn: within_runtime_if_available(start), closed: CancellationToken::new() }
    }

    /// Events in order: a string is a JSON array of them.
    #[napi]
    pub async fn next(&self) -> Result<Batch> {
        let (mut batch, mut small) = (Batch::new(), Vec::<Event>::new());
        let mut events = self.turn.events().await.into_iter().peekable();
        while events.peek().is_some() {
            small.extend(std::iter::from_fn(|| events.next_if(|event| event.weight() < LARGE_EVENT)));
            if !small.is_empty() {
                batch.push(Either::A(serde_json::to_string(&std::mem::take(&mut small))?));
            }
            batch.extend(events.next().map(serde_json::to_value).transpose()?.map(Either::B));
        }
        Ok(batch)
    }

    #[napi]
    pub async fn outcome(&self) -> Result<String> {
        Ok(serde_json::to_string(self.turn.outcome().await)?)
    }

    /// Resolves when a stuck consumer should no longer be waited for, or on `close`.
    #[napi]
    pub async fn overdue(&self) {
        self.closed.run_until_cancelled(self.turn.overdue()).await;
    }

    #[napi]
    pub fn cancel(&self) {
        self.turn.cancel.cancel();
    }

    #[napi]
    pub fn close(&self) {
        self.cancel();
        self.closed.cancel();
    }
}

/// A stream that was left without a word is cancelled when it is collected.
impl Drop for TurnHandle {
    fn drop(&mut self) {
        self.close();
    }
}
