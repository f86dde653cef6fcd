//! A write to one or several targets, from the first batch to the commit.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use skep_store::{Entry, Tree, if_present, is_hidden};
use skep_types::Column;

use crate::catalog::Records;
use crate::commit::{Action, Change, NewFile, SOURCES};
use crate::delegation::Delegation;
use crate::error::{Context, Error, Result};
use crate::guard::Owner;
use crate::layout::NULL_PARTITION;
use crate::listing::data_files;
use crate::merge::{Merge, PendingMerge};
use crate::model::{Partition, PartitionValues, Table, TableColumn, TableName};
use crate::snapshot::{Listing, Snapshot};
use crate::storage::Storage;
use crate::update::{Update, check_unchanged};
use crate::warehouse::{Warehouse, check_table};
use crate::writer::{Assignment, Finished, PartitionedWriter, Receipt, WriteOptions};

/// INSERT INTO or INSERT OVERWRITE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteMode {
    /// Adds files.
    Append,
    /// Replaces the partitions that get rows, and a wholly static one even if it gets none.
    Overwrite,
}

/// Where rows go.
#[derive(Clone, Debug)]
pub enum Destination {
    /// A table of the catalog.
    Table(Table),
    /// CREATE TABLE AS: the table enters the catalog with the commit.
    NewTable(Table),
    /// A folder that the catalog does not know, described as a table.
    Folder(Table),
    /// INSERT OVERWRITE DIRECTORY.
    Export {
        /// The folder.
        path: PathBuf,
        /// The columns.
        columns: Vec<Column>,
        /// The format.
        storage: Storage,
    },
}

/// One target of a [`Transaction`].
#[derive(Clone, Debug)]
pub struct Target {
    /// Where.
    pub destination: Destination,
    /// How.
    pub mode: WriteMode,
    /// The values of the leading partition columns. The others are dynamic.
    pub static_values: PartitionValues,
}

/// What a commit gave one target.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Written {
    /// Rows.
    pub rows: u64,
    /// Files.
    pub files: u64,
    /// Their size.
    pub bytes: u64,
    /// The names of the partitions, sorted. Empty if the target has no partition columns.
    pub partitions: Vec<String>,
}

/// Writes to one or several targets, published together or not at all. Dropping it undoes everything.
#[derive(Debug)]
pub struct Transaction {
    update: Update,
    targets: Vec<Pending>,
    merges: Vec<PendingMerge>,
    read: Vec<Arc<Listing>>,
    /// Files that are not data, which are published after those that are.
    extras: Vec<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Table,
    NewTable,
    Folder,
    Export,
}

#[derive(Debug)]
struct Pending {
    role: Role,
    mode: WriteMode,
    writer: Arc<PartitionedWriter>,
    /// The partitions that have a location or a storage of their own.
    unusual: HashMap<PartitionValues, Partition>,
    finished: Option<Finished>,
}

impl Warehouse {
    /// Starts a write.
    pub fn begin(&self) -> Transaction {
        let (targets, merges, read, extras) = Default::default();
        Transaction { update: Update::new(self, false), targets, merges, read, extras }
    }
}

impl Transaction {
    /// What sets this transaction apart from all others. The names of its data files contain it.
    pub fn id(&self) -> &str {
        &self.update.id
    }

    /// Adds a target.
    pub fn writer(&mut self, target: Target, options: WriteOptions) -> Result<Arc<PartitionedWriter>> {
        self.add_target(target, options).map(|(writer, _)| writer)
    }

    /// Adds a target whose files other processes write.
    pub fn delegate(&mut self, target: Target, options: WriteOptions) -> Result<Delegation> {
        let (writer, assignment) = self.add_target(target, options)?;
        let root = writer.stage().site.root.clone();
        Ok(Delegation { transaction: self.id().into(), target: self.targets.len() - 1, root, assignment })
    }

    /// Makes the files of one attempt part of the commit, after those adopted before. All others are cleared away.
    pub fn adopt(&mut self, delegation: &Delegation, receipt: Receipt) -> Result<()> {
        let (transaction, index) = &receipt.principal;
        let fits = transaction == self.id() && *transaction == delegation.transaction && *index == delegation.target;
        match self.targets.get(*index) {
            Some(Pending { writer, finished: None, .. }) if fits => writer.adopt(receipt),
            _ => Err(Error::Invalid("the receipt is for another statement or target, or comes too late".into())),
        }
    }

