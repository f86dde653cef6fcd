//! Integers, floating-point numbers and decimals.

use super::{split_digits, split_sign, trim};
use crate::decimal::{EXACT_POWERS, fit, power_of_ten, rescale};

pub(super) const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The value of eight digits held in one word, the first in the lowest byte.
#[inline]
fn eight_digits(word: u64) -> Option<u64> {
    let (value, is_number) = value_of_eight(word ^ ZEROS);
    is_number.then_some(value)
}

/// The number that has the bytes of `digits` for its digits, and whether all those are below ten.
#[inline(always)]
pub(super) fn value_of_eight(digits: u64) -> (u64, bool) {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    let faults = (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080;
    (quads.wrapping_mul(10_000 << 32 | 1) >> 32, faults == 0)
}

/// One to eight bytes at the top of a word, after leading zeros. Overlapping loads spare a loop, whose
/// unpredictable length would cost more than the arithmetic.
#[inline]
fn padded_word(text: &[u8]) -> u64 {
    let length = text.len();
    let word = match (text.first_chunk(), text.last_chunk()) {
        (Some(first), Some(last)) => {
            u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (length - 4))
        }
        _ => {
            let byte = |index: usize| u64::from(text[index]) << (8 * index);
            byte(0) | byte(length / 2) | byte(length - 1)
        }
    };
    word << (8 * (8 - length)) | (ZEROS >> 8) >> (8 * (length - 1))
}

/// The value of one to sixteen digits.
#[inline]
pub fn plain_digits(text: &[u8]) -> Option<u64> {
    match text.len() {
        1..=8 => eight_digits(padded_word(text)),
        length @ 9..=16 => {
            let high = u64::from_le_bytes(*text.first_chunk()?) << (8 * (16 - length));
            let high = eight_digits(high | (ZEROS >> 8) >> (8 * (length - 9)))?;
            Some(high * 100_000_000 + eight_digits(u64::from_le_bytes(*text.last_chunk()?))?)
        }
        _ => None,
    }
}

/// A BIGINT: a sign, digits, and a fraction, which is dropped. Spaces are not allowed.
#[inline]
pub fn bigint(text: &[u8]) -> Option<i64> {
    match plain_digits(text) {
        Some(value) => Some(value.cast_signed()),
        None => any_integer(text),
    }
}

#[inline(never)]
fn any_integer(text: &[u8]) -> Option<i64> {
    let (negative, unsigned) = split_sign(text);
    let (whole, rest) = split_digits(unsigned);
    match rest {
        [] if !whole.is_empty() => {}
        [b'.', fraction @ ..] if unsigned.len() > 1 && fraction.iter().all(u8::is_ascii_digit) => {}
        _ => return None,
    }
    let size = whole.iter().try_fold(0_u64, |sum, digit| sum.checked_mul(10)?.checked_add(u64::from(digit - b'0')))?;
    if negative { 0_i64.checked_sub_unsigned(size) } else { size.try_into().ok() }
}

/// An INT, written as for [`bigint`].
#[inline]
pub fn int(text: &[u8]) -> Option<i32> {
    bigint(text)?.try_into().ok()
}

/// A SMALLINT, written as for [`bigint`].
#[inline]
pub fn smallint(text: &[u8]) -> Option<i16> {
    bigint(text)?.try_into().ok()
}

/// A TINYINT, written as for [`bigint`].
#[inline]
pub fn tinyint(text: &[u8]) -> Option<i8> {
    bigint(text)?.try_into().ok()
}

/// Up to sixteen digits with perhaps a point among the first eight, as the digits' value and how many follow the point.
#[inline]
#[expect(clippy::cast_possible_truncation, reason = "at most 16 digits")]
fn short_decimal(text: &[u8]) -> Option<(u64, u8)> {
    let length = text.len();
    if let 1..=8 = length {
        let word = padded_word(text);
        let Some(point) = first_point(word) else { return Some((eight_digits(word)?, 0)) };
        // Close the gap by moving the whole part up one byte.
        let whole = (1_u64 << (8 * point)) - 1;
        let word = (word & whole) << 8 | word & !(whole << 8 | 0xFF) | u64::from(b'0');
        return (length > 1).then_some((eight_digits(word)?, 7 - point as u8));
    }
    let word = u64::from_le_bytes(*text.first_chunk()?);
    match first_point(word) {
        Some(point @ 1..) if length <= 17 => {
            let whole = eight_digits(word << (8 * (8 - point)) | ZEROS >> (8 * point))?;
            let scale = (length - point - 1) as u8;
            Some((whole * power_of_ten(scale) as u64 + plain_digits(&text[point + 1..])?, scale))
        }
        _ => Some((plain_digits(text)?, 0)),
    }
}

/// The index of the lowest byte that is a `.`.
#[inline]
fn first_point(word: u64) -> Option<usize> {
    let others = word ^ u64::from_le_bytes([b'.'; 8]);
    let points = others.wrapping_sub(0x0101_0101_0101_0101) & !others & 0x8080_8080_8080_8080;
    (points != 0).then(|| points.trailing_zeros() as usize / 8)
}

