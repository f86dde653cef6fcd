//! Keeps 64-bit integers in as few bytes as they need while groups wait to be merged. Most counts need one.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, Int64Array, PrimitiveArray};
use arrow::datatypes::{DataType, Int8Type, Int16Type, Int32Type, Int64Type};
use skep_simd::widely;

#[expect(clippy::cast_possible_truncation, reason = "the values fit")]
pub(super) fn narrowed(column: ArrayRef) -> ArrayRef {
    let Some(numbers) = column.as_primitive_opt::<Int64Type>() else { return column };
    match widely(|| numbers.values().iter().fold(0, |any, &number| any | (number ^ number >> 63))) {
        ..0x80 => Arc::new(converted::<_, Int8Type>(numbers, |number| number as i8)),
        0x80..0x8000 => Arc::new(converted::<_, Int16Type>(numbers, |number| number as i16)),
        0x8000..0x8000_0000 => Arc::new(converted::<_, Int32Type>(numbers, |number| number as i32)),
        _ => column,
    }
}

/// Undoes [`narrowed`] for a column that had `data_type`.
pub(super) fn restored(column: &ArrayRef, data_type: &DataType) -> ArrayRef {
    let wide: Int64Array = match (data_type, column.data_type()) {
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
    let mut values = vec![B::default_value(); array.len()];
    widely(|| values.iter_mut().zip(array.values()).for_each(|(to, &from)| *to = convert(from)));
    PrimitiveArray::new(values.into(), array.nulls().cloned())
}
