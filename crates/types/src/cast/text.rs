//! Conversions from and to STRING, VARCHAR and CHAR.

use std::sync::{Arc, LazyLock};

use arrow::array::builder::make_view;
use arrow::array::{Array, ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, AsArray, BooleanArray, StringViewArray};
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use arrow::error::ArrowError;

use super::{Mode, does_not_fit, refuse_lost};
use crate::calendar::{SECONDS_PER_DAY, join_seconds, split_seconds};
use crate::columns::{collect, mend};
use crate::parse::column::{short_integers, usual_dates, usual_times};
use crate::views::{INLINE, strings};
use crate::{DatePattern, Error, HiveType, Result, digits, parse, print};

pub(super) fn from_text(array: &ArrayRef, to: &HiveType, mode: Mode) -> Result<ArrayRef> {
    let text = array.as_string_view();
    Ok(match *to {
        HiveType::Boolean => Arc::new(BooleanArray::from_unary(text, is_true)),
        HiveType::TinyInt => parse_each::<Int8Type>(text, to, parse::tinyint),
        HiveType::SmallInt => parse_each::<Int16Type>(text, to, parse::smallint),
        HiveType::Int => parse_rest::<Int32Type>(short_integers(text), text, to, parse::int),
        HiveType::BigInt => parse_rest::<Int64Type>(short_integers(text), text, to, parse::bigint),
        HiveType::Float => parse_each::<Float32Type>(text, to, parse::float),
        HiveType::Double => parse_each::<Float64Type>(text, to, parse::double),
        HiveType::Decimal(precision, scale) => {
            let parsed =
                parse_each::<Decimal128Type>(text, to, |text| parse::decimal(parse::trim(text), precision, scale));
            let overflowed = |row| mode == Mode::Store && parse::is_decimal(parse::trim(text.value(row).as_bytes()));
            refuse_lost(array, &HiveType::String, to, parsed, overflowed)?
        }
        HiveType::Date => parse_rest::<Date32Type>(usual_days(text), text, to, parse::date),
        HiveType::Timestamp => timestamps(text, timestamp),
        HiveType::IntervalYearMonth => parse_each::<Int32Type>(text, to, parse::interval_year_month),
        HiveType::IntervalDayTime => parse_each::<Decimal128Type>(text, to, parse::interval_day_time),
        _ => Arc::new(text.clone().to_binary_view()),
    })
}

