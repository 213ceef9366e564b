//! One run's use of a managed home: heal what earlier runs left, merge, and clean up.

use std::fmt::Display;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::blocks::{signed_run, strip_managed_blocks};
use super::insert::{MergeError, PROVIDERS_LIMIT, merge};
use super::notes;
use super::outline::outline;
use super::record::{Origin, Record};
use super::recovery::Recovery;
use super::store::{BACKUP, Backup, CONFIG, PRIVATE, Store, has_leftovers, saved_files};
use crate::config::read::{ReadError, SIZE_LIMIT, read_text};
use crate::gateway::providers::{PROVIDERS_VARIABLE, Providers};
use crate::process::Environment;

/// Bounds the state of a home whose runs never clean up. A forgotten merge is still undone by its markers.
const REMEMBERED_MERGES: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum RuntimeConfigError {
    #[error(
        "Could not update {CONFIG} in \"{}\": {cause}. Check that the folder is writable and has room.",
        home.display()
    )]
    Write { home: PathBuf, cause: io::Error },
    /// Worded for the user. Nothing was changed.
    #[error("{0}")]
    Unusable(String),
}

/// Why work in a locked home stopped.
enum Stop {
    Write(io::Error),
    Unusable(String),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Write(error)
    }
}

pub struct Prepared {
    pub notes: Vec<String>,
    /// `None` when there is nothing to clean up.
    pub lease: Option<Lease>,
}

/// A run's hold on `config.toml`, until a newer run takes it.
pub struct Lease {
    home: PathBuf,
    change: Change,
}

enum Change {
    /// The backup is also held here, in case its files are deleted during the run.
    Merged(Backup),
    /// Paperclip expects a file after healing, even where there was none before the crash.
    EmptyFile,
}

/// Merges the providers in `env` into `home`, which is `None` when the user manages it.
pub fn prepare(env: &Environment, home: Option<&Path>) -> Result<Prepared, RuntimeConfigError> {
    let mut notes = Vec::new();
    let providers = env.filled(PROVIDERS_VARIABLE).and_then(|json| {
        if json.len() > PROVIDERS_LIMIT {
            notes.push(format!("{PROVIDERS_VARIABLE}: {}; custom providers ignored.", MergeError::TooLarge));
            return None;
        }
        Providers::parse(json, env).map_err(|error| notes.push(format!("{error}; custom providers ignored."))).ok()
    });
    notes.extend(providers.iter().flat_map(notes::warnings));

    let Some(home) = home else {
        notes.extend(providers.map(|_| {
            format!(
                "{PROVIDERS_VARIABLE} is set, but CODEX_HOME names a user-managed home, so nothing was merged. \
                 Add the providers to its {CONFIG}, or unset CODEX_HOME."
            )
        }));
        return Ok(Prepared { notes, lease: None });
    };
    notes.extend(notes::saved_earlier(&saved_files(home)));
    let outcome = match &providers {
        Some(providers) => install(home, providers, &mut notes).map(Some),
        None => heal(home, &mut notes),
    };
    match outcome {
        Ok(change) => Ok(Prepared { notes, lease: change.map(|change| Lease { home: home.to_owned(), change }) }),
        Err(Stop::Write(cause)) => Err(RuntimeConfigError::Write { home: home.to_owned(), cause }),
        Err(Stop::Unusable(problem)) => {
            notes.push(if providers.is_some() { format!("{problem} No providers were merged.") } else { problem });
            Ok(Prepared { notes, lease: None })
        }
    }
}

fn install(home: &Path, providers: &Providers, notes: &mut Vec<String>) -> Result<Change, Stop> {
    fs::create_dir_all(home)?;
    let store = Store::lock(home)?;
    let config = store.path(CONFIG);
    let earlier = read_backup(&store)?;
    let recovery = recover(&store, earlier.as_ref())?;
    if recovery.text.len() as u64 > SIZE_LIMIT {
        return Err(untouched(&config, ReadError::TooLarge));
    }
    let run = Uuid::new_v4().to_string();
    let merged = merge(&recovery.text, providers, &run).map_err(|error| untouched(&config, error))?;
    let record = Record::new(run, &recovery.text, recovery.origin.clone(), &merged, providers);

    notes.extend(recovery.set_aside(&store)?);
    if earlier.is_some() {
        notes.push(took_over(&config));
    } else if recovery.differs {
        notes.push(removed_stale_blocks(&config));
    }
    let mut records = earlier.map(|earlier| earlier.records).unwrap_or_default();
    records.push(record.clone());
    records.drain(..records.len().saturating_sub(REMEMBERED_MERGES));

    // Taking over goes straight from one merge to the next: a run that is just starting must not find no gateway.
    let Recovery { text, origin, .. } = recovery;
    store.write_records(records)?;
    store.write(BACKUP, &text, PRIVATE)?;
    store.write(CONFIG, &merged, PRIVATE)?;
    notes.push(notes::merged(providers, &config));
    Ok(Change::Merged(Backup { text, origin: Some(origin), records: vec![record] }))
}

