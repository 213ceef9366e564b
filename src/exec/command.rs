//! Builds the command line of one `codex exec` turn.

use std::path::PathBuf;

use serde_json::json;

use crate::event::Failure;
use crate::install::Install;
use crate::options::{Image, Prompt};
use crate::plan::{Plan, unique_file_name};
use crate::process::Launch;

pub struct Command {
    pub launch: Launch,
    /// Holds what cannot go in argv, until Codex has read it.
    pub profile: Option<PathBuf>,
}

/// Blocks on the file system.
pub fn build(install: &Install, settings: &Plan, prompt: &Prompt, forks: bool) -> Result<Command, Failure> {
    let (mut launch, profile) = settings.launch(install, &["exec", "--json", "--skip-git-repo-check"]);
    if let Some(executor) = settings.executor() {
        executor.bind(install, &mut launch.env)?;
        if !settings.cwd.is_dir() {
            return Err(Failure::config(format!(
                "With `transport: 'exec'`, Codex needs a folder {} on this machine too. Leave transport out.",
                settings.cwd.display()
            )));
        }
        // Codex would otherwise follow this machine's links in it.
        launch.args.extend(["--cd".into(), settings.cwd.clone().into()]);
    }
    if let Some(sandbox) = json!(settings.sandbox_mode()).as_str() {
        launch.args.extend(["--sandbox".into(), sandbox.into()]);
    }
    let temporary = |ending: &str| std::env::temp_dir().join(format!("{}-{ending}", unique_file_name()));
    if let Some(schema) = &prompt.output_schema {
        let path = temporary("schema.json");
        launch.args.extend(["--output-schema".into(), path.clone().into()]);
        launch.files.push((path, schema.to_string().into_bytes()));
    }
    if settings.ephemeral {
        launch.args.push("--ephemeral".into());
    }
    if let Some(id) = &settings.thread_id {
        launch.args.extend([if forks { "fork" } else { "resume" }.into(), id.into()]);
    }
    launch.args.push("-".into());
    for (index, image) in prompt.images.iter().enumerate() {
        let copy = match image {
            // Codex splits this flag at commas.
            Image::Path(path) if path.to_string_lossy().contains(',') => std::fs::read(path)
                .map_err(|error| Failure::config(format!("The image {} cannot be read: {error}", path.display())))?,
            Image::Path(path) => {
                launch.args.extend(["--image".into(), path.into()]);
                continue;
            }
            Image::Encoded(encoded) => Image::decode(encoded),
        };
        let path = temporary(&format!("image-{index}"));
        launch.files.push((path.clone(), copy));
        launch.args.extend(["--image".into(), path.into()]);
    }
    Ok(Command { launch, profile })
}
