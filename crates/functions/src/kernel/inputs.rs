//! The Rust types in which a closure takes its arguments and gives its result.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryViewArray, BooleanArray, PrimitiveArray, StringViewArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use skep_types::HiveType;

use super::Call;
use crate::{Error, Result, Value};

/// A STRING, as `&str`. Any primitive value converts to it.
pub struct Text;
/// A BINARY, as `&[u8]`. Strings convert to it.
pub struct Binary;
/// A DATE, as `i32` days from 1970. Strings and timestamps convert to it.
pub struct Date;
/// A TIMESTAMP, as `i128` nanoseconds from 1970. Strings and dates convert to it.
pub struct Timestamp;
/// A DECIMAL, as the `i128` of its digits, at the scale of the argument's own type.
pub struct Decimal;

/// How one argument is read. `Option<I>` hands NULL to the closure instead of making the result NULL.
pub trait Input: 'static {
    /// What the closure gets.
    type Item<'a>;
    /// The layout of the parameter.
    type Array: Array + 'static;
    /// Names the accepted types in a message.
    const EXPECTED: &'static str;
    /// The type to which an argument of type `ty` is cast, if it is accepted.
    fn parameter(ty: &HiveType) -> Option<HiveType>;
    /// The value at `index`, or `None` if the result is NULL.
    fn get(array: &Self::Array, index: usize) -> Option<Self::Item<'_>>;
}

macro_rules! input {
    ($input:ty, $item:ty, $array:ty, $expected:literal, $parameter:expr, $accepts:expr) => {
        impl Input for $input {
            type Item<'a> = $item;
            type Array = $array;
            const EXPECTED: &'static str = $expected;

            fn parameter(ty: &HiveType) -> Option<HiveType> {
                let accepts: fn(&HiveType) -> bool = $accepts;
                (*ty == HiveType::Void || *ty == $parameter || accepts(ty)).then_some($parameter)
            }

            #[inline(always)]
            fn get(array: &Self::Array, index: usize) -> Option<Self::Item<'_>> {
                array.is_valid(index).then(|| array.value(index))
            }
        }
    };
}

fn converts_to_number(ty: &HiveType) -> bool {
    ty.is_numeric() || ty.is_text()
}

fn converts_to_time(ty: &HiveType) -> bool {
    ty.is_text() || matches!(ty, HiveType::Date | HiveType::Timestamp)
}

input!(Text, &'a str, StringViewArray, "a string", HiveType::String, |ty| !ty.is_nested());
input!(Binary, &'a [u8], BinaryViewArray, "a string or binary", HiveType::Binary, HiveType::is_text);
input!(bool, bool, BooleanArray, "a boolean", HiveType::Boolean, |_| false);
input!(i8, i8, PrimitiveArray<Int8Type>, "an integer", HiveType::TinyInt, converts_to_number);
input!(i16, i16, PrimitiveArray<Int16Type>, "an integer", HiveType::SmallInt, converts_to_number);
input!(i32, i32, PrimitiveArray<Int32Type>, "an integer", HiveType::Int, converts_to_number);
input!(i64, i64, PrimitiveArray<Int64Type>, "an integer", HiveType::BigInt, converts_to_number);
input!(f32, f32, PrimitiveArray<Float32Type>, "a number", HiveType::Float, converts_to_number);
input!(f64, f64, PrimitiveArray<Float64Type>, "a number", HiveType::Double, converts_to_number);
input!(Date, i32, PrimitiveArray<Date32Type>, "a date", HiveType::Date, converts_to_time);
input!(Timestamp, i128, PrimitiveArray<Decimal128Type>, "a timestamp", HiveType::Timestamp, converts_to_time);

impl Input for Decimal {
    type Item<'a> = i128;
    type Array = PrimitiveArray<Decimal128Type>;
    const EXPECTED: &'static str = "a decimal";

    fn parameter(ty: &HiveType) -> Option<HiveType> {
        matches!(ty, HiveType::Decimal(..)).then(|| ty.clone())
    }

    #[inline]
    fn get(array: &Self::Array, index: usize) -> Option<i128> {
        array.is_valid(index).then(|| array.value(index))
    }
}

impl<I: Input> Input for Option<I> {
    type Item<'a> = Option<I::Item<'a>>;
    type Array = I::Array;
    const EXPECTED: &'static str = I::EXPECTED;

    fn parameter(ty: &HiveType) -> Option<HiveType> {
        I::parameter(ty)
    }

    #[inline]
    fn get(array: &Self::Array, index: usize) -> Option<Self::Item<'_>> {
        Some(I::get(array, index))
    }
}

/// All the arguments of a call: one [`Input`], or a tuple of two to four.
pub trait Inputs: 'static {
    /// What the closure gets.
    type Items<'a>;
    /// The arguments, downcast once for a batch.
    type Columns<'a>;
    /// Checks the number and the types of the arguments.
    fn parameters(call: &Call) -> Result<Vec<HiveType>>;
    /// Downcasts the arguments.
    fn columns(arguments: &[Value]) -> Result<Self::Columns<'_>>;
    /// One row's values, or `None` if the result is NULL.
    fn row<'a>(columns: &Self::Columns<'a>, row: usize) -> Option<Self::Items<'a>>;
    /// Lets values go to a closure that also borrows something shorter-lived.
    fn shorten<'short, 'long: 'short>(columns: &Self::Columns<'long>) -> Self::Columns<'short>;
}