    fn add_target(&mut self, target: Target, options: WriteOptions) -> Result<(Arc<PartitionedWriter>, Assignment)> {
        let Target { destination, mode, mut static_values } = target;
        let (role, table) = describe(destination);
        let warehouse = self.update.warehouse.clone();
        if table.view().is_some() {
            return Err(Error::Invalid(format!("cannot write to `{}`, which is a view", table.name)));
        } else if static_values.len() > table.partition_columns.len() {
            table.checked_partition_name(&static_values)?;
        }
        static_values
            .iter_mut()
            .for_each(|value| drop(value.take_if(|text| text.is_empty() || text == NULL_PARTITION)));
        match role {
            Role::NewTable => warehouse.check_new(&table)?,
            Role::Folder => check_table(&table)?,
            Role::Table | Role::Export => {}
        }
        let unusual = match role == Role::Table && !table.partition_columns.is_empty() {
            true => warehouse.catalog().read(|records| records.unusual_partitions(&table))?,
            false => Vec::new(),
        };
        self.update.cataloged |= matches!(role, Role::Table | Role::NewTable) && !table.temporary;
        let stage = self.update.stage(&table.location)?;
        if role == Role::NewTable {
            check_empty(&warehouse.stores().tree(), &table)?;
        }
        let kept = unusual.iter().filter(|old| mode == WriteMode::Append && old.storage != table.storage);
        let kept = kept.filter(|old| old.values.starts_with(&static_values)).cloned().collect();
        let placed = unusual.iter().filter(|old| old.location != table.partition(old.values.clone()).location);
        let placed = placed.filter(|_| stage.bucket().is_some()).map(|old| old.values.clone()).collect();
        let assignment = Assignment { table, static_values, is_export: role == Role::Export, kept, placed };
        let writer = Arc::new(PartitionedWriter::new(assignment.clone(), options, stage)?);
        let unusual = unusual.into_iter().map(|partition| (partition.values.clone(), partition)).collect();
        self.targets.push(Pending { role, mode, writer: writer.clone(), unusual, finished: None });
        Ok((writer, assignment))
    }

    /// Adds a merge of some of `table`'s files. The caller gives all their rows to the writer. The commit
    /// fails if another job has replaced any of them.
    pub fn merge(&mut self, table: &Table, merge: Merge<'_>, options: WriteOptions) -> Result<Arc<PartitionedWriter>> {
        let pending = PendingMerge::new(&mut self.update, table, merge, options)?;
        let writer = pending.writer.clone();
        self.merges.push(pending);
        Ok(writer)
    }

    /// Call this for every table that the statement scans. An overwrite then refuses to remove the statement's raw
    /// input, and to drop rows that another process added to a partition after the statement read it.
    pub fn has_read(&mut self, snapshot: &Snapshot) {
        self.read.push(snapshot.listing.clone());
    }

    /// Makes an overwrite refuse to remove `input`.
    pub fn spare(&mut self, input: &Path) {
        self.update.guard.spare(input);
    }

