//! LATERAL VIEW: a row for each item of a list. Unlike DataFusion's step, it lets dictionaries through, and copies no
//! items that already lie end to end.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, RecordBatch, UInt32Array};
use arrow::compute::take;
use datafusion::error::Result;

/// A portion gives at most this many rows, unless it is a single row.
const PORTION_ITEMS: i32 = 1 << 14;

#[derive(Clone, Copy, Debug)]
pub(super) struct Unnest {
    /// The lists, whose place the items take.
    pub column: usize,
    /// Whether a list that is empty or NULL gives a row, with NULL.
    pub keeps_empty: bool,
}

impl Unnest {
    /// Cuts a batch so that long lists do not make a huge one.
    pub fn portions(self, batch: RecordBatch) -> impl Iterator<Item = RecordBatch> {
        let (offsets, mut start) = (batch.column(self.column).as_list::<i32>().offsets().clone(), 0);
        std::iter::from_fn(move || {
            let ends = offsets.get(start + 1..).filter(|ends| !ends.is_empty())?;
            let rows = ends.partition_point(|end| end - offsets[start] <= PORTION_ITEMS).max(1);
            start += rows;
            Some(batch.slice(start - rows, rows))
        })
    }

    /// The columns of the result, and its number of rows.
    pub fn apply(self, batch: &RecordBatch) -> Result<(Vec<ArrayRef>, usize)> {
        let lists = batch.column(self.column).as_list::<i32>();
        let hides_items = |row: usize| lists.is_null(row) && lists.value_length(row) > 0;
        let (parents, items) = if self.keeps_empty || (lists.null_count() > 0 && (0..lists.len()).any(hides_items)) {
            self.one_by_one(lists)?
        } else {
            end_to_end(lists, batch.num_columns() > 1)
        };
        let column =
            |(index, column)| if index == self.column { Ok(items.clone()) } else { take(column, &parents, None) };
        let columns = batch.columns().iter().map(AsRef::as_ref).enumerate().map(column);
        Ok((columns.collect::<Result<_, _>>()?, items.len()))
    }

    /// The row that each item comes from, and the items.
    fn one_by_one(self, lists: &ListArray) -> Result<(UInt32Array, ArrayRef)> {
        let (mut parents, mut items) = (Vec::new(), Vec::new());
        for (row, own) in (0..).zip(item_ranges(lists)) {
            if lists.is_valid(row as usize) && !own.is_empty() {
                items.extend(own.map(Some));
            } else if self.keeps_empty {
                items.push(None);
            }
            parents.resize(items.len(), row);
        }
        Ok((UInt32Array::from(parents), take(lists.values(), &UInt32Array::from(items), None)?))
    }
}

fn item_ranges(lists: &ListArray) -> impl Iterator<Item = Range<u32>> {
    lists.value_offsets().windows(2).map(|ends| ends[0].cast_unsigned()..ends[1].cast_unsigned())
}

/// Writes each row's number more often than most lists are long, and the next row's over the excess. So no branch
/// depends on a short list's length.
fn end_to_end(lists: &ListArray, needs_parents: bool) -> (UInt32Array, ArrayRef) {
    const SHORT: usize = 8;
    let [first, end] = [0, lists.len()].map(|row| lists.value_offsets()[row].cast_unsigned() as usize);
    let mut parents = Vec::new();
    if needs_parents {
        parents = vec![0; end - first + SHORT];
        for (row, own) in (0..).zip(item_ranges(lists)) {
            let places = &mut parents[own.start as usize - first..];
            if own.len() <= SHORT {
                places[..SHORT].copy_from_slice(&[row; SHORT])
            } else {
                places[..own.len()].fill(row)
            }
        }
        parents.truncate(end - first);
    }
    (UInt32Array::from(parents), lists.values().slice(first, end - first))
}
