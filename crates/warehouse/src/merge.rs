//! Puts one file in the place of several that hold the same rows.
//!
//! Only the files that were read are removed, so whatever another process adds meanwhile stays.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use skep_store::{Entry, Tree};

use crate::commit::{Action, Change, NewFile};
use crate::error::{Context, Error, Result};
use crate::listing::DataFile;
use crate::model::{Partition, Table};
use crate::update::Update;
use crate::writer::{Assignment, PartitionedWriter, WriteOptions};

/// Files of one folder, and the file that is to replace them.
#[derive(Debug)]
pub struct Merge<'a> {
    /// The partition in which they were listed.
    pub partition: &'a Partition,
    /// The files, from a snapshot that is kept until the commit.
    pub sources: &'a [&'a DataFile],
    /// The new file's columns, storage and properties. It has no partition columns and no buckets.
    pub contents: Table,
    /// The new file's name, which may be that of a source.
    pub name: OsString,
}

#[derive(Debug)]
pub(crate) struct PendingMerge {
    pub writer: Arc<PartitionedWriter>,
    /// Within the site of the writer's stage.
    folder: PathBuf,
    sources: Vec<DataFile>,
    name: OsString,
}

impl PendingMerge {
    pub fn new(update: &mut Update, table: &Table, merge: Merge<'_>, options: WriteOptions) -> Result<Self> {
        let Merge { partition, sources, contents, name } = merge;
        let parent = sources.first().and_then(|first| first.path.parent());
        let shared = parent.filter(|_| sources.iter().all(|file| file.path.parent() == parent));
        let Some(within) = shared.and_then(|folder| folder.strip_prefix(&partition.location).ok()) else {
            return Err(Error::Invalid("only the files of one folder of a partition can be merged".into()));
        };
        let (stage, mut folder) = update.place(table, partition)?;
        folder.extend(within);
        // Like an export, it has its one file even without rows.
        let options = WriteOptions { threads: 1, file_size: u64::MAX, keep_order: true, ..options };
        let assignment = Assignment {
            table: contents,
            static_values: Vec::new(),
            is_export: true,
            kept: Vec::new(),
            placed: Vec::new(),
        };
        let writer = Arc::new(PartitionedWriter::new(assignment, options, stage)?);
        Ok(Self { writer, folder, sources: sources.iter().map(|&file| file.clone()).collect(), name })
    }

    /// Completes the file, and adds the changes that publish it and then remove the sources.
    pub fn place(&self, update: &mut Update, tree: &Tree) -> Result<()> {
        tree.preload_names(&self.folder).context("list", &self.folder)?;
        let files: Vec<_> = self.writer.finish()?.partitions.into_values().flatten().collect();
        let [NewFile { staged, .. }] = files[..] else {
            return Err(Error::Invalid(format!("a merge in {} did not give one file", self.folder.display())));
        };
        let mut change =
            |path, action| update.changes.push(Change { stage: self.writer.stage().clone(), path, action });
        change(self.folder.join(&self.name), Action::Put(staged));
        for name in self.sources.iter().filter_map(|file| file.path.file_name()) {
            if name != self.name {
                change(self.folder.join(name), Action::Delete);
            }
            // Hadoop would hold a later file of that name to this checksum.
            let checksum = self.folder.join(format!(".{}.crc", name.to_string_lossy()));
            if tree.is(&checksum, Entry::is_file).context("inspect", &checksum)? {
                change(checksum, Action::Delete);
            }
        }
        Ok(())
    }

    /// Fails if a source has gone, whose rows the new file would bring back. No other writer can interfere by now.
    pub fn check(&self, tree: &Tree) -> Result<()> {
        tree.preload_names(&self.folder).context("list", &self.folder)?;
        for file in &self.sources {
            let now = tree.link_entry(&file.path).context("inspect", &file.path)?;
            if now.is_none_or(|now| now.identity() != file.identity || now.len() != file.size) {
                return Err(Error::Conflict { what: format!("another job replaced {}", file.path.display()) });
            }
        }
        Ok(())
    }
}
