//! The three ways to an exec-server, each as a pipe of whole messages.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::SplitStream;
use futures_util::{SinkExt, StreamExt};
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error as SocketError, Message};
use tokio_tungstenite::{WebSocketStream, client_async_with_config};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use crate::event::{ErrorCode, Failure, Redactor, Secret};
use crate::gateway::address::public;
use crate::gateway::client::{Stream, open_stream, root_cause};
use crate::options::{ExecutorOption, HostStream};
use crate::process::{Child, Environment, LINE_LIMIT, Launch, Lines, Output, off_thread};

/// How long a command has to exit once its stdin or stdout has closed.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

pub struct Transport {
    option: ExecutorOption,
    env: Environment,
}

/// Dropping it ends the connection.
pub struct Pipe {
    source: Source,
    lines: Lines,
    unread: VecDeque<String>,
    complaint: Option<String>,
    writer: AbortOnDropHandle<()>,
}

enum Source {
    Command(Child, Output),
    Socket(SplitStream<WebSocketStream<Box<dyn Stream>>>),
    Host(Arc<dyn HostStream>),
}

/// What is known of why a pipe ended.
#[derive(Default)]
pub struct Parting {
    pub words: Option<String>,
    pub stderr: Option<String>,
    pub exit_code: Option<i32>,
}

pub fn socket_config() -> WebSocketConfig {
    let config = WebSocketConfig::default().read_buffer_size(16 << 10);
    config.max_message_size(Some(LINE_LIMIT)).max_frame_size(Some(LINE_LIMIT))
}

pub fn unavailable(problem: impl std::fmt::Display) -> Failure {
    Failure::of(ErrorCode::ExecutorUnavailable, format!("The executor cannot be reached: {problem}."))
}

impl Transport {
    pub fn new(option: ExecutorOption, env: Environment) -> Self {
        Self { option, env }
    }

    pub fn token(&self) -> Option<&Secret> {
        match &self.option {
            ExecutorOption::Address { token, .. } => token.as_ref(),
            _ => None,
        }
    }

    pub fn redact(&self, failure: &mut Failure) {
        if let Some(token) = self.token() {
            let mut redactor = Redactor::default();
            redactor.add(token);
            redactor.failure(failure);
        }
    }

    /// Sends each of `outgoing`. If that fails, the reader learns why.
    pub async fn open(&self, mut outgoing: mpsc::UnboundedReceiver<String>) -> Result<Pipe, Failure> {
        let (source, writer) = match &self.option {
            ExecutorOption::Command { command, args } => {
                let cannot_start = |error| unavailable(format!("{command} did not start: {error}"));
                let (child, mut stdin, output) =
                    Child::spawn(self.launch(command, args).await?).await.map_err(cannot_start)?;
                let writer = tokio::spawn(async move {
                    while let Some(message) = outgoing.recv().await
                        && stdin.write_all((message + "\n").as_bytes()).await.is_ok()
                    {}
                });
                (Source::Command(child, output), writer)
            }
            ExecutorOption::Address { url, token } => {
                let (mut sink, stream) = self.dial(url, token.as_ref()).await?.split();
                let writer = tokio::spawn(async move {
                    while let Some(message) = outgoing.recv().await
                        && sink.send(Message::text(message)).await.is_ok()
                    {}
                });
                (Source::Socket(stream), writer)
            }
            ExecutorOption::Function(opener) => {
                let opener = opener.as_ref().ok_or_else(|| unavailable("its function was not passed on"))?;
                let stream = opener.open().await.map_err(|error| unavailable(error.trim_end_matches('.')))?;
                let written = stream.clone();
                let writer = tokio::spawn(async move {
                    while let Some(message) = outgoing.recv().await
                        && written.write(message + "\n").await.is_ok()
                    {}
                });
                (Source::Host(stream), writer)
            }
        };
        let writer = AbortOnDropHandle::new(writer);
        Ok(Pipe { source, lines: Lines::default(), unread: VecDeque::new(), complaint: None, writer })
    }

    async fn launch(&self, command: &str, args: &[String]) -> Result<Launch, Failure> {
        let (name, path) = (command.to_owned(), self.env.get("PATH").map(str::to_owned));
        let found = off_thread(move || which::which_in(name, path, std::env::current_dir().unwrap_or_default()));
        let program = found.await?.map_err(|_| {
            Failure::config(format!(
                "The executor's command {command:?} was not found. Install it, or give its path, with its arguments in args."
            ))
        })?;
        Ok(Launch::new(program, args, self.env.clone()))
    }

    async fn dial(&self, url: &Url, token: Option<&Secret>) -> Result<WebSocketStream<Box<dyn Stream>>, Failure> {
        let failed = |cause: &str| unavailable(format!("{}: {cause}", public(url)));
        let mut request = url.as_str().into_client_request().map_err(|error| failed(&root_cause(&error)))?;
        if let Some(token) = token {
            let invalid =
                |_| Failure::config("The executor's token cannot stand in a header. Check it for line breaks.");
            let header = format!("Bearer {}", token.expose().trim()).parse().map_err(invalid)?;
            request.headers_mut().insert("authorization", header);
        }
        let stream = open_stream(url, &self.env, Path::new(".")).await.map_err(|error| failed(&root_cause(&*error)))?;
        match client_async_with_config(request, stream, Some(socket_config())).await {
            Ok((socket, _)) => Ok(socket),
            Err(SocketError::Http(reply)) if matches!(reply.status().as_u16(), 401 | 403) => Err(Failure::config(
                format!("The executor at {} refuses the token ({}). Set executor.token.", public(url), reply.status()),
            )),
            Err(error) => Err(failed(&root_cause(&error))),
        }
    }
}

impl Pipe {
    /// The next message, or None at the end. It is not cancel-safe.
    pub async fn read(&mut self) -> Option<String> {
        while self.unread.is_empty() {
            let keep = |line: &str| self.unread.push_back(line.to_owned());
            let pushed = match &mut self.source {
                Source::Command(_, output) => self.lines.push(output.read().await?, keep),
                Source::Host(stream) => {
                    let text = stream.read().await.map_err(|error| self.complaint = Some(error)).ok()??;
                    self.lines.push(text.as_bytes(), keep)
                }
                Source::Socket(socket) => match socket.next().await? {
                    Ok(Message::Text(text)) => return Some(text.to_string()),
                    Ok(Message::Binary(bytes)) => return Some(String::from_utf8_lossy(&bytes).into_owned()),
                    Ok(_) => Ok(()),
                    Err(error) => {
                        self.complaint = Some(root_cause(&error));
                        return None;
                    }
                },
            };
            if pushed.is_err() {
                self.complaint = Some(format!("it sent a message over {} MiB", LINE_LIMIT >> 20));
                return None;
            }
        }
        self.unread.pop_front()
    }

    /// The exec-server exits at the end of its input.
    pub async fn close(self) -> Parting {
        self.writer.abort();
        let Source::Command(child, _) = &self.source else {
            return Parting { words: self.complaint, ..Parting::default() };
        };
        let exit = child.finish(EXIT_PATIENCE).await;
        let stderr = Some(exit.stderr.trim().to_owned()).filter(|text| !text.is_empty());
        let status = exit.status.map(|status| format!("its command ended with {status}"));
        Parting {
            words: self.complaint.or(stderr.as_deref().map(last_lines)).or(status),
            exit_code: exit.status.and_then(|status| status.code()),
            stderr,
        }
    }
}

fn last_lines(text: &str) -> String {
    let lines = Vec::from_iter(text.lines().map(str::trim).filter(|line| !line.is_empty()));
    lines[lines.len().saturating_sub(3)..].join(" ")
}
