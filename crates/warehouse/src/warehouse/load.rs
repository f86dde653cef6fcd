//! LOAD DATA: files join a table as they are.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use skep_store::{Entry, Stores, absolute, concurrently, is_hidden, is_remote};

use super::Warehouse;
use crate::commit::{Action, Change, Moved, NewFile};
use crate::error::{Context, Error, Result};
use crate::format::FileFormat;
use crate::guard::Owner;
use crate::model::{Partition, Table};
use crate::transaction::{WriteMode, record_partitions};
use crate::update::Update;

/// Whether LOAD DATA leaves its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    /// LOCAL.
    Copy,
    /// Without LOCAL.
    Move,
}

impl Warehouse {
    /// LOAD DATA: copies or moves a file, a folder's files or a glob's. `partition` has a value for every column.
    ///
    /// A moved file keeps its old name too until the load has committed.
    pub fn load(
        &self,
        table: &Table,
        partition: &[Option<String>],
        source: &Path,
        transfer: Transfer,
        mode: WriteMode,
    ) -> Result<()> {
        if table.view().is_some() {
            return Err(Error::Invalid(format!("cannot load into `{}`, which is a view", table.name)));
        }
        let mut partition = self.partition(table, partition)?.unwrap_or_else(|| table.partition(partition.to_vec()));
        if mode == WriteMode::Overwrite {
            partition.storage = table.storage.clone();
        }
        let mut update = Update::new(self, !table.temporary);
        // Creating the stage also finishes an interrupted load, which may take its sources away.
        let (stage, path) = update.place(table, &partition)?;
        let mut files = Vec::new();
        let sources = source_files(self.stores(), source, &partition)?;
        if transfer == Transfer::Move {
            check_removable(self.stores(), &sources, &update.id)?;
            stage.afterwards.lock().moved.extend(sources.iter().map(|(file, found)| Moved::new(file, found)));
        }
        for (file, found) in sources {
            let staged = match transfer {
                Transfer::Copy => stage.copy(&file, found.identity())?,
                Transfer::Move => stage.link(&file, found.identity())?,
            };
            update.guard.spare(&file);
            files.push(NewFile { staged, name: file.file_name().unwrap_or_default().into() });
        }
        if mode == WriteMode::Overwrite {
            update.guard.will_empty(&path, Owner::of(table, &partition.values));
        }
        let action = if mode == WriteMode::Append { Action::Add(files) } else { Action::Replace(files) };
        update.changes.push(Change { stage: stage.clone(), path, action });
        update.commit(
            // Of two processes that move the same file, one must lose.
            |_, _| Moved::check_all_present(&stage.afterwards.lock().moved, self.disk()),
            |records| record_partitions(records, table, std::slice::from_ref(&partition), mode),
        )
    }
}

fn source_files(stores: &Stores, source: &Path, partition: &Partition) -> Result<Vec<(PathBuf, Entry)>> {
    let source = absolute(source).context("find", source)?;
    let files = stores.tree().expand(&source).context("read", &source)?;
    if files.is_empty() {
        return Err(Error::Invalid(format!("there is no file to load in {}", source.display())));
    }
    let check = |(file, found): &(PathBuf, Entry)| {
        if file.file_name().is_some_and(is_hidden) {
            let reason = "a table does not read files whose names start with `_` or `.`\nhelp: rename it";
            return Err(Error::Invalid(format!("cannot load {}: {reason}", file.display())));
        }
        if found.is_file() { check_signature(stores, file, found, partition) } else { Ok(()) }
    };
    if is_remote(&source) { concurrently(&files, check).map(drop) } else { files.iter().try_for_each(check) }?;
    Ok(files)
}

/// LOAD DATA converts nothing, so a file of another format would spoil the table.
fn check_signature(stores: &Stores, file: &Path, found: &Entry, partition: &Partition) -> Result<()> {
    let mut head = Vec::new();
    let open = stores.reopen(file, &found.identity());
    open.and_then(|open| open.take(5).read_to_end(&mut head)).context("read", file)?;
    let (fits, format) = match partition.storage.columnar() {
        Some(FileFormat::Parquet) => (head.starts_with(b"PAR1"), "Parquet"),
        Some(_) => (head.starts_with(b"ORC"), "ORC"),
        None => (head != b"PAR1\x15", "text"),
    };
    if fits || head.is_empty() {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "cannot load {}: the table is stored as {format}, and the file is not\n\
         help: load it into a table of its own format, and INSERT from there",
        file.display()
    )))
}

fn check_removable(stores: &Stores, files: &[(PathBuf, Entry)], transaction: &str) -> Result<()> {
    let mut folders = BTreeSet::new();
    for (file, folder) in files.iter().map(|(file, _)| (file, file.parent().unwrap_or(file))) {
        match folders.insert(folder) {
            false => Ok(()),
            // A bucket tells only whoever tries, so this deletes a key that does not exist.
            true if is_remote(file) => {
                stores.object(&folder.join(transaction)).and_then(|it| it.delete_if(transaction))
            }
            true => rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).map_err(std::io::Error::from),
        }
        .context("move", file)?;
    }
    Ok(())
}
