//! Sees every column as either words or bytes, so that the loops over keys exist once and not once per type.

use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, BinaryViewArray, BooleanArray, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};
use arrow::error::Result;

use crate::values::{canonical, row_converter};

/// The size of a type whose values fit in one or two words.
pub(crate) fn fixed_bits(data_type: &DataType) -> Option<u32> {
    match data_type {
        DataType::Boolean => Some(1),
        other => other.primitive_width().filter(|&bytes| bytes <= 16).and_then(|bytes| u32::try_from(bytes * 8).ok()),
    }
}

/// The bits of each value of a type with [`fixed_bits`], zero for a NULL: one column of words, or two with the low
/// ones first.
pub(crate) fn to_words(array: &ArrayRef) -> Result<Vec<ScalarBuffer<u64>>> {
    fn typed<T: ArrowNativeType>(data: &ArrayData) -> &[T] {
        &data.buffer(0)[..data.len()]
    }
    fn widened<T: ArrowNativeType + Into<u64>>(data: &ArrayData) -> Vec<ScalarBuffer<u64>> {
        vec![typed::<T>(data).iter().map(|&value| value.into()).collect()]
    }
    let data = canonical(array)?.to_data();
    let words = match fixed_bits(array.data_type()) {
        Some(1) => vec![array.as_boolean().values().iter().map(u64::from).collect()],
        Some(8) => widened::<u8>(&data),
        Some(16) => widened::<u16>(&data),
        Some(32) => widened::<u32>(&data),
        Some(64) => vec![ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())],
        _ => {
            let halves = ScalarBuffer::<u64>::new(data.buffers()[0].clone(), data.offset() * 2, data.len() * 2);
            let half = |half: usize| halves.as_chunks::<2>().0.iter().map(|pair| pair[half]).collect();
            vec![half(0), half(1)]
        }
    };
    let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) else { return Ok(words) };
    let blanked =
        |words: &ScalarBuffer<u64>| words.iter().zip(nulls).map(|(word, valid)| word * u64::from(valid)).collect();
    Ok(words.iter().map(blanked).collect())
}

/// Undoes [`to_words`].
#[expect(clippy::cast_possible_truncation, reason = "the words were widened from these types")]
pub(super) fn from_words(
    data_type: &DataType,
    mut words: Vec<Vec<u64>>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let low = words.swap_remove(0);
    let rows = low.len();
    let values = match fixed_bits(data_type) {
        Some(1) => {
            return Ok(Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(rows, |row| low[row] != 0), nulls)));
        }
        Some(8) => Buffer::from_iter(low.iter().map(|&word| word as u8)),
        Some(16) => Buffer::from_iter(low.iter().map(|&word| word as u16)),
        Some(32) => Buffer::from_iter(low.iter().map(|&word| word as u32)),
        Some(64) => Buffer::from_vec(low),
        _ => Buffer::from_iter(low.iter().zip(&words[0]).map(|(&low, &high)| u128::from(high) << 64 | u128::from(low))),
    };
    Ok(make_array(ArrayData::builder(data_type.clone()).len(rows).add_buffer(values).nulls(nulls).build()?))
}

/// Strings as they are, and any other type in Arrow's row format, in which a NULL is bytes too.
pub(crate) fn as_bytes(array: &ArrayRef) -> Result<BinaryViewArray> {
    Ok(match array.data_type() {
        DataType::Utf8View => array.as_string_view().clone().to_binary_view(),
        DataType::BinaryView => array.as_binary_view().clone(),
        other => {
            let rows = row_converter(std::slice::from_ref(other))?.convert_columns(&[canonical(array)?])?;
            BinaryViewArray::from(&rows.try_into_binary()?)
        }
    })
}

/// Undoes [`as_bytes`] for an array with no NULLs.
///
/// # Safety
///
/// Each value must be one that [`as_bytes`] gave for `data_type`.
pub(super) unsafe fn from_bytes(data_type: &DataType, bytes: BinaryViewArray) -> Result<ArrayRef> {
    Ok(match data_type {
        // SAFETY: the values were strings.
        DataType::Utf8View => Arc::new(unsafe { bytes.to_string_view_unchecked() }),
        DataType::BinaryView => Arc::new(bytes),
        other => {
            let converter = row_converter(std::slice::from_ref(other))?;
            let parser = converter.parser();
            converter.convert_rows(bytes.bytes_iter().map(|row| parser.parse(row)))?.swap_remove(0)
        }
    })
}
