//! The first side of a join while it is gathered.
//!
//! A table wants each column in one piece. So all threads append to the same columns, which have room for the rows that
//! are expected: room that stays untouched costs nothing, while pieces that are joined at the end are in memory twice.

use std::sync::Arc;

use arrow::compute::BatchCoalescer;
use arrow::datatypes::{Field, Schema};
use arrow::error::Result;

use super::table::Table;
use crate::Resources;
use crate::chunk::{BATCH_ROWS, Chunk, Footprint};
use crate::resources::Reservation;

pub(super) struct Held {
    pub rows: usize,
    /// The rows to make room for.
    pub room: usize,
    columns: Option<BatchCoalescer>,
    reservation: Reservation,
}

impl Held {
    pub fn new(resources: &Arc<Resources>) -> Self {
        Self { rows: 0, room: 0, columns: None, reservation: resources.reserve(0) }
    }

    pub fn push(&mut self, chunk: Chunk) -> Result<()> {
        let bytes = Footprint::of(&chunk.columns) + Table::extra_bytes(chunk.rows, chunk.columns.len());
        self.reservation.resize(self.reservation.bytes() + bytes);
        self.rows += chunk.rows;
        let columns = self.columns.get_or_insert_with(|| {
            let fields = chunk.columns.iter().map(|column| Field::new("", column.data_type().clone(), true));
            BatchCoalescer::new(Arc::new(Schema::new(Vec::from_iter(fields))), self.room.max(BATCH_ROWS))
        });
        columns.push_batch(chunk.into_batch(&columns.schema())?)
    }

    /// The rows, in several chunks if they were more than expected, and what accounts for their memory.
    pub fn finish(self) -> Result<(Vec<Chunk>, Reservation)> {
        let mut chunks = Vec::new();
        if let Some(mut columns) = self.columns {
            columns.finish_buffered_batch()?;
            chunks.extend(std::iter::from_fn(|| columns.next_completed_batch()).map(|batch| Chunk::of(&batch)));
        }
        Ok((chunks, self.reservation))
    }
}
