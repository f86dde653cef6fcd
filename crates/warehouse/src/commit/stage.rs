//! A transaction's hidden folder in one site: `_skep/stage-ID/`.
//!
//! Staged files have bare numbers for names, so that no glob takes them for data. Their owner keeps the folder
//! locked; one that is not locked belongs to a finished or dead transaction.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use serde::{Deserialize, Serialize};

use super::lock::{Access, Lock, this_process};
use super::site::{RETRIES, Site};
use super::tidy::{self, Afterwards};
use crate::disk::{MANY_SYNCS, Operation, if_present, missing_folders, names_in};
use crate::error::{Context, Error, Result};
use crate::locked;

pub(super) const STAGE_PREFIX: &str = "stage-";
/// In the stage of whoever holds the site's turn, its name.
const TURN: &str = "turn";

/// A file or tree in a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Staged {
    /// The guest that wrote it, unless the stage's owner did.
    guest: Option<u64>,
    number: u64,
}

impl Staged {
    fn name(self) -> String {
        match self.guest {
            Some(guest) => format!("{guest:020}-{}", self.number),
            None => self.number.to_string(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Stage {
    pub site: Site,
    pub path: PathBuf,
    /// Files are opened through this, as `path` wavers while another process exchanges the root.
    folder: Lock,
    /// What sets this value's files apart, if another process owns the folder.
    pub guest: Option<u64>,
    next: AtomicU64,
    pub afterwards: Mutex<Afterwards>,
    turn: Mutex<Option<Lock>>,
    released: AtomicBool,
}

impl Stage {
    pub fn path_in(site: &Site, transaction: &str) -> PathBuf {
        site.state().join(format!("{STAGE_PREFIX}{transaction}"))
    }

    pub fn create(site: Site, transaction: &str) -> Result<Self> {
        let created = missing_folders(&site.root).len();
        let path = Self::path_in(&site, transaction);
        let afterwards = Afterwards { created, ..Afterwards::default() };
        match Self::create_folder(&site, &path, &afterwards) {
            Ok(folder) => {
                let (next, turn, released) = Default::default();
                Ok(Self { site, path, folder, guest: None, next, afterwards: Mutex::new(afterwards), turn, released })
            }
            Err(error) => {
                site.tidy_if_needed();
                let _ = tidy::vacate(&site, created);
                Err(error)
            }
        }
    }

    /// Enters the stage of a transaction that another process runs. A guest takes no lock and removes nothing.
    pub fn visit(site: Site, transaction: &str) -> Result<Self> {
        let path = Self::path_in(&site, transaction);
        let open = || File::open(&path).inspect_err(|_| std::thread::sleep(Duration::from_millis(1)));
        let folder = (0..RETRIES).find_map(|_| open().ok()).map_or_else(open, Ok);
        let Some(folder) = if_present(folder).context("open", &path)?.map(Lock) else {
            return Err(Error::NoStage { folder: site.root });
        };
        let (guest, (next, afterwards, turn)) = (Some(uuid::Uuid::new_v4().as_u64_pair().1), Default::default());
        Ok(Self { site, path, folder, guest, next, afterwards, turn, released: true.into() })
    }

    fn create_folder(site: &Site, path: &Path, afterwards: &Afterwards) -> Result<Lock> {
        let lock = site.lock()?;
        site.disk.create_folder(path)?;
        let folder = Lock(File::open(path).context("open", path)?);
        folder.0.lock().context("lock", path)?;
        afterwards.save(site, path)?;
        // Clear away what dead processes left, or a job that is always killed would fill the disk.
        let bulky = tidy::run(site, &lock);
        drop(lock);
        bulky.remove(site);
        Ok(folder)
    }

    /// A name that nothing in the stage has yet.
    pub fn allocate(&self) -> Staged {
        Staged { guest: self.guest, number: self.next.fetch_add(1, Ordering::Relaxed) }
    }

    /// Valid only while the site is locked.
    pub fn path_of(&self, staged: Staged) -> PathBuf {
        self.path.join(staged.name())
    }

    /// Opens a staged file to read it or add to it, creating it if need be.
    pub fn open(&self, staged: Staged) -> Result<File> {
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::CLOEXEC;
        self.site.disk.run(Operation::Write, &self.site.root, || {
            let mut file = File::from(rustix::fs::openat(&self.folder.0, staged.name(), flags, Mode::from(0o666))?);
            file.seek(SeekFrom::End(0))?;
            Ok(file)
        })
    }

    /// Stages a file that holds `bytes`.
    pub fn write(&self, bytes: &[u8]) -> Result<Staged> {
        let staged = self.allocate();
        self.open(staged)?.write_all(bytes).context("write to", &self.site.root).map(|()| staged)
    }

    /// Stages a copy of the file at `source`.
    pub fn copy(&self, source: &Path) -> Result<Staged> {
        let staged = self.allocate();
        self.site.disk.copy(source, &mut self.open(staged)?).map(|()| staged)
    }

    /// Stages the file at `source` as a hard link, or where the file system does not allow that, as a copy.
    pub fn link(&self, source: &Path) -> Result<Staged> {
        let staged = self.allocate();
        let link = || Ok(rustix::fs::linkat(CWD, source, &self.folder.0, staged.name(), AtFlags::SYMLINK_FOLLOW)?);
        self.site.disk.run(Operation::Link, source, link).map(|()| staged).or_else(|_| self.copy(source))
    }

    /// Takes over a file from another stage, which may be on another file system.
    pub fn adopt(&self, from: &Stage, staged: Staged) -> Result<Staged> {
        let adopted = self.allocate();
        let rename = || Ok(rustix::fs::renameat(&from.folder.0, staged.name(), &self.folder.0, adopted.name())?);
        if self.site.disk.run(Operation::Rename, &self.site.root, rename).is_err() {
            let (mut source, mut copy) = (from.open(staged)?, self.open(adopted)?);
            let rewound = source.rewind();
            rewound.and_then(|()| std::io::copy(&mut source, &mut copy)).context("write to", &self.site.root)?;
        }
        Ok(adopted)
    }

    pub fn remove(&self, staged: Staged) -> Result<()> {
        let remove = || Ok(rustix::fs::unlinkat(&self.folder.0, staged.name(), AtFlags::empty())?);
        self.site.disk.run(Operation::Remove, &self.site.root, remove)
    }

    /// Forces files to the device. This is the slow part of a commit, and is done before any lock is taken.
    pub fn sync(&self, files: &[Staged]) -> Result<()> {
        let Site { disk, root } = &self.site;
        if files.len() >= MANY_SYNCS && disk.sync_file_system(&self.folder.0, root)? {
            return Ok(());
        }
        files.iter().try_for_each(|staged| {
            let file = rustix::fs::openat(&self.folder.0, staged.name(), OFlags::CLOEXEC, Mode::empty());
            disk.sync_file(&file.map_err(std::io::Error::from).context("sync", root)?.into(), root)
        })
    }

    /// Waits until no other transaction on this site has called this and is still running.
    pub fn take_turn(&self) -> Result<()> {
        let Site { disk, root } = &self.site;
        let state = rustix::fs::openat(&self.folder.0, "..", OFlags::CLOEXEC, Mode::empty());
        let lock = Lock(state.map_err(std::io::Error::from).context("open", root)?.into());
        let holder = || {
            let (state, stages) = (self.site.state(), names_in(&self.site.state()).unwrap_or_default());
            let live = |stage: &PathBuf| Lock::is_refused(stage, Access::Shared).unwrap_or(false);
            let mut stages = stages.iter().map(|name| state.join(name)).filter(live);
            stages.find_map(|stage| std::fs::read_to_string(stage.join(TURN)).ok()).unwrap_or("another load".into())
        };
        lock.take(Access::Exclusive, disk, root, holder)?;
        *locked(&self.turn) = Some(lock);
        // The last holder may have died in its commit.
        let _settled = self.site.lock()?;
        disk.write(&self.path.join(TURN), this_process().as_bytes())
    }

    /// Gives the folder up for tidying.
    pub(super) fn release(&self) {
        self.released.store(true, Ordering::Relaxed);
        let _ = self.folder.0.unlock();
    }

    /// Removes the folder, unless it holds what readers or a recovery still need.
    pub fn abandon(&self) {
        if !self.released.swap(true, Ordering::Relaxed) {
            let _ = self.folder.0.unlock();
            let _ = self.site.tidy();
        }
        *locked(&self.turn) = None;
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.abandon();
    }
}
