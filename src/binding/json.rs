//! Values cross the boundary as JSON text, which is cheaper for the main thread than napi objects.

use serde::Serialize;
use serde::de::DeserializeOwned;

use codex_host::event::Failure;

/// Why a call from JavaScript did not succeed.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Rejection {
    TypeError(String),
    Failure(Failure),
}

impl From<Failure> for Rejection {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

/// For calls whose value is not JSON. `js/json.ts` finds the rejection in the error's message.
impl From<Rejection> for napi::Error {
    fn from(rejection: Rejection) -> Self {
        reply::<()>(Err(rejection)).map_or_else(|error| error, Self::from_reason)
    }
}

pub fn rejected(failure: Failure) -> napi::Error {
    Rejection::from(failure).into()
}

pub fn parse<Options: DeserializeOwned>(json: &str) -> Result<Options, Rejection> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| {
        Rejection::TypeError(describe(&error.path().to_string().replace("wholeEnv", "env"), &error.inner().to_string()))
    })
}

/// `{"Ok": …}` or `{"Err": …}`, which `js/json.ts` unwraps.
pub fn reply<Value: Serialize>(result: Result<Value, Rejection>) -> napi::Result<String> {
    Ok(serde_json::to_string(&result)?)
}

/// Serde quotes the value that it got, which may be a key, and a position that means nothing to the caller.
fn describe(path: &str, problem: &str) -> String {
    let problem = problem.rsplit_once(" at line ").map_or(problem, |(text, _)| text);
    let expected = problem.rsplit_once(", expected ").filter(|_| problem.starts_with("invalid "));
    match (path, expected) {
        (".", None) => format!("Invalid options: {problem}"),
        (".", Some(_)) => "The options must be an object".to_owned(),
        (_, None) => format!("Invalid option `{path}`: {problem}"),
        (_, Some((_, expected))) => format!("The option `{path}` must be {}", in_javascript_terms(expected)),
    }
}

fn in_javascript_terms(expected: &str) -> &str {
    match expected {
        "a sequence" => "an array",
        "path string" => "a string",
        "f64" => "a number",
        _ if expected == "a map" || expected.starts_with("struct ") => "an object",
        _ => expected,
    }
}
