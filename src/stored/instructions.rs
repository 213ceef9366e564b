//! Tells a thread's model of changed instructions, as Codex reads `instructions` only when a thread begins or is compacted.

use std::collections::HashSet;

use diffy::{DiffOptions, Patch};

use super::rollout::{Rollout, Told};

/// How both of the messages below begin.
const OPENING: &str = "These instructions ";
const REPLACEMENT: &str = "These instructions replace the developer instructions that you were given earlier:\n\n";
const AMENDMENT: &str = "These instructions amend the developer instructions that you were given earlier. \
    In this diff, lines with \"-\" no longer hold and lines with \"+\" are new. The rest stays in force:\n\n";
pub const END: &str = "\n\n(End of the instructions. The user's message follows.)\n\n";

/// A diff's time can grow with the square of this.
const MAX_DIFF_LINES: usize = 10_000;

/// The texts that instruct a thread's model. Codex does not mark which of them is the host's.
pub struct InForce(Vec<String>);

impl InForce {
    pub fn only(text: &str) -> Self {
        Self(vec![text.to_owned()])
    }

    /// `configured` is what Codex will give the model by itself after a compaction. Blocks on the file system.
    pub fn of(rollout: &Rollout, configured: &str) -> Self {
        Self::replay(rollout.instruction_texts(OPENING), configured)
    }

    fn replay(history: impl Iterator<Item = Told>, configured: &str) -> Self {
        let mut in_force = Self::only("");
        for told in history {
            match told {
                Told::Compaction => in_force.0.clear(),
                Told::Text(text) => in_force.take(text),
            }
        }
        if in_force.0.is_empty() { Self::only(configured) } else { in_force }
    }

    fn take(&mut self, text: String) {
        let message = text.split(END).next().unwrap_or_default();
        if let Some(replacement) = message.strip_prefix(REPLACEMENT) {
            *self = Self::only(replacement);
        } else if let Some(diff) = message.strip_prefix(AMENDMENT) {
            let amended: Vec<_> = self.0.iter().filter_map(|earlier| apply(earlier, diff)).collect();
            if !amended.is_empty() {
                self.0 = amended;
            }
        } else {
            self.0.push(text);
        }
    }

    /// The message that puts `wanted` in force: only what has changed, if that is much the shorter.
    pub fn message_for(&self, wanted: &str) -> Option<String> {
        if self.0.iter().any(|text| text == wanted) {
            return None;
        }
        Some(match self.diff_to(wanted) {
            Some(diff) => format!("{AMENDMENT}{diff}"),
            None => format!("{REPLACEMENT}{wanted}"),
        })
    }

    fn diff_to(&self, wanted: &str) -> Option<String> {
        let lines: HashSet<_> = wanted.lines().collect();
        let shared = |text: &&String| text.lines().filter(|line| lines.contains(line)).map(str::len).sum::<usize>();
        let nearest = self.0.iter().max_by_key(shared)?;
        if nearest.lines().count().max(wanted.lines().count()) > MAX_DIFF_LINES {
            return None;
        }
        let (before, after) = (format!("{nearest}\n"), format!("{wanted}\n"));
        let diff = DiffOptions::new().set_context_len(1).create_patch(&before, &after).to_string();
        let is_short = AMENDMENT.len() + diff.len() < wanted.len() / 2;
        // A later resume must be able to read it back.
        (is_short && apply(nearest, &diff).as_deref() == Some(wanted)).then_some(diff)
    }
}

fn apply(text: &str, diff: &str) -> Option<String> {
    let patched = diffy::apply(&format!("{text}\n"), &Patch::from_str(diff).ok()?).ok()?;
    patched.strip_suffix('\n').map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(last: &str) -> String {
        let lines: Vec<_> = (0..200).map(|number| format!("Rule {number}.")).collect();
        format!("{}\n{last}", lines.join("\r\n"))
    }

    fn after(texts: &[&str]) -> InForce {
        InForce::replay(texts.iter().map(|text| Told::Text((*text).to_owned())), "")
    }

    #[test]
    fn each_message_holds_only_the_latest_change() {
        let (first, second, third) = (rules("Apples."), rules("Pears."), rules("Pears.").replace("Rule 7.", "Plums."));
        let one = after(&["Codex's own.", &first]).message_for(&second).unwrap();
        assert!(one.contains("-Apples.\n+Pears.") && !one.contains("Rule 7."), "{one}");
        let on_exec = format!("{one}{END}The prompt.");
        let two = after(&["Codex's own.", &first, &on_exec]).message_for(&third).unwrap();
        assert!(two.contains("+Plums.") && !two.contains("Pears."), "{two}");

        let in_force = after(&["Codex's own.", &first, &one, &two]);
        assert_eq!(in_force.message_for(&third), None);
        assert!(in_force.message_for(&first).unwrap().contains("+Apples."));
    }

    #[test]
    fn other_instructions_are_sent_whole() {
        assert_eq!(after(&[&rules("")]).message_for("Be brief."), Some(format!("{REPLACEMENT}Be brief.")));
    }

    #[test]
    fn a_compaction_brings_the_configured_ones_back() {
        let (first, second) = (rules("Apples."), rules("Pears."));
        let change = after(&[&first]).message_for(&second).unwrap();
        let history = [Told::Text(first.clone()), Told::Text(change.clone()), Told::Compaction];
        assert_eq!(InForce::replay(history.into_iter(), &first).message_for(&second), Some(change));
    }
}
