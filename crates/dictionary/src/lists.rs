//! Repeats rows that hold lists or maps, whose items are copied each time, unlike strings.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::take;
use arrow::datatypes::DataType;
use arrow::error::{ArrowError, Result};

/// A step that repeats rows ends a batch when it has copied so many items.
pub const MOST_COPIED_ITEMS: usize = 1 << 20;

/// For each row, the items in these columns at any depth. `None` if they have no list or map.
pub fn items_by_row<'a>(columns: impl IntoIterator<Item = &'a ArrayRef>) -> Option<Vec<u32>> {
    let mut totals = None;
    for column in columns.into_iter().filter(|column| column.data_type().is_nested()) {
        add_items(column, &Vec::from_iter((0..).take(column.len() + 1)), &mut totals);
    }
    totals
}

/// Each row of the outermost column has the entries of `array` between two of `bounds`.
fn add_items(array: &dyn Array, bounds: &[u32], totals: &mut Option<Vec<u32>>) {
    let (offsets, items): (_, &dyn Array) = match array.data_type() {
        DataType::List(_) => (array.as_list::<i32>().offsets(), array.as_list::<i32>().values()),
        DataType::Map(..) => (array.as_map().offsets(), array.as_map().entries()),
        DataType::Struct(_) => {
            return array.as_struct().columns().iter().for_each(|field| add_items(field, bounds, totals));
        }
        _ => return,
    };
    let bounds: Vec<_> = bounds.iter().map(|&bound| offsets[bound as usize].cast_unsigned()).collect();
    let rows = totals.get_or_insert_with(|| vec![0; bounds.len() - 1]);
    rows.iter_mut().zip(bounds.windows(2)).for_each(|(total, ends)| *total = total.saturating_add(ends[1] - ends[0]));
    add_items(items, &bounds, totals);
}

/// Arrow's `take`, in memory that grows with the items taken. Arrow reserves for each row the mean of all the items behind an
/// array, even behind a slice of it, which can be more than any machine has.
pub fn take_exactly(array: &dyn Array, rows: &UInt32Array) -> Result<ArrayRef> {
    let is_valid = |row: Option<u32>| row.is_some_and(|row| array.is_valid(row as usize));
    let nulls = || match array.null_count() {
        0 => rows.nulls().cloned(),
        _ => Some(NullBuffer::from_iter(rows.iter().map(is_valid))),
    };
    let take_items = |offsets: &[i32], items: &dyn Array| -> Result<_> {
        let own = |row: Option<u32>| match row {
            Some(at) if is_valid(row) => offsets[at as usize].cast_unsigned()..offsets[at as usize + 1].cast_unsigned(),
            _ => 0..0,
        };
        let total = rows.iter().map(|row| own(row).len()).sum();
        i32::try_from(total).map_err(|_| ArrowError::OffsetOverflowError(total))?;
        let mut places = Vec::with_capacity(total);
        rows.iter().for_each(|row| places.extend(own(row)));
        Ok((OffsetBuffer::from_lengths(rows.iter().map(|row| own(row).len())), take_exactly(items, &places.into())?))
    };
    Ok(match array.data_type() {
        DataType::List(field) => {
            let (offsets, items) = take_items(array.as_list::<i32>().offsets(), array.as_list::<i32>().values())?;
            Arc::new(ListArray::try_new(Arc::clone(field), offsets, items, nulls())?)
        }
        DataType::Map(field, is_sorted) => {
            let (offsets, entries) = take_items(array.as_map().offsets(), array.as_map().entries())?;
            Arc::new(MapArray::try_new(Arc::clone(field), offsets, entries.as_struct().clone(), nulls(), *is_sorted)?)
        }
        DataType::Struct(fields) => {
            let columns = array.as_struct().columns().iter().map(|column| take_exactly(column, rows));
            let columns = columns.collect::<Result<_>>()?;
            Arc::new(StructArray::try_new_with_length(fields.clone(), columns, nulls(), rows.len())?)
        }
        _ => take(array, rows, None)?,
    })
}
