//! Seeded properties of whole turns, over the captures of real Codex.

use std::collections::HashMap;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use tokio_util::sync::CancellationToken;

use super::Turn;
use super::supervisor::Job;
use crate::event::{Event, Usage};
use crate::operation::{Activity, Ending, Landmark, Operation, Origin, Progress, Summary};
use crate::process::{Exit, Lines};
use crate::translate::Context;
use crate::translate::exec::Translator;

/// Plays chunks as `codex exec` would print them, then exits or is aborted.
struct Replay {
    chunks: std::vec::IntoIter<Vec<u8>>,
    lines: Lines,
    translator: Translator,
    abort: Option<CancellationToken>,
}

impl Operation for Replay {
    async fn read(&mut self, progress: &mut Progress) -> Option<Ending> {
        let translate = |line: &str| _ = self.translator.push(line, progress);
        if let Some(chunk) = self.chunks.next() {
            self.lines.push(&chunk, translate).unwrap();
            return self.translator.ending.clone();
        }
        if let Some(abort) = &self.abort {
            abort.cancel();
            return std::future::pending().await;
        }
        self.lines.finish(translate);
        let exit = Exit { status: None, stderr: String::new() };
        Some(self.translator.ending.clone().unwrap_or_else(|| self.translator.exited(&exit)))
    }

    fn activity(&self) -> Activity {
        self.translator.activity()
    }

    fn landmark_of(&self, origin: &Origin) -> Option<Landmark> {
        self.translator.landmark_of(origin)
    }

    async fn finish(mut self, _: Option<&mut Ending>, _: Duration, progress: &mut Progress) -> Summary {
        self.translator.finish(progress)
    }
}

fn play(chunks: Vec<Vec<u8>>, aborts: bool) -> Vec<Event> {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
        let cancel = CancellationToken::new();
        let translator = Translator::new(Context::default(), Usage::default());
        let abort = aborts.then(|| cancel.clone());
        let replay = Replay { chunks: chunks.into_iter(), lines: Lines::default(), translator, abort };
        let turn = Turn::spawn(Job::default(), cancel, |_| async { Ok(replay) });
        let mut events = Vec::new();
        while let batch = turn.events().await
            && !batch.is_empty()
        {
            events.extend(batch);
        }
        events
    })
}

/// Real lines in any order, so that ids collide and items end twice or never.
fn stream() -> impl Strategy<Value = Vec<u8>> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/__test__/captures")).unwrap();
    let mut lines = Vec::new();
    for file in folder {
        // A wait until a time of day differs from one play to the next.
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap().replace("try again at", "é\u{2028}😀");
        lines.extend(text.lines().map(str::to_owned));
    }
    lines.sort();
    let (endings, others): (Vec<_>, Vec<_>) =
        lines.into_iter().partition(|line| line.contains("turn.completed") || line.contains("turn.failed"));
    let line = prop_oneof![20 => prop::sample::select(others), 1 => prop::sample::select(endings)];
    (prop::collection::vec(line, 1..40), prop::sample::select(vec!["\n", "\r\n"]))
        .prop_map(|(lines, end)| lines.join(end).into_bytes())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn chunk_boundaries_never_change_the_events(stream in stream(), sizes in prop::collection::vec(1..200usize, 1..20)) {
        let (mut rest, mut sizes, mut chunks) = (&stream[..], sizes.iter().cycle(), Vec::new());
        while !rest.is_empty() {
            let (chunk, after) = rest.split_at(rest.len().min(*sizes.next().unwrap()));
            chunks.push(chunk.to_vec());
            rest = after;
        }
        prop_assert_eq!(play(chunks, false), play(vec![stream], false));
    }

    #[test]
    fn wherever_a_stream_is_cut_the_turn_ends_once_and_calls_are_whole(stream in stream(), cut: Index, aborts: bool) {
        let events = play(vec![stream[..cut.index(stream.len() + 1)].to_vec()], aborts);

        let first_ending = events.iter().position(|event| matches!(event, Event::Completion { .. } | Event::Error { .. }));
        prop_assert_eq!(first_ending, Some(events.len() - 1));
        let mut calls = HashMap::<_, Vec<_>>::new();
        for event in &events {
            match event {
                Event::ToolCallStart { tool_call_id, .. } => calls.entry(tool_call_id).or_default().push("start"),
                Event::ToolCallEnd { tool_call_id } => calls.entry(tool_call_id).or_default().push("end"),
                Event::ToolResult { tool_call_id, .. } => calls.entry(tool_call_id).or_default().push("result"),
                _ => {}
            }
        }
        prop_assert!(calls.values().all(|steps| *steps == ["start", "end", "result"]), "{calls:?}");
    }
}
