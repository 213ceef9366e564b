//! Failures as JavaScript meets them: a real `TypeError` or `CodexError`, thrown or as a promise's rejection.

use napi::bindgen_prelude::{FunctionRef, PromiseRaw, ToNapiValue};
use napi::{Env, JsValue, Unknown};
use napi_derive::napi;
use serde::Serialize;

use codex_host::event::Failure;
use codex_host::options::OptionError;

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

impl From<OptionError> for Rejection {
    fn from(error: OptionError) -> Self {
        Self::TypeError(error.0)
    }
}

/// Makes the error for a [`Rejection`]'s JSON, as only JavaScript has the classes.
type ErrorFactory = FunctionRef<String, Unknown<'static>>;

#[napi(catch_unwind)]
pub fn set_error_factory(env: &Env, factory: ErrorFactory) -> napi::Result<()> {
    env.set_instance_data(factory, (), |_| {})
}

fn to_error(env: &Env, rejection: &Rejection) -> napi::Result<napi::Error> {
    let factory = env.get_instance_data::<ErrorFactory>()?;
    let factory = factory.ok_or_else(|| napi::Error::from_reason("Load the addon through the package codex-host"))?;
    let error = factory.borrow_back(env)?.call(serde_json::to_string(rejection)?)?;
    Ok(error.to_unknown().into())
}

pub trait OrThrow<Value> {
    fn or_throw(self, env: &Env) -> napi::Result<Value>;
}

impl<Value, Why: Into<Rejection>> OrThrow<Value> for Result<Value, Why> {
    fn or_throw(self, env: &Env) -> napi::Result<Value> {
        self.map_err(|why| to_error(env, &why.into()).unwrap_or_else(|error| error))
    }
}

/// Runs `work` off the main thread.
pub fn promise<Value, Why>(
    env: &Env,
    work: impl Future<Output = Result<Value, Why>> + Send + 'static,
) -> napi::Result<PromiseRaw<'_, Value>>
where
    Value: ToNapiValue + Send + 'static,
    Why: Into<Rejection> + Send + 'static,
{
    env.spawn_future_with_callback(async { Ok(work.await) }, |env, result| result.or_throw(env))
}
