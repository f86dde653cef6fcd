//! The rows of one side of a join, by key.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arrow::array::RecordBatch;
use arrow::error::Result;
use skep_dictionary::lists::items_by_row;

use super::index::{Found, Index};
use super::key_columns::KeyColumns;
use super::{Alone, Join, JoinColumn};
use crate::chunk::Chunk;

pub(super) struct Table {
    pub join: Arc<Join>,
    /// Which of the join's sides this is.
    pub side: usize,
    pub rows: Chunk,
    pub index: Index,
    /// Empty unless this side's rows are given alone.
    pub matched: Vec<AtomicBool>,
    /// What a match copies of each row, if there are lists or maps.
    pub items: Option<Vec<u32>>,
    pub most_items: usize,
}

impl Join {
    /// For each of the `rows` of a side, the items of lists and maps that each of its pairs copies.
    pub(super) fn copied_items(&self, side: usize, rows: &Chunk) -> Option<Vec<u32>> {
        let tested = self.condition.iter().flat_map(|condition| &condition.columns);
        items_by_row(tested.chain(self.output.iter().filter(|_| self.pairs)).filter_map(|column| match *column {
            JoinColumn::Input { side: own, column } if own == side => Some(&rows.columns[column]),
            _ => None,
        }))
    }
}

impl Table {
    /// What a table takes beyond its chunks: a copy of their columns and of the keys, the index, and the marks. A
    /// copy of a list's offsets leaves room in its 16 bytes for `items`.
    pub fn extra_bytes(rows: usize, columns: usize) -> usize {
        rows * (16 * columns + 8 + Index::BYTES_A_ROW + 1)
    }

    pub fn new(join: &Arc<Join>, side: usize, chunks: Vec<Chunk>, threads: usize) -> Result<Self> {
        let rows = if chunks.is_empty() {
            Chunk::of(&RecordBatch::new_empty(Arc::clone(&join.sides[side].schema))).expanded()?
        } else {
            Chunk::concat(&chunks)?
        };
        drop(chunks);
        let marks = if join.sides[side].alone == Alone::Never { 0 } else { rows.rows };
        let items = join.copied_items(side, &rows);
        Ok(Self {
            index: Index::new(
                KeyColumns::new(rows.select(&join.sides[side].keys), join.nulls_match)?,
                rows.rows,
                threads,
            ),
            matched: std::iter::repeat_with(AtomicBool::default).take(marks).collect(),
            most_items: items.iter().flatten().max().map_or(0, |&most| most as usize),
            items,
            join: Arc::clone(join),
            side,
            rows,
        })
    }

    /// Each row of the other side whose key is here, with the first row that has it.
    pub fn find(&self, other: &Chunk) -> Result<Found> {
        let keys = other.select(&self.join.sides[1 - self.side].keys);
        self.index.find(&KeyColumns::new(keys, self.join.nulls_match)?, other.rows)
    }
}
