//! Dates, timestamps and intervals.

use super::{split_digits, split_sign, trim};
use crate::calendar::{Civil, SECONDS_PER_DAY, checked_date, checked_timestamp, join_seconds};

/// Reads eight bytes laid out as `template`, where `0` stands for a digit. Byte `i` of the result is the value of
/// the two digits at `i`.
#[inline]
fn digit_pairs(text: &[u8], template: [u8; 8]) -> Option<[u32; 8]> {
    let (pairs, is_shaped) = pairs_in(u64::from_le_bytes(*text.first_chunk()?), template);
    is_shaped.then(|| pairs.to_le_bytes().map(u32::from))
}

/// The bytes of [`digit_pairs`] in a word, and whether `text` is laid out as `template`.
#[inline(always)]
pub(super) fn pairs_in(text: u64, template: [u8; 8]) -> (u64, bool) {
    let (digits, mut limits) = (text ^ u64::from_le_bytes(template), template);
    for limit in &mut limits {
        *limit = if *limit == b'0' { 0x76 } else { 0x7F };
    }
    let faults = (digits.wrapping_add(u64::from_le_bytes(limits)) | digits) & 0x8080_8080_8080_8080;
    (digits.wrapping_mul(10).wrapping_add(digits >> 8), faults == 0)
}

/// The days of the `yyyy-MM-dd` at the start of the text.
#[inline]
fn standard_date(text: &[u8]) -> Option<i64> {
    let [century, _, year, ..] = digit_pairs(text, *b"0000-00-")?;
    let [_, _, _, month, _, _, day, _] = digit_pairs(&text[2..], *b"00-00-00")?;
    days_of(century * 100 + year, month, day)
}

/// As in Hive, 30 February runs on into March.
#[inline]
fn days_of(year: u32, month: u32, day: u32) -> Option<i64> {
    let valid = (1..=9999).contains(&year) && (1..=12).contains(&month) && (1..=31).contains(&day);
    valid.then(|| Civil { year: year.cast_signed(), month, day }.days())
}

/// A DATE, `yyyy-M-d`, as days from 1970. Spaces around it, and anything after a space or a `T`, are ignored.
#[inline]
pub fn date(text: &[u8]) -> Option<i32> {
    match (standard_date(text), text.get(10)) {
        (Some(days), None | Some(b' ' | b'T')) => checked_date(days),
        _ => any_date(text),
    }
}

/// The DATE at the start of the text, whatever follows it.
pub fn date_prefix(text: &[u8]) -> Option<i32> {
    checked_date(Fields(trim(text)).date()?)
}

#[inline(never)]
fn any_date(text: &[u8]) -> Option<i32> {
    let mut fields = Fields(trim(text));
    checked_date(fields.date()?).filter(|_| matches!(fields.0, [] | [b' ' | b'T', ..]))
}

/// A TIMESTAMP, `yyyy-M-d[ H:m:s[.fffffffff]]` or ISO 8601 without a zone, as nanoseconds from 1970.
#[inline]
pub fn timestamp(text: &[u8]) -> Option<i128> {
    standard_timestamp(text).or_else(|| any_timestamp(text))
}

#[inline]
fn standard_timestamp(text: &[u8]) -> Option<i128> {
    let (head, rest) = text.split_first_chunk::<19>()?;
    let days = standard_date(head)?;
    let [hour, _, _, minute, _, _, second, _] = digit_pairs(&head[11..], *b"00:00:00")?;
    let nanos = if rest.is_empty() { 0 } else { Fields(rest).fraction()? };
    let seconds = days * SECONDS_PER_DAY + i64::from(hour * 3600 + minute * 60 + second);
    (matches!(head[10], b' ' | b'T') && hour < 24 && minute < 60 && second < 60).then(|| join_seconds(seconds, nanos))
}

#[inline(never)]
fn any_timestamp(text: &[u8]) -> Option<i128> {
    let mut fields = Fields(trim(text));
    let mut seconds = fields.date()? * SECONDS_PER_DAY;
    if !fields.0.is_empty() {
        let iso = fields.skip(b'T').is_some();
        if !iso {
            fields.skip(b' ')?;
        }
        seconds += i64::from(fields.number(2)? * 3600 + fields.after(b':', 2)? * 60);
        if !(iso && fields.0.is_empty()) {
            seconds += i64::from(fields.after(b':', 2)?);
        }
    }
    checked_timestamp(join_seconds(seconds, fields.fraction()?))
}

/// The TIMESTAMP at the start of the text, whatever follows its seconds.
#[inline]
pub fn timestamp_prefix(text: &[u8]) -> Option<i128> {
    timestamp(text).or_else(|| standard_timestamp(text.get(..19)?))
}

/// A bare `H:m:s[.fffffffff]`, as nanoseconds from midnight.
pub fn time_of_day(text: &[u8]) -> Option<i128> {
    let mut fields = Fields(trim(text));
    let seconds = fields.number(2)? * 3600 + fields.after(b':', 2)? * 60 + fields.after(b':', 2)?;
    Some(join_seconds(seconds.into(), fields.fraction()?))
}

/// An interval written `[-]years-months`, as months.
pub fn interval_year_month(text: &[u8]) -> Option<i32> {
    let (negative, text) = split_sign(trim(text));
    let mut fields = Fields(text);
    let (years, months) = (fields.number(9)?, fields.after(b'-', 9).filter(|months| *months < 12)?);
    let size = i32::try_from(years.checked_mul(12)?.checked_add(months)?).ok()?;
    fields.0.is_empty().then_some(if negative { -size } else { size })
}

/// An interval written `[-]days H:m:s[.fffffffff]`, as nanoseconds.
pub fn interval_day_time(text: &[u8]) -> Option<i128> {
    let (negative, text) = split_sign(trim(text));
    let mut fields = Fields(text);
    let mut seconds = i64::from(fields.number(9)?);
    for (separator, limit) in [(b' ', 24), (b':', 60), (b':', 60)] {
        seconds = seconds * i64::from(limit) + i64::from(fields.after(separator, 9).filter(|field| *field < limit)?);
    }
    let size = join_seconds(seconds, fields.fraction()?);
    Some(if negative { -size } else { size })
}

/// The text that is still to be read.
struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    #[inline]
    fn skip(&mut self, separator: u8) -> Option<()> {
        self.0 = self.0.strip_prefix(&[separator])?;
        Some(())
    }

    #[inline]
    fn number(&mut self, most_digits: usize) -> Option<u32> {
        let (digits, rest) = split_digits(self.0);
        self.0 = rest;
        let valid = (1..=most_digits).contains(&digits.len());
        valid.then(|| digits.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0')))
    }

    #[inline]
    fn after(&mut self, separator: u8, most_digits: usize) -> Option<u32> {
        self.skip(separator)?;
        self.number(most_digits)
    }

    fn date(&mut self) -> Option<i64> {
        // `01-02-03` could be read in three ways, so a year has all four digits.
        let year = if split_digits(self.0).0.len() == 4 { self.number(4)? } else { return None };
        days_of(year, self.after(b'-', 2)?, self.after(b'-', 2)?)
    }

    /// The nanoseconds of the `.fffffffff`, or of nothing, that ends the text.
    #[inline]
    fn fraction(mut self) -> Option<u32> {
        const UNITS: [u32; 9] = [100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];
        let length = self.0.len();
        if length == 0 {
            return Some(0);
        }
        let digits = self.after(b'.', 9)?;
        self.0.is_empty().then(|| digits * UNITS[length - 2])
    }
}
