//! What a commit in a bucket does, written down so that any process can finish it.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skep_store::{ObjectInfo, Upload, concurrently};

use super::claim::Claim;
use super::lease;
use super::site::lock_path;
use crate::catalog::{self, Catalog};
use crate::commit::json::{parse_versioned, to_json};
use crate::commit::tidy::remove_moved;
use crate::commit::{Moved, Site, Stage};
use crate::error::{Context, Error, Result};

pub(super) const VERSION: u32 = 1;
const INTENT: &str = "intent";
/// How many objects are changed before the lock is looked at again.
const STEP: usize = 1000;

/// What a site's lock says while a commit is under way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pledge {
    pub transaction: String,
    /// `None` once it is certain that the commit happens. Until then, nothing has been touched.
    pub decider: Option<Decider>,
    /// Whether the site's files are as they should be, and only sources of LOAD DATA are left to delete.
    #[serde(default)]
    pub is_whole: bool,
}

/// The catalog whose commit decides.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Decider {
    pub folder: PathBuf,
    /// Tells it from one at the same path on another machine.
    pub id: String,
}

/// The steps, in their order.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Intent {
    pub version: u32,
    pub complete: Vec<Upload>,
    /// The objects that those uploads replace.
    pub replaced: Vec<(PathBuf, ObjectInfo)>,
    /// The folders that must exist without a file.
    pub mark: Vec<PathBuf>,
    pub delete: Vec<(PathBuf, ObjectInfo)>,
    pub unmark: Vec<PathBuf>,
    /// The sources of LOAD DATA.
    pub moved: Vec<Moved>,
}

impl Intent {
    fn path(site: &Site, transaction: &str) -> PathBuf {
        Stage::path_in(site, transaction).join(INTENT)
    }

    pub fn save(&self, site: &Site, transaction: &str) -> Result<()> {
        let path = Self::path(site, transaction);
        site.disk.object(&path)?.put(to_json(self, &path)?).context("write", &path)
    }

    /// Takes the steps of a commit that has been decided. Each may have been taken before, if this `is_late`.
    pub fn carry_out(&self, site: &Site, lock: &Claim, pledge: &Pledge, is_late: bool) -> Result<()> {
        let (disk, stores) = (&site.disk, &site.disk.stores);
        if pledge.decider.is_some() {
            lock.point_to(Some(Pledge { decider: None, ..pledge.clone() }))?;
        }
        lease::keep_copies(site, &self.replaced.iter().chain(&self.delete).collect::<Vec<_>>());
        let replaced: HashMap<_, _> = self.replaced.iter().map(|(path, version)| (path, version)).collect();
        concurrently(&self.complete, |upload| {
            lock.confirm().and_then(|()| complete(site, upload, replaced.get(&upload.path).copied()))
        })?;
        concurrently(&self.mark, |folder| disk.object(folder)?.mark_folder().context("create", folder))?;
        for old in self.delete.chunks(STEP) {
            // Since a crash, another engine may have given one of these names to a new file.
            let is_old = |(path, version): &(PathBuf, ObjectInfo)| {
                let is_old =
                    !is_late || disk.object(path)?.inspect().context("inspect", path)?.as_ref() == Some(version);
                Ok::<_, Error>(is_old.then(|| path.clone()))
            };
            let paths: Vec<_> = concurrently(old, is_old)?.into_iter().flatten().collect();
            lock.confirm()?;
            stores.delete_objects(&paths).context("remove old files from", &site.root)?;
        }
        stores.unmark_folders(&self.unmark).context("remove folders from", &site.root)?;
        remove_moved(site, &self.moved)
            .inspect_err(|_| drop(lock.point_to(Some(Pledge { decider: None, is_whole: true, ..pledge.clone() }))))
    }
}

fn complete(site: &Site, upload: &Upload, old: Option<&ObjectInfo>) -> Result<()> {
    match site.disk.object(&upload.path)?.complete_over(upload, old) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let reason = format!(
                "the upload of {} has been aborted, perhaps by a lifecycle rule\n\
                 help: delete that lock, and write the statement's partitions again",
                upload.path.display()
            );
            Err(Error::Unrecoverable { intent: lock_path(site), reason })
        }
        other => other.context("publish", &upload.path),
    }
}

impl Pledge {
    /// The catalog that decides, if it is at hand: where it was, or as this process's own, which may have been moved.
    fn catalog(site: &Site, Decider { folder, id }: &Decider) -> Result<Option<Catalog>> {
        for catalog in [Some(folder.as_path()), site.disk.warehouse.as_deref()].into_iter().flatten().map(Catalog::new)
        {
            if catalog.read(|records| records.mark(catalog::ID))?.as_ref() == Some(id) {
                return Ok(Some(catalog));
            }
        }
        Ok(None)
    }

    /// Whether the commit is known to have happened.
    pub fn is_binding(&self, site: &Site) -> Result<bool> {
        let Some(decider) = &self.decider else { return Ok(true) };
        let catalog = Self::catalog(site, decider)?;
        catalog.map_or(Ok(false), |catalog| catalog.read(|records| records.has_committed(&self.transaction)))
    }

    /// Fails if [`recover`] would need a catalog that is not at hand.
    pub fn check_decidable(&self, site: &Site) -> Result<()> {
        let (Some(decider), path) = (&self.decider, Intent::path(site, &self.transaction)) else { return Ok(()) };
        if Self::catalog(site, decider)?.is_none()
            && site.disk.object(&path)?.inspect().context("read", &path)?.is_some()
        {
            return Err(undecided(site, &decider.folder));
        }
        Ok(())
    }

    /// Whether the commit has happened. If not, it no longer can.
    fn decide(&self, site: &Site) -> Result<bool> {
        let Some(decider) = &self.decider else { return Ok(true) };
        let catalog = Self::catalog(site, decider)?.ok_or_else(|| undecided(site, &decider.folder))?;
        catalog
            .write(&site.disk, catalog::Durability::Now, |records| records.revoke_unless_committed(&self.transaction))
    }
}

fn undecided(site: &Site, warehouse: &Path) -> Error {
    let reason = format!(
        "only the warehouse {} of the machine that ran it knows whether it happened\n\
         help: read the table once with that warehouse; if it is gone, delete the lock to drop the write",
        warehouse.display()
    );
    Error::Unrecoverable { intent: lock_path(site), reason }
}

/// Finishes the commit that the lock points to if it was decided, and drops it if not.
pub(super) fn recover(site: &Site, lock: &Claim, pledge: &Pledge) -> Result<()> {
    let path = Intent::path(site, &pledge.transaction);
    // A stage is removed only after its commit was settled.
    if let Some((bytes, _)) = site.disk.object(&path)?.fetch().context("read", &path)?
        && pledge.decide(site)?
    {
        parse_versioned::<Intent>(&bytes, &path, VERSION)?.carry_out(site, lock, pledge, true)?;
    }
    lock.point_to(None)
}
