//! A table's files at one moment, which stay readable whatever other processes then do to the table.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_store::{Identity, Object, ObjectInfo, OpenFile, Stores, Tree, concurrently, if_present, is_remote};

use crate::commit::{Lease, Lock, STATE, Site, copy_path, displaced_paths};
use crate::disk::Disk;
use crate::error::{Context, Error, Result};
use crate::listing::{DataFile, data_files, partition_folders};
use crate::model::{Partition, Table, TableName};
use crate::update::site_of;
use crate::warehouse::Warehouse;

/// The data files of a table at one moment. They can be opened for as long as this lives.
#[derive(Debug)]
pub struct Snapshot {
    pub(crate) listing: Arc<Listing>,
    site: Site,
    /// The table's comes first. There are none where another process holds them.
    leases: Mutex<Vec<Lease>>,
    /// The local sites of partitions that lie outside the table's folder, which have no lease of their own.
    elsewhere: Vec<Site>,
    /// Where files were last found by a search.
    found: Mutex<HashMap<u64, PathBuf>>,
    ahead: Mutex<Ahead>,
    /// The snapshot that this is a part of, whose leases keep its files.
    whole: Option<Arc<Snapshot>>,
}

/// The small objects that are being fetched before their turn.
#[derive(Debug, Default)]
struct Ahead {
    /// By their place in the listing.
    files: BTreeMap<usize, OpenFile>,
    /// The places up to which files have been asked for, and fetched.
    asked: usize,
    fetched: usize,
    streak: usize,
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
        Snapshot::new(self.listing, Site { root: self.root, disk: Disk::unobserved(stores) }, Holds::default())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub table: TableName,
    pub partitions: Vec<Partition>,
    pub files: Vec<DataFile>,
    /// The sites of the partitions that are in a bucket and outside the table's folder, by their locations.
    roots: BTreeMap<PathBuf, PathBuf>,
}

/// What keeps the listed files from being deleted.
#[derive(Default)]
struct Holds {
    leases: Vec<Lease>,
    elsewhere: Vec<Site>,
}