fn heal(home: &Path, notes: &mut Vec<String>) -> Result<Option<Change>, Stop> {
    let config = home.join(CONFIG);
    if !has_leftovers(home) && !has_managed_blocks(&config) {
        return Ok(None);
    }
    let store = Store::lock(home)?;
    let backup = read_backup(&store)?;
    let mut recovery = recover(&store, backup.as_ref())?;
    let leaves_empty_file = recovery.differs && recovery.origin == Origin::Absent;
    if leaves_empty_file {
        recovery.origin = Origin::File { mode: PRIVATE };
    }
    notes.extend(recovery.apply(&store)?);
    if backup.is_some() {
        notes.push(format!(
            "Restored \"{}\" from its pre-run backup, removing the stale providers of a run that was \
             interrupted or is still going.",
            config.display()
        ));
    } else if recovery.differs {
        notes.push(removed_stale_blocks(&config));
    }
    Ok(leaves_empty_file.then_some(Change::EmptyFile))
}

impl Lease {
    /// Restores `config.toml`, unless a newer run owns it. Gives a note for each file that it saved aside.
    pub fn release(&self) -> Result<Vec<String>, RuntimeConfigError> {
        self.restore().map_err(|stop| match stop {
            Stop::Write(cause) => RuntimeConfigError::Write { home: self.home.clone(), cause },
            Stop::Unusable(problem) => RuntimeConfigError::Unusable(problem),
        })
    }

    fn restore(&self) -> Result<Vec<String>, Stop> {
        let store = match Store::lock(&self.home) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            store => store?,
        };
        let owner = |backup: &Backup| backup.records.last().map(|record| record.run.clone());
        match (&self.change, read_backup(&store)?) {
            (Change::Merged(ours), Some(stored)) if owner(&stored) == owner(ours) => {
                return Ok(recover(&store, Some(&stored))?.apply(&store)?);
            }
            (Change::Merged(ours), stored)
                if stored.as_ref().and_then(owner).is_none() && signer(&store) == owner(ours) =>
            {
                return Ok(recover(&store, Some(ours))?.apply(&store)?);
            }
            (Change::EmptyFile, None) if is_empty_file(&store.path(CONFIG)) => store.put_back(&Origin::Absent, "")?,
            _ => {}
        }
        Ok(Vec::new())
    }
}

fn has_managed_blocks(config: &Path) -> bool {
    read_text(config, SIZE_LIMIT).ok().flatten().is_some_and(|text| strip_managed_blocks(&text) != text)
}

fn is_empty_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() == 0)
}

fn signer(store: &Store) -> Option<String> {
    signed_run(&outline(&store.read(CONFIG).ok()??)).map(str::to_owned)
}

fn read_backup(store: &Store) -> Result<Option<Backup>, Stop> {
    store.read_backup().map_err(|error| untouched(&store.path(BACKUP), error))
}

fn recover(store: &Store, backup: Option<&Backup>) -> Result<Recovery, Stop> {
    Recovery::find(store, backup).map_err(|error| untouched(&store.path(CONFIG), error))
}

fn untouched(path: &Path, cause: impl Display) -> Stop {
    Stop::Unusable(format!("Left \"{}\" untouched, because {cause}. Fix that and run again.", path.display()))
}

fn took_over(config: &Path) -> String {
    format!(
        "Took over \"{}\" and its backup from an earlier run that was interrupted or is still going. The \
         newest run owns the file, which can select only one gateway at a time.",
        config.display()
    )
}

fn removed_stale_blocks(config: &Path) -> String {
    format!("Removed stale managed provider blocks from \"{}\".", config.display())
}
