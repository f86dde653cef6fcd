//! Steps through the calendar by days, weeks and months.

use arrow::datatypes::{Date32Type, Decimal128Type, Int32Type};
use skep_types::HiveType;
use skep_types::calendar::{Civil, SECONDS_PER_DAY, join_seconds, midnight, split_days, split_seconds, weekday};

use super::text;
use crate::arithmetic::{difference, integer_type, sum};
use crate::kernel::{Date, Inputs, Text, Timestamp};
use crate::math::{Rounding, round_double};
use crate::{Call, Result, Scalar};

pub(super) fn add_days(
    call: &Call,
    add: impl Fn(i32, i32) -> Option<i32> + Copy + Send + Sync + 'static,
) -> Result<Scalar> {
    call.arity(2..=2)?;
    let parameters = [call.parameter::<Date>(0)?, count_type(call)?];
    Ok(Scalar::binary::<Date32Type, Int32Type, Date32Type>(parameters, HiveType::Date, add))
}

/// A count of days or months is an INT. Hive refuses a BIGINT, which could wrap.
fn count_type(call: &Call) -> Result<HiveType> {
    match integer_type(call, 1)? {
        HiveType::BigInt => Err(call.error("takes an INT as argument 2, so a BIGINT needs CAST(… AS INT)")),
        _ => Ok(HiveType::Int),
    }
}

pub(super) fn datediff(call: &Call) -> Result<Scalar> {
    call.arity(2..=2)?;
    let parameters = [call.parameter::<Date>(0)?, call.parameter::<Date>(1)?];
    Ok(Scalar::binary::<Date32Type, Date32Type, Int32Type>(parameters, HiveType::Int, difference))
}

/// The day so many months later, or that month's last if it is too short.
pub(super) fn shift_months(start: Civil, months: i32) -> Option<Civil> {
    let count = (start.year * 12 + start.month.cast_signed() - 1).checked_add(months)?;
    let end = Civil { year: count.div_euclid(12), month: count.rem_euclid(12).cast_unsigned() + 1, day: 1 };
    (end.year.abs() < 100_000).then(|| Civil { day: start.day.min(end.month_length()), ..end })
}

fn is_last_day(day: Civil) -> bool {
    day.day == day.month_length()
}

#[inline(always)]
fn days_of(day: Civil) -> Option<i32> {
    day.days().try_into().ok()
}

pub(super) fn add_months(call: &Call) -> Result<Scalar> {
    let has_pattern = call.arity(2..=3)? == 3;
    count_type(call)?;
    let add = |days: i32, months: i32| {
        let start = Civil::from_days(days);
        let day = if is_last_day(start) { 31 } else { start.day };
        days_of(shift_months(Civil { day, ..start }, months)?)
    };
    if !has_pattern {
        return Ok(call
            .map::<(Date, i32), Date>(move |(days, months)| add(days, months))?
            .then_cast(HiveType::String)
            .memoized()
            .tabulated());
    }
    let later = call.map::<(Timestamp, i32, Text), Timestamp>(move |(time, months, _)| {
        let days = split_days(split_seconds(time).0).0;
        Some(time - midnight(days) + midnight(add(days, months)?))
    })?;
    text::formatted(call, later, 2)
}

pub(super) fn months_between(call: &Call) -> Result<Scalar> {
    call.map::<(Timestamp, Timestamp), f64>(|(end, start)| {
        let [(end, end_second), (start, start_second)] = [end, start].map(|time| {
            let (days, second) = split_days(split_seconds(time).0);
            let day = Civil::from_days(days);
            (day, f64::from(day.day * 86_400 + second))
        });
        let months = f64::from((end.year - start.year) * 12 + end.month.cast_signed() - start.month.cast_signed());
        if end.day == start.day || (is_last_day(end) && is_last_day(start)) {
            return Some(months);
        }
        Some(round_double(months + (end_second - start_second) / (31.0 * 86_400.0), 8, Rounding::HalfUp))
    })
}

pub(super) fn last_day(call: &Call) -> Result<Scalar> {
    let last = Scalar::unary::<Date32Type, Date32Type>(
        Date::parameters(call)?.remove(0),
        HiveType::Date,
        #[inline(always)]
        |days| {
            let day = Civil::from_days(days);
            sum(days, (day.month_length() - day.day).cast_signed())
        },
    );
    Ok(last.then_cast(HiveType::String).tabulated())
}

pub(super) fn next_day(call: &Call) -> Result<Scalar> {
    let next = call.map::<(Date, Text), Date>(|(days, name)| {
        let is_named = |full: &str| [&full[..2], &full[..3], full].iter().any(|form| form.eq_ignore_ascii_case(name));
        let (wanted, _) = (0_u32..).zip(skep_types::calendar::WEEKDAYS).find(|(_, full)| is_named(full))?;
        days.checked_add_unsigned((wanted + 6 - weekday(days)) % 7 + 1)
    })?;
    Ok(next.then_cast(HiveType::String).memoized().tabulated())
}

/// The first day of the period of so many months, counted from January.
#[inline(always)]
fn first_day(days: i32, months: u32) -> Option<i32> {
    let day = Civil::from_days(days);
    days_of(Civil { month: day.month - (day.month - 1) % months, day: 1, ..day })
}

/// The months in a unit of `trunc`.
fn months_in(unit: &str) -> Option<u32> {
    match unit {
        "MM" | "MON" | "MONTH" => Some(1),
        "Q" | "QUARTER" => Some(3),
        "YY" | "YYYY" | "YEAR" => Some(12),
        _ => None,
    }
}

pub(crate) fn trunc(call: &Call) -> Result<Scalar> {
    fn by<const MONTHS: u32>() -> Scalar {
        let first = Scalar::unary::<Date32Type, Date32Type>(
            HiveType::Date,
            HiveType::Date,
            #[inline(always)]
            |days| first_day(days, MONTHS),
        );
        first.ignoring(HiveType::String)
    }
    let by_any = call.map::<(Date, Text), Date>(|(days, unit)| first_day(days, months_in(unit)?))?;
    let first = match call.constant_text(1).and_then(months_in) {
        Some(1) => by::<1>(),
        Some(3) => by::<3>(),
        Some(12) => by::<12>(),
        _ => by_any,
    };
    Ok(first.then_cast(HiveType::String).tabulated())
}

#[derive(Clone, Copy)]
pub(super) enum Period {
    Months(u32),
    Seconds(i64),
}

pub(super) fn floor(call: &Call, period: Period) -> Result<Scalar> {
    /// From Monday 1969-12-29, so that weeks begin on Mondays.
    const SINCE_MONDAY: i64 = 3 * SECONDS_PER_DAY;
    call.arity(1..=1)?;
    Ok(Scalar::unary::<Decimal128Type, Decimal128Type>(
        call.parameter::<Timestamp>(0)?,
        HiveType::Timestamp,
        move |time| {
            let seconds = split_seconds(time).0;
            match period {
                Period::Months(months) => first_day(split_days(seconds).0, months).map(midnight),
                Period::Seconds(length) => Some(join_seconds(seconds - (seconds + SINCE_MONDAY).rem_euclid(length), 0)),
            }
        },
    ))
}
