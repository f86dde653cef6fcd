//! Conversions among booleans, numbers and timestamps.
//!
//! Under [`Mode::Store`] a value that does not fit becomes NULL here, and the caller reports the first.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, BooleanArray, Int8Array};
use arrow::datatypes::{Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type};

use super::Mode;
use crate::calendar::{checked_timestamp, split_seconds};
use crate::columns::{collect, compute};
use crate::decimal::{self, EXACT_POWERS, fit, power_of_ten, rescale};
use crate::{HiveType, parse, print};

/// A value that converts to each of the others.
trait Number: Copy {
    fn is_zero(self) -> bool;
    /// A whole number, which the caller narrows to `bits` by wrapping.
    fn integer(self, bits: u32, mode: Mode) -> Option<i64>;
    fn float(self) -> f32;
    fn double(self) -> f64;
    fn decimal(self, scale: u8) -> Option<i128>;
    /// Nanoseconds from 1970. All but integers count seconds.
    fn timestamp(self) -> Option<i128> {
        self.decimal(9)
    }
}

#[inline]
fn within(value: i64, bits: u32) -> Option<i64> {
    matches!(value >> (bits - 1), 0 | -1).then_some(value)
}

impl Number for i64 {
    fn is_zero(self) -> bool {
        self == 0
    }

    #[inline]
    fn integer(self, bits: u32, mode: Mode) -> Option<i64> {
        if mode == Mode::Store { within(self, bits) } else { Some(self) }
    }

    fn float(self) -> f32 {
        self as f32
    }

    #[inline]
    fn double(self) -> f64 {
        self as f64
    }

    fn decimal(self, scale: u8) -> Option<i128> {
        rescale(self.into(), 0, scale)
    }

    fn timestamp(self) -> Option<i128> {
        Some(i128::from(self) * 1_000_000)
    }
}

#[expect(clippy::cast_possible_truncation, reason = "Rust's casts saturate and round as Java's do")]
impl Number for f64 {
    fn is_zero(self) -> bool {
        self == 0.0
    }

    fn integer(self, bits: u32, mode: Mode) -> Option<i64> {
        match mode {
            Mode::Store => within(self as i64, bits).filter(|_| (i64::MIN as f64..i64::MAX as f64).contains(&self)),
            Mode::Explicit if bits == 64 => Some(self as i64),
            Mode::Explicit => Some((self as i32).into()),
        }
    }

    fn float(self) -> f32 {
        self as f32
    }

    fn double(self) -> f64 {
        self
    }

    fn decimal(self, scale: u8) -> Option<i128> {
        double_to_decimal(self, scale)
    }
}

/// The unscaled decimal of a DOUBLE: its printed digits, rounded half up, so that 1.005 gives 1.01.
#[inline]
#[expect(clippy::cast_possible_truncation, reason = "the size is checked first")]
pub fn double_to_decimal(value: f64, scale: u8) -> Option<i128> {
    if let Some(scaled) = EXACT_POWERS.get(usize::from(scale)).map(|power| value * power) {
        // Clear of a tie by more than the product's error, the binary value rounds as its digits do.
        let nearest = (scaled + 0.5_f64.copysign(scaled)) as i64;
        if scaled.abs() < 1e13 && (scaled - nearest as f64).abs() < 0.49 {
            return Some(nearest.into());
        }
    }
    reread(print::double, value, scale)
}

fn reread<T>(print: fn(T, &mut Vec<u8>), value: T, scale: u8) -> Option<i128> {
    let mut text = Vec::with_capacity(32);
    print(value, &mut text);
    parse::decimal(&text, decimal::MAX_PRECISION, scale)
}

impl Number for f32 {
    fn is_zero(self) -> bool {
        self == 0.0
    }

    fn integer(self, bits: u32, mode: Mode) -> Option<i64> {
        self.double().integer(bits, mode)
    }

    fn float(self) -> f32 {
        self
    }

    fn double(self) -> f64 {
        self.into()
    }

    fn decimal(self, scale: u8) -> Option<i128> {
        reread(print::float, self, scale)
    }

    fn timestamp(self) -> Option<i128> {
        self.double().timestamp()
    }
}

