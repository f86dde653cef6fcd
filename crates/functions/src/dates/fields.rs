//! The year, the hour and the other fields of a moment or an interval.

use arrow::array::{Array, AsArray};
use arrow::datatypes::{Date32Type, Decimal128Type, Int32Type};
use skep_types::calendar::{Civil, NANOS_PER_DAY, NANOS_PER_SECOND, split_days, split_seconds};
use skep_types::{HiveType, parse, timestamps};

use crate::kernel::{Date, Timestamp};
use crate::{Call, Result, Scalar, Value};

pub(super) fn date_field(call: &Call, field: impl Fn(i32) -> u32 + Copy + Send + Sync + 'static) -> Result<Scalar> {
    call.arity(1..=1)?;
    Ok(Scalar::unary::<Date32Type, Int32Type>(
        call.parameter::<Date>(0)?,
        HiveType::Int,
        #[inline(always)]
        move |days| Some(field(days).cast_signed()),
    ))
}

fn is_only(call: &Call, ty: &HiveType) -> bool {
    call.arguments.len() == 1 && call.ty(0) == ty
}

fn of_months(field: fn(i32) -> i32) -> Scalar {
    Scalar::unary::<Int32Type, Int32Type>(HiveType::IntervalYearMonth, HiveType::Int, move |months| Some(field(months)))
}

fn of_nanos(unit: i64, count: i128) -> Scalar {
    let field = move |nanos: i128| (nanos / i128::from(unit) % count).try_into().ok();
    Scalar::unary::<Decimal128Type, Int32Type>(HiveType::IntervalDayTime, HiveType::Int, field)
}

pub(super) fn year(call: &Call) -> Result<Scalar> {
    if is_only(call, &HiveType::IntervalYearMonth) {
        return Ok(of_months(|months| months / 12));
    }
    date_field(
        call,
        #[inline(always)]
        |days| Civil::from_days(days).year.cast_unsigned(),
    )
}

pub(super) fn month(call: &Call) -> Result<Scalar> {
    if is_only(call, &HiveType::IntervalYearMonth) {
        return Ok(of_months(|months| months % 12));
    }
    date_field(
        call,
        #[inline(always)]
        |days| Civil::from_days(days).month,
    )
}

pub(super) fn day(call: &Call) -> Result<Scalar> {
    if is_only(call, &HiveType::IntervalDayTime) {
        return Ok(of_nanos(NANOS_PER_DAY, i128::MAX));
    }
    date_field(
        call,
        #[inline(always)]
        |days| Civil::from_days(days).day,
    )
}

/// The field that counts `UNIT` seconds and starts again at `COUNT`.
pub(super) fn clock_field<const UNIT: u32, const COUNT: u32>(call: &Call) -> Result<Scalar> {
    call.arity(1..=1)?;
    let field = |nanos| Some((split_days(split_seconds(nanos).0).1 / UNIT % COUNT).cast_signed());
    match call.ty(0) {
        HiveType::IntervalDayTime => Ok(of_nanos(i64::from(UNIT) * NANOS_PER_SECOND, COUNT.into())),
        ty if ty.is_text() => {
            let read = |text: &[u8]| parse::timestamp_prefix(text).or_else(|| parse::time_of_day(text));
            let of_times = Scalar::unary::<Decimal128Type, Int32Type>(HiveType::Timestamp, HiveType::Int, field).kernel;
            Ok(Scalar::of_column(HiveType::String, HiveType::Int, move |texts| {
                of_times.evaluate(&[Value::Rows(timestamps(texts.as_string_view(), read))], texts.len())
            }))
        }
        _ => Ok(Scalar::unary::<Decimal128Type, Int32Type>(call.parameter::<Timestamp>(0)?, HiveType::Int, field)),
    }
}
