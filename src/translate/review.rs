//! Reads a reviewer's own replies. Codex passes its findings on only as prose, and logs its work under no known thread.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::Deserialize;

use super::raw::{RawCalls, blocked_for, text_of};
use crate::event::{Finding, Review};
use crate::protocol::history::RawItem;
use crate::protocol::item::Item;
use crate::protocol::log::ToolRecord;

#[derive(Default)]
pub struct Reviewer {
    calls: RawCalls,
    /// The calls that Codex has made an item of.
    listed: HashSet<String>,
    pub has_begun: bool,
    pub review: Option<Review>,
}

/// As Codex's instructions have the model write it.
#[derive(Deserialize)]
struct Written {
    findings: Vec<WrittenFinding>,
    overall_correctness: Option<String>,
    #[serde(default)]
    overall_explanation: String,
}

#[derive(Deserialize)]
struct WrittenFinding {
    title: String,
    body: String,
    confidence_score: Option<f64>,
    priority: Option<u8>,
    code_location: Location,
}

#[derive(Deserialize)]
struct Location {
    absolute_file_path: PathBuf,
    line_range: Lines,
}

#[derive(Deserialize)]
struct Lines {
    start: u32,
    end: u32,
}

impl Reviewer {
    pub fn note(&mut self, item: &Item) {
        self.has_begun = true;
        if let Some(id) = item.call_id() {
            self.listed.insert(id.to_owned());
        }
    }

    /// Gives a call that has returned and has not been shown.
    pub fn push(&mut self, item: RawItem) -> Option<ToolRecord> {
        if let RawItem::Message { role, content } = &item
            && role == "assistant"
        {
            // Codex's own prose comes as a last message.
            self.review = parse(&text_of(content)).or(self.review.take());
        }
        // The guard shows what it has blocked.
        self.calls
            .push(item)
            .filter(|record| !self.listed.remove(&record.call_id) && blocked_for(&record.output).is_none())
    }
}

/// A model may put words or a code fence around it.
fn parse(message: &str) -> Option<Review> {
    let written: Written = serde_json::from_str(message.get(message.find('{')?..=message.rfind('}')?)?).ok()?;
    let finding = |written: WrittenFinding| Finding {
        title: written.title,
        body: written.body,
        path: written.code_location.absolute_file_path,
        start_line: written.code_location.line_range.start,
        end_line: written.code_location.line_range.end,
        priority: written.priority,
        confidence: written.confidence_score,
    };
    Some(Review {
        findings: written.findings.into_iter().map(finding).collect(),
        is_correct: match written.overall_correctness.as_deref() {
            Some("patch is correct") => Some(true),
            Some("patch is incorrect") => Some(false),
            _ => None,
        },
        explanation: written.overall_explanation,
    })
}
