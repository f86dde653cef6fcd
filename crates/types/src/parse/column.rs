//! Reads the forms that logs are full of from a whole column at once, without a branch.
//!
//! Each function gives values and flags as [`skep_simd::map_checked`] does, and leaves other forms to the plain parser.

use arrow::array::{ByteView, StringViewArray};
use skep_simd::map_checked;

use super::number::{ZEROS, value_of_eight};
use super::time::pairs_in;
use crate::calendar::{Civil, SECONDS_PER_DAY};
use crate::views::{len_of, words};

/// The length of each value, and the first eight and the last four bytes of one that lies in its view.
#[inline(always)]
fn map_views<T>(texts: &StringViewArray, f: impl Fn(u64, u64, u64) -> (T, bool)) -> (Vec<T>, Vec<u8>) {
    map_checked(
        words(texts.views()).iter(),
        #[inline(always)]
        move |&[low, high]| f(len_of(low), low >> 32 | high << 32, high >> 32),
    )
}

/// Up to twelve digits.
pub(crate) fn short_integers<T: TryFrom<u64> + Default>(texts: &StringViewArray) -> (Vec<T>, Vec<u8>) {
    map_views(
        texts,
        #[inline(always)]
        |len, first, last| {
            let (first, last, gap) = (first ^ ZEROS, last ^ ZEROS, len.wrapping_neg() % 8 * 8);
            let (high, low) =
                if len > 8 { (first << gap, first >> ((64 - gap) % 64) | last << gap) } else { (0, first << gap) };
            let ((high, is_high), (low, is_low)) = (value_of_eight(high), value_of_eight(low));
            let value = T::try_from(high * 100_000_000 + low).ok();
            let is_read = is_high & is_low & (1..=12).contains(&len) & value.is_some();
            (value.unwrap_or_default(), is_read)
        },
    )
}

/// The byte of `pairs` at `at`.
#[inline(always)]
fn pair(pairs: u64, at: u32) -> u32 {
    (pairs >> (8 * at) & 0xff) as u32
}

/// The days from 1970 of `yyyy-MM-` and a day, if the calendar has that.
#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "the year has four digits")]
fn days_of(start: u64, day: u32) -> (i32, bool) {
    let (pairs, is_shaped) = pairs_in(start, *b"0000-00-");
    let date = Civil { year: (pair(pairs, 0) * 100 + pair(pairs, 2)).cast_signed(), month: pair(pairs, 5), day };
    let is_date = (date.year > 0) & (1..=12).contains(&date.month) & (day > 0) & (day <= date.month_length());
    (date.days() as i32, is_shaped & is_date)
}

/// `yyyy-MM-dd`, as days from 1970.
pub(crate) fn usual_dates(texts: &StringViewArray) -> (Vec<i32>, Vec<u8>) {
    map_views(
        texts,
        #[inline(always)]
        |len, first, last| {
            let (pairs, is_shaped) = pairs_in(last, *b"00\0\0\0\0\0\0");
            let (days, is_date) = days_of(first, pair(pairs, 0));
            (days, is_date & is_shaped & (len == 10))
        },
    )
}

/// `yyyy-MM-dd HH:mm:ss`, as seconds from 1970. A row with any other text has zero for both.
pub fn usual_times(texts: &StringViewArray) -> (Vec<i64>, Vec<u8>) {
    let buffers = texts.data_buffers();
    let words = |&view: &u128| {
        let view = Some(ByteView::from(view)).filter(|view| view.length == 19)?;
        let text = buffers[view.buffer_index as usize][view.offset as usize..].first_chunk::<19>()?;
        let word = |at: usize| text[at..].first_chunk().map(|word| u64::from_le_bytes(*word));
        Some([word(0)?, word(8)?, word(11)?])
    };
    let words: Vec<_> = texts.views().iter().map(|view| words(view).unwrap_or_default()).collect();
    map_checked(
        words.iter(),
        #[inline(always)]
        |&[start, middle, clock]| {
            let ((middle, has_day), (clock, has_clock)) =
                (pairs_in(middle, *b"00 00:00"), pairs_in(clock, *b"00:00:00"));
            let (days, is_date) = days_of(start, pair(middle, 0));
            let (hour, minute, second) = (pair(clock, 0), pair(clock, 3), pair(clock, 6));
            let seconds = i64::from(days) * SECONDS_PER_DAY + i64::from(hour * 3600 + minute * 60 + second);
            let is_time = is_date & has_day & has_clock & (hour < 24) & (minute < 60) & (second < 60);
            (if is_time { seconds } else { 0 }, is_time)
        },
    )
}
