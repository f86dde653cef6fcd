//! One value to text. Each function appends to `out`.

use std::io::Write;
use std::num::NonZeroI32;

use base64::Engine;
use lexical_core::format::STANDARD;
use lexical_core::{ToLexicalWithOptions, WriteFloatOptions};

use super::Plain;
use super::line::append_start;
use super::sieve::Sieve;
use crate::calendar::{Civil, NANOS_PER_SECOND, split_days, split_seconds};

/// An integer.
#[inline(always)]
pub fn integer(value: i64, out: &mut Vec<u8>) {
    const ZEROS: u128 = u128::from_le_bytes([b'0'; 16]);
    let (size, half) = (value.unsigned_abs(), EIGHT_PLACES.cast_unsigned());
    if size >= half * half {
        return out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
    }
    append_start(b"-", (value < 0).into(), out);
    let high = if size < half { 0 } else { eight_digits(size / half) };
    let digits = u128::from(eight_digits(size % half)) << 64 | u128::from(high);
    let leading = (digits.trailing_zeros() / 8).min(15) as usize;
    append_start(&(digits >> (8 * leading) | ZEROS).to_le_bytes(), 16 - leading, out);
}

/// An integer with zeros before it, up to `width` digits.
#[inline]
pub fn zero_padded(value: u64, width: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value).as_bytes();
    out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
    out.extend_from_slice(digits);
}

/// `true` or `false`.
#[inline]
pub fn boolean(value: bool, out: &mut Vec<u8>) {
    out.extend_from_slice(if value { b"true" } else { b"false" });
}

/// A DOUBLE as Java prints it: `100.0`, `1.0E7`, `1.0E-4`, `NaN`.
#[inline]
pub fn double(value: f64, out: &mut Vec<u8>) {
    match in_eight_places(value.abs()) {
        Some(scaled) => short_double(value < 0.0, scaled, out),
        None => real(value, value, value.is_subnormal(), f64::MANTISSA_DIGITS, out),
    }
}

const EIGHT_PLACES: i64 = 100_000_000;

/// The digits of a number that is printed without an exponent, and that eight decimal places give exactly. They are at
/// most 15, so no others as short give the same DOUBLE.
#[inline]
#[expect(clippy::cast_possible_truncation, reason = "the result is checked")]
fn in_eight_places(size: f64) -> Option<i64> {
    let scaled = (size * EIGHT_PLACES as f64 + 0.5) as i64;
    ((1e-3..1e7).contains(&size) && scaled as f64 / EIGHT_PLACES as f64 == size).then_some(scaled)
}

#[inline(always)]
fn short_double(is_negative: bool, scaled: i64, out: &mut Vec<u8>) {
    const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
    append_start(b"-", is_negative.into(), out);
    let (scaled, unit) = (scaled.cast_unsigned(), EIGHT_PLACES.cast_unsigned());
    let (whole, fraction) = (eight_digits(scaled / unit), eight_digits(scaled % unit));
    // The whole part has at most seven digits, which leaves room for the point.
    let leading = (whole.trailing_zeros() as usize / 8).min(7);
    let pointed = (whole | ZEROS) >> 8 | u64::from(b'.') << 56;
    append_start(&(pointed >> (8 * (leading - 1))).to_le_bytes(), 9 - leading, out);
    append_start(&(fraction | ZEROS).to_le_bytes(), 8 - (fraction.leading_zeros() as usize / 8).min(7), out);
}

/// A byte for each digit of a number below 10^8, the first in the lowest place. Each step halves all the parts at once.
#[inline(always)]
fn eight_digits(value: u64) -> u64 {
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | (twos - 10 * tens) << 8
}

/// A FLOAT as Java prints it.
pub fn float(value: f32, out: &mut Vec<u8>) {
    real(value, f64::from(value), value.is_subnormal(), f32::MANTISSA_DIGITS, out);
}

const JAVA_LAYOUT: WriteFloatOptions = WriteFloatOptions::builder()
    .exponent(b'E')
    .positive_exponent_break(NonZeroI32::new(6))
    .negative_exponent_break(NonZeroI32::new(-3))
    .inf_string(Some(b"Infinity"))
    .build_strict();

