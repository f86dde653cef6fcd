//! Decides which files are merged with which.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use skep_store::{Stores, Tree};
use skep_types::read::Description;
use skep_types::{Column, on_threads};
use skep_warehouse::{DataFile, Snapshot, Storage, Table, TableColumn};

use super::text::may_have_bad_text;
use super::{Compact, Scope, is_partition, names};
use crate::files::open_columnar;
use crate::{Error, ErrorKind, Interrupter, Result, Session};

/// Files that become one.
pub(super) struct Group<'a> {
    pub files: Vec<&'a DataFile>,
    pub rows: u64,
    pub bytes: u64,
    pub is_bucket: bool,
    /// For each file, whether it may have strings that would not survive, which the copy must then look out for.
    pub doubts: Vec<bool>,
    /// Those of its widest file.
    pub columns: Vec<Column>,
    /// Of a file that has rows, if any has, and without the figures of its columns.
    pub stored: Description,
}

impl<'a> Group<'a> {
    /// The new file as a table. It takes sizes of stripes and the like from `table`, and all else from the old files.
    pub fn contents(&self, table: &Table) -> Result<Table> {
        let column = |it: &Column| TableColumn { name: it.name.clone(), ..TableColumn::new("", it.ty.clone()) };
        let (columns, storage) = (self.columns.iter().map(column).collect(), Storage::stored_as(self.stored.format)?);
        let mut contents = Table::new(table.name.clone(), columns, storage, table.location.clone());
        contents.properties = table.properties.clone().into_iter().chain(self.stored.properties.clone()).collect();
        Ok(contents)
    }

    /// Columns that were added at the end read as NULL either way, whether they are found by name or by position.
    fn fits(&self, other: &Self, may_widen: bool) -> bool {
        if self.columns.is_empty() || other.columns.is_empty() {
            return self.columns.is_empty() && self.rows == 0 || other.columns.is_empty() && other.rows == 0;
        }
        self.stored.format == other.stored.format
            && (self.stored.properties == other.stored.properties || self.rows == 0 || other.rows == 0)
            && (self.columns.len() == other.columns.len() || may_widen)
            && self.columns.iter().zip(&other.columns).all(|(own, others)| own == others)
    }

    fn absorb(&mut self, other: Self) {
        if self.rows == 0 && !other.columns.is_empty() {
            self.stored = other.stored;
        }
        if other.columns.len() > self.columns.len() {
            self.columns = other.columns;
        }
        self.files.extend(other.files);
        self.doubts.extend(other.doubts);
        (self.rows, self.bytes) = (self.rows + other.rows, self.bytes + other.bytes);
    }
}

/// For each reason, how many files were left for it, and the first.
#[derive(Default)]
struct Left(BTreeMap<String, (u64, PathBuf)>);

impl Left {
    fn add(&mut self, reason: impl Into<String>, file: &DataFile) {
        self.0.entry(reason.into()).or_insert_with(|| (0, file.path.clone())).0 += 1;
    }

    fn notes(self) -> Vec<String> {
        let note = |(reason, (count, first)): (String, (u64, PathBuf))| {
            let more = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            format!("left {}{more}: {reason}", first.display())
        };
        self.0.into_iter().map(note).collect()
    }
}

pub(super) struct Chooser<'a> {
    pub session: &'a Session,
    pub scope: &'a Scope,
    pub options: &'a Compact,
    pub tree: &'a Tree,
    pub file_size: u64,
    /// The real paths of files that must stay.
    pub spared: HashSet<PathBuf>,
    /// Whether to read the strings of other writers' files now, and not leave that to the copy.
    pub reads_strings: bool,
}

impl<'a> Chooser<'a> {
    /// The groups, and notes on the small files that are in none.
    pub fn choose(&self) -> Result<(Vec<Group<'a>>, Vec<String>)> {
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for file in self.scope.snapshot.files().iter().filter(|file| file.size < self.file_size / 2) {
            folders.entry((file.path.parent().unwrap_or(&file.path), file.partition)).or_default().push(file);
        }
        let (mut groups, mut left, mut seen) = (Vec::new(), Left::default(), HashSet::new());
        for ((folder, partition), files) in folders {
            if files.len() < 2 || self.scope.named.as_ref().is_some_and(|named| !folder.starts_with(named)) {
                continue;
            }
            let real = Stores::real_path(folder).map_err(Error::io("read", folder))?;
            match self.obstacle(folder, &real, partition)? {
                Some(reason) => files.iter().for_each(|file| left.add(reason, file)),
                // Two partitions may have the same folder.
                None if seen.insert(real.clone()) => {
                    for (bucket, files) in self.by_bucket(folder, &real, files, &mut left) {
                        groups.extend(self.pack(&files, bucket.is_some(), &mut left)?);
                    }
                }
                None => {}
            }
        }
        Ok((groups, left.notes()))
    }

    fn storage(&self, folder: &Path) -> Option<&Storage> {
        folder.ancestors().find_map(|folder| self.scope.storages.get(folder))
    }

