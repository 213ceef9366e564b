//! Builds the command line of one `codex exec` turn.

use std::path::PathBuf;

use serde_json::json;

use crate::codex::Install;
use crate::codex::options::Prompt;
use crate::codex::settings::{Settings, Tree};
use crate::config::toml_literal;
use crate::event::Failure;
use crate::process::Launch;

/// Linux allows 128 KiB for one argument, and Windows 32 K characters for all of them.
const LONGEST_SETTING: usize = if cfg!(windows) { 8 << 10 } else { 100 << 10 };

pub struct Command {
    pub launch: Launch,
    /// Holds what cannot go in argv, until Codex has read it.
    pub profile: Option<PathBuf>,
}

/// Blocks on the file system. An ephemeral turn on a stored thread `forks`: `resume` would store it all the same.
pub fn build(install: &Install, settings: &Settings, prompt: &Prompt, forks: bool) -> Result<Command, Failure> {
    let mut launch = install.launch(["exec", "--json", "--skip-git-repo-check"]);
    launch.env = settings.env.clone();
    launch.cwd = Some(settings.cwd.clone());
    launch.mark = settings.mark.clone();
    let name = format!("codex-host-{}", uuid::Uuid::new_v4().simple());
    let mut option = |flag: &str, value: &str| launch.args.extend([flag.into(), value.into()]);

    let (short, long) =
        settings.config.0.clone().into_iter().partition(|(_, value)| toml_literal(value).len() < LONGEST_SETTING);
    Tree(short).assignments().iter().for_each(|assignment| option("-c", assignment));
    if let Some(sandbox) = settings.sandbox {
        option("--sandbox", json!(sandbox).as_str().unwrap_or_default());
    }
    let mut private = settings.private.clone();
    private.lay(Tree(long));
    let profile = (!private.0.is_empty()).then(|| install.home.join(format!("{name}.config.toml")));
    if let Some(path) = &profile {
        option("--profile", &name);
        // Codex makes its default home on first use, which is too late for this file. A failure shows on writing.
        let _ = std::fs::create_dir_all(&install.home);
        launch.files.push((path.clone(), private.to_toml().into_bytes()));
    }

    let temporary = |ending: &str| std::env::temp_dir().join(format!("{name}-{ending}"));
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
        let mut path = image.clone();
        // Codex splits this flag at commas.
        if image.to_string_lossy().contains(',') {
            let content = std::fs::read(image)
                .map_err(|error| Failure::config(format!("The image {} cannot be read: {error}", image.display())))?;
            path = temporary(&format!("{index}.{}", image.extension().unwrap_or_default().display()).replace(',', ""));
            launch.files.push((path.clone(), content));
        }
        launch.args.extend(["--image".into(), path.into()]);
    }
    Ok(Command { launch, profile })
}
