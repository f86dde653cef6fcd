//! Finds the rows of one side of a join by key, in the way that suits its keys.

use arrow::error::Result;

use super::hashed::HashIndex;
use super::key_columns::KeyColumns;
use super::ranked::RankIndex;

/// Ends a chain of rows.
pub(super) const END: u32 = u32::MAX;

pub(super) enum Index {
    Hashed(HashIndex),
    Ranked(RankIndex),
}

/// The rows whose key an index has, in order, and the first of its own rows with that key.
#[derive(Default)]
pub(super) struct Found {
    pub rows: Vec<u32>,
    pub partners: Vec<u32>,
}

impl Index {
    /// Two slots, a repeat, and a part of the filter. A [`RankIndex`] takes more, but needs no copy of the keys.
    pub const BYTES_A_ROW: usize = 14;
    pub const MAX_ROWS: usize = (1 << 31) - 1;

    /// So many `threads` will come to look up rows.
    pub fn new(keys: KeyColumns, rows: usize, threads: usize) -> Self {
        RankIndex::new(&keys).map_or_else(|| Self::Hashed(HashIndex::new(keys, rows, threads)), Self::Ranked)
    }

    pub fn find(&self, keys: &KeyColumns, rows: usize) -> Result<Found> {
        match self {
            Self::Hashed(index) => index.find(keys, rows),
            Self::Ranked(index) => Ok(index.find(keys)),
        }
    }

    /// Whether any key has several rows. Known once [`Self::find`] has been called.
    pub fn has_repeats(&self) -> bool {
        match self {
            Self::Hashed(index) => index.has_repeats(),
            Self::Ranked(index) => !index.same.is_empty(),
        }
    }

    /// The next row with the key of `row`.
    pub fn next_same(&self, row: u32) -> u32 {
        match self {
            Self::Hashed(index) => index.next_same(row),
            Self::Ranked(index) => index.same.get(row as usize).copied().unwrap_or(END),
        }
    }
}
