//! Keeps columns in as few bytes as they need while groups wait to be merged. Most counts and ids need one.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, BinaryArray, BinaryViewArray, Int64Array, NullArray, PrimitiveArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Int8Type, Int16Type, Int32Type};
use skep_dictionary::{INLINE_BYTES, copy_long, view_bytes, view_len};
use skep_simd::widely;

use crate::chunk::Footprint;

/// Of longer values a view is a small part, and many of them could outgrow 32-bit offsets.
const LONGEST_JOINED: usize = 256;

pub(super) fn narrowed(column: ArrayRef) -> ArrayRef {
    let narrow = match column.data_type() {
        DataType::Int64 => integers(column.as_primitive()),
        DataType::BinaryView => joined(&column),
        _ => None,
    };
    narrow.unwrap_or(column)
}

#[expect(clippy::cast_possible_truncation, reason = "the values fit")]
fn integers(numbers: &Int64Array) -> Option<ArrayRef> {
    Some(match widely(|| numbers.values().iter().fold(0, |any, &number| any | number.unsigned_abs())) {
        0 if numbers.null_count() == 0 => Arc::new(NullArray::new(numbers.len())),
        ..0x80 => Arc::new(converted::<_, Int8Type>(numbers, |number| number as i8)),
        0x80..0x8000 => Arc::new(converted::<_, Int16Type>(numbers, |number| number as i16)),
        0x8000..0x8000_0000 => Arc::new(converted::<_, Int32Type>(numbers, |number| number as i32)),
        _ => return None,
    })
}

/// The values end to end, unless many rows share their bytes.
fn joined(column: &ArrayRef) -> Option<ArrayRef> {
    let values = column.as_binary_view();
    let (views, buffers) = (&values.views()[..], values.data_buffers());
    let lengths = views.iter().map(|&view| view_len(view));
    let (size, longest) = lengths.fold((0, 0), |(size, longest), len| (size + len, longest.max(len)));
    if longest > LONGEST_JOINED || i32::try_from(size).is_err() || size > Footprint::of(std::slice::from_ref(column)) {
        return None;
    }
    let (mut bytes, mut end) = (vec![0; size + INLINE_BYTES], 0);
    for view in views {
        if view_len(*view) <= INLINE_BYTES {
            bytes[end..end + INLINE_BYTES].copy_from_slice(&view.to_le_bytes()[4..]);
        } else {
            copy_long(view_bytes(view, buffers), &mut bytes[end..end + view_len(*view)]);
        }
        end += view_len(*view);
    }
    let offsets = OffsetBuffer::from_lengths(views.iter().map(|&view| view_len(view)));
    Some(Arc::new(BinaryArray::new(offsets, bytes.into(), values.nulls().cloned())))
}

/// Undoes [`narrowed`] for a column that had `data_type`.
pub(super) fn restored(column: &ArrayRef, data_type: &DataType) -> ArrayRef {
    let wide: Int64Array = match (data_type, column.data_type()) {
        (DataType::BinaryView, DataType::Binary) => return Arc::new(BinaryViewArray::from(column.as_binary::<i32>())),
        (DataType::Int64, DataType::Null) => Int64Array::from_value(0, column.len()),
        (DataType::Int64, DataType::Int8) => converted(column.as_primitive::<Int8Type>(), i64::from),
        (DataType::Int64, DataType::Int16) => converted(column.as_primitive::<Int16Type>(), i64::from),
        (DataType::Int64, DataType::Int32) => converted(column.as_primitive::<Int32Type>(), i64::from),
        _ => return Arc::clone(column),
    };
    Arc::new(wide)
}

fn converted<A: ArrowPrimitiveType, B: ArrowPrimitiveType>(
    array: &PrimitiveArray<A>,
    convert: impl Fn(A::Native) -> B::Native,
) -> PrimitiveArray<B> {
    PrimitiveArray::new(skep_simd::map(array.values().iter().copied(), convert).into(), array.nulls().cloned())
}
