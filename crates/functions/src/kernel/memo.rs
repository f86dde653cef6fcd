//! Runs a kernel on the distinct values of a batch, and spreads the answers back over its rows.
//!
//! Strings are told apart by their 16-byte views alone: short ones lie in the view, and those from a file's
//! dictionary all point at the same bytes.

use std::hash::Hash;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, Int32Type, Int64Type};
use foldhash::{HashMap, HashMapExt};

use crate::{Kernel, Result, Value};

/// Smaller batches are not worth a table.
const MIN_ROWS: usize = 64;
/// The rows after which a column that hardly repeats is given up.
const SAMPLE_ROWS: u32 = 512;

pub(super) fn evaluate(kernel: &dyn Kernel, arguments: &[Value], rows: usize) -> Result<ArrayRef> {
    let mut columns = arguments.iter().enumerate().filter(|(_, value)| matches!(value, Value::Rows(_)));
    if let (Some((position, column)), None, true) = (columns.next(), columns.next(), rows >= MIN_ROWS)
        && let Some(Distinct { first_rows, ids }) = distinct(column.array())
    {
        let count = first_rows.len();
        let mut arguments = arguments.to_vec();
        arguments[position] = Value::Rows(take(column.array(), &UInt32Array::from(first_rows), None)?);
        return Ok(take(&kernel.evaluate(&arguments, count)?, &UInt32Array::from(ids), None)?);
    }
    kernel.evaluate(arguments, rows)
}

struct Distinct {
    /// Where each value first occurs.
    first_rows: Vec<u32>,
    /// Each row's place in `first_rows`.
    ids: Vec<u32>,
}

fn distinct(array: &dyn Array) -> Option<Distinct> {
    match array.data_type() {
        DataType::Utf8View => number(array, array.as_string_view().views()),
        DataType::BinaryView => number(array, array.as_binary_view().views()),
        DataType::Int32 => number(array, array.as_primitive::<Int32Type>().values()),
        DataType::Date32 => number(array, array.as_primitive::<Date32Type>().values()),
        DataType::Int64 => number(array, array.as_primitive::<Int64Type>().values()),
        DataType::Decimal128(..) => number(array, array.as_primitive::<Decimal128Type>().values()),
        _ => None,
    }
}

fn number<K: Copy + Eq + Hash>(array: &dyn Array, keys: &[K]) -> Option<Distinct> {
    let nulls = array.nulls();
    let mut seen = HashMap::with_capacity(SAMPLE_ROWS as usize);
    let mut null_id = None;
    let mut first_rows = Vec::new();
    let mut ids = Vec::with_capacity(keys.len());
    for (row, key) in (0u32..).zip(keys) {
        let next_id = u32::try_from(first_rows.len()).ok()?;
        if row == SAMPLE_ROWS && next_id > SAMPLE_ROWS / 16 * 15 {
            return None;
        }
        let is_null = nulls.is_some_and(|nulls| nulls.is_null(row as usize));
        let id = *if is_null { null_id.get_or_insert(next_id) } else { seen.entry(*key).or_insert(next_id) };
        if id == next_id {
            first_rows.push(row);
        }
        ids.push(id);
    }
    Some(Distinct { first_rows, ids })
}
