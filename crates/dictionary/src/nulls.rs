//! Moves values between one-per-row and NULLs-left-out, without a branch per row.

use std::borrow::Cow;

use arrow::array::{Array, ArrowPrimitiveType, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::ArrowNativeType;

/// The values of the rows that are not NULL. Borrows them when that is all of them.
pub fn valid_values<'a, T: Copy>(values: &'a [T], nulls: Option<&NullBuffer>) -> Cow<'a, [T]> {
    let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else { return Cow::Borrowed(values) };
    let mut valid = Vec::with_capacity(values.len() - nulls.null_count());
    for (values, mut bits) in values.chunks(64).zip(nulls.inner().bit_chunks().iter_padded()) {
        valid.extend((0..bits.count_ones()).map(|_| {
            let value = values[bits.trailing_zeros() as usize];
            bits &= bits - 1;
            value
        }));
    }
    Cow::Owned(valid)
}

/// [`valid_values`] of an array of type `T`.
pub fn valid_primitives<T: ArrowPrimitiveType>(array: &dyn Array) -> Cow<'_, [T::Native]> {
    valid_values(array.as_primitive::<T>().values(), array.nulls())
}

/// Undoes [`valid_values`] on the end of `values`: it gains a `filler` for each NULL.
pub fn spread<T: ArrowNativeType>(values: &mut Vec<T>, nulls: Option<&NullBuffer>, filler: T) {
    let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else { return };
    let mut left = nulls.len() - nulls.null_count();
    let start = values.len() - left;
    values.resize(start + nulls.len(), filler);
    let words: Vec<u64> = nulls.inner().bit_chunks().iter_padded().take(nulls.len().div_ceil(64)).collect();
    // From the end, since a value only ever moves towards it.
    for (word, &bits) in words.iter().enumerate().rev() {
        left -= bits.count_ones() as usize;
        let (rows, first) = (&mut values[start + left..start + nulls.len().min(64 * word + 64)], 64 * word - left);
        #[cfg(target_arch = "x86_64")]
        if matches!(size_of::<T>(), 4 | 8 | 16) && rows.len() == first + 64 && skep_simd::has_avx2() {
            // SAFETY: the processor has the instructions, and the size and the length are as it asks.
            unsafe { spread_widely(rows, bits, filler) };
            continue;
        }
        spread_word(rows, first, bits, filler);
    }
}

/// Moves the values at the front of `rows` to the places from `first` on that have one of `bits`.
fn spread_word<T: Copy>(rows: &mut [T], first: usize, bits: u64, filler: T) {
    let mut from = bits.count_ones() as usize;
    for to in (first..rows.len()).rev() {
        let is_valid = bits >> (to - first) & 1 == 1;
        from -= usize::from(is_valid);
        rows[to] = std::hint::select_unpredictable(is_valid, rows[from], filler);
    }
}

/// For each set of lanes that get a value, the lane from which each takes it. That is negative for the others.
#[cfg(target_arch = "x86_64")]
static SOURCES: [[i8; 8]; 256] = {
    let (mut sources, mut lanes) = ([[-1; 8]; 256], 0);
    while lanes < 256 {
        let (mut lane, mut from) = (0, 0);
        while lane < 8 {
            if lanes >> lane & 1 == 1 {
                (sources[lanes][lane], from) = (from, from + 1);
            }
            lane += 1;
        }
        lanes += 1;
    }
    sources
};

/// [`spread_word`] to the last 64 of `rows`.
///
/// # Safety
///
/// A value must have 4, 8 or 16 bytes, and there must be at least 64 rows.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi2,popcnt")]
#[expect(clippy::cast_possible_truncation, reason = "a vector has 8 lanes")]
unsafe fn spread_widely<T: ArrowNativeType>(rows: &mut [T], bits: u64, filler: T) {
    use std::arch::x86_64::*;
    let (lanes_each, per_vector) = (size_of::<T>() / 4, 32 / size_of::<T>());
    let (own_lanes, first) = ((1 << lanes_each) - 1, rows.len() - 64);
    let (fillers, mut from) = ([filler; 8], bits.count_ones() as usize);
    for row in (0..64).step_by(per_vector).rev() {
        let valid = (bits >> row) as u32 & ((1 << per_vector) - 1);
        from -= valid.count_ones() as usize;
        let lanes = if lanes_each == 1 { valid } else { _pdep_u32(valid, 0xff / own_lanes) * own_lanes };
        // SAFETY: `from` is at most `row`, so a vector at either lies within `rows`. These types are plain bytes.
        unsafe {
            let sources = _mm256_cvtepi8_epi32(_mm_loadl_epi64(SOURCES[lanes as u8 as usize].as_ptr().cast()));
            let values = _mm256_permutevar8x32_epi32(_mm256_loadu_si256(rows.as_ptr().add(from).cast()), sources);
            let spread = _mm256_blendv_epi8(
                values,
                _mm256_loadu_si256(fillers.as_ptr().cast()),
                _mm256_srai_epi32::<31>(sources),
            );
            _mm256_storeu_si256(rows.as_mut_ptr().add(first + row).cast(), spread);
        }
    }
}
