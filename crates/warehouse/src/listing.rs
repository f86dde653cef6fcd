//! Finds data files and partition folders on disk, as Hive does.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk::{if_present, names_in};
use crate::error::{Context, Error, Result};
use crate::layout::{is_hidden, parse_folder_name};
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
    pub(crate) inode: u64,
}

/// Adds the files at or below `path` in order of name, passing over hidden names. Links are followed.
pub(crate) fn data_files(path: &Path, partition: usize, files: &mut Vec<DataFile>) -> Result<()> {
    let found = match fs::metadata(path) {
        // A link that leads nowhere stands for data that is missing.
        Err(error) if path.is_symlink() => return Err(error).context("follow the link", path),
        other => if_present(other).context("inspect", path)?,
    };
    match found {
        Some(found) if found.is_file() => {
            files.push(DataFile { path: path.into(), size: found.len(), partition, inode: found.ino() });
        }
        Some(found) if found.is_dir() => {
            for name in names_in(path)?.iter().filter(|name| !is_hidden(name)) {
                let inner = path.join(name);
                if is_transactional(&name.to_string_lossy()) && inner.is_dir() {
                    return Err(Error::Unsupported {
                        what: format!("the folders of ACID tables, such as {}", inner.display()),
                        help: "in Hive, copy the table into an EXTERNAL one, and read that".into(),
                    });
                }
                data_files(&inner, partition, files)?;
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
pub(crate) fn partition_folders(table: &Table) -> Result<Vec<Partition>> {
    let mut level = vec![(table.location.clone(), Vec::new())];
    for column in &table.partition_columns {
        let mut next = Vec::new();
        for (folder, values) in level {
            for name in names_in(&folder)? {
                let parsed = name.to_str().and_then(parse_folder_name).filter(|(key, _)| *key == column.name);
                if let Some((_, value)) = parsed.filter(|_| folder.join(&name).is_dir()) {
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
pub fn first_file(root: &Path) -> Result<Option<(Vec<String>, PathBuf)>> {
    for name in names_in(root)? {
        let (path, key) = (root.join(&name), name.to_str().and_then(parse_folder_name));
        match key {
            Some((key, _)) if path.is_dir() => {
                if let Some((keys, file)) = first_file(&path)? {
                    return Ok(Some(([vec![key], keys].concat(), file)));
                }
            }
            _ if !is_hidden(&name) && fs::metadata(&path).is_ok_and(|found| found.is_file() && found.len() > 0) => {
                return Ok(Some((Vec::new(), path)));
            }
            _ => {}
        }
    }
    Ok(None)
}
