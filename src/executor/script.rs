//! A shell script of ours on the far machine. Its start and all its output take one round trip.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::link::{Heard, Link};
use crate::event::{ErrorCode, Failure};

const OUTPUT_LIMIT: usize = 64 << 20;

pub struct Script {
    pub link: Arc<Link>,
    id: String,
    heard: mpsc::Receiver<Heard>,
    /// The far side numbers a process's events, and may send them in another order.
    early: BTreeMap<u64, Heard>,
    last_number: u64,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    exit_code: Option<i32>,
    has_ended: bool,
}

impl Script {
    /// It runs outside any sandbox, with the far side's own variables. `more` has further params of `process/start`.
    pub fn start(link: &Arc<Link>, text: &str, args: Vec<String>, more: Value) -> Self {
        let argv = Vec::from_iter(["/bin/sh", "-c", text, "codex-host"].map(str::to_owned).into_iter().chain(args));
        let (id, heard) = link.request("process/start", |id| {
            let inherit_all =
                json!({ "inherit": "all", "ignoreDefaultExcludes": true, "exclude": [], "set": {}, "includeOnly": [] });
            let mut params = json!({
                "processId": id, "argv": argv, "cwd": "file:///", "envPolicy": inherit_all, "env": {}, "tty": false,
            });
            for (name, value) in more.as_object().into_iter().flatten() {
                params[name] = value.clone();
            }
            params
        });
        let (early, stdout, stderr) = Default::default();
        Self { link: link.clone(), id, heard, early, last_number: 0, stdout, stderr, exit_code: None, has_ended: false }
    }

    /// For a script that was started with `pipeStdin`.
    pub fn write_line(&self, line: &str) {
        let chunk = BASE64_STANDARD.encode(format!("{line}\n"));
        let write_id = uuid::Uuid::new_v4().to_string();
        self.link.tell("process/write", json!({ "processId": self.id, "chunk": chunk, "writeId": write_id }));
    }

    /// Its output up to `ending`, which is dropped. Cancel-safe.
    pub async fn read_until(&mut self, ending: &str) -> Result<Vec<u8>, Failure> {
        let mut searched = 0;
        loop {
            if let Some(place) = memchr::memmem::find(&self.stdout[searched..], ending.as_bytes()) {
                let rest = self.stdout.split_off(searched + place + ending.len());
                self.stdout.truncate(searched + place);
                return Ok(std::mem::replace(&mut self.stdout, rest));
            }
            searched = self.stdout.len().saturating_sub(ending.len());
            if self.has_ended {
                return Err(self.failure());
            }
            self.hear().await?;
        }
    }

    /// All its output, if it succeeds.
    pub async fn finish(mut self) -> Result<Vec<u8>, Failure> {
        while !self.has_ended {
            self.hear().await?;
        }
        if self.exit_code == Some(0) { Ok(self.stdout) } else { Err(self.failure()) }
    }

    /// Whether it is known to have ended.
    pub fn is_over(&mut self) -> bool {
        while let Ok(heard) = self.heard.try_recv() {
            self.take(heard);
        }
        self.has_ended || self.heard.is_closed()
    }

    fn failure(&self) -> Failure {
        let stderr = String::from_utf8_lossy(&self.stderr).trim().to_owned();
        let words = if stderr.is_empty() { "it said nothing" } else { stderr.trim_end_matches('.') };
        let message = format!("A step on the executor's machine failed: {words}. Fix that there.");
        Failure { exit_code: self.exit_code, stderr: Some(stderr), ..Failure::config(message) }
    }

    async fn hear(&mut self) -> Result<(), Failure> {
        let Some(heard) = self.heard.recv().await else { return Err(self.link.why_unheard().await) };
        self.take(heard);
        if self.stdout.len() + self.stderr.len() > OUTPUT_LIMIT || self.early.len() > 1024 {
            let message = format!(
                "A look at the executor's files gave over {} MiB. Check that it is Codex, and look for a huge git \
                 index or config in cwd.",
                OUTPUT_LIMIT >> 20
            );
            return Err(Failure::of(ErrorCode::OutputTooLarge, message));
        }
        Ok(())
    }

    fn take(&mut self, heard: Heard) {
        match heard {
            Heard::Reply(_) => {}
            Heard::Refusal(words) => {
                self.stderr = words.into_bytes();
                self.has_ended = true;
            }
            Heard::Output { number, .. } | Heard::Exited { number, .. } | Heard::Closed { number } => {
                self.early.insert(number, heard);
            }
        }
        while let Some(next) = self.early.remove(&(self.last_number + 1)) {
            self.last_number += 1;
            match next {
                Heard::Output { is_error: true, bytes, .. } => self.stderr.extend(bytes),
                Heard::Output { bytes, .. } => self.stdout.extend(bytes),
                Heard::Exited { code, .. } => self.exit_code = Some(code),
                _ => self.has_ended = true,
            }
        }
    }
}
