//! Builds columns of fixed width from one result for each row.
//!
//! Rows that are NULL in the `nulls` that these functions take stay so, whatever their result.

use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowPrimitiveType, PrimitiveArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};

use crate::HiveType;

/// A column of `ty` from results that are computed one by one.
#[inline]
pub fn collect<T: ArrowPrimitiveType>(
    results: impl ExactSizeIterator<Item = Option<T::Native>>,
    nulls: Option<&NullBuffer>,
    ty: &HiveType,
) -> ArrayRef {
    let rows = results.len();
    let mut lost = Lost::default();
    let values = results.enumerate().map(|(row, result)| result.unwrap_or_else(|| lost.note(row, rows))).collect();
    column::<T>(values, lost.finish(rows), nulls, ty)
}

/// A column of `ty` from `f` of each input, with the vector instructions of [`skep_simd::map`].
#[inline(always)]
pub fn compute<T: ArrowPrimitiveType, I: ExactSizeIterator>(
    inputs: I,
    f: impl Fn(I::Item) -> Option<T::Native>,
    nulls: Option<&NullBuffer>,
    ty: &HiveType,
) -> ArrayRef {
    let (values, flags) = skep_simd::map_checked(
        inputs,
        #[inline(always)]
        move |input| f(input).map_or((T::Native::default(), false), |value| (value, true)),
    );
    column::<T>(values, Some(pack(&flags)), nulls, ty)
}

/// A column of `ty` from what [`skep_simd::map_checked`] gave, and from `plain` of each row for which that was no good.
pub fn mend<T: ArrowPrimitiveType>(
    (mut values, flags): (Vec<T::Native>, Vec<u8>),
    mut plain: impl FnMut(usize) -> Option<T::Native>,
    nulls: Option<&NullBuffer>,
    ty: &HiveType,
) -> ArrayRef {
    let (rows, mut lost) = (values.len(), Lost::default());
    for row in left_over(&flags, nulls).set_indices() {
        values[row] = plain(row).unwrap_or_else(|| lost.note(row, rows));
    }
    column::<T>(values, lost.finish(rows), nulls, ty)
}

/// The rows whose flag is zero, and that are not NULL.
pub fn left_over(flags: &[u8], nulls: Option<&NullBuffer>) -> BooleanBuffer {
    let left = !&pack(flags);
    nulls.map_or_else(|| left.clone(), |nulls| nulls.inner() & &left)
}

/// A bit for each of `flags` that is not zero.
pub fn pack(flags: &[u8]) -> BooleanBuffer {
    let (blocks, rest) = flags.as_chunks();
    let mut words = vec![0; blocks.len() + 1];
    skep_simd::mark(blocks, 1..=u8::MAX, &mut words);
    words[blocks.len()] = rest.iter().rfold(0, |word, &flag| word << 1 | u64::from(flag != 0));
    BooleanBuffer::new(words.into(), 0, flags.len())
}

fn column<T: ArrowPrimitiveType>(
    values: Vec<T::Native>,
    valid: Option<BooleanBuffer>,
    nulls: Option<&NullBuffer>,
    ty: &HiveType,
) -> ArrayRef {
    let new_nulls = valid.map(NullBuffer::new).filter(|nulls| nulls.null_count() > 0);
    let nulls = NullBuffer::union(nulls, new_nulls.as_ref());
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(ty.arrow()))
}

/// The rows without a result. The bitmap is made at the first, so that a clean column pays nothing for it.
#[derive(Default)]
struct Lost(Vec<u8>);

impl Lost {
    /// Returns what lies under the NULL.
    #[cold]
    fn note<T: Default>(&mut self, row: usize, rows: usize) -> T {
        self.0.resize(rows.div_ceil(8), 0xFF);
        self.0[row / 8] &= !(1 << (row % 8));
        T::default()
    }

    fn finish(self, rows: usize) -> Option<BooleanBuffer> {
        (!self.0.is_empty()).then(|| BooleanBuffer::new(self.0.into(), 0, rows))
    }
}
