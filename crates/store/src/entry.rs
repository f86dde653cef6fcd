//! What is at a path.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::{OpenFile, Stores, absolute};

/// A file or a folder, as it was when it was looked at.
#[derive(Clone, Debug)]
pub enum Entry {
    /// Anything on the local disk.
    Local(Metadata),
    /// A file in a bucket.
    Object(ObjectInfo),
    /// A folder in a bucket, which exists as long as some key starts with its name.
    Prefix,
}

/// One version of an object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ObjectInfo {
    /// Its size in bytes.
    pub size: u64,
    /// Its ETag, without quotes.
    pub tag: String,
    /// When it was written, by the server's clock, in seconds from 1970.
    pub modified: i64,
}

/// Tells a file from another that has taken its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Identity {
    /// A local file's.
    Inode(u64),
    /// An object's.
    Version(ObjectInfo),
}

/// A file as it was found, which any process can open again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FoundFile {
    /// An absolute path or a URL.
    pub path: PathBuf,
    /// Its size in bytes.
    pub size: u64,
    identity: Identity,
}

impl FoundFile {
    /// The file that `entry` describes.
    pub fn new(path: &Path, entry: &Entry) -> Self {
        Self { path: absolute(path).unwrap_or_else(|_| path.into()), size: entry.len(), identity: entry.identity() }
    }

    /// As [`Stores::reopen`].
    pub fn open(&self, stores: &Stores) -> io::Result<OpenFile> {
        stores.reopen(&self.path, &self.identity)
    }
}

impl ObjectInfo {
    pub(crate) fn new(size: u64, tag: Option<&str>, modified: i64) -> Self {
        Self { size, tag: tag.unwrap_or_default().trim_matches('"').into(), modified }
    }

    pub(crate) fn time(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(self.modified.try_into().unwrap_or_default())
    }
}

/// The time is left out: a listing and a request for the object may round it differently.
impl PartialEq for ObjectInfo {
    fn eq(&self, other: &Self) -> bool {
        (self.size, &self.tag) == (other.size, &other.tag)
    }
}

impl Eq for ObjectInfo {}

impl std::hash::Hash for ObjectInfo {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.tag.hash(state);
    }
}

#[expect(clippy::len_without_is_empty, reason = "it stands in for `Metadata`")]
impl Entry {
    /// Whether it is a regular file or an object.
    pub fn is_file(&self) -> bool {
        matches!(self, Self::Object(_)) || matches!(self, Self::Local(found) if found.is_file())
    }

    /// Whether it is a folder.
    pub fn is_dir(&self) -> bool {
        matches!(self, Self::Prefix) || matches!(self, Self::Local(found) if found.is_dir())
    }

    /// A file's size in bytes.
    pub fn len(&self) -> u64 {
        match self {
            Self::Local(found) => found.len(),
            Self::Object(info) => info.size,
            Self::Prefix => 0,
        }
    }

    /// When it was last written. A folder in a bucket has no such time.
    pub fn modified(&self) -> io::Result<SystemTime> {
        match self {
            Self::Local(found) => found.modified(),
            Self::Object(info) => Ok(info.time()),
            Self::Prefix => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    /// A file's identity.
    pub fn identity(&self) -> Identity {
        match self {
            Self::Local(found) => Identity::Inode(found.ino()),
            Self::Object(info) => Identity::Version(info.clone()),
            Self::Prefix => Identity::Inode(0),
        }
    }

    /// Four numbers that change when a file does: its inode or a hash of its tag, its size, and for a local one the
    /// seconds and nanoseconds that `time` picks.
    pub fn stamp(&self, time: impl FnOnce(&Metadata) -> (i64, i64)) -> (u64, u64, i64, i64) {
        let (number, (seconds, nanoseconds)) = match self {
            Self::Local(found) => (found.ino(), time(found)),
            Self::Object(info) => (XxHash3_64::oneshot(info.tag.as_bytes()), (0, 0)),
            Self::Prefix => Default::default(),
        };
        (number, self.len(), seconds, nanoseconds)
    }
}