    /// Waits until no other transaction holds the source list of the folder at `root`, and then holds it to the
    /// end. Returns the list, which is the caller's own bytes, if there is one.
    pub fn hold_sources(&mut self, root: &Path) -> Result<Option<Vec<u8>>> {
        let stage = self.update.stage(root)?;
        stage.take_turn()?;
        let path = stage.site.state().join(SOURCES);
        let _settled = stage.site.share()?;
        let read = |mut file: skep_store::OpenFile| {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).map(|_| bytes)
        };
        if_present(stage.site.disk.stores.open(&path))
            .and_then(|file| file.map(read).transpose())
            .context("read", &path)
    }

    /// Replaces the source list with the commit.
    pub fn put_sources(&mut self, root: &Path, bytes: &[u8]) -> Result<()> {
        let stage = self.update.stage(root)?;
        let (path, action) = (stage.site.state().join(SOURCES), Action::Put(stage.write(bytes)?));
        self.extras.push(Change { stage, path, action });
        Ok(())
    }

    /// A file for the caller to fill, which the commit puts at `root/folder/name` unless it is still empty.
    pub fn attach(&mut self, root: &Path, folder: &str, name: &str) -> Result<File> {
        let stage = self.update.stage(root)?;
        let staged = stage.allocate();
        let file = stage.open(staged)?;
        let (path, action) = (stage.site.root.join(folder), Action::Add(vec![NewFile { staged, name: name.into() }]));
        self.extras.push(Change { stage, path, action });
        Ok(file)
    }

    /// Removes the file at `root/path` with the commit.
    pub fn retract(&mut self, root: &Path, path: &Path) -> Result<()> {
        if !path.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(Error::Invalid(format!("{} is not a path within {}", path.display(), root.display())));
        }
        let stage = self.update.stage(root)?;
        let path = stage.site.root.join(path);
        let exists = stage.site.disk.stores.tree().is(&path, Entry::is_file).context("inspect", &path)?;
        self.extras.extend(exists.then_some(Change { stage, path, action: Action::Delete }));
        Ok(())
    }

    /// After [`prepare`](Self::prepare), the files of the target at `index`, as paths within its folder.
    pub fn files(&self, index: usize) -> Vec<PathBuf> {
        let Some(Pending { writer, finished: Some(finished), .. }) = self.targets.get(index) else { return Vec::new() };
        let files = finished.partitions.iter().flat_map(|(values, files)| files.iter().map(move |file| (values, file)));
        files.map(|(values, file)| Path::new(&writer.table().partition_name(values)).join(&file.name)).collect()
    }

    /// Completes the files without publishing them, and tells what the commit will give each target.
    pub fn prepare(&mut self) -> Result<Vec<Written>> {
        let prepare = |target: &mut Pending| {
            let Finished { rows, bytes, partitions } = match &mut target.finished {
                Some(finished) => finished,
                none => none.insert(target.writer.finish()?),
            };
            let names = partitions.keys().filter(|values| !values.is_empty());
            let mut names: Vec<_> = names.map(|values| target.writer.table().partition_name(values)).collect();
            names.sort();
            let files = partitions.values().map(|files| files.len() as u64).sum();
            Ok(Written { rows: *rows, files, bytes: *bytes, partitions: names })
        };
        self.targets.iter_mut().map(prepare).collect()
    }

    /// Publishes what the workers wrote. All must have finished. Returns one summary for each target, in order.
    pub fn commit(mut self) -> Result<Vec<Written>> {
        let written = self.prepare()?;
        let Self { mut update, mut targets, merges, read, extras } = self;
        let mut changes = BTreeMap::new();
        let placed = targets.iter_mut().map(|target| target.place(&mut update, &mut changes));
        let placed = placed.collect::<Result<Vec<_>>>()?;
        update.changes.extend(changes.into_values());
        let (warehouse, tree) = (update.warehouse.clone(), update.warehouse.stores().tree());
        merges.iter().try_for_each(|merge| merge.place(&mut update, &tree))?;
        for extra in extras {
            if !extra.is_empty_attachment()? {
                update.changes.push(extra);
            }
        }
        spare_raw_input(&mut update, &read, &targets);
        update.commit(
            |_, tree| {
                merges.iter().try_for_each(|merge| merge.check(tree))?;
                targets.iter().zip(&placed).try_for_each(|(target, placed)| target.check(tree, placed, &read))
            },
            |records| targets.iter().zip(&placed).try_for_each(|(target, placed)| target.record(records, placed)),
        )?;
        let created = targets.iter().filter(|target| target.role == Role::NewTable).map(|target| target.writer.table());
        created.filter(|table| table.temporary).for_each(|table| warehouse.put_temporary(table));
        Ok(written)
    }
}

impl Pending {
    /// Decides each partition's folder, and adds the changes to those of the earlier targets.
    fn place(&mut self, update: &mut Update, changes: &mut BTreeMap<PathBuf, Change>) -> Result<Vec<Partition>> {
        let (table, mut placed) = (self.writer.table(), Vec::new());
        for (values, mut files) in self.finished.take().into_iter().flat_map(|finished| finished.partitions) {
            let mut partition = self.unusual.remove(&values).unwrap_or_else(|| table.partition(values));
            if !self.writer.follows_partition(&partition.values) {
                partition.storage = table.storage.clone();
            }
            let (stage, path) = update.place(table, &partition)?;
            for file in files.iter_mut().filter(|_| !Arc::ptr_eq(&stage, self.writer.stage())) {
                file.staged = stage.adopt(self.writer.stage(), file.staged)?;
            }
            let mut replace = self.mode == WriteMode::Overwrite && self.role != Role::NewTable;
            if replace {
                update.guard.will_empty(&path, self.owner(&partition));
            }
            if let Some(earlier) = changes.remove(&path) {
                replace |= matches!(earlier.action, Action::Replace(_));
                files.splice(..0, earlier.action.files().iter().cloned());
            }
            let action = if replace { Action::Replace(files) } else { Action::Add(files) };
            changes.insert(path.clone(), Change { stage, path, action });
            placed.push(partition);
        }
        Ok(placed)
    }

