//! The front door: the operations that statements are made of.

mod databases;
mod load;
mod mirror;
mod partitions;
mod tables;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use load::Transfer;
use parking_lot::Mutex;
pub use partitions::Discovery;
use skep_store::{Stores, is_remote};
pub use tables::MAX_COLUMNS;
pub(crate) use tables::check_table;

use crate::catalog::{self, Catalog, Durability, Records};
use crate::commit::{Decider, Site, Stage};
use crate::disk::{Disk, Observer, resolve};
use crate::error::{Error, Result};
use crate::model::{Table, TableName};

/// The catalog and its tables' files, as one session sees them. Clones share the session's temporary tables.
///
/// Any number of threads and processes may use one warehouse at once.
#[derive(Clone, Debug)]
pub struct Warehouse {
    session: Arc<Session>,
    disk: Disk,
}

#[derive(Debug)]
struct Session {
    root: PathBuf,
    catalog: Catalog,
    /// Where new databases and the default one's new tables go, if not into the root.
    home: Mutex<Option<PathBuf>>,
    /// The buckets that have been cleared up, and `None` for the local disks.
    swept: Mutex<BTreeSet<Option<OsString>>>,
    pending_mark: Mutex<Option<(String, String)>>,
    temporary_tables: Mutex<BTreeMap<TableName, Table>>,
    /// Holds the temporary tables' folders. Like any stage, it is removed with its owner or by the next process.
    scratch: Mutex<Option<Stage>>,
}

impl Warehouse {
    /// Names a warehouse. Nothing is opened or created until it is needed.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        if is_remote(path.as_ref()) {
            return Err(Error::Unsupported {
                what: "a catalog in a bucket".into(),
                help: "name a local folder, and SET hive.metastore.warehouse.dir=s3://BUCKET/FOLDER for the tables"
                    .into(),
            });
        }
        let root = resolve(path.as_ref())?;
        let (home, swept, pending_mark, temporary_tables, scratch) = Default::default();
        let (catalog, disk) = (Catalog::new(&root), Disk { warehouse: Some(root.as_path().into()), ..Disk::default() });
        let session = Session { root, catalog, home, swept, pending_mark, temporary_tables, scratch };
        Ok(Self { session: Arc::new(session), disk })
    }

    /// Tells `observer` of waits for other processes, and of each change on disk.
    #[must_use]
    pub fn with_observer(self, observer: Arc<dyn Observer>) -> Self {
        Self { disk: Disk { observer: Some(observer), ..self.disk }, ..self }
    }

    /// The way to the tables' files.
    pub fn stores(&self) -> &Stores {
        &self.disk.stores
    }

    /// The warehouse's folder.
    pub fn root(&self) -> &Path {
        &self.session.root
    }

    /// Makes `folder` stand for the warehouse's own as the place of new databases, and of the default one's new tables.
    pub fn set_home(&self, folder: Option<PathBuf>) {
        *self.session.home.lock() = folder;
    }

    fn home(&self) -> PathBuf {
        self.session.home.lock().clone().unwrap_or_else(|| self.root().into())
    }

    /// The last value recorded under `key`.
    pub fn mark(&self, key: &str) -> Result<Option<String>> {
        self.catalog().read(|records| records.mark(key))
    }

    /// Records a mark now, or with `None` removes it.
    pub fn set_mark(&self, key: &str, value: Option<&str>) -> Result<()> {
        self.catalog().write(&self.disk, Durability::Soon, |records| records.set_mark(key, value))
    }

    /// Records a mark atomically with this session's next change (a commit, a load, any DDL). `None` withdraws it.
    pub fn mark_next_change(&self, mark: Option<(String, String)>) {
        *self.session.pending_mark.lock() = mark;
    }

    pub(crate) fn has_pending_mark(&self) -> bool {
        self.session.pending_mark.lock().is_some()
    }

    pub(crate) fn disk(&self) -> &Disk {
        &self.disk
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.session.catalog
    }

    /// How an intent in a bucket names this catalog.
    pub(crate) fn decider(&self) -> Result<Decider> {
        let create = |records: &Records<'_>| match records.mark(catalog::ID)? {
            Some(id) => Ok(id),
            None => {
                let id = uuid::Uuid::new_v4().simple().to_string();
                records.set_mark(catalog::ID, Some(&id)).map(|()| id)
            }
        };
        let id =
            self.mark(catalog::ID)?.map_or_else(|| self.catalog().write(&self.disk, Durability::Now, create), Ok)?;
        Ok(Decider { folder: self.root().into(), id })
    }

    /// Makes a statement's change to the catalog, together with the pending mark.
    pub(crate) fn change(&self, durability: Durability, edit: impl FnOnce(&Records<'_>) -> Result<()>) -> Result<()> {
        let mut mark = self.session.pending_mark.lock();
        self.catalog().write(&self.disk, durability, |records| {
            edit(records)?;
            mark.iter().try_for_each(|(key, value)| records.set_mark(key, Some(value)))
        })?;
        *mark = None;
        Ok(())
    }

    /// Clears up after dead processes, once a session, even in local folders that no table leads to any more.
    ///
    /// A failure is left for later: whoever needs such a folder settles it then, or gets the error.
    pub(crate) fn sweep_once(&self) {
        self.sweep(None);
    }

    /// The same, and also in the bucket of a path that is about to be used. The settings may not be meant for any other
    /// bucket, and so might lead to a host that nobody named.
    pub(crate) fn sweep_for(&self, path: &Path) {
        self.sweep_once();
        self.sweep(bucket_of(path));
    }

    fn sweep(&self, bucket: Option<&OsStr>) {
        let is_first = self.session.swept.lock().insert(bucket.map(OsStr::to_owned));
        if !is_first || !self.catalog().is_writable() {
            return;
        }
        let mut stages = self.catalog().read(|records| records.stages()).unwrap_or_default();
        stages.retain(|(_, root)| bucket_of(root) == bucket);
        for (transaction, root) in &stages {
            Site { root: root.clone(), disk: self.disk.clone() }.tidy_after(transaction);
        }
        self.forget_stages(&stages);
    }

    /// Strikes from the catalog those of these transactions' stages that are gone.
    pub(crate) fn forget_stages(&self, stages: &[(String, PathBuf)]) {
        let is_gone = |(transaction, root): &&(String, PathBuf)| {
            Site { root: root.clone(), disk: Disk::unobserved(self.stores()) }.is_clear_of(transaction)
        };
        let gone: Vec<_> = stages.iter().filter(is_gone).collect();
        if !gone.is_empty() {
            let _ = self.catalog().write(&self.disk, Durability::Soon, |records| {
                gone.iter().try_for_each(|(transaction, root)| records.forget_stage(transaction, root))
            });
        }
    }
}

fn bucket_of(path: &Path) -> Option<&OsStr> {
    path.iter().nth(1).filter(|_| is_remote(path))
}
