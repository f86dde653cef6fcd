//! The catalog, Hive's partition layout, the partitioned writer and the atomic commit.
//!
//! A [`Warehouse`] keeps databases, [`Table`]s and [`Partition`]s in SQLite. A [`Snapshot`] lists a table's files and
//! keeps them readable. A [`Transaction`] sorts batches into partitions' files on many threads, and publishes them
//! whole or not at all, whatever crashes and whoever else is writing.
//!
//! ```
//! use std::sync::Arc;
//!
//! use arrow::array::{ArrayRef, Int32Array, RecordBatch, StringViewArray};
//! use skep_types::HiveType;
//! use skep_warehouse::{Destination, Storage, Table, TableColumn, TableName, Target, Warehouse, WriteMode};
//!
//! let folder = tempfile::tempdir()?;
//! let warehouse = Warehouse::open(folder.path())?;
//! let name = TableName::new("default", "visits");
//! let location = warehouse.default_location(&name, false)?;
//! let mut table = Table::new(name, vec![TableColumn::new("n", HiveType::Int)], Storage::parquet(), location);
//! table.partition_columns.push(TableColumn::new("day", HiveType::String));
//! warehouse.create_table(&table)?;
//!
//! let n: ArrayRef = Arc::new(Int32Array::from(vec![3, 4]));
//! let day: ArrayRef = Arc::new(StringViewArray::from(vec!["mon", "tue"]));
//! let destination = Destination::Table(table.clone());
//! let target = Target { destination, mode: WriteMode::Overwrite, static_values: Vec::new() };
//! let mut transaction = warehouse.begin();
//! let mut worker = transaction.writer(target, Default::default())?.worker();
//! worker.write(&RecordBatch::try_from_iter([("n", n), ("day", day)])?)?;
//! worker.finish()?;
//! assert_eq!(transaction.commit()?[0].partitions, ["day=mon", "day=tue"]);
//!
//! let snapshot = warehouse.snapshot(&table, |all| Ok::<_, skep_warehouse::Error>(vec![true; all.len()]))?;
//! assert_eq!(snapshot.files().len(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catalog;
mod commit;
mod delegation;
mod disk;
mod error;
mod format;
mod guard;
mod layout;
mod listing;
mod merge;
mod model;
mod snapshot;
mod storage;
mod transaction;
mod update;
mod warehouse;
mod writer;

pub use delegation::Delegation;
pub use disk::{Observer, Operation};
pub use error::{Error, Result};
pub use format::{Classes, FileFormat};
pub use layout::{NULL_PARTITION, parse_folder_name};
pub use listing::{DataFile, first_file};
pub use merge::Merge;
pub use model::{
    DEFAULT_DATABASE, Database, Partition, PartitionValues, Properties, Table, TableColumn, TableKind, TableName, View,
};
pub use skep_store::{self as store, Stores};
pub use snapshot::{SharedSnapshot, Snapshot};
pub use storage::{Bucketing, LAZY_SIMPLE_SERDE, SortColumn, Storage};
pub use transaction::{Destination, Target, Transaction, WriteMode, Written};
pub use warehouse::{Discovery, MAX_COLUMNS, Transfer, Warehouse};
pub use writer::{MAX_PARTITIONS, PartitionedWriter, Receipt, Worker, WriteOptions};
