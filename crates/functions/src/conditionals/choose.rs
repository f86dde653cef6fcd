//! CASE over values that are already computed for all rows. No branch depends on a row.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, BooleanArray, ByteView, StringViewArray, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};
use skep_dictionary::{INLINE_BYTES, view_len};
use skep_types::HiveType;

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
        let data_type = self.base.array().data_type();
        let values = match (data_type, data_type.primitive_width()) {
            (DataType::Boolean, _) => {
                return Ok(Arc::new(BooleanArray::new(self.bits(|array| array.as_boolean().values().clone()), nulls)));
            }
            (DataType::Utf8View, _) => return Ok(self.strings(nulls)),
            (_, Some(1)) => self.numbers::<i8>(),
            (_, Some(2)) => self.numbers::<i16>(),
            (_, Some(4)) => self.numbers::<i32>(),
            (_, Some(8)) => self.numbers::<i64>(),
            _ => self.numbers::<i128>(),
        };
        Ok(make_array(ArrayData::builder(data_type.clone()).len(self.rows).add_buffer(values).nulls(nulls).build()?))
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

    fn numbers<T: ArrowNativeType>(&self) -> Buffer {
        let mut all = self.first(self.base.array().to_data().buffer::<T>(0));
        for (taken, value) in &self.layers {
            lay_over(&mut all, taken, value, value.array().to_data().buffer(0), |number| number);
        }
        all.into()
    }

    fn strings(&self, nulls: Option<NullBuffer>) -> ArrayRef {
        let base = self.base.array().as_string_view();
        let (mut views, mut buffers) = (self.first(base.views()), base.data_buffers().to_vec());
        for (taken, value) in &self.layers {
            let (strings, skipped) = (value.array().as_string_view(), u32::try_from(buffers.len()).unwrap_or(u32::MAX));
            lay_over(&mut views, taken, value, strings.views(), |view| {
                let (long, step) = (ByteView::from(view), skipped * u32::from(view_len(view) > INLINE_BYTES));
                long.with_buffer_index(long.buffer_index + step).as_u128()
            });
            buffers.extend_from_slice(strings.data_buffers());
        }
        // SAFETY: each view comes from a string array, and names the same bytes of the same buffer as there.
        let strings = unsafe { StringViewArray::new_unchecked(views.into(), buffers, nulls) };
        debug_assert!(strings.to_data().validate_full().is_ok());
        Arc::new(strings)
    }

    fn first<T: Copy>(&self, items: &[T]) -> Vec<T> {
        if let Value::Rows(_) = self.base { items[..self.rows].to_vec() } else { vec![items[0]; self.rows] }
    }
}

/// `items` are those of `value`.
fn lay_over<T: Copy>(all: &mut [T], taken: &BooleanBuffer, value: &Value, items: &[T], adapt: impl Fn(T) -> T) {
    const WORD: usize = 64;
    let repeated = matches!(value, Value::Constant(_)).then(|| [items[0]; WORD]);
    for (word, (below, bits)) in all.chunks_mut(WORD).zip(taken.bit_chunks().iter_padded()).enumerate() {
        let items = repeated.as_ref().map_or_else(|| &items[word * WORD..], |repeated| &repeated[..]);
        // As a byte for each row, the choice is vectorized.
        let flags = bits
            .to_le_bytes()
            .map(|byte| ((u64::from(byte) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201).to_le_bytes());
        for ((below, &item), &flag) in below.iter_mut().zip(items).zip(flags.as_flattened()) {
            *below = select_unpredictable(flag != 0, adapt(item), *below);
        }
    }
}
