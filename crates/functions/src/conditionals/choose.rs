//! CASE over values that are already computed for all rows. No branch depends on a row.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, BooleanArray, PrimitiveArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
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
        self.layers.iter().fold(of(self.base), |below, (taken, value)| &(&of(value) & taken) | &(&below & &!taken))
    }

    fn numbers<T: ArrowPrimitiveType>(&self, nulls: Option<NullBuffer>) -> ArrayRef {
        let base = self.base.array().as_primitive::<T>();
        let mut all = self.first(base.values());
        for (taken, value) in &self.layers {
            lay_over(&mut all, taken, value, value.array().as_primitive::<T>().values());
        }
        Arc::new(PrimitiveArray::<T>::new(all.into(), nulls).with_data_type(base.data_type().clone()))
    }

    fn strings(&self, nulls: Option<NullBuffer>) -> ArrayRef {
        let base = self.base.array().as_string_view();
        let (mut views, mut buffers) = (self.first(base.views()), base.data_buffers().to_vec());
        for (taken, value) in &self.layers {
            let (strings, skipped) = (value.array().as_string_view(), u32::try_from(buffers.len()).unwrap_or(u32::MAX));
            let flags = unpack(taken);
            let repeated = matches!(value, Value::Constant(_)).then(|| vec![strings.views()[0]; self.rows]);
            let items = words(repeated.as_deref().unwrap_or(strings.views())).iter().zip(flags.as_flattened());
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

    fn first<T: Copy>(&self, items: &[T]) -> Vec<T> {
        if let Value::Rows(_) = self.base { items[..self.rows].to_vec() } else { vec![items[0]; self.rows] }
    }
}

/// A byte for each bit, which is not zero if that is set.
fn unpack(bits: &BooleanBuffer) -> Vec<[u8; 8]> {
    let bytes = bits.sliced();
    skep_simd::map(bytes.iter(), |&byte| {
        ((u64::from(byte) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201).to_le_bytes()
    })
}

/// `items` are those of `value`.
fn lay_over<T: Copy>(all: &mut [T], taken: &BooleanBuffer, value: &Value, items: &[T]) {
    const WORD: usize = 64;
    let repeated = matches!(value, Value::Constant(_)).then(|| [items[0]; WORD]);
    let (words, (blocks, rest)) = (Vec::from_iter(taken.bit_chunks().iter_padded()), all.as_chunks_mut::<WORD>());
    let items_at = |word: usize| repeated.as_ref().map_or_else(|| &items[word * WORD..], |repeated| &repeated[..]);
    let lay = |below: &mut T, item: T, is_taken: u64| *below = select_unpredictable(is_taken & 1 != 0, item, *below);
    for (row, (below, &item)) in rest.iter_mut().zip(items_at(blocks.len())).enumerate() {
        lay(below, item, words[blocks.len()] >> row);
    }
    skep_simd::widely(
        #[inline(always)]
        || {
            for (word, (below, &bits)) in blocks.iter_mut().zip(&words).enumerate() {
                // The compiler knows that a copy does not overlap what is written.
                let Some(&items) = items_at(word).first_chunk::<WORD>() else { break };
                for row in 0..WORD {
                    lay(&mut below[row], items[row], bits >> row);
                }
            }
        },
    );
}
