//! Reads from all over a table that may not fit in the cache, with the fetches of many rows under way at once.

use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, DictionaryArray, StringViewArray, UInt32Array, make_array};
use arrow::buffer::Buffer;
use arrow::datatypes::{ArrowNativeType, DataType, UInt32Type};
use arrow::error::Result;
use skep_dictionary::lists::take_exactly;
use skep_dictionary::prefetch;

/// A table of this size stays in a core's own cache.
const CACHED_BYTES: usize = 512 << 10;

/// How far the fetches run ahead.
const AHEAD: usize = 48;

/// The entry of `table` at the `place` of each of `keys`.
#[inline(always)]
pub(super) fn gather<T: Copy, K: Copy>(table: &[T], keys: &[K], place: impl Fn(K) -> usize) -> Vec<T> {
    let later = keys.get(AHEAD..).filter(|_| size_of_val(table) > CACHED_BYTES).unwrap_or_default();
    let mut values = Vec::with_capacity(keys.len());
    values.extend(keys.iter().zip(later).map(|(&key, &later)| {
        prefetch(&table[place(later)]);
        table[place(key)]
    }));
    values.extend(keys[later.len()..].iter().map(|&key| table[place(key)]));
    values
}

/// Arrow's `take`.
pub(super) fn take_scattered(column: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef> {
    fn numbers<T: ArrowNativeType>(column: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef> {
        let data = column.to_data();
        let values = Buffer::from_vec(gather(data.buffer::<T>(0), rows.values(), |row| row as usize));
        let data = ArrayData::builder(data.data_type().clone()).len(rows.len()).add_buffer(values);
        Ok(make_array(data.nulls(rows.nulls().cloned()).build()?))
    }
    if column.len() * size_of::<u128>() <= CACHED_BYTES || column.null_count() > 0 {
        return take_exactly(column, rows);
    }
    match (column.data_type(), column.data_type().primitive_width()) {
        (DataType::Utf8View, _) => {
            let strings = column.as_string_view();
            let (views, buffers) = (gather(strings.views(), rows.values(), |row| row as usize), strings.data_buffers());
            // SAFETY: each view is one of `strings`, with the same buffers.
            Ok(Arc::new(unsafe {
                StringViewArray::new_unchecked(views.into(), buffers.to_vec(), rows.nulls().cloned())
            }))
        }
        _ if let Some(dictionary) = column.as_dictionary_opt::<UInt32Type>() => {
            let keys = numbers::<u32>(&(Arc::new(dictionary.keys().clone()) as ArrayRef), rows)?;
            // SAFETY: each key is one of `dictionary`, which has no NULLs, with the same values.
            Ok(Arc::new(unsafe {
                DictionaryArray::<UInt32Type>::new_unchecked(
                    keys.as_primitive().clone(),
                    Arc::clone(dictionary.values()),
                )
            }))
        }
        (_, Some(4)) => numbers::<u32>(column, rows),
        (_, Some(8)) => numbers::<u64>(column, rows),
        _ => take_exactly(column, rows),
    }
}
