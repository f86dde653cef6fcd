//! Removes what finished and dead transactions left in a site, as soon as no reader can want it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skep_store::{Entry, concurrently, is_remote};

use super::journal::COMMITTED;
use super::json::{self, AnyPath};
use super::lock::{Access, Lock};
use super::site::{LOCK, RETRIES, Site, WriteLock};
use super::stage::STAGE_PREFIX;
use crate::disk::Disk;
use crate::error::{Context, Error, Result};

pub(super) const AFTERWARDS: &str = "afterwards";
/// How the names of displaced files and folders begin, in a stage.
pub(super) const OLD_FILE: &str = "old-";
pub(super) const OLD_FOLDER: &str = "folder-";
const BULKY_ENTRIES: usize = 64;

/// What is left to do when a transaction has ended, kept in its stage for whoever tidies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Afterwards {
    /// How many levels of the root the transaction created. They go again if it does not commit.
    pub created: usize,
    /// Whether the root goes if it does.
    pub drops_root: bool,
    /// Other roots, whose readers may have listed files here.
    pub leases: Vec<AnyPath>,
    /// The files that LOAD DATA has moved, which keep their old names too until the commit is safe.
    pub moved: Vec<Moved>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Moved {
    path: AnyPath,
    /// Tells the file from one that has since taken its name.
    identity: (u64, u64, i64, i64),
}

impl Moved {
    pub fn new(path: &Path, found: &Entry) -> Self {
        Self { path: AnyPath(path.into()), identity: identity(found) }
    }

    fn is_present(&self, disk: &Disk) -> Result<bool> {
        disk.stores.tree().is(&self.path.0, |now| identity(now) == self.identity).context("inspect", &self.path.0)
    }

    pub fn check_all_present(files: &[Self], disk: &Disk) -> Result<()> {
        Self::for_each(files, |file| match file.is_present(disk)? {
            true => Ok(()),
            false => Err(Error::Conflict { what: format!("{} was changed or moved", file.path.0.display()) }),
        })
    }

    fn for_each(files: &[Self], work: impl Fn(&Self) -> Result<()> + Sync) -> Result<()> {
        match files.first() {
            Some(first) if is_remote(&first.path.0) => concurrently(files, work).map(drop),
            _ => files.iter().try_for_each(work),
        }
    }
}

fn identity(file: &Entry) -> (u64, u64, i64, i64) {
    file.stamp(|local| (local.mtime(), local.mtime_nsec()))
}

impl Afterwards {
    /// Says whether there was anything to save.
    pub(super) fn save(&self, site: &Site, stage: &Path) -> Result<bool> {
        if *self == Self::default() {
            return Ok(false);
        }
        json::write_json(site, &stage.join(AFTERWARDS), self).map(|()| true)
    }

    /// Whether a commit leaves more to do than to remove its stage.
    pub(super) fn outlasts_commit(&self) -> bool {
        self.drops_root || !self.moved.is_empty()
    }

