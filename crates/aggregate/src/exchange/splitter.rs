//! Collects rows as they are into runs, and scatters those by the hash of some columns.

use std::sync::Arc;

use arrow::error::Result;

use super::Scatter;
use crate::Resources;
use crate::chunk::{Chunk, RUN_ROWS, Staged};
use crate::keys::hash_rows;

const BUCKET_BITS: u32 = 8;

pub(crate) struct Splitter {
    keys: Vec<usize>,
    /// How often the rows have been split before.
    pub level: u32,
    pub staged: Staged,
    pub scatter: Scatter,
}

impl Splitter {
    pub fn new(keys: &[usize], level: u32, resources: &Arc<Resources>) -> Self {
        let scatter = Scatter::new(resources, if keys.is_empty() { 0 } else { BUCKET_BITS });
        Self { keys: keys.to_vec(), level, staged: Staged::default(), scatter }
    }

    pub fn push(&mut self, chunk: Chunk) -> Result<()> {
        if chunk.rows == 0 {
            return Ok(());
        }
        let chunk = chunk.with_known_dictionaries()?;
        // A run of one dictionary holds four bytes for each string.
        let is_other = |last: &Chunk| !last.shares_dictionaries(&chunk);
        if self.staged.rows >= RUN_ROWS / 8 && self.staged.chunks.last().is_some_and(is_other) {
            self.flush()?;
        }
        self.staged.push(chunk);
        if self.staged.is_full(&self.scatter.resources) { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        let Staged { chunks, rows, .. } = &std::mem::take(&mut self.staged);
        if chunks.is_empty() {
            return Ok(());
        }
        if self.keys.is_empty() {
            return self.scatter.push_whole(Chunk::concat(chunks)?.trimmed()?);
        }
        let mut buckets = Vec::with_capacity(*rows);
        for chunk in chunks {
            let hashes = hash_rows(&chunk.select(&self.keys), chunk.rows, self.level)?;
            buckets.extend(hashes.iter().map(|&hash| self.scatter.bucket_of(hash)));
        }
        self.scatter.push_to(chunks, &buckets)
    }
}
