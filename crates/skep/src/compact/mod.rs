//! `compact` and CONCATENATE: merges small ORC and Parquet files, in one commit.
//!
//! `choose` decides from the footers which files go together, and `copy` writes each new file. No value is ever
//! converted: files that differ in more than added columns stay apart.

mod choose;
mod copy;
mod names;
mod text;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use choose::{Chooser, Group};
use skep_store::{Entry, Stores, Tree, is_remote};
use skep_warehouse::{
    FileFormat, Merge, Partition, Snapshot, Storage, Table, TableName, Transaction, WriteOptions, parse_folder_name,
};

use crate::convert::Provenance;
use crate::paths::checked;
use crate::{Error, Result, Session};

/// The folders in which other systems list a table's files. They would not know the new ones.
const FOREIGN_LOGS: [&str; 3] = ["_delta_log", ".hoodie", "_spark_metadata"];

/// How to merge files.
#[derive(Clone, Debug, Default)]
pub struct Compact {
    /// The most that the files of one merge add up to, if not the session's file size. Under half of it is small.
    pub file_size: Option<u64>,
    /// In a folder that the catalog does not know, files named like `000001_0` are not buckets.
    pub no_buckets: bool,
    /// Only tells what would be merged.
    pub dry_run: bool,
}

/// The account of a [`Compact`].
#[derive(Clone, Debug, Default)]
pub struct Compacted {
    /// The folders in which files were merged.
    pub folders: BTreeSet<PathBuf>,
    /// How many files were replaced.
    pub files_before: u64,
    /// How many took their place.
    pub files_after: u64,
    /// The rows of either.
    pub rows: u64,
    /// The size of the replaced files.
    pub bytes_before: u64,
    /// The size of the new ones. Zero in a dry run.
    pub bytes_after: u64,
    /// Why some small files were left.
    pub notes: Vec<String>,
}

/// The files that may be merged, and what is known of them.
struct Scope {
    table: Table,
    snapshot: Snapshot,
    /// The folder that was named, if it was not a table.
    named: Option<PathBuf>,
    /// By folder, from the catalog. The table's own folder is among them.
    storages: HashMap<PathBuf, Storage>,
}

