//! Finds data files and partition folders, as Hive does.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skep_store::{Entry, Identity, Stores, Tree, is_hidden};

use crate::error::{Context, Error, Result};
use crate::layout::parse_folder_name;
use crate::model::{Partition, Table};

/// A file in a [`Snapshot`](crate::Snapshot).
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DataFile {
    /// Where it was when listed. Open it through [`Snapshot::open`](crate::Snapshot::open).
    pub path: PathBuf,
    /// Its size in bytes.
    pub size: u64,
    /// An index into [`Snapshot::partitions`](crate::Snapshot::partitions).
    pub partition: usize,
    pub(crate) identity: Identity,
}

/// Adds the files at or below `path` in order of name, passing over hidden names. Links are followed.
pub(crate) fn data_files(tree: &Tree, path: &Path, partition: usize, files: &mut Vec<DataFile>) -> Result<()> {
    let found = match tree.entry(path) {
        // A link that leads nowhere stands for data that is missing.
        Ok(None) | Err(_) if path.is_symlink() => Some(tree.existing(path).context("follow the link", path)?),
        other => other.context("inspect", path)?,
    };
    match found {
        Some(found) if found.is_file() => {
            files.push(DataFile { path: path.into(), size: found.len(), partition, identity: found.identity() });
        }
        Some(found) if found.is_dir() => {
            for name in tree.names(path).context("list", path)?.iter().filter(|name| !is_hidden(name)) {
                let inner = path.join(name);
                if is_transactional(&name.to_string_lossy())
                    && tree.is(&inner, Entry::is_dir).context("inspect", &inner)?
                {
                    return Err(Error::Unsupported {
                        what: format!("the folders of ACID tables, such as {}", inner.display()),
                        help: "in Hive, copy the table into an EXTERNAL one, and read that".into(),
                    });
                }
                data_files(tree, &inner, partition, files)?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn is_transactional(name: &str) -> bool {
    let number = ["base_", "delta_", "delete_delta_"].iter().find_map(|prefix| name.strip_prefix(prefix));
    number.is_some_and(|number| number.bytes().take_while(u8::is_ascii_digit).count() >= 7)
}

/// The `key=value` folders under the table's that spell out all its partition columns, sorted by name.
pub(crate) fn partition_folders(tree: &Tree, table: &Table) -> Result<Vec<Partition>> {
    tree.preload(&table.location).context("list", &table.location)?;
    let mut level = vec![(table.location.clone(), Vec::new())];
    for column in &table.partition_columns {
        let mut next = Vec::new();
        for (folder, values) in level {
            for name in tree.names(&folder).context("list", &folder)? {
                let parsed = name.to_str().and_then(parse_folder_name).filter(|(key, _)| *key == column.name);
                if let Some((_, value)) = parsed
                    && tree.is(&folder.join(&name), Entry::is_dir).context("list", &folder)?
                {
                    next.push((folder.join(name), [values.as_slice(), &[value]].concat()));
                }
            }
        }
        level = next;
    }
    let partition = |(location, values)| Partition { values, location, storage: table.storage.clone() };
    let mut partitions: Vec<_> = level.into_iter().map(partition).collect();
    partitions.sort_by_cached_key(|partition| table.partition_name(&partition.values));
    Ok(partitions)
}

/// The first data file under `root` and the partition columns on the way to it, which tell what a bare folder holds.
pub fn first_file(stores: &Stores, root: &Path) -> Result<Option<(Vec<String>, PathBuf)>> {
    first_in(&stores.tree(), root).context("list", root)
}

fn first_in(tree: &Tree, root: &Path) -> io::Result<Option<(Vec<String>, PathBuf)>> {
    for name in tree.names(root)? {
        let (path, key) = (root.join(&name), name.to_str().and_then(parse_folder_name));
        match key {
            Some((key, _)) if tree.is(&path, Entry::is_dir)? => {
                if let Some((keys, file)) = first_in(tree, &path)? {
                    return Ok(Some(([vec![key], keys].concat(), file)));
                }
            }
            _ if !is_hidden(&name) && tree.is(&path, |found| found.is_file() && found.len() > 0)? => {
                return Ok(Some((Vec::new(), path)));
            }
            _ => {}
        }
    }
    Ok(None)
}