#[expect(clippy::cast_possible_truncation, reason = "the size is checked to be whole and below 2^63")]
fn real<T>(value: T, wide: f64, subnormal: bool, mantissa_bits: u32, out: &mut Vec<u8>)
where
    T: ToLexicalWithOptions<Options = WriteFloatOptions>,
{
    let size = wide.abs();
    if size >= (1_u64 << mantissa_bits) as f64 && size < i64::MAX as f64 {
        if wide < 0.0 {
            out.push(b'-');
        }
        return large_whole_number(size as u64, mantissa_bits, out);
    }
    let mut buffer = [0; lexical_core::BUFFER_SIZE];
    let text = lexical_core::write_with_options::<T, STANDARD>(value, &mut buffer, &JAVA_LAYOUT);
    if subnormal && text.windows(3).any(|part| part == b".0E") {
        // Java computes the second digit where the shortest form has only one: 4.9E-324.
        let _infallible = write!(out, "{wide:.1E}");
    } else {
        round_tie_to_even(text, size);
        out.extend_from_slice(text);
    }
}

/// The FLOAT 1048731.25 is as near to 1048731.2 as to 1048731.3. The shortest-digits library takes the upper, and
/// Java the even one.
fn round_tie_to_even(text: &mut [u8], size: f64) {
    // A fraction of n bits has n decimal places, the last of them a 5.
    let bits = size.to_bits();
    let exact_places = 1075 - (bits >> 52).cast_signed() - i64::from((bits | 1 << 52).trailing_zeros());
    // Below a power of two the numbers lie closer together, and the lower form might read back as a neighbour.
    if !(2..=25).contains(&exact_places) || bits.trailing_zeros() >= 52 {
        return;
    }
    let end = text.iter().position(|byte| *byte == b'E').unwrap_or(text.len());
    let exponent = text.get(end + 1..).and_then(crate::parse::bigint).unwrap_or(0);
    let written = (0..).zip(text[..end].iter().rev()).find(|(_, byte)| **byte == b'.').map_or(0, |(count, _)| count);
    if written - exponent == exact_places - 1 {
        text[end - 1] &= !1;
    }
}

/// Java 8, on which Hive runs, prints such a number with more digits than it needs: it drops only those that lie
/// wholly below a quarter of the last bit.
fn large_whole_number(size: u64, mantissa_bits: u32, out: &mut Vec<u8>) {
    let dropped = (1_u64 << size.ilog2().saturating_sub(mantissa_bits + 1)).ilog10();
    let unit = 10_u64.pow(dropped);
    let kept = (size + unit / 2) / unit;
    let mut buffer = itoa::Buffer::new();
    let (first, rest) = buffer.format(kept).split_at(1);
    let rest = rest.trim_end_matches('0');
    for part in [first, ".", if rest.is_empty() { "0" } else { rest }, "E"] {
        out.extend_from_slice(part.as_bytes());
    }
    integer(i64::from(kept.ilog10() + dropped), out);
}