fn is_true(text: &str) -> bool {
    !["", "0", "no", "off", "false"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Unlike a text table, CAST drops the digits past the ninth.
#[inline]
fn timestamp(text: &[u8]) -> Option<i128> {
    parse::timestamp(text).or_else(|| {
        let (kept, extra) = text.split_at_checked(text.iter().position(|byte| *byte == b'.')? + 10)?;
        parse::trim(extra).iter().all(u8::is_ascii_digit).then(|| parse::timestamp(kept))?
    })
}

fn parse_each<T: ArrowPrimitiveType>(
    text: &StringViewArray,
    to: &HiveType,
    parse: impl Fn(&[u8]) -> Option<T::Native>,
) -> ArrayRef {
    collect::<T>((0..text.len()).map(|row| parse(text.value(row).as_bytes())), text.nulls(), to)
}

/// `parse` gets only the rows that `read` has no value for.
fn parse_rest<T: ArrowPrimitiveType>(
    read: (Vec<T::Native>, Vec<u8>),
    text: &StringViewArray,
    to: &HiveType,
    parse: impl Fn(&[u8]) -> Option<T::Native>,
) -> ArrayRef {
    mend::<T>(read, |row| parse(text.value(row).as_bytes()), text.nulls(), to)
}

/// Reads `yyyy-MM-dd HH:mm:ss` as a TIMESTAMP, and leaves any other text to `parse`.
pub fn timestamps(text: &StringViewArray, parse: impl Fn(&[u8]) -> Option<i128>) -> ArrayRef {
    let (seconds, flags) = usual_times(text);
    let nanos = seconds.iter().map(|&seconds| join_seconds(seconds, 0)).collect();
    parse_rest::<Decimal128Type>((nanos, flags), text, &HiveType::Timestamp, parse)
}

/// A column holds either days or times, and times do not fit in their views.
#[expect(clippy::cast_possible_truncation, reason = "the years have four digits")]
fn usual_days(text: &StringViewArray) -> (Vec<i32>, Vec<u8>) {
    if text.iter().flatten().next().is_none_or(|first| first.len() <= 10) {
        return usual_dates(text);
    }
    let (seconds, flags) = usual_times(text);
    (seconds.iter().map(|seconds| seconds.div_euclid(SECONDS_PER_DAY) as i32).collect(), flags)
}

pub(super) fn to_text(array: &ArrayRef, from: &HiveType, to: &HiveType, mode: Mode) -> Result<ArrayRef> {
    let text = to_string(array, from)?;
    let (length, padded) = match *to {
        HiveType::Varchar(length) => (length, false),
        HiveType::Char(length) => (length, true),
        _ => return Ok(Arc::new(text)),
    };
    if !padded && text.lengths().all(|bytes| bytes <= u32::from(length)) {
        return Ok(Arc::new(text));
    }
    let fit = |value: &'_ str| -> Result<usize> {
        let value = if padded { value.trim_end_matches(' ') } else { value };
        let kept = if padded { parse::char } else { parse::varchar }(value.as_bytes(), length).len();
        if kept < value.len() && mode == Mode::Store { Err(does_not_fit(&format!("{value:?}"), to)) } else { Ok(kept) }
    };
    let fitted = text.iter().map(|value| value.map(|value| Ok(&value[..fit(value)?])).transpose());
    Ok(Arc::new(fitted.collect::<Result<StringViewArray>>()?))
}

fn to_string(array: &ArrayRef, from: &HiveType) -> Result<StringViewArray> {
    match *from {
        HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) => Ok(array.as_string_view().clone()),
        HiveType::Boolean => {
            Ok(array.as_boolean().iter().map(|v| v.map(|v| if v { "TRUE" } else { "FALSE" })).collect())
        }
        HiveType::TinyInt => print_integers::<Int8Type>(array),
        HiveType::SmallInt => print_integers::<Int16Type>(array),
        HiveType::Int => print_integers::<Int32Type>(array),
        HiveType::BigInt => print_integers::<Int64Type>(array),
        HiveType::Float => print_each::<Float32Type>(array, print::float),
        HiveType::Double => print_each::<Float64Type>(array, print::double),
        HiveType::Decimal(_, scale) => {
            print_each::<Decimal128Type>(array, |v, out| print::trimmed_decimal(v, scale, out))
        }
        HiveType::Date => digits::dates(array.as_primitive::<Date32Type>().values(), array.nulls())
            .map_or_else(|| print_each::<Date32Type>(array, print::date), Ok),
        HiveType::Timestamp => {
            whole_seconds(array).map_or_else(|| print_each::<Decimal128Type>(array, print::timestamp), Ok)
        }
        HiveType::IntervalYearMonth => print_each::<Int32Type>(array, print::interval_year_month),
        HiveType::IntervalDayTime => print_each::<Decimal128Type>(array, print::interval_day_time),
        HiveType::Binary => {
            let bytes = array.as_binary_view();
            let repaired = |_| bytes.iter().map(|value| value.map(String::from_utf8_lossy)).collect();
            Ok(bytes.clone().to_string_view().unwrap_or_else(repaired))
        }
        _ => Err(Error::NoCast { from: from.clone(), to: HiveType::String }),
    }
}

/// Timestamps, if none has a fraction.
fn whole_seconds(array: &dyn Array) -> Option<StringViewArray> {
    static USUAL: LazyLock<Option<DatePattern>> = LazyLock::new(|| DatePattern::new("yyyy-MM-dd HH:mm:ss").ok());
    let times = array.as_primitive::<Decimal128Type>().values().iter().map(|&time| split_seconds(time));
    let seconds: Option<Vec<_>> = times.map(|(seconds, nanos)| (nanos == 0).then_some(seconds)).collect();
    USUAL.as_ref()?.write_all(&seconds?, array.nulls())
}

fn print_integers<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array) -> Result<StringViewArray> {
    digits::short_integers(array.as_primitive::<T>().values(), array.nulls())
        .map_or_else(|| print_each::<T>(array, |value, out| print::integer(value.into(), out)), Ok)
}

/// A run of one value, as the times of a log are, is printed once. `print` must write ASCII.
fn print_each<T: ArrowPrimitiveType>(
    array: &dyn Array,
    print: impl Fn(T::Native, &mut Vec<u8>),
) -> Result<StringViewArray> {
    let (mut bytes, mut views) = (Vec::new(), Vec::with_capacity(array.len()));
    let (mut previous, mut view) = (None, 0);
    for &value in array.as_primitive::<T>().values() {
        if !previous.is_some_and(|previous| value.is_eq(previous)) {
            let start = bytes.len();
            print(value, &mut bytes);
            let offset = i32::try_from(start).map_err(|_| ArrowError::OffsetOverflowError(start))?;
            (previous, view) = (Some(value), make_view(&bytes[start..], 0, offset.cast_unsigned()));
            if bytes.len() - start <= INLINE {
                bytes.truncate(start);
            }
        }
        views.push(view);
    }
    let buffers = if bytes.is_empty() { Vec::new() } else { vec![bytes.into()] };
    // SAFETY: each view is inline or points at its own bytes in the one buffer, and the printers write only ASCII.
    Ok(unsafe { strings(views, buffers, array.nulls().cloned()) })
}
