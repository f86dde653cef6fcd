//! `format_number`, after `java.text.DecimalFormat`.

use std::fmt::Write;

use skep_types::HiveType;
use skep_types::decimal::EXACT_POWERS;

use super::numerals::{Digits, Tie};
use crate::kernel::{Decimal, Input, Text};
use crate::{Call, Error, Result, Scalar};

/// DecimalFormat shows no more decimals than a double can have.
const MAX_DECIMALS: usize = 340;

pub(super) fn format_number(call: &Call) -> Result<Scalar> {
    call.arity(2..=2)?;
    match *call.ty(0) {
        HiveType::Decimal(_, scale) => bind::<Decimal>(call, move |value| Number::Exact(value, scale)),
        ref ty if ty.is_integer() => bind::<i64>(call, |value| Number::Exact(value.into(), 0)),
        _ => bind::<f64>(call, Number::Double),
    }
}

fn bind<I: Input>(call: &Call, number: impl Fn(I::Item<'_>) -> Number + Send + Sync + 'static) -> Result<Scalar> {
    if !call.ty(1).is_text() {
        return call.try_map_text::<(I, i32)>(move |(value, decimals), out| {
            let decimals = usize::try_from(decimals)
                .map_err(|_| {
                    Error::Value(format!("format_number cannot show {decimals} decimals; round the number first"))
                })?
                .min(MAX_DECIMALS);
            let format = Format { whole: 1, group: 3, least: decimals, most: decimals, ..Format::default() };
            format.write(number(value), out);
            Ok(Some(out))
        });
    }
    call.constant_text(1).map(Format::parse).transpose()?;
    call.try_map_text::<(I, Text)>(move |(value, pattern), out| {
        Format::parse(pattern)?.write(number(value), out);
        Ok(Some(out))
    })
}

#[derive(Clone, Copy)]
enum Number {
    /// Digits and a scale.
    Exact(i128, u8),
    Double(f64),
}

#[derive(Default)]
struct Format<'a> {
    /// The text before and after a number, still quoted.
    positive: [&'a str; 2],
    negative: Option<[&'a str; 2]>,
    /// The fewest digits before the point.
    whole: usize,
    group: usize,
    /// The fewest and the most decimals.
    least: usize,
    most: usize,
    /// The power of ten by which a percent or per-mille sign multiplies.
    shift: u8,
    /// The fewest digits of the exponent, if there is one.
    exponent: Option<usize>,
}

impl<'a> Format<'a> {
    fn parse(pattern: &'a str) -> Result<Self> {
        let (positive, negative) = match find_unquoted(pattern, &[';']) {
            Some(at) => (&pattern[..at], Some(&pattern[at + 1..]).filter(|negative| !negative.is_empty())),
            None => (pattern, None),
        };
        let (affixes, number) = split_affixes(if pattern.is_empty() { "#,##0.###" } else { positive });
        let (number, exponent) = number.split_once('E').map_or((number, None), |(number, zeros)| (number, Some(zeros)));
        let (whole, decimals) = number.split_once('.').unwrap_or((number, ""));
        let in_order =
            !whole.replace(',', "").contains("0#") && !decimals.contains("#0") && !decimals.contains(['.', ',']);
        if !in_order || exponent.is_some_and(|zeros| zeros.is_empty() || zeros.contains(|c| c != '0')) {
            return Err(Error::Value(format!("`{pattern}` is not a number pattern; write one such as `#,##0.00`")));
        }
        let has = |sign| affixes.iter().any(|affix| find_unquoted(affix, &[sign]).is_some());
        Ok(Self {
            positive: affixes,
            negative: negative.map(|negative| split_affixes(negative).0),
            // Without any zero in it, a pattern such as `#.##` is read as `0.##`.
            whole: whole.matches('0').count().max(usize::from(number.contains("#.") && !number.contains('0'))),
            group: whole.rsplit_once(',').map_or(0, |(_, last)| last.len()),
            least: decimals.matches('0').count(),
            most: decimals.len().min(MAX_DECIMALS),
            shift: 2 * u8::from(has('%')) + 3 * u8::from(has('‰')),
            exponent: exponent.map(str::len),
        })
    }

    fn write(&self, number: Number, out: &mut String) {
        let negative = match number {
            Number::Double(value) if value.is_nan() => return out.push('\u{fffd}'),
            Number::Double(value) => value.is_sign_negative(),
            Number::Exact(value, _) => value < 0,
        };
        if negative && self.negative.is_none() {
            out.push('-');
        }
        let [prefix, suffix] = self.negative.filter(|_| negative).unwrap_or(self.positive);
        push_unquoted(prefix, out);
        match number {
            _ if let Some(units) = self.units(number) => self.write_units(units, out),
            Number::Exact(value, scale) => {
                self.write_digits(Digits::scaled(value, scale).shifted(self.shift.into()), out)
            }
            Number::Double(value) => match value * 10f64.powi(self.shift.into()) {
                value if value.is_infinite() => out.push('∞'),
                value if self.exponent.is_some() => self.write_digits(Digits::shortest(value), out),
                value => self.write_digits(Digits::nearest(value, self.most), out),
            },
        }
        push_unquoted(suffix, out);
    }

    /// For a format like `#,##0.00`, the number's size in its last decimal, if that is quickly known.
    #[inline]
    #[expect(clippy::cast_possible_truncation, reason = "the size is checked first")]
    fn units(&self, number: Number) -> Option<u64> {
        if self.whole != 1 || self.least != self.most || self.most > 15 || self.shift > 0 || self.exponent.is_some() {
            return None;
        }
        match number {
            Number::Exact(value, scale) => {
                let unit = 10_u64.pow(self.most.checked_sub(scale.into())? as u32);
                u64::try_from(value.unsigned_abs()).ok()?.checked_mul(unit)
            }
            Number::Double(value) => {
                // Clear of a tie by more than the product's error, it rounds as the exact value does.
                let scaled = value.abs() * EXACT_POWERS[self.most];
                let nearest = (scaled + 0.5) as i64;
                (scaled < 1e13 && (scaled - nearest as f64).abs() < 0.49).then_some(nearest.cast_unsigned())
            }
        }
    }

    #[inline]
    fn write_units(&self, mut units: u64, out: &mut String) {
        let (mut text, mut start) = ([0; 48], 48);
        let mut put = |byte| {
            start -= 1;
            text[start] = byte;
        };
        let mut last_digit = || {
            (b'0' + (units % 10) as u8, {
                units /= 10;
                units > 0
            })
        };
        (0..self.most).for_each(|_| put(last_digit().0));
        if self.most > 0 {
            put(b'.');
        }
        let mut in_group = 0;
        loop {
            let (digit, has_more) = last_digit();
            put(digit);
            in_group += 1;
            if !has_more {
                break;
            } else if in_group == self.group {
                put(b',');
                in_group = 0;
            }
        }
        out.push_str(str::from_utf8(&text[start..]).unwrap_or_default());
    }

    fn write_digits(&self, digits: Digits, out: &mut String) {
        let exponent_of =
            |digits: &Digits| self.exponent.map_or(0, |_| digits.exponent() + 1 - self.whole.cast_signed());
        let places = self.most.cast_signed() - exponent_of(&digits);
        let digits = digits.rounded(places, Tie::Even);
        let exponent = exponent_of(&digits);
        let digits = digits.shifted(-exponent);
        let decimals = digits.decimals().max(self.least);
        digits.write(self.whole.max(usize::from(decimals == 0)), self.group, decimals, out);
        if let Some(width) = self.exponent {
            let _ = write!(out, "E{}{:0width$}", if exponent < 0 { "-" } else { "" }, exponent.abs());
        }
    }
}

fn find_unquoted(text: &str, wanted: &[char]) -> Option<usize> {
    let mut quoted = false;
    text.find(|c| {
        quoted ^= c == '\'';
        !quoted && wanted.contains(&c)
    })
}

fn split_affixes(pattern: &str) -> ([&str; 2], &str) {
    let (prefix, rest) = pattern.split_at(find_unquoted(pattern, &['#', '0', ',', '.']).unwrap_or(pattern.len()));
    let suffix = rest.trim_start_matches(['#', '0', ',', '.', 'E']);
    ([prefix, suffix], &rest[..rest.len() - suffix.len()])
}

/// A quote mark is dropped, unless it is doubled.
fn push_unquoted(affix: &str, out: &mut String) {
    let mut chars = affix.chars().peekable();
    while let Some(c) = chars.next() {
        out.extend(if c == '\'' { chars.next_if_eq(&'\'') } else { Some(c) });
    }
}
