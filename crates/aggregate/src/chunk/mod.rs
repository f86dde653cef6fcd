//! Columns without a schema, as they move between the parts of an operator, and what they cost to hold.

mod dealing;
mod footprint;
mod staged;
mod views;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, DictionaryArray, ListArray, RecordBatch, RecordBatchOptions, UInt32Array,
};
use arrow::compute::{concat, take, take_arrays};
use arrow::datatypes::{BinaryViewType, DataType, Schema, SchemaRef, StringViewType, UInt32Type};
use arrow::error::{ArrowError, Result};
use skep_dictionary::copies::{map_children, own_strings};

pub(crate) use self::footprint::Footprint;
pub(crate) use self::staged::{RUN_ROWS, Staged};
use self::views::concat_views;
pub(crate) use self::views::warm;
use crate::values::narrow;

/// The usual size of an output batch.
pub(crate) const BATCH_ROWS: usize = 8192;

/// Strings are packed unless the buffers that they share have at most this part of their bytes.
const PACKED: f64 = 0.5;

/// No copy is made to free fewer bytes.
const SMALL_BYTES: usize = 4096;

#[derive(Clone)]
pub(crate) struct Chunk {
    pub rows: usize,
    pub columns: Vec<ArrayRef>,
}

impl Chunk {
    pub fn of(batch: &RecordBatch) -> Self {
        Self { rows: batch.num_rows(), columns: batch.columns().to_vec() }
    }

    /// A column that is a dictionary stays one, whatever `schema` says.
    pub fn into_batch(self, schema: &SchemaRef) -> Result<RecordBatch> {
        let mut schema = Arc::clone(schema);
        if self.columns.iter().any(|column| entries_of(column).is_some()) {
            let fields = schema.fields().iter().zip(&self.columns);
            let fields =
                fields.map(|(field, column)| field.as_ref().clone().with_data_type(column.data_type().clone()));
            schema = Arc::new(Schema::new(Vec::from_iter(fields)));
        }
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        RecordBatch::try_new_with_options(schema, self.columns, &options)
    }

    pub fn select(&self, columns: &[usize]) -> Vec<ArrayRef> {
        columns.iter().map(|&column| Arc::clone(&self.columns[column])).collect()
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self { rows: rows.len(), columns: slice_all(&self.columns, rows) }
    }

    pub fn take(&self, rows: Vec<u32>) -> Result<Self> {
        Ok(Self { rows: rows.len(), columns: take_arrays(&self.columns, &UInt32Array::from(rows), None)? })
    }

    /// With each dictionary replaced by its values.
    pub fn expanded(self) -> Result<Self> {
        Ok(Self { rows: self.rows, columns: expand_all(&self.columns)? })
    }

    /// Like [`Self::expanded`], but for dictionaries of the one kind that the operators keep.
    pub fn with_known_dictionaries(self) -> Result<Self> {
        let column =
            |column: &ArrayRef| if entries_of(column).is_some() { Ok(Arc::clone(column)) } else { expand(column) };
        Ok(Self { rows: self.rows, columns: self.columns.iter().map(column).collect::<Result<_>>()? })
    }

    /// Without what a slice or a selection keeps alive of the rows around it.
    pub fn trimmed(self) -> Result<Self> {
        Ok(Self {
            rows: self.rows,
            columns: self.columns.iter().map(|column| trim(column, 1.5)).collect::<Result<_>>()?,
        })
    }

    /// With strings in the order of the rows, so that a slice is quick to read, unless many rows share them.
    pub fn packed(self) -> Result<Self> {
        Ok(Self {
            rows: self.rows,
            columns: self.columns.iter().map(|column| trim(column, PACKED)).collect::<Result<_>>()?,
        })
    }

    /// Whether each column that is a dictionary here has the same values in `other`, and the reverse.
    pub fn shares_dictionaries(&self, other: &Self) -> bool {
        self.columns.iter().zip(&other.columns).all(|(own, other)| entries_of(own) == entries_of(other))
    }

    /// Joins one or more chunks of the same types. A column stays a dictionary only if all have the same one.
    pub fn concat(chunks: &[Self]) -> Result<Self> {
        let column =
            |column: usize| concat_arrays(&chunks.iter().map(|chunk| &*chunk.columns[column]).collect::<Vec<_>>());
        let columns = (0..chunks[0].columns.len()).map(column).collect::<Result<_>>()?;
        Ok(Self { rows: chunks.iter().map(|chunk| chunk.rows).sum(), columns })
    }
}

/// Cuts `0..rows` into ranges of `size`.
pub(crate) fn ranges(rows: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(size).map(move |start| start..rows.min(start + size))
}

