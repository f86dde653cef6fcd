//! The source list, `_skep/sources`: which text a target has loaded, by content.
//!
//! A [`Point`] stands for the start of a text, by its length and checksum. Each run adds a [`Segment`] from the point
//! where it took a source up to the point where it left off, so a growing log is a chain of segments, and any copy of
//! it, under any name or compression, follows the same chain.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skep_store::Entry;
use skep_warehouse::DataFile;
use twox_hash::XxHash3_64;

use super::ends::Ends;
use super::kinship::{Identity, Origin};
use super::recognize::Frontier;
use crate::{Error, Result};

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct SourceList {
    version: u32,
    pub segments: Vec<Segment>,
    /// The files, by path, that need not be read again as long as they have not been touched.
    pub unchanged: BTreeMap<String, Stamp>,
    /// The files that were merged from others, by name, with the loads whose rows they hold.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub merged: BTreeMap<String, BTreeSet<String>>,
}

/// The first `bytes` of a text after decompression, which have this CRC-32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Point {
    pub bytes: u64,
    pub crc: u32,
}

impl Point {
    /// The point after `bytes` more, whose own CRC-32 is `crc`.
    pub fn then(self, bytes: u64, crc: u32) -> Self {
        let mut joined = crc32fast::Hasher::new_with_initial(self.crc);
        joined.combine(&crc32fast::Hasher::new_with_initial_len(crc, bytes));
        Self { bytes: self.bytes + bytes, crc: joined.finalize() }
    }
}

/// The length and XXH3 of a segment's first bytes, which tell quickly, and more surely than a CRC, who might have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Probe(pub usize, pub u64);

impl Probe {
    pub fn of(bytes: &[u8]) -> Self {
        Self(bytes.len(), XxHash3_64::oneshot(bytes))
    }
}

/// A stretch of a source that one run loaded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Segment {
    /// The source's path at the time.
    pub name: String,
    pub from: Point,
    pub to: Point,
    pub probe: Probe,
    /// The source's lines up to `to`.
    pub lines: u64,
    /// The transaction, which the names of its files contain.
    pub load: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unended: Option<Unended>,
    /// The file that had the name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Identity>,
    /// Those of the source up to `to`. They move on to the next segment as it grows.
    #[serde(default, skip_serializing_if = "Ends::is_empty")]
    pub ends: Ends,
}

impl Segment {
    /// The stretch from `frontier` to `to`, if it has any bytes.
    pub fn new(name: String, frontier: &Frontier, to: Point, lines: u64, load: &str) -> Option<Self> {
        let length = usize::try_from(to.bytes - frontier.point.bytes).unwrap_or(usize::MAX).min(frontier.probe.len());
        let (from, probe, file) = (frontier.point, Probe::of(&frontier.probe[..length]), Identity::of(&name));
        let (load, ends) = (load.into(), Ends::default());
        (length > 0).then_some(Self { name, from, to, probe, lines, load, unended: None, file, ends })
    }

    pub fn origin(&self) -> Origin<'_> {
        Origin(&self.name, self.file)
    }
}

/// A last line that had no end, and so may have been only half written. It has files of its own, to be taken back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Unended {
    pub rejected: bool,
    /// Within the target.
    pub files: Vec<PathBuf>,
}

/// A file's inode, size, and time of last change in seconds and nanoseconds. An object has a hash of its tag
/// for an inode, and no time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp(u64, u64, i64, i64);

impl Stamp {
    pub fn of(file: &Entry) -> Self {
        let (number, size, seconds, nanoseconds) = file.stamp(|local| (local.ctime(), local.ctime_nsec()));
        Self(number, size, seconds, nanoseconds)
    }
}

impl SourceList {
    pub fn parse(bytes: Option<Vec<u8>>, target: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Some(bytes) = bytes else {
            return Ok(Self {
                version: VERSION,
                segments: Vec::new(),
                unchanged: BTreeMap::new(),
                merged: BTreeMap::new(),
            });
        };
        let path = target.join("_skep/sources");
        if let Ok(Versioned { version: found @ 2.. }) = serde_json::from_slice(&bytes) {
            return Err(skep_warehouse::Error::NewerFormat { path, found, supported: VERSION }.into());
        }
        serde_json::from_slice(&bytes).map_err(|error| {
            let help = "help: restore it, or remove it and give only the inputs that were never loaded";
            Error::invalid(format!("the source list {} is damaged: {error}\n{help}", path.display()))
        })
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        serde_json::to_vec(self).map_err(|error| Error::invalid(format!("cannot write the source list: {error}")))
    }

    /// The transactions that loaded a file's rows. Unless it was merged, its name is `part-TIME-TRANSACTION-N.parquet`.
    /// Rows from elsewhere have an empty one.
    pub fn loads_of<'a>(&'a self, file: &'a DataFile) -> Vec<&'a str> {
        let name = name_of(file);
        match self.merged.get(name) {
            Some(loads) => loads.iter().map(String::as_str).collect(),
            None => vec![name.strip_prefix("part-").and_then(|rest| rest.split('-').nth(1)).unwrap_or_default()],
        }
    }

    /// Forgets what files that are being removed were merged from.
    pub fn forget_files(&mut self, files: &[&DataFile]) {
        files.iter().for_each(|file| drop(self.merged.remove(name_of(file))));
    }

    /// Forgets the segments for which `is_gone` holds, so that they can be loaded again. One that a remembered
    /// segment follows must stay, or that would be loaded twice.
    pub fn forget(&mut self, is_gone: impl Fn(&Segment) -> bool) {
        self.segments.sort_by_key(|segment| std::cmp::Reverse(segment.to.bytes));
        let mut needed = HashSet::new();
        self.segments.retain(|segment| {
            let stays = !is_gone(segment) || needed.contains(&segment.to);
            needed.extend(stays.then_some(segment.from));
            stays
        });
        self.segments.reverse();
        self.unchanged.clear();
    }
}

fn name_of(file: &DataFile) -> &str {
    file.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
