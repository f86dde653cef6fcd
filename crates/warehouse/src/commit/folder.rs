//! A stage on a local file system. Its owner keeps the folder locked; one that is not locked belongs to a finished or
//! dead transaction.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use skep_store::if_present;

use super::early_sync::EarlySync;
use super::lock::{Access, Lock, this_process};
use super::site::{RETRIES, Site};
use super::stage::{Stage, Staged};
use super::tidy::{self, Afterwards};
use crate::disk::{MANY_SYNCS, Operation, start_write_back, together};
use crate::error::{Context, Error, Result};

/// In the stage of whoever holds the site's turn, its name.
const TURN: &str = "turn";
/// Up to so many files of this size in all take little longer to sync than the intent does.
const FEW_FILES: usize = 16;
const FEW_BYTES: u64 = 1 << 20;

#[derive(Debug)]
pub(super) struct FolderStage {
    site: Site,
    /// Files are opened through this, as the path wavers while another process exchanges the root.
    folder: Lock,
    turn: Mutex<Option<Lock>>,
    released: AtomicBool,
    pub early_sync: EarlySync,
    /// It comes last, to be the last descriptor of the folder that is closed.
    farewell: Farewell,
}

/// Closes a removed folder on another thread. Its blocks are freed then, which may wait for the device to discard them.
#[derive(Debug, Default)]
struct Farewell(Option<File>);

impl Drop for Farewell {
    fn drop(&mut self) {
        if let Some(folder) = self.0.take() {
            let _ = std::thread::Builder::new().spawn(move || drop(folder));
        }
    }
}

impl Drop for FolderStage {
    fn drop(&mut self) {
        self.farewell.0 = self.folder.0.try_clone().ok();
    }
}

impl FolderStage {
    pub fn create(site: &Site, transaction: &str, afterwards: &Afterwards) -> Result<Self> {
        match Self::create_folder(site, &Stage::path_in(site, transaction), afterwards) {
            Ok(folder) => Ok(Self::new(site, folder, false)),
            Err(error) => {
                site.tidy_if_needed();
                let _ = tidy::vacate(site, afterwards.created);
                Err(error)
            }
        }
    }

    /// A guest removes nothing: the folder goes with all that is in it, and nothing can be added afterwards.
    pub fn visit(site: &Site, transaction: &str) -> Result<Self> {
        let path = Stage::path_in(site, transaction);
        let open = || File::open(&path).inspect_err(|_| std::thread::sleep(Duration::from_millis(1)));
        let folder = (0..RETRIES).find_map(|_| open().ok()).map_or_else(open, Ok);
        let Some(folder) = if_present(folder).context("open", &path)?.map(Lock) else {
            return Err(Error::NoStage { folder: site.root.clone() });
        };
        Ok(Self::new(site, folder, true))
    }

    fn new(site: &Site, folder: Lock, released: bool) -> Self {
        let (turn, early_sync, farewell) = Default::default();
        Self { site: site.clone(), folder, turn, released: released.into(), early_sync, farewell }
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

    pub fn open(&self, staged: Staged) -> Result<File> {
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::CLOEXEC;
        self.site.disk.run(Operation::Write, &self.site.root, || {
            let mut file = File::from(rustix::fs::openat(&self.folder.0, staged.name(), flags, Mode::from(0o666))?);
            file.seek(SeekFrom::End(0))?;
            Ok(file)
        })
    }

    pub fn scratch(&self, staged: Staged) -> Result<File> {
        let file = self.open(staged)?;
        let remove = || Ok(rustix::fs::unlinkat(&self.folder.0, staged.name(), AtFlags::empty())?);
        self.site.disk.run(Operation::Remove, &self.site.root, remove).map(|()| file)
    }

    pub fn link(&self, source: &Path, staged: Staged) -> Result<()> {
        let link = || Ok(rustix::fs::linkat(CWD, source, &self.folder.0, staged.name(), AtFlags::SYMLINK_FOLLOW)?);
        self.site.disk.run(Operation::Link, source, link)
    }

    pub fn adopt(&self, from: &Self, staged: Staged, adopted: Staged) -> Result<Staged> {
        from.early_sync.finish()?;
        let rename = || Ok(rustix::fs::renameat(&from.folder.0, staged.name(), &self.folder.0, adopted.name())?);
        if self.site.disk.run(Operation::Rename, &self.site.root, rename).is_err() {
            let (mut source, mut copy) = (from.open(staged)?, self.open(adopted)?);
            let rewound = source.rewind();
            rewound.and_then(|()| std::io::copy(&mut source, &mut copy)).context("write to", &self.site.root)?;
        }
        Ok(adopted)
    }

    pub fn sync(&self, files: &[Staged]) -> Result<()> {
        let Site { disk, root } = &self.site;
        if files.len() < MANY_SYNCS || !disk.sync_file_system(&self.folder.0, root)? {
            together(files, |&staged| disk.sync_file(&self.open_to_sync(staged)?, root))?;
        }
        self.early_sync.finish()
    }

    /// Sends files on their way to the device, and says whether they are so few that the wait will be short.
    pub fn start_sync(&self, files: &[Staged]) -> Result<bool> {
        if files.len() > FEW_FILES {
            return Ok(false);
        }
        let mut bytes = 0;
        for &staged in files {
            let file = self.open_to_sync(staged)?;
            start_write_back(&file);
            bytes += file.metadata().context("sync", &self.site.root)?.len();
        }
        Ok(bytes <= FEW_BYTES)
    }

    fn open_to_sync(&self, staged: Staged) -> Result<File> {
        let file = rustix::fs::openat(&self.folder.0, staged.name(), OFlags::CLOEXEC, Mode::empty());
        file.map(File::from).map_err(std::io::Error::from).context("sync", &self.site.root)
    }

    pub fn take_turn(&self, path: &Path) -> Result<()> {
        let Site { disk, root } = &self.site;
        let state = rustix::fs::openat(&self.folder.0, "..", OFlags::CLOEXEC, Mode::empty());
        let lock = Lock(state.map_err(std::io::Error::from).context("open", root)?.into());
        let holder = || {
            let (state, stages) = (self.site.state(), disk.names_in(&self.site.state()).unwrap_or_default());
            let live = |stage: &PathBuf| Lock::is_refused(stage, Access::Shared).unwrap_or(false);
            let mut stages = stages.iter().map(|name| state.join(name)).filter(live);
            stages.find_map(|stage| std::fs::read_to_string(stage.join(TURN)).ok()).unwrap_or("another load".into())
        };
        lock.take(Access::Exclusive, disk, root, holder)?;
        *self.turn.lock() = Some(lock);
        // The last holder may have died in its commit.
        let _settled = self.site.lock()?;
        disk.write(&path.join(TURN), this_process().as_bytes())
    }

    /// Gives the folder up for tidying.
    pub fn release(&self) {
        self.released.store(true, Ordering::Relaxed);
        let _ = self.folder.0.unlock();
    }

    pub fn abandon(&self) {
        if !self.released.swap(true, Ordering::Relaxed) {
            let _ = self.folder.0.unlock();
            let _ = self.site.tidy();
        }
        *self.turn.lock() = None;
    }
}