/// A DOUBLE as Java reads it: spaces around it, `NaN`, `Infinity`, a `d` or `f` after it, and hexadecimal are allowed.
#[inline]
pub fn double(text: &[u8]) -> Option<f64> {
    let (negative, unsigned) = split_sign(text);
    match short_decimal(unsigned) {
        // Both operands are exact, so the one division rounds correctly.
        Some((digits, scale)) if digits <= 1 << 53 => {
            let size = digits.cast_signed() as f64 / EXACT_POWERS[usize::from(scale)];
            Some(if negative { -size } else { size })
        }
        _ => any_real(text, |value| value),
    }
}

/// A FLOAT, written as for [`double`].
#[inline]
#[expect(clippy::cast_possible_truncation, reason = "rounding to a FLOAT is the purpose")]
pub fn float(text: &[u8]) -> Option<f32> {
    let (negative, unsigned) = split_sign(text);
    if let Some((digits, scale)) = short_decimal(unsigned).filter(|(digits, _)| *digits <= 1 << 53) {
        let wide = digits.cast_signed() as f64 / EXACT_POWERS[usize::from(scale)];
        // Rounding twice goes wrong only when the first lands halfway between two FLOATs.
        if wide.to_bits() & 0x1FFF_FFFF != 0x1000_0000 {
            return Some(if negative { -wide } else { wide } as f32);
        }
    }
    any_real(text, |value| value as f32)
}

#[inline(never)]
fn any_real<T: lexical_core::FromLexical>(text: &[u8], narrow: fn(f64) -> T) -> Option<T> {
    let text = trim(text);
    let (negative, unsigned) = split_sign(text);
    let signed = |size: f64| narrow(if negative { -size } else { size });
    match unsigned {
        b"NaN" => return Some(narrow(f64::NAN)),
        b"Infinity" => return Some(signed(f64::INFINITY)),
        [b'0'..=b'9' | b'.', ..] => {}
        _ => return None,
    }
    let text = if let [number @ .., b'd' | b'D' | b'f' | b'F'] = text { number } else { text };
    match split_sign(text).1 {
        [b'0', b'x' | b'X', digits @ ..] => hexadecimal(digits).map(signed),
        _ => lexical_core::parse(text).ok(),
    }
}

/// What follows `0x` in a number like `0x1.8p3`.
fn hexadecimal(text: &[u8]) -> Option<f64> {
    let (digits, exponent) = std::str::from_utf8(text).ok()?.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut digits = whole.chars().chain(fraction.chars()).map(|digit| digit.to_digit(16).map(f64::from));
    let first = digits.next()??;
    let size = digits.try_fold(first, |sum, digit| Some(sum * 16.0 + digit?))?;
    let exponent = f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64;
    let half = (exponent / 2.0).floor();
    Some(if size == 0.0 { size } else { size * half.exp2() * (exponent - half).exp2() })
}

/// The unscaled value of a DECIMAL, rounded half up to `scale`, or `None` past `precision`. An exponent is allowed,
/// spaces are not.
#[inline]
pub fn decimal(text: &[u8], precision: u8, scale: u8) -> Option<i128> {
    let (negative, unsigned) = split_sign(text);
    let size = match short_decimal(unsigned) {
        Some((digits, written)) => rescale(i128::from(digits), written, scale)?,
        None => any_decimal(unsigned, scale)?,
    };
    fit(if negative { -size } else { size }, precision)
}

/// Whether the text is written as [`decimal`] wants it, however large it is.
pub fn is_decimal(text: &[u8]) -> bool {
    decimal_parts(split_sign(text).1).is_some()
}

/// The digits before and after the point, and the exponent, of a number without a sign.
fn decimal_parts(text: &[u8]) -> Option<(&[u8], &[u8], i32)> {
    let (whole, rest) = split_digits(text);
    let (fraction, rest) = if let [b'.', rest @ ..] = rest { split_digits(rest) } else { (&[][..], rest) };
    match rest {
        _ if whole.is_empty() && fraction.is_empty() => None,
        [] => Some((whole, fraction, 0)),
        [b'e' | b'E', exponent @ ..] => Some((whole, fraction, lexical_core::parse(exponent).ok()?)),
        _ => None,
    }
}

#[inline(never)]
fn any_decimal(text: &[u8], scale: u8) -> Option<i128> {
    let (whole, fraction, exponent) = decimal_parts(text)?;
    let kept = i64::try_from(whole.len()).ok()? + i64::from(exponent) + i64::from(scale);
    let Ok(kept) = usize::try_from(kept) else { return Some(0) };
    let mut digits = whole.iter().chain(fraction).map(|digit| i128::from(digit - b'0'));
    let size = digits.by_ref().take(kept).try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add(digit))?;
    match kept.checked_sub(whole.len() + fraction.len()) {
        None => size.checked_add(i128::from(digits.next()? >= 5)),
        Some(_) if size == 0 => Some(0),
        Some(zeros) => size.checked_mul(10_i128.checked_pow(zeros.try_into().ok()?)?),
    }
}
