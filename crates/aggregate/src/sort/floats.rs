//! Floats as integers of the same order, in which `-0.0` comes before `0.0`. All NaNs become one, which is greatest.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float32Type, Float64Type, Int32Type, Int64Type};

macro_rules! both_ways {
    ($name:ident, $back:ident, $float:ty, $floats:ty, $integer:ty, $integers:ty) => {
        fn $name(floats: &ArrayRef) -> ArrayRef {
            let bits = |value: $float| if value.is_nan() { <$float>::NAN.abs() } else { value }.to_bits().cast_signed();
            let ordered = |bits: $integer| if bits < 0 { bits ^ <$integer>::MAX } else { bits };
            Arc::new(floats.as_primitive::<$floats>().unary::<_, $integers>(|value| ordered(bits(value))))
        }

        fn $back(integers: &ArrayRef) -> ArrayRef {
            let bits =
                |ordered: $integer| if ordered < 0 { ordered ^ <$integer>::MAX } else { ordered }.cast_unsigned();
            Arc::new(integers.as_primitive::<$integers>().unary::<_, $floats>(|one| <$float>::from_bits(bits(one))))
        }
    };
}

both_ways!(of_singles, to_singles, f32, Float32Type, i32, Int32Type);
both_ways!(of_doubles, to_doubles, f64, Float64Type, i64, Int64Type);

/// Any other column stays as it is.
pub(super) fn to_integers(column: &ArrayRef) -> ArrayRef {
    match column.data_type() {
        DataType::Float32 => of_singles(column),
        DataType::Float64 => of_doubles(column),
        _ => Arc::clone(column),
    }
}

/// Undoes [`to_integers`] for a column that had `data_type`.
pub(super) fn restored(column: &ArrayRef, data_type: &DataType) -> ArrayRef {
    match (data_type, column.data_type()) {
        (DataType::Float32, DataType::Int32) => to_singles(column),
        (DataType::Float64, DataType::Int64) => to_doubles(column),
        _ => Arc::clone(column),
    }
}