impl<I: Input> Inputs for I {
    type Items<'a> = I::Item<'a>;
    /// The array, and a mask that turns any row into zero if it is a constant.
    type Columns<'a> = (&'a I::Array, usize);

    fn parameters(call: &Call) -> Result<Vec<HiveType>> {
        call.arity(1..=1)?;
        call.parameters::<I>()
    }

    fn columns(arguments: &[Value]) -> Result<Self::Columns<'_>> {
        let value = arguments.first().ok_or_else(|| Error::Value("a kernel got too few arguments".into()))?;
        let array = value.array().as_any().downcast_ref().ok_or_else(|| {
            Error::Value(format!("a kernel expected {} and got {}", I::EXPECTED, value.array().data_type()))
        })?;
        Ok((array, value.index(usize::MAX)))
    }

    #[inline]
    fn row<'a>(&(array, mask): &Self::Columns<'a>, row: usize) -> Option<Self::Items<'a>> {
        I::get(array, row & mask)
    }

    #[inline]
    fn shorten<'short, 'long: 'short>(columns: &Self::Columns<'long>) -> Self::Columns<'short> {
        *columns
    }
}

/// Downcasts any number of arguments of one type, each to be read with [`Inputs::row`].
pub fn columns<I: Input>(arguments: &[Value]) -> Result<Vec<(&I::Array, usize)>> {
    arguments.chunks(1).map(I::columns).collect()
}

macro_rules! tuple {
    ($count:literal: $($input:ident $index:tt),+) => {
        impl<$($input: Input),+> Inputs for ($($input,)+) {
            type Items<'a> = ($($input::Item<'a>,)+);
            type Columns<'a> = ($((&'a $input::Array, usize),)+);

            fn parameters(call: &Call) -> Result<Vec<HiveType>> {
                call.arity($count..=$count)?;
                Ok(vec![$(call.parameter::<$input>($index)?),+])
            }

            fn columns(arguments: &[Value]) -> Result<Self::Columns<'_>> {
                Ok(($($input::columns(arguments.get($index..).unwrap_or_default())?,)+))
            }

            #[inline(always)]
            fn row<'a>(columns: &Self::Columns<'a>, row: usize) -> Option<Self::Items<'a>> {
                Some(($($input::get(columns.$index.0, row & columns.$index.1)?,)+))
            }

            #[inline]
            fn shorten<'short, 'long: 'short>(columns: &Self::Columns<'long>) -> Self::Columns<'short> {
                *columns
            }
        }
    };
}

tuple!(2: A 0, B 1);
tuple!(3: A 0, B 1, C 2);
tuple!(4: A 0, B 1, C 2, D 3);

/// A result of fixed width.
pub trait Output: 'static {
    /// What the closure returns.
    type Item: Default;
    /// The type of the result.
    const TYPE: HiveType;
    /// Builds the column, of `ty`, which has the layout of [`Output::TYPE`].
    fn array(values: Vec<Self::Item>, nulls: Option<NullBuffer>, ty: &HiveType) -> ArrayRef;
}

macro_rules! output {
    ($output:ty, $item:ty, $arrow:ty, $ty:expr) => {
        impl Output for $output {
            type Item = $item;
            const TYPE: HiveType = $ty;

            fn array(values: Vec<$item>, nulls: Option<NullBuffer>, ty: &HiveType) -> ArrayRef {
                Arc::new(PrimitiveArray::<$arrow>::new(values.into(), nulls).with_data_type(ty.arrow()))
            }
        }
    };
}

output!(i8, i8, Int8Type, HiveType::TinyInt);
output!(i16, i16, Int16Type, HiveType::SmallInt);
output!(i32, i32, Int32Type, HiveType::Int);
output!(i64, i64, Int64Type, HiveType::BigInt);
output!(f32, f32, Float32Type, HiveType::Float);
output!(f64, f64, Float64Type, HiveType::Double);
output!(Date, i32, Date32Type, HiveType::Date);
output!(Timestamp, i128, Decimal128Type, HiveType::Timestamp);
output!(Decimal, i128, Decimal128Type, HiveType::Decimal(38, 0));

impl Output for bool {
    type Item = bool;
    const TYPE: HiveType = HiveType::Boolean;

    fn array(values: Vec<bool>, nulls: Option<NullBuffer>, _: &HiveType) -> ArrayRef {
        Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(values.len(), |row| values[row]), nulls))
    }
}
