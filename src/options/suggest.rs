//! Finds the option that an unknown name was meant to be.

/// What other libraries, the Codex SDK above all, call our options. Their spelling gives no hint.
const OTHER_NAMES: [(&str, &str); 9] = [
    ("additionalDirectories", "writableRoots"),
    ("apiKey", "providers"),
    ("baseUrl", "providers"),
    ("developerInstructions", "instructions"),
    ("modelProvider", "providers"),
    ("resume", "threadId"),
    ("sessionId", "threadId"),
    ("systemPrompt", "instructions"),
    ("workingDirectory", "cwd"),
];

/// The share of letters from which two names count as one, misspelt.
const ALIKE: f64 = 0.6;

/// A sentence with the nearest of the `known` names, or with all of them when none is near.
pub(super) fn advice(name: &str, known: &[&str]) -> String {
    match nearest(name, known) {
        Some(meant) => format!("Did you mean `{meant}`?"),
        None => format!("The options here are {}", known.join(", ")),
    }
}

fn nearest<'known>(name: &str, known: &[&'known str]) -> Option<&'known str> {
    let name = letters(name);
    if let Some(respelt) = known.iter().find(|candidate| letters(candidate) == name) {
        return Some(respelt);
    }
    let translated = OTHER_NAMES.iter().find(|(theirs, ours)| letters(theirs) == name && known.contains(ours));
    if let Some((_, ours)) = translated {
        return Some(ours);
    }
    let likeness = |candidate: &str| strsim::normalized_damerau_levenshtein(&name, &letters(candidate));
    let is_near = |candidate: &&str| {
        let spelling = letters(candidate);
        likeness(candidate) >= ALIKE || name.contains(&spelling) || (name.len() > 2 && spelling.contains(&name))
    };
    known.iter().copied().filter(is_near).max_by(|one, other| likeness(one).total_cmp(&likeness(other)))
}

/// Case and separators make no other name: `base_url` is `baseURL`. No option is long, so the rest is cut.
fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).take(64).map(|letter| letter.to_ascii_lowercase()).collect()
}