/// A DECIMAL with all the digits of its scale, as a result column shows it.
pub fn decimal(value: i128, scale: u8, out: &mut Vec<u8>) {
    if value < 0 {
        out.push(b'-');
    }
    let mut buffer = itoa::Buffer::new();
    let digits = match u64::try_from(value.unsigned_abs()) {
        Ok(small) => buffer.format(small),
        Err(_) => buffer.format(value.unsigned_abs()),
    };
    let scale = usize::from(scale);
    let (whole, fraction) = digits.as_bytes().split_at(digits.len().saturating_sub(scale));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

/// A DECIMAL without zeros at the end of its fraction, as CAST to STRING and nested values show it.
pub fn trimmed_decimal(value: i128, scale: u8, out: &mut Vec<u8>) {
    decimal(value, scale, out);
    if scale > 0 {
        trim_fraction(out);
    }
}

fn trim_fraction(out: &mut Vec<u8>) {
    while out.pop_if(|byte| *byte == b'0').is_some() {}
    out.pop_if(|byte| *byte == b'.');
}

/// The two digits of a number below 100.
#[inline]
#[expect(clippy::cast_possible_truncation, reason = "a digit")]
pub fn two_digits(value: u32) -> [u8; 2] {
    [b'0' + (value / 10) as u8, b'0' + (value % 10) as u8]
}

/// A DATE: `2024-02-29`.
#[inline]
pub fn date(days: i32, out: &mut Vec<u8>) {
    let Civil { year, month, day } = Civil::from_days(days);
    let ([m0, m1], [d0, d1]) = (two_digits(month), two_digits(day));
    if let Ok(year @ 0..=9999) = u32::try_from(year) {
        let ([y0, y1], [y2, y3]) = (two_digits(year / 100), two_digits(year % 100));
        return out.extend_from_slice(&[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1]);
    }
    if year < 0 {
        out.push(b'-');
    }
    zero_padded(year.unsigned_abs().into(), 4, out);
    out.extend_from_slice(&[b'-', m0, m1, b'-', d0, d1]);
}

/// A space and `HH:mm:ss`.
#[inline]
fn clock(second: u32, out: &mut Vec<u8>) {
    let [[h0, h1], [m0, m1], [s0, s1]] = [second / 3600, second / 60 % 60, second % 60].map(two_digits);
    out.extend_from_slice(&[b' ', h0, h1, b':', m0, m1, b':', s0, s1]);
}

/// A TIMESTAMP, with as much of a fraction as it has: `2024-02-29 13:05:09.12`.
#[inline]
pub fn timestamp(nanos: i128, out: &mut Vec<u8>) {
    let (seconds, fraction) = split_seconds(nanos);
    let (days, second) = split_days(seconds);
    date(days, out);
    clock(second, out);
    if fraction != 0 {
        out.push(b'.');
        zero_padded(fraction.into(), 9, out);
        trim_fraction(out);
    }
}

/// An interval of months: `-1-2`.
pub fn interval_year_month(months: i32, out: &mut Vec<u8>) {
    let (sign, size) = (if months < 0 { "-" } else { "" }, months.unsigned_abs());
    let _infallible = write!(out, "{sign}{}-{}", size / 12, size % 12);
}

/// An interval of nanoseconds: `2 12:00:00.000000000`.
pub fn interval_day_time(nanos: i128, out: &mut Vec<u8>) {
    let (sign, size) = (if nanos < 0 { "-" } else { "" }, nanos.unsigned_abs());
    let second = u128::from(NANOS_PER_SECOND.cast_unsigned());
    let (seconds, fraction) = (size / second, size % second);
    let (days, hours, minutes) = (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60);
    let _infallible = write!(out, "{sign}{days} {hours:02}:{minutes:02}:{:02}.{fraction:09}", seconds % 60);
}

/// A CHAR, with spaces after it up to `length` characters.
pub fn padded_char(text: &str, length: u16, out: &mut Vec<u8>) {
    out.extend_from_slice(text.as_bytes());
    out.resize(out.len() + usize::from(length).saturating_sub(text.chars().count()), b' ');
}

/// A BINARY as text tables and JSON hold it.
pub fn base64(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(base64::engine::general_purpose::STANDARD.encode(bytes).as_bytes());
}

/// UTF-8 text as a JSON string, with its quotes.
pub fn json_string(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    let mut rest = text;
    while let Some(at) = const { Sieve::new(&Plain::JSON) }.find(rest) {
        out.extend_from_slice(&rest[..at]);
        match rest[at] {
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            b'\t' => out.extend_from_slice(b"\\t"),
            0x08 => out.extend_from_slice(b"\\b"),
            0x0C => out.extend_from_slice(b"\\f"),
            byte @ 0..0x20 => drop(write!(out, "\\u{byte:04x}")),
            byte => out.extend_from_slice(&[b'\\', byte]),
        }
        rest = &rest[at + 1..];
    }
    out.extend_from_slice(rest);
    out.push(b'"');
}
