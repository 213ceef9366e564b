//! What is wrong with an option, in the terms of JavaScript.

use super::suggest::advice;

/// Becomes a `TypeError`. It never quotes a value, which may be a key.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct OptionError(pub String);

impl OptionError {
    /// `known` are the names that could have stood at the end of `path`.
    pub(super) fn unknown(path: &str, name: &str, known: &[&str]) -> Self {
        Self(format!("Unknown option `{path}`. {}", advice(name, known)))
    }
}

/// Serde quotes the value that it got, and a position that means nothing to the caller.
impl From<serde_path_to_error::Error<serde_json::Error>> for OptionError {
    fn from(error: serde_path_to_error::Error<serde_json::Error>) -> Self {
        let path = error.path().to_string();
        let problem = error.inner().to_string();
        let problem = problem.rsplit_once(" at line ").map_or(problem.as_str(), |(text, _)| text);
        let Some((found, expected)) = problem.rsplit_once(", expected ") else {
            return match problem.strip_prefix("missing field ") {
                Some(name) => Self(format!("The option `{path}` needs {name}")),
                None => Self(format!("Invalid option `{path}`: {problem}")),
            };
        };
        match found.strip_prefix("unknown field ") {
            Some(name) => {
                let quoted: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
                Self::unknown(&path, name.trim_matches('`'), &quoted)
            }
            None => Self(format!("The option `{path}` must be {}", in_javascript_terms(expected))),
        }
    }
}

fn in_javascript_terms(expected: &str) -> &str {
    match expected {
        "a sequence" => "an array",
        "path string" => "a string",
        "f64" => "a number",
        "u32" | "u64" | "usize" => "a whole number, zero or more",
        _ if expected == "a map" || expected.starts_with("struct ") => "an object",
        _ => expected,
    }
}