impl Session {
    /// Merges the small files in the folder at `path` and in its `key=value` folders, whole or not at all.
    ///
    /// ```
    /// let folder = tempfile::tempdir()?;
    /// let mut session = skep::Session::open(folder.path())?;
    /// session.execute("CREATE TABLE t (n INT) STORED AS ORC; INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)")?;
    /// let done = session.compact(folder.path().join("t"), &Default::default())?;
    /// assert_eq!((done.files_before, done.files_after, done.rows), (2, 1, 2));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn compact(&self, path: impl AsRef<Path>, options: &Compact) -> Result<Compacted> {
        self.begin()?;
        let named = Stores::real_path(checked(path.as_ref())?).map_err(Error::io("read", path.as_ref()))?;
        if !self.stores().tree().existing(&named).map_err(Error::io("read", &named))?.is_dir() {
            let path = path.as_ref().display();
            return Err(Error::invalid(format!("{path} is a single file\nhelp: name the folder whose files to merge")));
        }
        let mut table = Table::new(TableName::new("", ""), Vec::new(), Storage::orc(), named.clone());
        let mut storages = HashMap::new();
        // A commit takes its locks in the folder of the whole table.
        let root = match self.table_around(&named)? {
            Some((root, known)) => {
                let partitions = self.warehouse.partitions(&known)?.into_iter();
                storages.extend(partitions.filter_map(|it| Some((Stores::real_path(&it.location).ok()?, it.storage))));
                storages.insert(root.clone(), known.storage);
                (table.columns, table.properties) = (known.columns, known.properties);
                root
            }
            None => named.ancestors().find(|folder| !is_partition(folder)).unwrap_or(&named).to_owned(),
        };
        table.location = root;
        self.merge_files(&table.location, options, || {
            let snapshot = self.warehouse.snapshot_folder(&table, |_| Ok::<_, Error>(Vec::new()))?;
            Ok(Scope { table: table.clone(), snapshot, named: Some(named.clone()), storages: storages.clone() })
        })
    }

    /// CONCATENATE, on the `chosen` partitions or on all.
    pub(crate) fn compact_table(&self, table: Table, chosen: Option<&[Partition]>) -> Result<Compacted> {
        let classes = self.classes();
        let is_text = |storage: &Storage| matches!(storage.format(&table, &classes), Ok(FileFormat::Text(_)));
        if is_text(&table.storage) {
            let note = format!("`{}` is text, and only ORC and Parquet files are merged", table.name);
            return Ok(Compacted { notes: vec![note], ..Compacted::default() });
        }
        let chosen: Option<BTreeSet<_>> = chosen.map(|chosen| chosen.iter().map(|it| &it.values).collect());
        let is_chosen = |it: &Partition| chosen.as_ref().is_none_or(|all| all.contains(&it.values));
        self.merge_files(&table.location, &Compact::default(), || {
            let keep = |all: &[Partition]| Ok::<_, Error>(all.iter().map(is_chosen).collect());
            let snapshot = self.warehouse.snapshot(&table, keep)?;
            let storages = snapshot.partitions().iter().map(|it| (it.location.clone(), it.storage.clone())).collect();
            Ok(Scope { table: table.clone(), snapshot, named: None, storages })
        })
    }

    /// The innermost table whose folder is or holds `folder`, with that folder's real path.
    fn table_around(&self, folder: &Path) -> Result<Option<(PathBuf, Table)>> {
        let mut found = Vec::new();
        for database in self.warehouse.database_names()? {
            for name in self.warehouse.table_names(&database)? {
                let Some(table) = self.warehouse.table(&TableName::new(&database, &name))? else { continue };
                let root = Stores::real_path(&table.location).ok().filter(|root| folder.starts_with(root));
                found.extend(root.map(|root| (root, table)));
            }
        }
        Ok(found.into_iter().max_by_key(|(root, table)| (root.clone(), table.storage.bucketing.is_some())))
    }

    fn merge_files(&self, root: &Path, options: &Compact, list: impl Fn() -> Result<Scope>) -> Result<Compacted> {
        check_owner(&self.stores().tree(), root)?;
        // Files with bad text are rare, so they are looked for beforehand only once the copy has met one.
        let met_bad_text = AtomicBool::new(false);
        match self.try_merging(root, options, &list, &met_bad_text) {
            Err(_) if met_bad_text.load(Ordering::Relaxed) => self.try_merging(root, options, &list, &met_bad_text),
            outcome => outcome,
        }
    }

    fn try_merging(
        &self,
        root: &Path,
        options: &Compact,
        list: &dyn Fn() -> Result<Scope>,
        met_bad_text: &AtomicBool,
    ) -> Result<Compacted> {
        let mut transaction = self.warehouse.begin();
        // Loads wait from here, so the files that are listed are those that the source list knows.
        let mut provenance = Provenance::hold(&mut transaction, root)?;
        let scope = list()?;
        let file_size = options.file_size.unwrap_or(self.write_options().file_size);
        let folders: Vec<_> = scope.snapshot.partitions().iter().map(|it| it.location.as_path()).collect();
        let tree = self.stores().tree();
        tree.preload_all(root, &folders).map_err(Error::io("list", root))?;
        let spared = provenance.provisional(&tree)?;
        let reads_strings = options.dry_run || met_bad_text.load(Ordering::Relaxed);
        let chooser = Chooser { session: self, scope: &scope, options, tree: &tree, file_size, spared, reads_strings };
        let (groups, notes) = chooser.choose()?;
        let mut account = Compacted { notes, files_after: groups.len() as u64, ..Compacted::default() };
        for Group { files, rows, .. } in &groups {
            account.folders.extend(files[0].path.parent().map(Path::to_owned));
            account.files_before += files.len() as u64;
            account.bytes_before += files.iter().map(|file| file.size).sum::<u64>();
            account.rows += rows;
        }
        if options.dry_run || groups.is_empty() {
            return Ok(account);
        }
        let written = self.write_groups(&scope, &groups, &mut transaction, &mut provenance, met_bad_text)?;
        provenance.save(&mut transaction)?;
        self.interrupter.check()?;
        scope.snapshot.stop_reading();
        transaction.commit()?;
        let tree = self.stores().tree();
        account.bytes_after = written.iter().filter_map(|path| tree.existing(path).ok()).map(|file| file.len()).sum();
        Ok(account)
    }

    /// Stages a file for each group, and returns the paths that they will have.
    fn write_groups(
        &self,
        scope: &Scope,
        groups: &[Group<'_>],
        transaction: &mut Transaction,
        provenance: &mut Provenance,
        met_bad_text: &AtomicBool,
    ) -> Result<Vec<PathBuf>> {
        let threads = self.settings.threads().min(groups.len());
        let options = WriteOptions { memory: self.settings.memory() / threads / 2, ..WriteOptions::default() };
        let (mut writers, mut paths) = (Vec::new(), Vec::new());
        for (number, group) in groups.iter().enumerate() {
            let (first, name) = (group.files[0], names::merged_name(group, transaction.id(), number));
            provenance.note_merge(&group.files, &name.to_string_lossy());
            paths.push(first.path.with_file_name(&name));
            let partition = &scope.snapshot.partitions()[first.partition];
            let merge = Merge { partition, sources: &group.files, contents: group.contents(&scope.table)?, name };
            writers.push(transaction.merge(&scope.table, merge, options.clone())?);
        }
        let memory = options.memory as u64;
        let copier = copy::Copier { memory, snapshot: &scope.snapshot, interrupter: &self.interrupter, met_bad_text };
        copier.copy_all(groups, &writers, self.settings.threads()).map(|()| paths)
    }
}

fn is_partition(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| parse_folder_name(&name.to_string_lossy()).is_some())
}

fn foreign_log(tree: &Tree, root: &Path) -> Result<Option<PathBuf>> {
    let folders = root.ancestors().filter(|folder| is_remote(folder) == is_remote(root));
    for log in folders.flat_map(|folder| FOREIGN_LOGS.map(|name| folder.join(name))) {
        match tree.is(&log, Entry::is_dir) {
            Ok(true) => return Ok(Some(log)),
            // The right to a table need not extend to the folders above it.
            Err(error) if error.kind() != std::io::ErrorKind::PermissionDenied => {
                return Err(Error::io("read", root)(error));
            }
            _ => {}
        }
    }
    Ok(None)
}

fn check_owner(tree: &Tree, root: &Path) -> Result<()> {
    match foreign_log(tree, root)? {
        Some(log) => Err(Error::invalid(format!(
            "cannot merge the files in {}: {} lists them\nhelp: compact it with the engine that wrote it",
            root.display(),
            log.display()
        ))),
        None => Ok(()),
    }
}
