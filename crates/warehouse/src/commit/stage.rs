//! A transaction's hidden folder in one site, `_skep/stage-ID/`, and the files that wait there for its commit.
//!
//! Staged files have bare numbers for names, so that no glob takes them for data.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_store::{Identity, is_remote};

use super::bucket::BucketStage;
use super::folder::FolderStage;
use super::site::Site;
use super::tidy::Afterwards;
use crate::disk::missing_folders;
use crate::error::{Context, Result};

pub(super) const STAGE_PREFIX: &str = "stage-";

/// A file or tree in a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Staged {
    /// The guest that wrote it, unless the stage's owner did.
    guest: Option<u64>,
    number: u64,
}

impl Staged {
    pub fn name(self) -> String {
        match self.guest {
            Some(guest) => format!("{guest:020}-{:05}", self.number),
            None => format!("{:05}", self.number),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Stage {
    pub site: Site,
    pub transaction: String,
    pub path: PathBuf,
    /// What sets this value's files apart, if another process owns the stage.
    pub guest: Option<u64>,
    pub afterwards: Mutex<Afterwards>,
    next: AtomicU64,
    /// The files that the commit has yet to sync.
    unsynced: Mutex<Vec<Staged>>,
    pub(super) kind: Kind,
}

#[derive(Debug)]
pub(super) enum Kind {
    Folder(FolderStage),
    Bucket(Box<BucketStage>),
}

impl Stage {
    pub fn path_in(site: &Site, transaction: &str) -> PathBuf {
        site.state().join(format!("{STAGE_PREFIX}{transaction}"))
    }

    pub fn create(site: Site, transaction: &str) -> Result<Self> {
        let mut afterwards = Afterwards::default();
        let kind = if is_remote(&site.root) {
            Kind::Bucket(BucketStage::create(&site, transaction)?.into())
        } else {
            afterwards.created = missing_folders(&site.root).len();
            Kind::Folder(FolderStage::create(&site, transaction, &afterwards)?)
        };
        Ok(Self::new(site, transaction, None, afterwards, kind))
    }

    /// Enters the stage of a transaction that another process runs. A guest takes no lock.
    pub fn visit(site: Site, transaction: &str) -> Result<Self> {
        let kind = match is_remote(&site.root) {
            true => Kind::Bucket(BucketStage::visit(&site, transaction)?.into()),
            false => Kind::Folder(FolderStage::visit(&site, transaction)?),
        };
        let guest = uuid::Uuid::new_v4().as_u64_pair().1;
        Ok(Self::new(site, transaction, Some(guest), Afterwards::default(), kind))
    }

    fn new(site: Site, transaction: &str, guest: Option<u64>, afterwards: Afterwards, kind: Kind) -> Self {
        let (path, afterwards) = (Self::path_in(&site, transaction), Mutex::new(afterwards));
        let (next, unsynced) = Default::default();
        Self { site, transaction: transaction.into(), path, guest, afterwards, next, unsynced, kind }
    }

    pub fn bucket(&self) -> Option<&BucketStage> {
        match &self.kind {
            Kind::Folder(_) => None,
            Kind::Bucket(bucket) => Some(bucket),
        }
    }

    /// A name that nothing in the stage has yet.
    pub fn allocate(&self) -> Staged {
        Staged { guest: self.guest, number: self.next.fetch_add(1, Ordering::Relaxed) }
    }

    /// In a local site, valid only while that is locked.
    pub fn path_of(&self, staged: Staged) -> PathBuf {
        self.path.join(staged.name())
    }

    /// Opens a staged file to read it or add to it, creating it if need be.
    pub fn open(&self, staged: Staged) -> Result<File> {
        match &self.kind {
            Kind::Folder(folder) => folder.open(staged),
            Kind::Bucket(bucket) => bucket.open(staged),
        }
    }

    /// A local file without a name, which is gone when the process is.
    pub fn scratch(&self) -> Result<File> {
        match &self.kind {
            Kind::Folder(folder) => folder.scratch(self.allocate()),
            Kind::Bucket(_) => tempfile::tempfile().context("write to", &std::env::temp_dir()),
        }
    }

    /// Stages a file that holds `bytes`.
    pub fn write(&self, bytes: &[u8]) -> Result<Staged> {
        let staged = self.allocate();
        self.open(staged)?.write_all(bytes).context("write to", &self.site.root).map(|()| staged)
    }

    /// Stages a copy of the file that was seen at `source`.
    pub fn copy(&self, source: &Path, identity: Identity) -> Result<Staged> {
        let staged = self.allocate();
        match &self.kind {
            Kind::Folder(folder) => self.site.disk.copy(source, &identity, &mut folder.open(staged)?)?,
            Kind::Bucket(bucket) => bucket.add_file(staged, source, identity),
        }
        Ok(staged)
    }

    /// The same, but as a hard link if both are on a file system that allows that.
    pub fn link(&self, source: &Path, identity: Identity) -> Result<Staged> {
        let staged = self.allocate();
        match &self.kind {
            Kind::Folder(folder) if !is_remote(source) && folder.link(source, staged).is_ok() => Ok(staged),
            _ => self.copy(source, identity),
        }
    }

    /// Takes over a file from another stage, which may be on another file system or store.
    pub fn adopt(&self, from: &Stage, staged: Staged) -> Result<Staged> {
        match (&self.kind, &from.kind) {
            (Kind::Folder(folder), Kind::Folder(other)) => folder.adopt(other, staged, self.allocate()),
            (_, Kind::Bucket(other)) => other.reveal(staged).and_then(|(path, identity)| self.copy(&path, identity)),
            (Kind::Bucket(_), Kind::Folder(other)) => {
                let inode = other.open(staged)?.metadata().context("inspect", &from.path)?.ino();
                self.copy(&from.path_of(staged), Identity::Inode(inode))
            }
        }
    }

    /// Makes files durable. This is the slow part of a commit, and is done before any lock is taken.
    pub fn sync(&self, files: &[Staged]) -> Result<()> {
        match &self.kind {
            Kind::Folder(folder) => folder.sync(files),
            Kind::Bucket(bucket) => bucket.sync(files),
        }
    }

    /// Like [`sync`](Self::sync), but a few small files are left for the commit to sync together with its folders.
    pub fn sync_for_commit(&self, files: Vec<Staged>) -> Result<()> {
        match &self.kind {
            Kind::Folder(folder) if folder.start_sync(&files)? => {
                *self.unsynced.lock() = files;
                folder.early_sync.finish()
            }
            _ => self.sync(&files),
        }
    }

    /// Starts to sync a local file that is still growing, so that the commit has little left to wait for.
    pub fn sync_early(&self, file: File) {
        if let Kind::Folder(folder) = &self.kind {
            folder.early_sync.start(&self.site, file);
        }
    }

    /// What must be on the device before a commit's first step: the files that are not yet, `_skep/`, and the folders
    /// that lead to it. The site must be locked.
    pub(super) fn foundation(&self) -> BTreeSet<PathBuf> {
        let above = self.site.root.ancestors().take(self.afterwards.lock().created + 1).map(Path::to_owned);
        let files = std::mem::take(&mut *self.unsynced.lock()).into_iter().map(|staged| self.path_of(staged));
        above.chain(files).chain([self.site.state()]).collect()
    }

    /// Waits until no other transaction on this site has called this and is still running.
    pub fn take_turn(&self) -> Result<()> {
        match &self.kind {
            Kind::Folder(folder) => folder.take_turn(&self.path),
            Kind::Bucket(bucket) => bucket.take_turn(),
        }
    }

    /// Removes the stage, unless it holds what readers or a recovery still need.
    pub fn abandon(&self) {
        match &self.kind {
            Kind::Folder(folder) => folder.abandon(),
            Kind::Bucket(bucket) => bucket.abandon(&self.transaction),
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.abandon();
    }
}
