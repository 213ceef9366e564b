//! Gives up on a Codex that no longer answers.

use std::time::Duration;

use super::Server;
use crate::event::{ErrorCode, Failure};

/// Long enough for a large thread to load, and for its MCP servers to start.
const LIMIT: Duration = Duration::from_secs(300);

impl Server {
    /// Runs `work`, which waits for Codex alone. If that hangs, the process is killed, so that the next turn gets another.
    pub async fn answering<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        if let Ok(done) = tokio::time::timeout(LIMIT, work).await {
            return done;
        }
        self.connection().await?.abandon().await;
        let message = "Codex did not answer for five minutes, and was killed. Try again: a new one will be started.";
        Err(Failure::of(ErrorCode::CodexTimeout, message))
    }
}
