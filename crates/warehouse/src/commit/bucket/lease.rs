//! Keeps the objects that a reader has listed readable.
//!
//! Old objects cannot wait under their names, where other engines would count their rows twice. So a commit that
//! knows of a reader first copies them to `_skep/old/`. A reader makes itself known by a shared lock on a file in its
//! warehouse, which costs no request and needs no right to write to the bucket. One with another warehouse is not
//! known, and fails if its files go.

use std::fs::{self, OpenOptions};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use skep_store::{Identity, ObjectInfo, concurrently};
use twox_hash::XxHash3_128;

use crate::commit::{Access, Lock, Site};
use crate::disk::leads_to;
use crate::error::{Context, Result};

const LEASES: &str = ".leases";
pub(super) const OLD: &str = "old";

/// A reader's hold on a site.
#[derive(Debug)]
pub(crate) struct Lease {
    site: Site,
    path: PathBuf,
    lock: Lock,
}

fn lease_path(site: &Site) -> Option<PathBuf> {
    let name = format!("{:032x}", XxHash3_128::oneshot(site.root.as_os_str().as_encoded_bytes()));
    Some(site.disk.warehouse.as_ref()?.join(LEASES).join(name))
}

/// Where a commit in the site at `root` keeps this version of the object at `path`.
pub(crate) fn copy_path(root: &Path, path: &Path, version: &ObjectInfo) -> PathBuf {
    // The scheme is left out, as it has two spellings.
    let name = format!("{}\n{}", path.iter().skip(1).collect::<PathBuf>().display(), version.tag);
    root.join(crate::commit::STATE).join(OLD).join(format!("{:032x}", XxHash3_128::oneshot(name.as_bytes())))
}

impl Lease {
    /// `None` if the warehouse does not exist or cannot be written.
    pub fn take(site: &Site) -> Option<Self> {
        let path = lease_path(site)?;
        for _ in 0..crate::commit::site::RETRIES {
            // The last reader removes both the folder and the file.
            let _ = fs::create_dir(path.parent()?);
            match OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&path).map(Lock) {
                Ok(lock) if lock.0.lock_shared().is_ok() && leads_to(&path, &lock.0) => {
                    return Some(Self { site: site.clone(), path, lock });
                }
                Err(_) if !site.disk.warehouse.as_ref()?.exists() => break,
                _ => {}
            }
        }
        None
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Self { site, path, lock } = self;
        let _ = lock.0.unlock();
        if lock.try_take(Access::Exclusive, path).unwrap_or(false) && leads_to(path, &lock.0) {
            let _ = fs::remove_file(&path).and_then(|()| fs::remove_dir(path.parent().unwrap_or(path)));
            // Only now, so that whoever marks the file later finds it gone.
            if lock.0.metadata().is_ok_and(|found| found.len() > 0) {
                super::tidy_if_needed(site);
            }
        }
    }
}

pub(super) fn is_leased(site: &Site) -> bool {
    lease_path(site).is_some_and(|path| Lock::is_refused(&path, Access::Exclusive).unwrap_or(false))
}

/// Tells the last reader to remove the copies, if its file can be written. False if that reader has ended.
pub(super) fn leave_copies_to_readers(site: &Site) -> bool {
    let Some(path) = lease_path(site) else { return false };
    let marked = OpenOptions::new().write(true).open(&path).and_then(|file| file.set_len(1).map(|()| file));
    is_leased(site) && marked.map_or_else(|error| error.kind() != ErrorKind::NotFound, |file| leads_to(&path, &file))
}

/// Copies objects that are about to go, if the site has a reader. A failure is that reader's, and not the commit's.
pub(super) fn keep_copies(site: &Site, objects: &[&(PathBuf, ObjectInfo)]) {
    if objects.is_empty() || !is_leased(site) {
        return;
    }
    leave_copies_to_readers(site);
    let keep = |(path, version): &(PathBuf, ObjectInfo)| -> Result<()> {
        let (identity, copy) = (Identity::Version(version.clone()), copy_path(&site.root, path, version));
        let upload = site.disk.stores.upload(path, &identity, &copy).context("copy", path)?;
        site.disk.object(&copy)?.complete(&upload).context("copy", path)
    };
    let _ = concurrently(objects, |object| Ok::<_, ()>(keep(object).is_ok()));
}
