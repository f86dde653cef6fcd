//! CASE over values that are already computed for all rows. No branch depends on a row.

use std::borrow::Cow;
use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, BooleanArray, PrimitiveArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{
    ArrowNativeType, DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type,
};
use skep_types::HiveType;
use skep_types::views::{strings, update, words};

use crate::kernel::in_later_buffer;
use crate::{Result, Scalar, Value};

/// The call that takes `branches` pairs of a condition and a value, and then a value for the other rows.
///
/// `None` for a type that is not of one width.
pub fn choose(ty: &HiveType, branches: usize) -> Option<Scalar> {
    if ty.is_nested() || matches!(ty, HiveType::Void | HiveType::Binary) {
        return None;
    }
    let pairs = (0..branches).flat_map(|_| [HiveType::Boolean, ty.clone()]);
    Some(Scalar::new(pairs.chain([ty.clone()]).collect(), ty.clone(), |arguments, rows| {
        let (pairs, otherwise) = arguments.as_chunks();
        // The first branch is laid over all the others.
        let layers = pairs.iter().rev().map(|[condition, value]| {
            let condition = condition.to_rows(rows)?;
            let truths = condition.as_boolean().values();
            Ok((condition.nulls().map_or_else(|| truths.clone(), |nulls| truths & nulls.inner()), value))
        });
        Layers { base: &otherwise[0], layers: layers.collect::<Result<_>>()?, rows }.flatten()
    }))
}

/// `base`, but with the values of `top` in the rows that are `taken`. The type is one that [`choose`] takes.
pub(crate) fn overlay(base: &ArrayRef, taken: &BooleanBuffer, top: &ArrayRef) -> Result<ArrayRef> {
    let [base, top] = [base, top].map(|array| Value::Rows(Arc::clone(array)));
    Layers { base: &base, layers: vec![(taken.clone(), &top)], rows: taken.len() }.flatten()
}

/// A value for all rows, and values that take its place in some.
struct Layers<'a> {
    base: &'a Value,
    layers: Vec<(BooleanBuffer, &'a Value)>,
    rows: usize,
}

