//! A fast Parquet writer for Hive's types, and a reader of everybody's files.
//!
//! [`ParquetWriter`] writes Arrow batches to one file. To use several threads, give each a [`RowGroupEncoder`] and
//! append what they finish to one [`FileWriter`]. [`ParquetFile`] reads a file in parts, which threads may share out.
//!
//! ```
//! use std::sync::Arc;
//!
//! use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
//! use skep_parquet::{Options, ParquetFile, ParquetWriter};
//! use skep_types::read::{ColumnarFile, Request};
//!
//! let cities: ArrayRef = Arc::new(StringArray::from(vec!["Oslo", "Lima"]));
//! let batch = RecordBatch::try_from_iter([("city", cities)])?;
//! let mut writer = ParquetWriter::new(Vec::new(), batch.schema(), &Options::default())?;
//! writer.write(&batch)?;
//! let bytes = writer.finish()?;
//!
//! let file = ParquetFile::from_bytes("cities.parquet", bytes)?;
//! let request = Request::all(file.columns());
//! for part in file.parts(&request) {
//!     for batch in file.read(part, &request)? {
//!         assert_eq!(batch?.column(0).as_string_view().value(1), "Lima");
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod read;
mod write;

pub use read::{ParquetFile, is_catching_panics};
pub use write::{
    Compression, EncodedRowGroup, FileWriter, Options, ParquetWriter, RowGroupEncoder, Timestamps, WriteError,
};

/// The first and last bytes of every file.
const MAGIC: &[u8; 4] = b"PAR1";

/// An INT96 timestamp is the nanoseconds within a day, then the day's Julian number. This is that of 1970-01-01.
const JULIAN_EPOCH: i64 = 2_440_588;
