//! Proves that a folder is one and the same on both machines.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;
use tokio::runtime::Handle;

use super::Executor;
use super::script::Script;
use super::transport::unavailable;
use crate::event::Failure;

impl Executor {
    /// A file is made here and removed there, so neither a copy nor an overlay passes. Blocks.
    pub fn expect_shared(&self, folder: &Path) -> Result<(), Failure> {
        let refuse = |problem: &str| {
            Failure::config(format!(
                "The folder {} must be shared with the executor's machine, but {problem}. \
                 Mount it there, writable and at the same path.",
                folder.display()
            ))
        };
        let far = self.shared.far.borrow().clone().ok_or_else(|| unavailable("it has no link yet"))?;
        let proof = folder.join(format!(".codex-host-{}", uuid::Uuid::new_v4()));
        File::create_new(&proof).map_err(|error| refuse(&format!("it cannot be written here ({error})")))?;
        let args = vec![proof.to_string_lossy().into_owned()];
        let script = Script::start(&far.link, r#"PATH=/usr/bin:/bin:$PATH; rm -f -- "$1"; true"#, args, Value::Null);
        let outcome = Handle::current().block_on(script.finish());
        // Unlike a look, a removal is not answered from a network file system's cache.
        let was_gone = fs::remove_file(&proof).is_err_and(|error| error.kind() == ErrorKind::NotFound);
        outcome?;
        if was_gone { Ok(()) } else { Err(refuse("a change made there does not show here")) }
    }
}
