//! Values of a fixed width.

use std::borrow::Cow;
use std::marker::PhantomData;

use arrow::array::{Array, ArrowPrimitiveType};
use arrow::datatypes::{
    ArrowNativeType, DataType, Date32Type, Decimal128Type, Int8Type, Int16Type, Int32Type, ToByteSlice,
};
use skep_dictionary::{Bounds, FixedDictionary, Key, Usage, valid_primitives};
use skep_types::calendar::NANOS_PER_DAY;
use skep_types::read::Constant;

use super::{Dictionary, Range, Shape, Values};
use crate::JULIAN_EPOCH;
use crate::write::schema::decimal_width;

/// A value as it is buffered.
pub trait Number: Key + ArrowNativeType {
    fn constant(self) -> Constant;
}

macro_rules! numbers {
    ($($ty:ty => $variant:ident),*) => {$(
        impl Number for $ty {
            fn constant(self) -> Constant {
                Constant::$variant(self.into())
            }
        }
    )*};
}
numbers!(i32 => Integer, i64 => Integer, i128 => Integer, f32 => Float, f64 => Float);

/// How a type gets from Arrow to the file. By default its bytes are the same in both.
pub trait Format: Send + 'static {
    type Value: Number;

    /// The values that are not NULL.
    fn read<'a>(&self, array: &'a dyn Array) -> Result<Cow<'a, [Self::Value]>, String>;

    fn width(&self) -> usize {
        size_of::<Self::Value>()
    }

    fn write(&self, values: &[Self::Value], out: &mut Vec<u8>) {
        out.extend_from_slice(values.to_byte_slice());
    }

    fn range(&self, values: &[Self::Value]) -> Range {
        if values.iter().fold(false, |nan, value| nan | value.partial_cmp(value).is_none()) {
            return Range::Unknown;
        }
        Range::exact(Bounds::of(values).map(|bounds| bounds.map(Number::constant)))
    }
}

pub struct Native<T>(PhantomData<fn() -> T>);

impl<T> Native<T> {
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T: ArrowPrimitiveType<Native: Number>> Format for Native<T> {
    type Value = T::Native;

    fn read<'a>(&self, array: &'a dyn Array) -> Result<Cow<'a, [T::Native]>, String> {
        Ok(valid_primitives::<T>(array))
    }
}

/// Everything that is stored as INT32.
pub struct Int32;

impl Format for Int32 {
    type Value = i32;

    fn read<'a>(&self, array: &'a dyn Array) -> Result<Cow<'a, [i32]>, String> {
        Ok(match array.data_type() {
            DataType::Null => Cow::default(),
            DataType::Int8 => valid_primitives::<Int8Type>(array).iter().map(|&value| value.into()).collect(),
            DataType::Int16 => valid_primitives::<Int16Type>(array).iter().map(|&value| value.into()).collect(),
            DataType::Date32 => valid_primitives::<Date32Type>(array),
            _ => valid_primitives::<Int32Type>(array),
        })
    }
}

/// The 128-bit values of `array`, or `None` if one is `limit` or more away from zero.
fn within(array: &dyn Array, limit: u128) -> Option<Cow<'_, [i128]>> {
    Some(valid_primitives::<Decimal128Type>(array))
        .filter(|values| values.iter().all(|value| value.unsigned_abs() < limit))
}

/// Big-endian bytes of a fixed length, the only decimals that Hive reads.
pub struct Decimal {
    pub precision: u8,
}

impl Format for Decimal {
    type Value = i128;

    fn read<'a>(&self, array: &'a dyn Array) -> Result<Cow<'a, [i128]>, String> {
        let too_long = || format!("a value has more than {} digits\nhelp: declare a wider DECIMAL", self.precision);
        within(array, 10_u128.pow(self.precision.into())).ok_or_else(too_long)
    }

    fn width(&self) -> usize {
        decimal_width(self.precision)
    }

    fn write(&self, values: &[i128], out: &mut Vec<u8>) {
        let width = self.width();
        for value in values {
            out.extend_from_slice(&(value << (128 - 8 * width)).to_be_bytes());
            out.truncate(out.len() - (16 - width));
        }
    }
}

