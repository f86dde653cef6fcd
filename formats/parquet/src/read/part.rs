//! Gives the wanted batches of one part.

use std::ops::Range;
use std::path::PathBuf;

use arrow::array::{ArrayRef, RecordBatch};
use skep_types::file::Prefetched;
use skep_types::read::{Projection, ReadError};

use super::clock::Clock;
use super::convert::convert;
use super::schema::Node;
use super::{Decoder, Result, guarded};

/// The rows of each batch, counted from the start of the part.
pub type BatchRows = Box<dyn Iterator<Item = Range<usize>> + Send>;

/// Reads one column at ascending batches.
pub struct ColumnReader {
    decoder: Box<dyn Decoder>,
    node: Node,
    batch_rows: usize,
    /// The row of the part at which the decoder stands.
    next: usize,
}

impl ColumnReader {
    pub fn new(decoder: Box<dyn Decoder>, node: Node, batch_rows: usize) -> Self {
        Self { decoder, node, batch_rows, next: 0 }
    }

    pub fn read(&mut self, rows: &Range<usize>, clock: &Clock) -> Result<ArrayRef> {
        self.decoder.skip(rows.start - self.next, self.batch_rows)?;
        self.next = rows.end;
        convert(&self.decoder.read(rows.len())?, &self.node, clock)
    }
}

pub struct PartReader {
    pub name: PathBuf,
    pub clock: Clock,
    pub projection: Projection,
    pub columns: Vec<ColumnReader>,
    pub wanted: BatchRows,
    pub _prefetched: Prefetched,
}

impl PartReader {
    fn read(&mut self, rows: &Range<usize>) -> Result<RecordBatch> {
        let arrays = self.columns.iter_mut().map(|column| column.read(rows, &self.clock));
        self.projection.batch(&arrays.collect::<Result<Vec<_>>>()?, rows.len())
    }
}

impl Iterator for PartReader {
    type Item = std::result::Result<RecordBatch, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        let rows = self.wanted.next()?;
        let batch = guarded(|| self.read(&rows)).map_err(|cause| cause.in_file(&self.name));
        if batch.is_err() {
            self.wanted = Box::new(std::iter::empty());
        }
        Some(batch)
    }
}