/// Each lease takes a descriptor.
const MAX_LEASES: usize = 128;
const MAX_FILES_AHEAD: usize = 32;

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
        self.sweep_for(&table.location);
        self.list(table, &mut |_| {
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
        self.list(table, &mut |tree| kept(table, partition_folders(tree, table)?, &mut keep))
    }

    fn list<E: From<Error>>(
        &self,
        table: &Table,
        choose: &mut dyn FnMut(&Tree) -> Result<Vec<Partition>, E>,
    ) -> Result<Snapshot, E> {
        let site = Site::new(&table.location, self.disk())?;
        let mut holds = Holds::default();
        let (listing, lease) = site.read(|| {
            let tree = self.stores().tree();
            let (listing, held) = list_files(&tree, table, choose(&tree)?, &site)?;
            holds = held;
            Ok::<_, E>(listing)
        })?;
        holds.leases.insert(0, lease);
        Ok(Snapshot::new(listing, site, holds))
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

fn list_files(tree: &Tree, table: &Table, partitions: Vec<Partition>, home: &Site) -> Result<(Listing, Holds)> {
    let mut by_site = BTreeMap::<_, Vec<_>>::new();
    for (index, partition) in partitions.iter().enumerate() {
        by_site.entry(site_of(table, partition).0).or_default().push(index);
    }
    let list = |tree: &Tree, site: &Site, indices: &[usize]| {
        let (mut files, folders) = (Vec::new(), indices.iter().map(|&index| partitions[index].location.as_path()));
        tree.preload_all(&site.root, &folders.collect::<Vec<_>>()).context("list", &site.root)?;
        indices.iter().try_for_each(|&index| data_files(tree, &partitions[index].location, index, &mut files))?;
        Ok::<_, Error>(files)
    };
    let holds = Mutex::new(Holds::default());
    let list_elsewhere = |(site, indices): &(Site, Vec<usize>)| {
        let (files, lease) = site.read(|| list(&site.disk.stores.tree(), site, indices))?;
        let mut holds = holds.lock();
        // The lease of a local table covers its local partitions, wherever they are.
        let is_covered = !is_remote(&home.root) && !is_remote(&site.root);
        if !is_covered && holds.leases.len() < MAX_LEASES {
            holds.leases.push(lease);
        }
        holds.elsewhere.extend(is_covered.then(|| site.clone()));
        Ok::<_, Error>(files)
    };
    let (mut files, mut remote, mut roots) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (root, indices) in by_site {
        let site = if root == table.location { home.clone() } else { Site::new(root, &home.disk)? };
        if site.root == home.root {
            files.extend(list(tree, &site, &indices)?);
        } else if is_remote(&site.root) {
            roots.extend(indices.iter().map(|&index| (partitions[index].location.clone(), site.root.clone())));
            remote.push((site, indices));
        } else {
            files.extend(list_elsewhere(&(site, indices))?);
        }
    }
    files.extend(concurrently(&remote, list_elsewhere)?.into_iter().flatten());
    files.sort_by_key(|file| file.partition);
    let holds = std::mem::take(&mut *holds.lock());
    Ok((Listing { table: table.name.clone(), partitions, files, roots }, holds))
}

impl Snapshot {
    fn new(listing: Listing, site: Site, Holds { leases, elsewhere }: Holds) -> Self {
        let (found, ahead) = Default::default();
        Self { listing: Arc::new(listing), site, leases: Mutex::new(leases), elsewhere, found, ahead, whole: None }
    }

    /// The partitions that were kept.
    pub fn partitions(&self) -> &[Partition] {
        &self.listing.partitions
    }

    /// Their files, by partition and then by name.
    pub fn files(&self) -> &[DataFile] {
        &self.listing.files
    }

    /// The part with the partitions for which `keep` has `true`.
    pub fn narrowed(self: &Arc<Self>, keep: &[bool]) -> Self {
        let (mut listing, mut places) = (Listing::clone(&self.listing), Vec::new());
        listing.partitions.clear();
        for (partition, &kept) in self.partitions().iter().zip(keep) {
            places.push(listing.partitions.len());
            listing.partitions.extend(kept.then(|| partition.clone()));
        }
        listing.files.retain(|file| keep[file.partition]);
        listing.files.iter_mut().for_each(|file| file.partition = places[file.partition]);
        let mut part = Self::new(listing, self.site.clone(), Holds::default());
        part.whole = Some(Arc::clone(self));
        part
    }

    /// Describes these of its files, by their indexes, to another process. Keep it until that has finished reading.
    pub fn share(&self, indexes: impl IntoIterator<Item = usize>) -> SharedSnapshot {
        let mut files: Vec<_> = indexes.into_iter().map(|index| self.files()[index].clone()).collect();
        let mut partitions = Vec::new();
        for neighbours in files.chunk_by_mut(|one, next| one.partition == next.partition) {
            partitions.push(self.partitions()[neighbours[0].partition].clone());
            neighbours.iter_mut().for_each(|file| file.partition = partitions.len() - 1);
        }
        let roots = partitions.iter().filter_map(|partition| self.listing.roots.get_key_value(&partition.location));
        let roots = roots.map(|(location, root)| (location.clone(), root.clone())).collect();
        let listing = Listing { table: self.listing.table.clone(), partitions, files, roots };
        SharedSnapshot { listing, root: self.site.root.clone() }
    }

    /// Says that no more is read, so that a commit in a bucket need not keep copies for this snapshot.
    pub fn stop_reading(&self) {
        self.whole.iter().for_each(|whole| whole.stop_reading());
        self.leases.lock().retain(|lease| matches!(lease, Lease::Folder(..)));
    }

    /// Opens a file, even if another process has since overwritten or dropped it.
    pub fn open(&self, file: &DataFile) -> io::Result<OpenFile> {
        match &file.identity {
            Identity::Inode(inode) => self.open_local(&file.path, *inode).map(OpenFile::from),
            Identity::Version(version) => self.fetch_ahead(file).map_or_else(|| self.open_object(file, version), Ok),
        }
    }

    fn open_object(&self, file: &DataFile, version: &ObjectInfo) -> io::Result<OpenFile> {
        let (stores, location) = (&self.site.disk.stores, &self.partitions()[file.partition].location);
        let root = self.listing.roots.get(location).unwrap_or(&self.site.root);
        let copy = stores.object(&copy_path(root, &file.path, version))?;
        Ok(stores.object(&file.path)?.open(version, Some(copy)))
    }

    /// While files are opened in order, starts on the small ones that follow. Returns `file` if it is among those.
    fn fetch_ahead(&self, file: &DataFile) -> Option<OpenFile> {
        let key = (file.partition, &file.path);
        let place = self.files().binary_search_by(|other| (other.partition, &other.path).cmp(&key)).ok()?;
        let ahead = &mut *self.ahead.lock();
        if place.abs_diff(ahead.asked) > MAX_FILES_AHEAD {
            *ahead = Ahead::default();
        }
        (ahead.asked, ahead.fetched) = (place, ahead.fetched.max(place + 1));
        let end = self.files().len().min(place + 1 + (ahead.streak * 4).min(MAX_FILES_AHEAD));
        for next in ahead.fetched..end {
            if let next_file @ DataFile { identity: Identity::Version(version), .. } = &self.files()[next]
                && Object::is_fetched_on_opening(version)
            {
                ahead.files.extend(self.open_object(next_file, version).ok().map(|open| (next, open)));
            }
        }
        (ahead.fetched, ahead.streak) = (ahead.fetched.max(end), ahead.streak + 1);
        ahead.files.retain(|&other, _| other + MAX_FILES_AHEAD >= place);
        ahead.files.remove(&place)
    }

    fn open_local(&self, path: &Path, inode: u64) -> io::Result<File> {
        if let Some(open) = open_if_same(path, inode)? {
            return Ok(open);
        }
        for _ in 0..SEARCHES {
            if let Some(open) = self.search(path, inode).map_err(io::Error::other)? {
                return Ok(open);
            }
        }
        // Another program has replaced it, or the file system's inodes do not last.
        File::open(path)
    }

    /// Keeps commits out of a site. Only the original may finish an interrupted one, which takes the catalog.
    fn settle(&self, site: &Site) -> Result<Option<Lock>> {
        if site.disk.warehouse.is_some() { site.share() } else { site.share_as_it_is() }
    }

    fn search(&self, listed: &Path, inode: u64) -> Result<Option<File>> {
        let open = |path: &Path| open_if_same(path, inode).ok().flatten();
        // The commit may have been that of any table whose folder holds this file.
        let roots = listed.ancestors().skip(1).chain(self.site.root.ancestors());
        for root in roots.filter(|root| root.join(STATE).exists()) {
            let site = Site { root: root.into(), disk: self.site.disk.clone() };
            let _settled = self.settle(&site)?;
            // The commit may also have been undone.
            if let Some(open) = open(listed).or(displaced_paths(&site, inode)?.iter().find_map(|path| open(path))) {
                return Ok(Some(open));
            }
        }
        let mut found = self.found.lock();
        if let Some(open) = found.get(&inode).and_then(|path| open(path)) {
            return Ok(Some(open));
        }
        let _settled = self.settle(&self.site)?;
        found.clear();
        index(&self.site.disk, &self.site.root, &mut found);
        Ok(found.get(&inode).and_then(|path| open(path)))
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        self.leases.lock().clear();
        self.elsewhere.iter().for_each(Site::tidy_if_needed);
    }
}

fn open_if_same(path: &Path, inode: u64) -> io::Result<Option<File>> {
    let open = if_present(File::open(path))?;
    Ok(open.filter(|open| open.metadata().is_ok_and(|found| found.ino() == inode)))
}

/// Notes every file below `path` by its inode: a renamed partition's files are found this way.
fn index(disk: &Disk, path: &Path, found: &mut HashMap<u64, PathBuf>) {
    match fs::metadata(path) {
        Ok(folder) if folder.is_dir() && found.insert(folder.ino(), path.into()).is_none() => {
            disk.names_in(path).unwrap_or_default().iter().for_each(|name| index(disk, &path.join(name), found));
        }
        Ok(file) => drop(found.insert(file.ino(), path.into())),
        Err(_) => {}
    }
}
