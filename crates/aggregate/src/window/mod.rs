//! Window functions.
//!
//! A [`Partitioning`] brings the rows of each partition together and evaluates one [`Window`] over them. Each batch
//! that it outputs holds whole partitions, so a further window that has the same partition keys, or more, is
//! [applied](Window::apply) batch by batch, and sorts only what is out of order.

mod aggregate;
mod calls;
mod frames;
mod partitioning;
mod pieces;
mod runs;
mod top_n;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::compute::filter;
use arrow::datatypes::{Field, Schema, SchemaRef, UInt64Type};
use arrow::error::{ArrowError, Result};

pub use self::calls::WindowCall;
use self::calls::{SortedRows, Surroundings};
use self::frames::Frames;
pub use self::frames::{Frame, FrameUnits};
pub use self::partitioning::{Partitioning, PartitioningSink};
use self::runs::Runs;
use crate::SortKey;
use crate::chunk::{Chunk, column_type};
use crate::sort::Arrangement;

/// Functions that share one `PARTITION BY` and one `ORDER BY`.
///
/// The output has the input's columns, then a column for each call. Rows that tie keep the order in which one sink
/// got them.
#[derive(Clone, Debug, Default)]
pub struct Window {
    /// Positions in the input.
    pub partition_by: Vec<usize>,
    /// The order within a partition.
    pub order_by: Vec<SortKey>,
    /// What to compute.
    pub calls: Vec<WindowCall>,
    /// Which rows to output, if not all.
    pub top: Option<Top>,
}

/// Keeps the rows that come first in each partition. Most others are dropped as they arrive, without being sorted.
///
/// Every call of the window must be `row_number`, `rank` or `dense_rank`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Top {
    /// A position in [`Window::calls`].
    pub call: usize,
    /// The highest answer of that call that is kept.
    pub limit: u64,
}

impl Window {
    fn schema(&self, input: &Schema) -> Result<SchemaRef> {
        for &column in self.partition_by.iter().chain(self.order_by.iter().map(|key| &key.column)) {
            column_type(input, column)?;
        }
        if self.top.is_some_and(|top| top.call >= self.calls.len() || !self.calls.iter().all(WindowCall::is_ranking)) {
            let message = "only a window of row_number, rank and dense_rank can keep its top rows";
            return Err(ArrowError::InvalidArgumentError(message.to_owned()));
        }
        let columns = input.fields().iter().enumerate();
        let columns = columns.map(|(n, field)| Ok(field.as_ref().clone().with_data_type(column_type(input, n)?)));
        let calls = self.calls.iter().enumerate();
        let calls = calls.map(|(n, call)| Ok(Field::new(format!("window_{n}"), call.output_type(input)?, true)));
        Ok(Arc::new(Schema::new(columns.chain(calls).collect::<Result<Vec<_>>>()?)))
    }

    /// Evaluates the window over one batch of whole partitions. Rows with equal values in the `adjacent` columns,
    /// which are among the partition keys, must lie together. They still do in the result.
    pub fn apply(&self, batch: &RecordBatch, adjacent: &[usize]) -> Result<RecordBatch> {
        let schema = self.schema(batch.schema_ref())?;
        if batch.num_rows() == 0 {
            return Ok(RecordBatch::new_empty(schema));
        }
        let chunk = Chunk::of(batch).expanded()?;
        let mut arrangement = Arrangement::of_clusters(&chunk, &self.partition_by, adjacent)?;
        let partition_breaks = arrangement.breaks.clone();
        arrangement.sort_ties(&chunk, &self.order_by)?;
        self.evaluate(arrangement.take(&chunk, 0..chunk.rows)?, &partition_breaks, &arrangement.breaks)?
            .into_batch(&schema)
    }

    /// Adds the calls' columns to sorted rows, given where partitions and runs of peers start.
    fn evaluate(&self, sorted: Chunk, partition_breaks: &[bool], peer_breaks: &[bool]) -> Result<Chunk> {
        let (partitions, peers) = (&Runs::new(partition_breaks), &Runs::new(peer_breaks));
        let around = Surroundings::default();
        let rows = SortedRows { chunk: &sorted, order_by: &self.order_by, partitions, peers, around };
        let mut frames = Frames::of(&rows);
        let answers = self.calls.iter().map(|call| match call.frame() {
            Some(frame) => call.over(&call.arguments(&sorted), frames.ranges(frame)?),
            None => call.evaluate(&rows),
        });
        let answers = answers.collect::<Result<_>>()?;
        self.answered(sorted, answers)
    }

    fn answered(&self, mut sorted: Chunk, answers: Vec<ArrayRef>) -> Result<Chunk> {
        let keep = self.top.map(|Top { call, limit }| {
            BooleanArray::from_unary(answers[call].as_primitive::<UInt64Type>(), |rank| rank <= limit)
        });
        sorted.columns.extend(answers);
        let Some(keep) = keep else { return Ok(sorted) };
        let columns = sorted.columns.iter().map(|column| filter(column, &keep)).collect::<Result<_>>()?;
        Ok(Chunk { rows: keep.true_count(), columns })
    }
}
