//! A table's files at one moment, which stay readable whatever other processes then do to the table.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use skep_store::Stores;

use crate::commit::{Lease, Lock, STATE, Site, displaced_paths};
use crate::disk::{Disk, if_present, names_in};
use crate::error::{Error, Result};
use crate::listing::{DataFile, data_files, partition_folders};
use crate::locked;
use crate::model::{Partition, Table, TableName};
use crate::update::site_of;
use crate::warehouse::Warehouse;

/// The data files of a table at one moment. They can be opened for as long as this lives.
#[derive(Debug)]
pub struct Snapshot {
    pub(crate) listing: Arc<Listing>,
    site: Site,
    /// `None` where another process holds it.
    lease: Option<Lease>,
    /// The sites of partitions that lie outside the table's folder. The table's lease covers them.
    elsewhere: Vec<Site>,
    /// Where files were last found by a search.
    found: Mutex<HashMap<u64, PathBuf>>,
}

/// A [`Snapshot`] on its way to another process. It holds no secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SharedSnapshot {
    listing: Listing,
    root: PathBuf,
}

impl SharedSnapshot {
    /// The same partitions and files, which can be opened for as long as the original lives. It needs no catalog.
    pub fn into_snapshot(self, stores: &Stores) -> Snapshot {
        let site = Site { root: self.root, disk: Disk::unobserved(stores) };
        Snapshot { listing: Arc::new(self.listing), site, lease: None, elsewhere: Vec::new(), found: Mutex::default() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub table: TableName,
    pub partitions: Vec<Partition>,
    pub files: Vec<DataFile>,
}

/// A file can move on while it is searched for, but only once for each commit.
const SEARCHES: usize = 20;

impl Warehouse {
    /// Lists a table's data files. `keep` gets all partitions at once and says which to list; it is not called for a
    /// table without partition columns, whose snapshot has one partition with no values.
    pub fn snapshot<E: From<Error>>(
        &self,
        table: &Table,
        mut keep: impl FnMut(&[Partition]) -> Result<Vec<bool>, E>,
    ) -> Result<Snapshot, E> {
        self.sweep_once();
        self.list(table, &mut || {
            let now = if table.temporary {
                None
            } else {
                Some(self.catalog().read(|records| records.existing_table(&table.name))?)
            };
            if now.is_some_and(|now| now.location != table.location) {
                return Err(Error::Conflict { what: format!("table `{}` was moved", table.name) }.into());
            }
            kept(table, self.partitions(table)?, &mut keep)
        })
    }

    /// The same for a folder that the catalog does not know: `table` describes it, and its partitions are the
    /// `key=value` folders found under `table.location`.
    pub fn snapshot_folder<E: From<Error>>(
        &self,
        table: &Table,
        mut keep: impl FnMut(&[Partition]) -> Result<Vec<bool>, E>,
    ) -> Result<Snapshot, E> {
        self.list(table, &mut || kept(table, partition_folders(table)?, &mut keep))
    }

    fn list<E: From<Error>>(
        &self,
        table: &Table,
        choose: &mut dyn FnMut() -> Result<Vec<Partition>, E>,
    ) -> Result<Snapshot, E> {
        let site = Site::new(&table.location, self.disk())?;
        let (listed, lease) = site.read(|| Ok::<_, E>(list_files(table, choose()?, &site)?))?;
        let (listing, elsewhere) = listed?;
        Ok(Snapshot { listing: Arc::new(listing), site, lease: Some(lease), elsewhere, found: Mutex::default() })
    }
}

fn kept<E>(
    table: &Table,
    all: Vec<Partition>,
    keep: impl FnOnce(&[Partition]) -> Result<Vec<bool>, E>,
) -> Result<Vec<Partition>, E> {
    if table.partition_columns.is_empty() {
        return Ok(vec![table.partition(Vec::new())]);
    }
    let mask = keep(&all)?;
    Ok(all.into_iter().zip(mask).filter_map(|(partition, keep)| keep.then_some(partition)).collect())
}

fn list_files(table: &Table, partitions: Vec<Partition>, home: &Site) -> Result<(Listing, Vec<Site>)> {
    let mut by_site = BTreeMap::<_, Vec<_>>::new();
    for (index, partition) in partitions.iter().enumerate() {
        by_site.entry(site_of(table, partition).0).or_default().push(index);
    }
    let (mut files, mut elsewhere) = (Vec::new(), Vec::new());
    for (root, indices) in by_site {
        let list = || {
            let mut files = Vec::new();
            indices.iter().try_for_each(|&index| data_files(&partitions[index].location, index, &mut files))?;
            Ok::<_, Error>(files)
        };
        let site = if root == table.location { home.clone() } else { Site::new(root, &home.disk)? };
        if site.root == home.root {
            files.extend(list()?);
        } else {
            files.extend(site.read(list)?.0?);
            elsewhere.push(site);
        }
    }
    files.sort_by_key(|file| file.partition);
    Ok((Listing { table: table.name.clone(), partitions, files }, elsewhere))
}

impl Snapshot {
    /// The partitions that were kept.
    pub fn partitions(&self) -> &[Partition] {
        &self.listing.partitions
    }

    /// Their files, by partition and then by name.
    pub fn files(&self) -> &[DataFile] {
        &self.listing.files
    }

    /// Describes these of its files, by their indexes, to another process. Keep it until that has finished reading.
    pub fn share(&self, indexes: impl IntoIterator<Item = usize>) -> SharedSnapshot {
        let mut files: Vec<_> = indexes.into_iter().map(|index| self.files()[index].clone()).collect();
        let mut partitions = Vec::new();
        for neighbours in files.chunk_by_mut(|one, next| one.partition == next.partition) {
            partitions.push(self.partitions()[neighbours[0].partition].clone());
            neighbours.iter_mut().for_each(|file| file.partition = partitions.len() - 1);
        }
        let listing = Listing { table: self.listing.table.clone(), partitions, files };
        SharedSnapshot { listing, root: self.site.root.clone() }
    }

    /// Opens a file, even if another process has since overwritten or dropped it.
    pub fn open(&self, file: &DataFile) -> io::Result<File> {
        if let Some(open) = open_if_same(&file.path, file)? {
            return Ok(open);
        }
        for _ in 0..SEARCHES {
            if let Some(open) = self.search(file).map_err(io::Error::other)? {
                return Ok(open);
            }
        }
        // Another program has replaced it, or the file system's inodes do not last.
        File::open(&file.path)
    }

    /// Keeps commits out of a site. Only the original may finish an interrupted one, which takes the catalog.
    fn settle(&self, site: &Site) -> Result<Option<Lock>> {
        if self.lease.is_some() { site.share() } else { site.share_as_it_is() }
    }

    fn search(&self, file: &DataFile) -> Result<Option<File>> {
        let open = |path: &Path| open_if_same(path, file).ok().flatten();
        // The commit may have been that of any table whose folder holds this file.
        let roots = file.path.ancestors().skip(1).chain(self.site.root.ancestors());
        for root in roots.filter(|root| root.join(STATE).exists()) {
            let site = Site { root: root.into(), disk: self.site.disk.clone() };
            let _settled = self.settle(&site)?;
            // The commit may also have been undone.
            if let Some(open) =
                open(&file.path).or(displaced_paths(&site, file.inode)?.iter().find_map(|path| open(path)))
            {
                return Ok(Some(open));
            }
        }
        let mut found = locked(&self.found);
        if let Some(open) = found.get(&file.inode).and_then(|path| open(path)) {
            return Ok(Some(open));
        }
        let _settled = self.settle(&self.site)?;
        found.clear();
        index(&self.site.root, &mut found);
        Ok(found.get(&file.inode).and_then(|path| open(path)))
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        self.lease = None;
        self.elsewhere.iter().for_each(Site::tidy_if_needed);
    }
}

fn open_if_same(path: &Path, file: &DataFile) -> io::Result<Option<File>> {
    let open = if_present(File::open(path))?;
    Ok(open.filter(|open| open.metadata().is_ok_and(|found| found.ino() == file.inode)))
}

/// Notes every file below `path` by its inode: a renamed partition's files are found this way.
fn index(path: &Path, found: &mut HashMap<u64, PathBuf>) {
    match fs::metadata(path) {
        Ok(folder) if folder.is_dir() && found.insert(folder.ino(), path.into()).is_none() => {
            names_in(path).unwrap_or_default().iter().for_each(|name| index(&path.join(name), found));
        }
        Ok(file) => drop(found.insert(file.ino(), path.into())),
        Err(_) => {}
    }
}
