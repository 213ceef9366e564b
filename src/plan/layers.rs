//! The layers of Codex's config: as a server reports them, or from their files when there is none to ask.

use std::path::{Path, PathBuf};

use super::disk::Disk;
use crate::config::read::{SIZE_LIMIT, read_text};
use crate::config::{ReadError, Tree, parse_values};
use crate::event::Failure;
use crate::process::Environment;
use crate::protocol::config::{ConfigLayerSource, ConfigRead, Requirements, RequirementsRead};
use crate::rpc::Client;

#[derive(Clone, Default)]
pub struct Layers {
    /// The system's and the user's, lowest first.
    pub own: Vec<Tree>,
    /// Trusted or not, outermost first.
    pub projects: Vec<Tree>,
    /// An administrator's settings, which rank above a thread's own.
    pub managed: Tree,
    pub requirements: Requirements,
}

impl Layers {
    /// Also tells whether files alone decide the layers.
    pub async fn ask(codex: &Client, cwd: &Path) -> Result<(Self, bool), Failure> {
        let answer = codex.request(&ConfigRead { cwd: cwd.to_owned(), include_layers: true });
        let required = codex.request(&RequirementsRead);
        let (answer, requirements) = (answer.await?, required.await?.requirements.unwrap_or_default());
        let (mut layers, mut is_from_files) = (Self { requirements, ..Self::default() }, true);
        for layer in answer.layers.into_iter().rev() {
            use ConfigLayerSource::*;
            is_from_files &= !matches!(layer.name, LegacyManagedConfigTomlFromMdm | Other);
            let values = Tree(layer.config);
            match layer.name {
                SessionFlags => {}
                Project => layers.projects.push(values),
                LegacyManagedConfigTomlFromFile | LegacyManagedConfigTomlFromMdm => layers.managed.lay(values),
                PackagedDefaults | System | User | Other => layers.own.push(values),
            }
        }
        Ok((layers, is_from_files))
    }
}

/// The text of the config files that apply in one folder.
#[derive(PartialEq)]
pub struct Files {
    own_path: PathBuf,
    own: Option<String>,
    system: Option<String>,
    managed: Option<String>,
    requirements: Option<String>,
    projects: Vec<(PathBuf, String)>,
}

impl Files {
    /// Blocks.
    pub fn read(home: &Path, disk: &Disk, env: &Environment) -> Result<Self, Failure> {
        let own_path = home.join("config.toml");
        let own = read_text(&own_path, SIZE_LIMIT).map_err(|error| unusable(&own_path, &error))?;
        // Codex reports the faults of the other files, where it reads them at all.
        let lenient = |path: &Path| read_text(path, SIZE_LIMIT).ok().flatten();
        let folder = match cfg!(windows) {
            true => Path::new(env.filled("ProgramData").unwrap_or(r"C:\ProgramData")).join(r"OpenAI\Codex"),
            false => PathBuf::from("/etc/codex"),
        };
        let [system, managed, requirements] =
            ["config.toml", "managed_config.toml", "requirements.toml"].map(|name| lenient(&folder.join(name)));
        let top = disk.checkout.as_deref().unwrap_or(&disk.cwd);
        let folders = disk.cwd.ancestors().take_while(|folder| folder.starts_with(top));
        let paths = folders.map(|folder| folder.join(".codex").join("config.toml")).filter(|path| *path != own_path);
        let mut projects: Vec<_> = paths.filter_map(|path| lenient(&path).map(|text| (path, text))).collect();
        projects.reverse();
        Ok(Self { own_path, own, system, managed, requirements, projects })
    }

    pub fn size(&self) -> usize {
        let texts = [&self.own, &self.system, &self.managed, &self.requirements].into_iter().flatten();
        texts.chain(self.projects.iter().map(|(_, text)| text)).map(String::len).sum()
    }

    pub fn requirements(&self) -> Requirements {
        let values = parse_values(self.requirements.as_deref().unwrap_or_default()).unwrap_or_default();
        serde_json::from_value(values.into()).unwrap_or_default()
    }

    pub fn parse(&self) -> Result<Layers, Failure> {
        let parse = |text: Option<&str>| parse_values(text.unwrap_or_default()).map(Tree);
        let own = parse(self.own.as_deref()).map_err(|error| unusable(&self.own_path, &error))?;
        Ok(Layers {
            own: vec![parse(self.system.as_deref()).unwrap_or_default(), own],
            projects: self.projects.iter().filter_map(|(_, text)| parse(Some(text)).ok()).collect(),
            managed: parse(self.managed.as_deref()).unwrap_or_default(),
            requirements: self.requirements(),
        })
    }
}

fn unusable(path: &Path, error: &ReadError) -> Failure {
    Failure::config(format!("{} cannot be used: {error}. Fix or remove it.", path.display()))
}
