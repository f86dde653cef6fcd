//! Writes the digits of whole columns of integers and days, without a branch.

use arrow::array::StringViewArray;
use arrow::buffer::NullBuffer;
use skep_simd::{map, widely};

use crate::calendar::{Civil, FIRST_DAY, LAST_DAY};
use crate::views::{strings, update, view};

/// The ASCII digits of two numbers below 100, the first in the lowest byte.
#[inline(always)]
fn four_digits(first: u32, second: u32) -> u32 {
    let pairs = first | second << 16;
    let tens = ((pairs * 103) >> 10) & 0x000f_000f;
    tens | (pairs - 10 * tens) << 8 | u32::from_le_bytes([b'0'; 4])
}

/// Days in the years 1 to 9999, each with a byte for its century, its year within that, its month and its day.
///
/// This is a pass of its own, as a loop of nothing but 32 bits takes twice as many rows a step.
pub(crate) fn civil_bytes(days: &[i32]) -> Vec<u32> {
    map(
        days.iter(),
        #[inline(always)]
        |&days| {
            let Civil { year, month, day } = Civil::from_days(days);
            (year.cast_unsigned() / 100) | (year.cast_unsigned() % 100) << 8 | month << 16 | day << 24
        },
    )
}

/// The ASCII digits of four bytes that are each below 100.
#[inline(always)]
pub(crate) fn pair_digits(pairs: u32) -> [u32; 2] {
    [four_digits(pairs & 0xff, pairs >> 8 & 0xff), four_digits(pairs >> 16 & 0xff, pairs >> 24)]
}

/// Whether `test` holds for all `values`.
#[inline(always)]
pub(crate) fn all<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> bool {
    widely(
        #[inline(always)]
        || {
            let mut holds = true;
            for &value in values {
                holds &= test(value);
            }
            holds
        },
    )
}

/// `yyyy-MM-dd`, if all days lie in the years 1 to 9999.
pub(crate) fn dates(days: &[i32], nulls: Option<&NullBuffer>) -> Option<StringViewArray> {
    all(days, |days| (FIRST_DAY..=LAST_DAY).contains(&days)).then(|| {
        let mut views = vec![0; days.len()];
        update(
            &mut views,
            civil_bytes(days).iter(),
            #[inline(always)]
            |_, &date| {
                let [year, rest] = pair_digits(date);
                let (year, rest) = (u64::from(year), u64::from(rest));
                [10 | year << 32, u64::from(u32::from_le_bytes(*b"-\0\0-")) | (rest & 0xffff) << 8 | rest >> 16 << 32]
            },
        );
        // SAFETY: each view holds ten ASCII characters and two zeros.
        unsafe { strings(views, Vec::new(), nulls.cloned()) }
    })
}

/// Integers, if all have few enough characters to lie in their views.
#[expect(clippy::cast_possible_truncation, reason = "the size is below 10^12")]
pub(crate) fn short_integers<T: Copy + Into<i64>>(values: &[T], nulls: Option<&NullBuffer>) -> Option<StringViewArray> {
    const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
    all(values, |value| (1 - 10_i64.pow(11)..10_i64.pow(12)).contains(&value.into())).then(|| {
        let mut views = vec![0; values.len()];
        update(
            &mut views,
            values.iter(),
            #[inline(always)]
            |_, &value| {
                let size = value.into().unsigned_abs();
                // 10^8 is 2^8 × 5^8, and shifting first keeps the division in 32 bits.
                let top = (size >> 8) as u32 / 5_u32.pow(8);
                let rest = (size as u32).wrapping_sub(top.wrapping_mul(100_000_000));
                let group = |number: u32| u64::from(four_digits(number / 100, number % 100));
                [group(top) | group(rest / 10_000) << 32, group(rest % 10_000)]
            },
        );
        update(
            &mut views,
            values.iter(),
            #[inline(always)]
            |[first, last], &value| {
                let zeros = |digits: u64| u64::from((!digits & digits.wrapping_sub(1)).count_ones() / 8);
                let zeros = if first == ZEROS { 8 + zeros(last ^ ZEROS | 1 << 24) } else { zeros(first ^ ZEROS) };
                // A minus takes the place of the last leading zero.
                let (skipped, sign) = if value.into() < 0 { (zeros - 1, b'0' ^ b'-') } else { (zeros, 0) };
                let ([first, last], bits) = (if skipped < 8 { [first, last] } else { [last, 0] }, skipped % 8 * 8);
                view([(first >> bits | last << 1 << (63 - bits)) ^ u64::from(sign), last >> bits], 12 - skipped, 0)
            },
        );
        // SAFETY: each view holds as many ASCII characters as it says, and then zeros.
        unsafe { strings(views, Vec::new(), nulls.cloned()) }
    })
}