impl Layers<'_> {
    fn flatten(&self) -> Result<ArrayRef> {
        let has_nulls = self.values().any(|value| value.array().null_count() > 0);
        let valid = |array: &dyn Array| {
            array.nulls().map_or_else(|| BooleanBuffer::new_set(array.len()), |n| n.inner().clone())
        };
        let nulls = has_nulls.then(|| NullBuffer::new(self.bits(valid))).filter(|nulls| nulls.null_count() > 0);
        Ok(match self.base.array().data_type() {
            DataType::Boolean => {
                Arc::new(BooleanArray::new(self.bits(|array| array.as_boolean().values().clone()), nulls))
            }
            DataType::Utf8View => self.strings(nulls),
            DataType::Int8 => self.numbers::<Int8Type>(nulls),
            DataType::Int16 => self.numbers::<Int16Type>(nulls),
            DataType::Int32 => self.numbers::<Int32Type>(nulls),
            DataType::Int64 => self.numbers::<Int64Type>(nulls),
            DataType::Float32 => self.numbers::<Float32Type>(nulls),
            DataType::Float64 => self.numbers::<Float64Type>(nulls),
            DataType::Date32 => self.numbers::<Date32Type>(nulls),
            _ => self.numbers::<Decimal128Type>(nulls),
        })
    }

    fn values(&self) -> impl Iterator<Item = &Value> {
        std::iter::once(self.base).chain(self.layers.iter().map(|(_, value)| *value))
    }

    fn bits(&self, bits: impl Fn(&dyn Array) -> BooleanBuffer) -> BooleanBuffer {
        let of = |value: &Value| match value {
            Value::Rows(array) => bits(array),
            Value::Constant(array) if bits(array).value(0) => BooleanBuffer::new_set(self.rows),
            Value::Constant(_) => BooleanBuffer::new_unset(self.rows),
        };
        self.layers.iter().fold(of(self.base), |below, (taken, value)| {
            // Where the bits differ, those that are taken flip.
            let mut flipped = &of(value) ^ &below;
            flipped &= taken;
            flipped ^= &below;
            flipped
        })
    }

    fn numbers<T: ArrowPrimitiveType>(&self, nulls: Option<NullBuffer>) -> ArrayRef {
        let blocks = |value| Blocks::of::<T>(value);
        let words = |taken: &BooleanBuffer| {
            let bits = taken.bit_chunks();
            let mut words = Vec::with_capacity(bits.chunk_len() + 1);
            words.extend(bits.iter());
            words.push(bits.remainder_bits());
            words
        };
        let layers: Vec<_> = self.layers.iter().map(|(taken, value)| (words(taken), blocks(value))).collect();
        let (base, layers) = (&blocks(self.base), &layers[..]);
        let all = skep_simd::map(
            0..self.rows.div_ceil(WORD),
            #[inline(always)]
            move |word| {
                let mut block = *base.at(word);
                for (taken, values) in layers {
                    let (taken, values) = (taken[word], values.at(word));
                    for row in 0..WORD {
                        block[row] = select_unpredictable(taken >> row & 1 != 0, values[row], block[row]);
                    }
                }
                block
            },
        );
        let mut all = all.into_flattened();
        all.truncate(self.rows);
        Arc::new(PrimitiveArray::<T>::new(all.into(), nulls).with_data_type(self.base.array().data_type().clone()))
    }

    fn strings(&self, nulls: Option<NullBuffer>) -> ArrayRef {
        let base = self.base.array().as_string_view();
        let (mut views, mut buffers) = (self.views(self.base).into_owned(), base.data_buffers().to_vec());
        for (taken, value) in &self.layers {
            let (strings, skipped) = (value.array().as_string_view(), u32::try_from(buffers.len()).unwrap_or(u32::MAX));
            let flags = unpack(taken);
            let items = self.views(value);
            let items = words(&items).iter().zip(flags.as_flattened());
            update(
                &mut views,
                items,
                #[inline(always)]
                move |[low, high], (&item, &flag)| {
                    let item = in_later_buffer(item, skipped);
                    [select_unpredictable(flag != 0, item[0], low), select_unpredictable(flag != 0, item[1], high)]
                },
            );
            buffers.extend_from_slice(strings.data_buffers());
        }
        // SAFETY: each view comes from a string array, and names the same bytes of the same buffer as there.
        Arc::new(unsafe { strings(views, buffers, nulls) })
    }

    fn views<'v>(&self, value: &'v Value) -> Cow<'v, [u128]> {
        let views = &value.array().as_string_view().views()[..];
        if let Value::Rows(_) = value { views.into() } else { vec![views[0]; self.rows].into() }
    }
}

/// The rows that one word of bits stands for.
const WORD: usize = 64;

/// The numbers of a value, for the rows of one word after another.
struct Blocks<'a, N> {
    whole: &'a [[N; WORD]],
    /// A constant, or the last rows of a column.
    rest: [N; WORD],
}

impl<'a, N: ArrowNativeType> Blocks<'a, N> {
    fn of<T: ArrowPrimitiveType<Native = N>>(value: &'a Value) -> Self {
        let numbers = value.array().as_primitive::<T>().values();
        if let Value::Constant(_) = value {
            return Self { whole: &[], rest: [numbers[0]; WORD] };
        }
        let ((whole, last), mut rest) = (numbers.as_chunks(), [N::default(); WORD]);
        rest[..last.len()].copy_from_slice(last);
        Self { whole, rest }
    }

    #[inline(always)]
    fn at(&self, word: usize) -> &[N; WORD] {
        self.whole.get(word).unwrap_or(&self.rest)
    }
}

/// A byte for each bit, which is not zero if that is set.
fn unpack(bits: &BooleanBuffer) -> Vec<[u8; 8]> {
    skep_simd::map(bits.sliced().iter(), |&byte| skep_simd::bytes_of(byte))
}
