//! Shifts, and numbers written in other bases.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array};
use arrow::datatypes::ToByteSlice;
use skep_dictionary::INLINE_BYTES;
use skep_types::columns::left_over;
use skep_types::views::words;
use skep_types::{HiveType, Mode, cast};

use crate::arithmetic::integer_type;
use crate::kernel::{Pieces, Text};
use crate::{Call, Result, Scalar};

/// As in Java, anything narrower is shifted as an INT, and the count is taken modulo the width.
pub(super) fn shift(call: &Call, int: fn(i32, u32) -> i32, bigint: fn(i64, u32) -> i64) -> Result<Scalar> {
    integer_type(call, 1)?;
    match integer_type(call, 0)? {
        HiveType::BigInt => call.map::<(i64, i32), i64>(move |(n, bits)| Some(bigint(n, bits.cast_unsigned()))),
        _ => call.map::<(i32, i32), i32>(move |(n, bits)| Some(int(n, bits.cast_unsigned()))),
    }
}

pub(super) fn shift_unsigned(call: &Call) -> Result<Scalar> {
    shift(
        call,
        |n, bits| n.cast_unsigned().wrapping_shr(bits).cast_signed(),
        |n, bits| n.cast_unsigned().wrapping_shr(bits).cast_signed(),
    )
}

pub(super) fn bin(call: &Call) -> Result<Scalar> {
    call.map_text::<i64>(|n, out| write!(out, "{n:b}").ok().map(|()| out.as_str()))
}

pub(super) fn conv(call: &Call) -> Result<Scalar> {
    let plain = call.build_text::<(Text, i32, i32)>(|(digits, from, to), out| {
        let base = |base: u32| (2..=36).contains(&base).then_some(u64::from(base));
        let (Some(from), Some(base), false) = (base(from.cast_unsigned()), base(to.unsigned_abs()), digits.is_empty())
        else {
            out.push(None);
            return Ok(());
        };
        let (negative, digits) = digits.strip_prefix('-').map_or((false, digits), |digits| (true, digits));
        // Reading stops at the first bad digit, and sticks at the largest unsigned value.
        let digits = digits.bytes().map(|byte| u64::from(VALUES[usize::from(byte)])).take_while(|&digit| digit < from);
        let size = digits.fold(0_u64, |sum, digit| sum.saturating_mul(from).saturating_add(digit));
        let (signed, is_large) = (to < 0, size.cast_signed() < 0);
        let size = match (signed, negative, is_large) {
            (false, true, true) => u64::MAX,
            (false, true, false) | (true, _, true) => size.wrapping_neg(),
            _ => size,
        };
        out.append_with(|out| {
            out.extend((signed && (negative || is_large)).then_some('-'));
            if base == 10 { out.push_str(itoa::Buffer::new().format(size)) } else { write_digits(size, base, out) }
        });
        out.end();
        Ok(())
    })?;
    let from = call.constant_integer(1).and_then(|from| u8::try_from(from).ok());
    let (Some(from @ 2..=36), Some(10 | -10)) = (from, call.constant_integer(2)) else { return Ok(plain) };
    Ok(plain.or_quickly(move |texts, _| {
        let numbers = short_numbers(texts, from).map(|numbers| Arc::new(numbers) as ArrayRef);
        Ok(numbers.map(|numbers| cast(&numbers, &HiveType::BigInt, &HiveType::String, Mode::Explicit)).transpose()?)
    }))
}

/// The values of strings that lie in their views and have only digits of `base`, if all do.
fn short_numbers(texts: &Pieces, base: u8) -> Option<Int64Array> {
    if texts.longest > INLINE_BYTES {
        return None;
    }
    let views = texts.array.views();
    let digits = skep_simd::map(views.to_byte_slice().iter(), |&byte| {
        let (digit, letter) = (byte.wrapping_sub(b'0'), (byte | 0x20).wrapping_sub(b'a'));
        if digit < 10 { digit } else { letter.saturating_add(10) }
    });
    let rows = words(views).iter().zip(digits.as_chunks().0.as_chunks().0);
    let (numbers, flags) = skep_simd::map_checked(
        rows,
        #[inline(always)]
        move |(&[view, _], &[low, high])| {
            let (len, words, base) =
                (view & 0xff, [u64::from_le_bytes(low), u64::from_le_bytes(high)], u64::from(base));
            let (mut number, mut greatest) = (0_u64, 0);
            for at in 4..16 {
                let digit = words[at / 8] >> (at % 8 * 8) & 0xff;
                if (at as u64) < len + 4 {
                    (number, greatest) = (number.wrapping_mul(base).wrapping_add(digit), digit.max(greatest));
                }
            }
            (number.cast_signed(), (greatest < base) & (len > 0))
        },
    );
    let nulls = texts.array.nulls();
    (left_over(&flags, nulls).count_set_bits() == 0).then(|| Int64Array::new(numbers.into(), nulls.cloned()))
}

const DIGITS: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// What each byte stands for as a digit, in either case.
const VALUES: [u8; 256] = {
    let (mut values, mut value) = ([u8::MAX; 256], 0);
    while value < 36 {
        values[DIGITS[value as usize] as usize] = value;
        values[DIGITS[value as usize].to_ascii_lowercase() as usize] = value;
        value += 1;
    }
    values
};

#[expect(clippy::cast_possible_truncation, reason = "a digit is below 36")]
fn write_digits(value: u64, base: u64, out: &mut String) {
    if value >= base {
        write_digits(value / base, base, out);
    }
    out.push(DIGITS[(value % base) as usize].into());
}
