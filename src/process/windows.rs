//! Job Objects, which Windows kills when their last handle closes: on request, or because the host died.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use parking_lot::Mutex;
use win32job::{ExtendedLimitInfo, Job};

use super::mark::Reach;
use super::{Manner, Mark};

const CREATE_NO_WINDOW: u32 = 0x0800_0000;
const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;

pub struct Group {
    job: Mutex<Option<Job>>,
}

impl Group {
    /// A job holds every descendant and files delete themselves, so only the other systems need the arguments.
    pub fn new(_mark: &Mark, _reach: Reach, _grace: Duration, _litter: &[PathBuf]) -> io::Result<Self> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        Ok(Self { job: Some(job).into() })
    }

    /// Commands are in Codex's job, and no mark can be read.
    pub fn sweep(_mark: &Mark) -> io::Result<()> {
        Ok(())
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let mut child = command.creation_flags(CREATE_NO_WINDOW).spawn()?;
        // Codex starts nothing before it has read stdin, so no descendant can miss the job.
        if let Some(job) = self.job.lock().as_ref()
            && let Err(error) = job.assign_process(child.as_raw_handle() as isize)
            // A process that has already exited cannot join.
            && !matches!(child.try_wait(), Ok(Some(_)))
        {
            let _ = child.kill();
            return Err(error.into());
        }
        Ok(child)
    }

    pub fn may_have_placeholders(&self) -> bool {
        false
    }

    /// A job ends as a whole.
    pub fn set_manner(&self, _manner: Manner) {}

    /// A process without a console cannot be signalled, so there is no gentle way.
    pub fn stop(&self) {
        self.kill();
    }

    pub fn kill(&self) {
        self.job.lock().take();
    }

    pub fn finish(&self) {
        self.kill();
    }
}

/// Only the Linux sandbox has placeholders.
pub fn reserve_places(_mark: &Mark) -> io::Result<()> {
    Ok(())
}

pub fn begin_tool(_mark: &Mark) {}

pub fn end_tool(_mark: &Mark) {}

pub fn release_places(_mark: &Mark) -> bool {
    true
}

/// The file inherits the access list of its folder, which is in the user's profile.
pub fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).custom_flags(FILE_FLAG_DELETE_ON_CLOSE).open(path)
}