    fn owner(&self, partition: &Partition) -> Owner {
        match self.role {
            Role::Table | Role::NewTable => Owner::of(self.writer.table(), &partition.values),
            Role::Folder => Owner::Folder,
            Role::Export => Owner::Export,
        }
    }

    /// The checks that hold only once no other writer can interfere.
    fn check(&self, tree: &Tree, placed: &[Partition], read: &[Arc<Listing>]) -> Result<()> {
        if self.role == Role::NewTable {
            return check_empty(tree, self.writer.table());
        } else if self.mode == WriteMode::Append {
            return Ok(());
        }
        let replaced: HashSet<_> = placed.iter().map(|partition| &partition.location).collect();
        read.iter().try_for_each(|listing| check_nothing_added(tree, listing, &replaced))
    }

    fn record(&self, records: &Records<'_>, placed: &[Partition]) -> Result<()> {
        let table = self.writer.table();
        if self.role == Role::NewTable && !table.temporary {
            records.check_vacant(&table.name)?;
            records.put_table(table)?;
        }
        match self.role {
            Role::Table | Role::NewTable => record_partitions(records, table, placed, self.mode),
            Role::Folder | Role::Export => Ok(()),
        }
    }
}

/// Enters written partitions in the catalog, unless their files would be lost or misread there.
pub(crate) fn record_partitions(
    records: &Records<'_>,
    table: &Table,
    written: &[Partition],
    mode: WriteMode,
) -> Result<()> {
    check_unchanged(records, table)?;
    if table.partition_columns.is_empty() {
        return Ok(());
    }
    for new in written {
        let name = table.partition_name(&new.values);
        match records.partition(table, &name)? {
            Some(old) if old.location != new.location => {
                return Err(Error::Conflict { what: format!("partition {name} of `{}` was moved", table.name) });
            }
            Some(old) if mode == WriteMode::Append && old.storage != new.storage => {
                return Err(Error::Unsupported {
                    what: format!("adding rows to partition {name} of `{}` in the format that it has", table.name),
                    help: "rewrite the partition with INSERT OVERWRITE first".into(),
                });
            }
            _ => {}
        }
    }
    records.put_partitions(table, written)
}

fn describe(destination: Destination) -> (Role, Table) {
    match destination {
        Destination::Table(table) => (Role::Table, table),
        Destination::NewTable(table) => (Role::NewTable, table),
        Destination::Folder(table) => (Role::Folder, table),
        Destination::Export { path, columns, storage } => {
            let columns = columns.iter().map(TableColumn::from).collect();
            (Role::Export, Table::new(TableName::new("directory", &path.to_string_lossy()), columns, storage, path))
        }
    }
}

/// Files that lie there already would become rows of the new table.
fn check_empty(tree: &Tree, table: &Table) -> Result<()> {
    let names = tree.preload(&table.location).and_then(|()| tree.names(&table.location));
    if names.context("list", &table.location)?.iter().all(|name| is_hidden(name)) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "cannot create `{}` from a query in {}: that folder is not empty\nhelp: give another LOCATION, or empty it",
        table.name,
        table.location.display()
    )))
}

/// A target may be read and overwritten, but not text that the statement reads through another table.
fn spare_raw_input(update: &mut Update, read: &[Arc<Listing>], targets: &[Pending]) {
    let is_target = |name: &TableName| targets.iter().any(|target| target.writer.table().name == *name);
    for listing in read.iter().filter(|listing| !is_target(&listing.table)) {
        let firsts = listing.files.chunk_by(|a, b| a.path.parent() == b.path.parent()).map(|files| &files[0]);
        let raw = firsts.filter(|file| listing.partitions[file.partition].storage.columnar().is_none());
        raw.for_each(|file| update.guard.spare(&file.path));
    }
}

/// Fails if a folder that was read and is now replaced holds a file that the statement has not seen.
fn check_nothing_added(tree: &Tree, listing: &Listing, replaced: &HashSet<&PathBuf>) -> Result<()> {
    let mut now = Vec::new();
    for (index, partition) in listing.partitions.iter().enumerate() {
        if replaced.contains(&partition.location) {
            data_files(tree, &partition.location, index, &mut now)?;
        }
    }
    let seen: HashSet<_> = listing.files.iter().filter(|_| !now.is_empty()).collect();
    match now.iter().find(|file| !seen.contains(file)) {
        Some(file) => Err(Error::Conflict { what: format!("another job wrote {}", file.path.display()) }),
        None => Ok(()),
    }
}
