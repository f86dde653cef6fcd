//! LATERAL VIEW: a row for each item of a list. Unlike DataFusion's step, it lets dictionaries through, and copies no
//! items that already lie end to end.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, RecordBatch, UInt32Array};
use arrow::buffer::OffsetBuffer;
use datafusion::error::Result;
use skep_dictionary::lists::{MOST_COPIED_ITEMS, items_by_row, take_exactly};

/// A portion gives at most this many items.
const PORTION_ITEMS: i32 = 1 << 14;
/// So each counts as a copy of at least so many.
const LEAST_COST: usize = MOST_COPIED_ITEMS / PORTION_ITEMS as usize;

#[derive(Clone, Copy, Debug)]
pub(super) struct Unnest {
    /// The lists, whose place the items take.
    pub column: usize,
    /// Whether a list that is empty or NULL gives a row, with NULL.
    pub keeps_empty: bool,
}

impl Unnest {
    /// Cuts a batch so that long lists do not make a huge one, be they the unnested or those that each item repeats.
    pub fn portions(self, batch: RecordBatch) -> impl Iterator<Item = Result<RecordBatch>> {
        let lists = batch.column(self.column).as_list::<i32>().clone();
        let repeated = items_by_row(batch.columns().iter().enumerate().filter(|it| it.0 != self.column).map(|it| it.1));
        // Of the row at `start`, so many items have been given.
        let (mut start, mut given) = (0, 0);
        std::iter::from_fn(move || {
            let offsets = lists.value_offsets().get(start..).filter(|offsets| offsets.len() > 1)?;
            let cost = |row: usize| repeated.as_ref().map_or(0, |items| items[start + row] as usize).max(LEAST_COST);
            let rows = if repeated.is_none() {
                offsets[1..].partition_point(|end| end - offsets[0] <= PORTION_ITEMS)
            } else {
                let mut total = 0;
                let fits = |(row, ends): &(usize, &[i32])| {
                    total += (ends[1] - ends[0]).cast_unsigned() as usize * cost(*row);
                    total <= MOST_COPIED_ITEMS
                };
                offsets.windows(2).enumerate().take_while(fits).count()
            };
            if rows > 0 {
                start += rows;
                return Some(Ok(batch.slice(start - rows, rows)));
            }
            let (row, first) = (batch.slice(start, 1), offsets[0] + given);
            let most = i32::try_from(MOST_COPIED_ITEMS / cost(0)).unwrap_or(PORTION_ITEMS).max(1);
            let end = if lists.is_null(start) { offsets[1] } else { first.saturating_add(most).min(offsets[1]) };
            (start, given) = if end == offsets[1] { (start + 1, 0) } else { (start, end - offsets[0]) };
            Some(self.with_items(&row, first..end))
        })
    }

    /// A single row with only some of its list's items.
    fn with_items(self, row: &RecordBatch, items: Range<i32>) -> Result<RecordBatch> {
        let (field, _, values, nulls) = row.column(self.column).as_list::<i32>().clone().into_parts();
        let (mut columns, offsets) = (row.columns().to_vec(), OffsetBuffer::new(vec![items.start, items.end].into()));
        columns[self.column] = Arc::new(ListArray::try_new(field, offsets, values, nulls)?);
        Ok(RecordBatch::try_new(row.schema(), columns)?)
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
            |(index, column)| if index == self.column { Ok(items.clone()) } else { take_exactly(column, &parents) };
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
        Ok((UInt32Array::from(parents), take_exactly(lists.values(), &UInt32Array::from(items))?))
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