    /// Why nothing in this folder is merged.
    fn obstacle(&self, folder: &Path, real: &Path, partition: usize) -> Result<Option<&'static str>> {
        let top = self.scope.named.as_ref().unwrap_or(&self.scope.snapshot.partitions()[partition].location);
        let mut between = folder.ancestors().take_while(|folder| folder != top);
        let bucketing = self.storage(folder).and_then(|storage| storage.bucketing.as_ref());
        Ok(if between.clone().any(Path::is_symlink) {
            Some("the folder is reached through a link")
        } else if self.scope.named.is_some() && !between.all(is_partition) {
            Some("the folder is no partition and may be another table; name it by itself")
        } else if super::foreign_log(self.tree, real)?.is_some() {
            Some("another system lists the folder's files")
        } else {
            bucketing
                .filter(|it| !it.sorted_by.is_empty())
                .map(|_| "the buckets are sorted; INSERT OVERWRITE merges them")
        })
    }

    fn by_bucket(
        &self,
        folder: &Path,
        real: &Path,
        files: Vec<&'a DataFile>,
        left: &mut Left,
    ) -> BTreeMap<Option<u32>, Vec<&'a DataFile>> {
        let declared = self.storage(folder).map(|storage| storage.bucketing.is_some());
        let mut buckets = BTreeMap::<_, Vec<_>>::new();
        for file in files {
            let name = file.path.file_name().unwrap_or_default();
            let bucket =
                names::bucket(&name.to_string_lossy()).filter(|_| declared.unwrap_or(!self.options.no_buckets));
            if file.path.is_symlink() {
                left.add("a link", file);
            } else if self.spared.contains(&real.join(name)) {
                left.add("a line that may have been half written, which `convert` can take back for a day", file);
            } else if declared == Some(true) && bucket.is_none() {
                left.add("the name does not tell the bucket", file);
            } else {
                buckets.entry(bucket).or_default().push(file);
            }
        }
        if declared.is_none() && buckets.len() > 1 {
            let numbered = buckets.iter().filter(|(bucket, _)| bucket.is_some());
            numbered
                .for_each(|(_, files)| left.add("named like buckets; if they are none, add --no-buckets", files[0]));
        }
        buckets
    }

    /// Fills groups in the order of the files' names.
    fn pack(&self, files: &[&'a DataFile], is_bucket: bool, left: &mut Left) -> Result<Vec<Group<'a>>> {
        // A NULL under a column's new name would hide the values under its old one.
        let may_widen = self.scope.table.columns.iter().all(|column| column.former_names.is_empty());
        let (mut open, mut full) = (Vec::<Group<'a>>::new(), Vec::new());
        let (settings, count) = (&self.session.settings, if files.len() > 1 { files.len() } else { 0 });
        let examiner = Examiner {
            snapshot: &self.scope.snapshot,
            zone: settings.time_zone(),
            interrupter: &self.session.interrupter,
            reads_strings: self.reads_strings,
        };
        let examined = on_threads(count, settings.threads(), |index| examiner.alone(files[index], is_bucket))?;
        for (file, alone) in files.iter().zip(examined) {
            let Ok(alone) = alone.map_err(|reason| left.add(reason, file)) else { continue };
            match open.iter_mut().find(|group| group.fits(&alone, may_widen)) {
                Some(group) if group.bytes + alone.bytes <= self.file_size => group.absorb(alone),
                Some(group) => full.push(std::mem::replace(group, alone)),
                None => open.push(alone),
            }
        }
        for group in open.iter().filter(|group| open.len() > 1 && group.files.len() == 1) {
            left.add("other columns, types, format or codec than the files beside it", group.files[0]);
        }
        Ok(full.into_iter().chain(open).filter(|group| group.files.len() > 1 && !group.columns.is_empty()).collect())
    }
}

struct Examiner<'a> {
    snapshot: &'a Snapshot,
    zone: TimeZone,
    interrupter: &'a Interrupter,
    reads_strings: bool,
}

impl Examiner<'_> {
    /// A group of one file, or why that cannot be written again as it is.
    fn alone<'f>(&self, file: &'f DataFile, is_bucket: bool) -> Result<std::result::Result<Group<'f>, String>> {
        self.interrupter.check()?;
        let open = self.snapshot.open(file).map_err(Error::io("read", &file.path))?;
        let open = match open_columnar(open, &file.path, &self.zone) {
            Err(error) if matches!(error.kind(), ErrorKind::Invalid(_)) => {
                return Ok(Err("neither ORC nor Parquet".into()));
            }
            open => open?,
        };
        let (columns, stored) = (open.columns().to_vec(), Description { columns: Vec::new(), ..open.describe()? });
        let names: HashSet<_> = columns.iter().map(|column| column.name.to_lowercase()).collect();
        let repeated = (names.len() < columns.len()).then_some("two columns of one name");
        if let Some(what) = stored.unwritable.as_deref().or(repeated) {
            return Ok(Err(format!("skep would not keep {what}")));
        }
        if stored.is_foreign && self.reads_strings && may_have_bad_text(&*open, self.interrupter)? {
            return Ok(Err("a string with U+FFFD, or with bytes that are not UTF-8 and would become that".into()));
        }
        let doubts = vec![stored.is_foreign && !self.reads_strings];
        Ok(Ok(Group { files: vec![file], rows: open.rows(), bytes: file.size, is_bucket, doubts, columns, stored }))
    }
}
