//! Small chunks on their way to becoming one run.

use arrow::error::Result;

use super::{Chunk, Footprint};
use crate::Resources;

/// Rows are scattered this many at a time, so that each bucket gets enough to be worth a slice.
pub(crate) const RUN_ROWS: usize = 1 << 17;

#[derive(Default)]
pub(crate) struct Staged {
    pub chunks: Vec<Chunk>,
    pub rows: usize,
    footprint: Footprint,
}

impl Staged {
    pub fn push(&mut self, chunk: Chunk) {
        if chunk.rows > 0 {
            self.rows += chunk.rows;
            self.footprint.add(&chunk.columns);
            self.chunks.push(chunk);
        }
    }

    pub fn is_full(&self, resources: &Resources) -> bool {
        self.rows >= RUN_ROWS || self.footprint.bytes() > resources.share() / 2
    }

    /// All the rows, if there are any.
    pub fn take(&mut self) -> Result<Option<Chunk>> {
        let chunks = std::mem::take(self).chunks;
        (!chunks.is_empty()).then(|| Chunk::concat(&chunks)).transpose()
    }
}
