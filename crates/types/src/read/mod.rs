//! What the ORC and Parquet readers share: the request, the errors, skipping by statistics, and the fitting of a
//! file's columns to a table's.
//!
//! A reader describes its file as [`Column`]s, asks [`Projection`] which of them to decode, decodes them in the
//! layouts of [`HiveType::arrow`](crate::HiveType::arrow), and lets the projection turn them into the table's batch.

mod adapt;
mod calendar;
mod description;
mod error;
mod filter;
mod projection;
mod sought;
mod zone;

use arrow::array::RecordBatch;

pub use calendar::{GREGORIAN_START, from_hybrid_days};
pub use description::{ColumnDescription, Description, ValueRange};
pub use error::{Cause, ReadError};
pub use filter::{Comparison, Constant, Filter, Statistics, Test};
pub use projection::Projection;
pub use sought::Sought;
pub use zone::{JAVA_ZONES_START, WriterZone};

use crate::Column;

/// The batches of one part of a file. Nothing follows an error.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ReadError>> + Send>;

/// An open ORC or Parquet file, whose parts (stripes or row groups) several threads may read at once.
pub trait ColumnarFile: Send + Sync {
    /// The file's own columns.
    fn columns(&self) -> &[Column];

    /// The number of rows in the whole file.
    fn rows(&self) -> u64;

    /// How the file is stored. This reads footers, and no rows.
    fn describe(&self) -> Result<Description, ReadError>;

    /// The parts that may hold rows that pass the request's filters, in the file's order.
    fn parts(&self, request: &Request) -> Vec<usize>;

    /// Reads a part that [`parts`](Self::parts) named. A request without columns gives batches that only count rows.
    fn read(&self, part: usize, request: &Request) -> Result<Batches, ReadError>;
}

/// What to read of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// The columns of each batch.
    pub columns: Vec<Wanted>,
    /// Conditions that all hold for the rows of interest. They only let the reader skip: other rows may come too.
    pub filters: Vec<Filter>,
    /// The most rows in one batch.
    pub batch_rows: usize,
}

impl Request {
    /// Asks for every row of a table that has exactly these columns.
    pub fn all(columns: &[Column]) -> Self {
        let columns = columns.iter().enumerate().map(|(position, column)| Wanted::new(column.clone(), position));
        Self { columns: columns.collect(), filters: Vec::new(), batch_rows: 8192 }
    }
}

/// A column of the table. It reads as NULL from a file that lacks it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wanted {
    /// Its name and type in the table.
    pub column: Column,
    /// Its place in the table, by which it is found in files that call their columns `_col0`, `_col1`…
    pub position: usize,
    /// The names it had before, oldest first.
    pub former_names: Vec<String>,
    /// Lets the reader return a string column as `Dictionary(UInt32, Utf8View)` in any batch where that is cheaper.
    pub as_dictionary: bool,
}

impl Wanted {
    /// A column that was never renamed, in its plain layout.
    pub fn new(column: Column, position: usize) -> Self {
        Self { column, position, former_names: Vec::new(), as_dictionary: false }
    }
}