    /// It is synced before the intent counts, so it can be torn only in a stage that did not commit.
    pub(super) fn load(stage: &Path) -> Self {
        let bytes = std::fs::read(stage.join(AFTERWARDS)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }
}

/// A stage whose transaction has ended.
struct Ended {
    path: PathBuf,
    committed: bool,
    afterwards: Afterwards,
}

fn ended_stages(site: &Site) -> Result<Vec<Ended>> {
    let mut ended = Vec::new();
    for name in site.disk.names_in(&site.state())? {
        let path = site.state().join(&name);
        if starts_with(&name, STAGE_PREFIX) && !Lock::is_refused(&path, Access::Shared)? {
            ended.push(Ended { committed: path.join(COMMITTED).exists(), afterwards: Afterwards::load(&path), path });
        }
    }
    Ok(ended)
}

/// A quick look, without the lock, at whether [`run`] may have work.
pub(super) fn is_needed(site: &Site) -> Result<bool> {
    Ok(site.state().exists() && (is_idle(site)? || !ended_stages(site)?.is_empty()))
}

fn is_idle(site: &Site) -> Result<bool> {
    Ok(site.disk.names_in(&site.state())?.iter().all(|name| name == LOCK))
}

/// Stages with so much in them that others should not have to wait for their removal. Their locks are ours.
#[derive(Default)]
#[must_use]
pub(super) struct Bulky(Vec<(PathBuf, Lock)>);

impl Bulky {
    /// Call this once the site's lock is released.
    pub fn remove(self, site: &Site) {
        let emptied = !self.0.is_empty() && self.0.into_iter().all(|(stage, _held)| empty_stage(site, &stage).is_ok());
        if emptied {
            let _ = site.tidy();
        }
    }
}

/// What cannot be removed now harms nobody, and the next visitor tries again. The lock may be void afterwards, unless
/// the caller has a live stage in the site.
pub(super) fn run(site: &Site, _lock: &WriteLock) -> Bulky {
    let mut bulky = Bulky::default();
    let _ = remove_ended(site, &mut bulky);
    bulky
}

fn remove_ended(site: &Site, bulky: &mut Bulky) -> Result<()> {
    let stages = ended_stages(site)?;
    let leased = is_leased(site, &stages)?;
    let mut levels = 0;
    for Ended { path, committed, afterwards } in stages {
        let names = site.disk.names_in(&path)?;
        if committed {
            remove_moved(site, &afterwards.moved)?;
            if leased && names.iter().any(|name| starts_with(name, OLD_FILE) || starts_with(name, OLD_FOLDER)) {
                continue;
            }
        }
        if names.len() > BULKY_ENTRIES {
            let Some(lock) = Lock::open(&path)? else { continue };
            if lock.try_take(Access::Exclusive, &path)? {
                bulky.0.push((path, lock));
            }
            continue;
        }
        empty_stage(site, &path)?;
        [AFTERWARDS, COMMITTED].iter().try_for_each(|note| site.disk.remove_file(&path.join(note)))?;
        // A guest may add a file until the folder is gone.
        for _ in (0..RETRIES).take_while(|_| path.exists()) {
            site.disk.remove_tree(&path)?;
        }
        levels = levels.max(if committed { afterwards.drops_root.into() } else { afterwards.created });
    }
    if !leased && is_idle(site)? {
        site.disk.remove_file(&site.state().join(LOCK))?;
        site.disk.remove_if_empty(&site.state())?;
        vacate(site, levels)?;
    }
    Ok(())
}

/// The notes stay, so that whoever finishes an interrupted removal still has them.
fn empty_stage(site: &Site, stage: &Path) -> Result<()> {
    let mut names = site.disk.names_in(stage)?;
    names.retain(|name| name != AFTERWARDS && name != COMMITTED);
    let remove = |name: &std::ffi::OsString| site.disk.remove_tree(&stage.join(name));
    // Each removal waits for the device where the file system discards the blocks that it frees.
    if names.len() > BULKY_ENTRIES && concurrently(&names, remove).is_ok() {
        return Ok(());
    }
    // This needs only one descriptor, where the threads may have run out of them.
    names.iter().try_for_each(remove)
}

/// Removes the root and the folders above it, `levels` in all, as far as they are empty.
pub(super) fn vacate(site: &Site, levels: usize) -> Result<()> {
    site.root.ancestors().take(levels).try_for_each(|folder| site.disk.remove_if_empty(folder))
}

/// Whether any reader may hold a list with displaced files in it. A lease stays on its folder wherever that moves.
fn is_leased(site: &Site, stages: &[Ended]) -> Result<bool> {
    let mut folders = vec![site.root.clone()];
    for stage in stages.iter().filter(|stage| stage.committed) {
        folders.extend(stage.afterwards.leases.iter().map(|root| root.0.clone()));
        let displaced = site.disk.names_in(&stage.path)?.into_iter().filter(|name| starts_with(name, OLD_FOLDER));
        folders.extend(displaced.map(|name| stage.path.join(name)));
    }
    for folder in folders.iter().filter(|folder| folder.is_dir()) {
        if Lock::is_refused(folder, Access::Exclusive)? {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn remove_moved(Site { disk, .. }: &Site, moved: &[Moved]) -> Result<()> {
    Moved::for_each(moved, |file| if file.is_present(disk)? { disk.remove_file(&file.path.0) } else { Ok(()) })
}

fn starts_with(name: &std::ffi::OsStr, prefix: &str) -> bool {
    name.as_encoded_bytes().starts_with(prefix.as_bytes())
}

/// Where a file with this inode would be if a commit has displaced it.
pub(crate) fn displaced_paths(site: &Site, inode: u64) -> Result<Vec<PathBuf>> {
    let stages = site.disk.names_in(&site.state())?.into_iter().filter(|name| starts_with(name, STAGE_PREFIX));
    Ok(stages.map(|stage| site.state().join(stage).join(format!("{OLD_FILE}{inode}"))).collect())
}