/// Divides towards minus infinity, in 64 bits where that is enough, as it is many times faster.
#[inline]
fn floor_div(value: i128, by: i64) -> i128 {
    i64::try_from(value).map_or_else(|_| value.div_euclid(by.into()), |value| value.div_euclid(by).into())
}

pub struct Int96;

impl Format for Int96 {
    type Value = i128;

    fn read<'a>(&self, array: &'a dyn Array) -> Result<Cow<'a, [i128]>, String> {
        let limit = u128::from(NANOS_PER_DAY.unsigned_abs()) << 30;
        within(array, limit).ok_or_else(|| "a timestamp is millions of years away\nhelp: check its unit".to_owned())
    }

    fn width(&self) -> usize {
        12
    }

    fn write(&self, values: &[i128], out: &mut Vec<u8>) {
        for &value in values {
            let day = floor_div(value, NANOS_PER_DAY);
            let nanos = value - day * i128::from(NANOS_PER_DAY);
            out.extend_from_slice(&((day + i128::from(JULIAN_EPOCH)) << 64 | nanos).to_le_bytes()[..12]);
        }
    }

    fn range(&self, values: &[i128]) -> Range {
        if values.is_empty() { Range::Empty } else { Range::Unknown }
    }
}

pub struct Int64Timestamp {
    pub nanos_per_unit: i64,
}

impl Format for Int64Timestamp {
    type Value = i64;

    fn read<'a>(&self, array: &'a dyn Array) -> Result<Cow<'a, [i64]>, String> {
        let units = |&nanos: &i128| i64::try_from(floor_div(nanos, self.nanos_per_unit));
        valid_primitives::<Decimal128Type>(array).iter().map(units).collect::<Result<_, _>>().map_err(|_| {
            "a timestamp does not fit in INT64\nhelp: set hive.parquet.timestamp.time.unit to a coarser unit".to_owned()
        })
    }
}

pub struct Numbers<F: Format> {
    format: F,
    plain: Vec<F::Value>,
    dictionary: FixedDictionary<F::Value>,
}

impl<F: Format> Numbers<F> {
    pub fn boxed(format: F) -> Box<dyn Values> {
        Box::new(Self { format, plain: Vec::new(), dictionary: FixedDictionary::new() })
    }
}

impl<F: Format> Values for Numbers<F> {
    fn push(&mut self, array: &dyn Array) -> Result<(), String> {
        self.plain.extend_from_slice(&self.format.read(array)?);
        Ok(())
    }

    fn plain_size(&self) -> usize {
        self.plain.len() * self.format.width()
    }

    fn take_plain(&mut self, out: &mut Vec<u8>) -> Range {
        self.format.write(&self.plain, out);
        let range = self.format.range(&self.plain);
        self.plain.clear();
        range
    }

    fn shape(&self, start: usize) -> Shape {
        Shape::Fixed { start, width: self.format.width() }
    }

    fn memory_size(&self) -> usize {
        self.plain.capacity() * size_of::<F::Value>() + self.dictionary.memory_size()
    }

    fn dictionary(&mut self) -> Option<&mut dyn Dictionary> {
        Some(self)
    }
}

impl<F: Format> Dictionary for Numbers<F> {
    fn intern(&mut self, array: &dyn Array, ids: &mut Vec<u32>) -> Result<(), String> {
        self.dictionary.intern(&self.format.read(array)?, ids);
        Ok(())
    }

    fn usage(&self) -> Usage {
        Usage { distinct_bytes: self.dictionary.len() * self.format.width(), ..self.dictionary.usage() }
    }

    fn range_of(&self, ids: std::ops::Range<usize>) -> Range {
        self.format.range(&self.dictionary.values()[ids])
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.format.write(self.dictionary.values(), out);
    }

    fn dissolve(&mut self, ids: &[u32]) {
        self.plain = ids.iter().map(|&id| self.dictionary.values()[id as usize]).collect();
        self.dictionary = FixedDictionary::new();
    }
}