/// Unscaled digits and a scale.
#[derive(Clone, Copy)]
struct Decimal(i128, u8);

impl Number for Decimal {
    fn is_zero(self) -> bool {
        self.0 == 0
    }

    fn integer(self, bits: u32, _: Mode) -> Option<i64> {
        within((self.0 / power_of_ten(self.1)).try_into().ok()?, bits)
    }

    fn float(self) -> f32 {
        self.double().float()
    }

    fn double(self) -> f64 {
        decimal::to_double(self.0, self.1)
    }

    fn decimal(self, scale: u8) -> Option<i128> {
        rescale(self.0, self.1, scale)
    }
}

#[derive(Clone, Copy)]
struct Timestamp(i128);

impl Number for Timestamp {
    fn is_zero(self) -> bool {
        self.0 == 0
    }

    fn integer(self, bits: u32, _: Mode) -> Option<i64> {
        within(split_seconds(self.0).0, bits)
    }

    fn float(self) -> f32 {
        self.double().float()
    }

    fn double(self) -> f64 {
        let (seconds, nanos) = split_seconds(self.0);
        seconds as f64 + f64::from(nanos) / 1e9
    }

    fn decimal(self, scale: u8) -> Option<i128> {
        rescale(self.0, 9, scale)
    }
}

pub(super) fn convert(array: &dyn Array, from: &HiveType, to: &HiveType, mode: Mode) -> ArrayRef {
    match *from {
        HiveType::Boolean => {
            let bits = array.as_boolean().values().iter().map(i8::from).collect();
            convert(&Int8Array::new(bits, array.nulls().cloned()), &HiveType::TinyInt, to, mode)
        }
        HiveType::TinyInt => convert_as::<Int8Type, _>(array, i64::from, to, mode),
        HiveType::SmallInt => convert_as::<Int16Type, _>(array, i64::from, to, mode),
        HiveType::Int => convert_as::<Int32Type, _>(array, i64::from, to, mode),
        HiveType::BigInt => convert_as::<Int64Type, _>(array, i64::from, to, mode),
        HiveType::Float => convert_as::<Float32Type, _>(array, f32::from, to, mode),
        HiveType::Double => convert_as::<Float64Type, _>(array, f64::from, to, mode),
        HiveType::Decimal(_, scale) => convert_as::<Decimal128Type, _>(array, |value| Decimal(value, scale), to, mode),
        _ => convert_as::<Decimal128Type, _>(array, Timestamp, to, mode),
    }
}

#[expect(clippy::cast_possible_truncation, reason = "an explicit CAST wraps")]
fn convert_as<T: ArrowPrimitiveType, N: Number>(
    array: &dyn Array,
    read: impl Fn(T::Native) -> N + Copy,
    to: &HiveType,
    mode: Mode,
) -> ArrayRef {
    let (values, nulls) = (array.as_primitive::<T>().values().iter().map(move |value| read(*value)), array.nulls());
    match *to {
        HiveType::Boolean => {
            Arc::new(BooleanArray::new(values.map(|value| !value.is_zero()).collect(), nulls.cloned()))
        }
        HiveType::TinyInt => collect::<Int8Type>(values.map(|value| Some(value.integer(8, mode)? as i8)), nulls, to),
        HiveType::SmallInt => collect::<Int16Type>(values.map(|v| Some(v.integer(16, mode)? as i16)), nulls, to),
        HiveType::Int => compute::<Int32Type, _>(values, move |value| Some(value.integer(32, mode)? as i32), nulls, to),
        HiveType::BigInt => compute::<Int64Type, _>(values, move |value| value.integer(64, mode), nulls, to),
        HiveType::Float => collect::<Float32Type>(values.map(|value| Some(value.float())), nulls, to),
        HiveType::Double => compute::<Float64Type, _>(values, |value| Some(value.double()), nulls, to),
        HiveType::Decimal(precision, scale) => {
            collect::<Decimal128Type>(values.map(|value| fit(value.decimal(scale)?, precision)), nulls, to)
        }
        _ => collect::<Decimal128Type>(values.map(|value| checked_timestamp(value.timestamp()?)), nulls, to),
    }
}
