//! What can go wrong in the warehouse.

use std::io;
use std::path::{Path, PathBuf};

use crate::model::TableName;

/// The result of this crate's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal or a failure. Whatever was asked for has not happened, except after [`Error::NotDurable`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message says what it and its fields are")]
pub enum Error {
    #[error("cannot {action} {}: {source}", .path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error(
        "the statement has changed {}, but the change may not be on the device, and cannot be taken back: {source}\n\
         help: repair the disk, and look whether the change is there before you run the statement again",
        .folder.display()
    )]
    NotDurable { folder: PathBuf, source: Box<Error> },
    #[error("the catalog {} failed: {source}", .path.display())]
    Catalog { path: PathBuf, source: Box<dyn std::error::Error + Send + Sync> },
    #[error(
        "{} has format version {found}, and this skep reads up to version {supported}\nhelp: use a newer skep",
        .path.display()
    )]
    NewerFormat { path: PathBuf, found: u32, supported: u32 },
    #[error("database `{0}` does not exist")]
    NoSuchDatabase(String),
    #[error("database `{0}` already exists")]
    DatabaseExists(String),
    #[error("database `{0}` is not empty\nhelp: add CASCADE to drop its tables too")]
    DatabaseNotEmpty(String),
    #[error("table `{0}` does not exist")]
    NoSuchTable(TableName),
    #[error("table `{0}` already exists")]
    TableExists(TableName),
    #[error("table `{table}` has no partition {partition}")]
    NoSuchPartition { table: TableName, partition: String },
    #[error("partition {partition} of `{table}` already exists")]
    PartitionExists { table: TableName, partition: String },
    /// A definition or a request that makes no sense.
    #[error("{0}")]
    Invalid(String),
    #[error("skep does not support {what}\nhelp: {help}")]
    Unsupported { what: String, help: String },
    /// A guard rail: the folder holds something that is not the target's data.
    #[error("refusing to remove what lies in {}: it holds {holds}\nhelp: {help}", .folder.display())]
    Guarded { folder: PathBuf, holds: String, help: &'static str },
    #[error("{what} while this statement ran, so nothing was written\nhelp: run the statement again")]
    Conflict { what: String },
    #[error("{what} is over the limit of {limit}\nhelp: {help}")]
    Limit { what: String, limit: usize, help: &'static str },
    #[error(
        "the statement has no stage in {}: it has ended, or this machine does not share that folder\n\
         help: give every machine the same mounts, and the same settings for S3",
        .folder.display()
    )]
    NoStage { folder: PathBuf },
    /// The one failure after which the statement may have happened.
    #[error(
        "{cause}\nhelp: that was the very request that commits, so the write to {} may have happened; the next skep \
         to use the folder finishes it if so, and `convert` can safely be run again",
        .folder.display()
    )]
    InDoubt { folder: PathBuf, cause: Box<Error> },
    /// The record of an interrupted commit cannot be acted on.
    #[error("{} records an interrupted write, but {reason}", .intent.display())]
    Unrecoverable { intent: PathBuf, reason: String },
    /// A file format's reader or writer refused.
    #[error(transparent)]
    Format(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Arrow(#[from] arrow::error::ArrowError),
}

impl Error {
    pub(crate) fn format(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Format(Box::new(error))
    }

    /// Names the user's folder in place of one of skep's own files there.
    pub(crate) fn about(self, folder: &Path) -> Self {
        match self {
            Self::Io { source, .. } => Self::Io { action: "write to", path: folder.into(), source },
            other => other,
        }
    }

    pub(crate) fn io_kind(&self) -> Option<io::ErrorKind> {
        match self {
            Self::Io { source, .. } => Some(source.kind()),
            _ => None,
        }
    }
}

/// Names the action and the path of a failed file operation.
pub(crate) trait Context<T> {
    fn context(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn context(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { action, path: path.to_owned(), source })
    }
}