pub(crate) fn slice_all(columns: &[ArrayRef], rows: Range<usize>) -> Vec<ArrayRef> {
    columns.iter().map(|column| column.slice(rows.start, rows.len())).collect()
}

/// The values of a dictionary array, row by row; any other array as it is.
pub(crate) fn expand(array: &ArrayRef) -> Result<ArrayRef> {
    match array.as_any_dictionary_opt() {
        Some(dictionary) => take(dictionary.values(), dictionary.keys(), None),
        None => Ok(Arc::clone(array)),
    }
}

pub(crate) fn expand_all(columns: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
    columns.iter().map(expand).collect()
}

/// The type of an input column, once expanded.
pub(crate) fn column_type(input: &Schema, column: usize) -> Result<DataType> {
    let missing = || format!("there is no column {column} in an input of {} columns", input.fields().len());
    let field = input.fields().get(column).ok_or_else(|| ArrowError::InvalidArgumentError(missing()))?;
    Ok(match field.data_type() {
        DataType::Dictionary(_, values) => values.as_ref().clone(),
        plain => plain.clone(),
    })
}

pub(crate) fn column_types(input: &Schema, columns: &[usize]) -> Result<Vec<DataType>> {
    columns.iter().map(|&column| column_type(input, column)).collect()
}

/// Tells the values of one dictionary from those of another.
fn entries_of(array: &dyn Array) -> Option<*const ()> {
    array.as_dictionary_opt::<UInt32Type>().map(|dictionary| Arc::as_ptr(dictionary.values()).cast())
}

pub(crate) fn concat_arrays(arrays: &[&dyn Array]) -> Result<ArrayRef> {
    let dictionaries: Vec<_> = arrays.iter().filter_map(|array| array.as_dictionary_opt::<UInt32Type>()).collect();
    let Some(first) = dictionaries.first() else {
        return match arrays[0].data_type() {
            DataType::Utf8View if arrays.len() > 1 => Ok(concat_views::<StringViewType>(arrays)),
            DataType::BinaryView if arrays.len() > 1 => Ok(concat_views::<BinaryViewType>(arrays)),
            _ => concat(arrays),
        };
    };
    if arrays.iter().all(|&array| entries_of(array) == entries_of(first)) {
        let keys = concat(&dictionaries.iter().map(|dictionary| dictionary.keys() as &dyn Array).collect::<Vec<_>>())?;
        return Ok(Arc::new(DictionaryArray::try_new(
            keys.as_primitive::<UInt32Type>().clone(),
            Arc::clone(first.values()),
        )?));
    }
    let expanded = arrays.iter().map(|array| expand(&array.slice(0, array.len()))).collect::<Result<Vec<_>>>()?;
    concat_arrays(&expanded.iter().map(|array| array as &dyn Array).collect::<Vec<_>>())
}

/// A copy that holds on to no bytes but its own.
pub(crate) fn compact(array: &ArrayRef) -> Result<ArrayRef> {
    let array = &expand(array)?;
    if !array.data_type().is_nested() {
        return own_strings(Arc::clone(array));
    }
    // A slice of a list still has all the items.
    own_strings(take(array, &UInt32Array::from_iter_values(0..narrow(array.len())), None)?)
}

/// Like [`compact`], but leaves strings where they lie if that holds at most `ratio` times the bytes of a copy.
fn trim(array: &ArrayRef, ratio: f64) -> Result<ArrayRef> {
    let mut pinned = Footprint::default();
    let copied = match array.data_type() {
        DataType::Utf8View => {
            array.as_string_view().data_buffers().iter().for_each(|buffer| pinned.add_buffer(buffer));
            array.as_string_view().total_buffer_bytes_used()
        }
        DataType::Dictionary(..) => {
            pinned.add(std::slice::from_ref(array.as_any_dictionary().values()));
            array.len() * 2 * size_of::<u128>()
        }
        DataType::List(_) if has_only_own_items(array.as_list()) => {
            return map_children(array, |items| compact(&items));
        }
        number if let Some(width) = number.primitive_width() => {
            let is_cut_out = array.get_buffer_memory_size() > 2 * width * array.len() + SMALL_BYTES;
            // Arrow copies only if there is more than one array.
            return if is_cut_out { concat(&[array, &array.slice(0, 0)]) } else { Ok(Arc::clone(array)) };
        }
        _ => return compact(array),
    };
    if pinned.bytes() as f64 > copied as f64 * ratio { compact(array) } else { Ok(Arc::clone(array)) }
}

fn has_only_own_items(lists: &ListArray) -> bool {
    lists.offsets()[0] == 0 && usize::try_from(lists.offsets()[lists.len()]) == Ok(lists.values().len())
}
