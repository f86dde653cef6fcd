//! Dates and times. A string is read as CAST reads it, and patterns are those of Java's `SimpleDateFormat`.

mod calendar;
mod fields;
mod intervals;
mod text;
mod zones;

use calendar::Period;
pub(crate) use calendar::trunc;
use fields::{clock_field, date_field};
pub(crate) use intervals::add;
use skep_types::HiveType;
use skep_types::calendar::{Civil, iso_week, weekday};

use crate::Scalar;
use crate::arithmetic::{difference, sum};
use crate::function::Builtin;
use crate::kernel::Date;

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::scalar("current_date", "current_date", "The day on which the statement began.", |call| {
        Ok(zones::now(call)?.then_cast(HiveType::Date))
    }),
    Builtin::scalar("current_timestamp", "current_timestamp", "The time at which the statement began.", zones::now),
    Builtin::scalar("to_date", "to_date(time)", "The DATE of a timestamp or a string.", |call| {
        call.arity(1..=1)?;
        Ok(Scalar::identity(call.parameter::<Date>(0)?))
    }),
    Builtin::scalar(
        "unix_timestamp",
        "unix_timestamp([time[, pattern]])",
        "Seconds from 1970 to a time in the session's zone, or to now. The default pattern is yyyy-MM-dd HH:mm:ss.",
        text::unix_timestamp,
    )
    .aliases(&["to_unix_timestamp"]),
    Builtin::scalar(
        "from_unixtime",
        "from_unixtime(seconds[, pattern])",
        "Seconds from 1970 as text, in the session's zone.",
        text::from_unixtime,
    ),
    Builtin::scalar(
        "date_format",
        "date_format(time, pattern)",
        "A date or timestamp as text; NULL for a bad pattern.",
        text::date_format,
    ),
    Builtin::scalar(
        "from_utc_timestamp",
        "from_utc_timestamp(time, zone)",
        "A time in UTC as the zone's clocks show it.",
        |call| zones::convert(call, true),
    ),
    Builtin::scalar(
        "to_utc_timestamp",
        "to_utc_timestamp(time, zone)",
        "A time on the zone's clocks as UTC.",
        |call| zones::convert(call, false),
    ),
    Builtin::scalar("year", "year(date)", "The year, or an interval's years.", fields::year),
    Builtin::scalar("quarter", "quarter(date)", "The quarter, 1 to 4.", |call| {
        date_field(
            call,
            #[inline(always)]
            |days| Civil::from_days(days).month.div_ceil(3),
        )
    }),
    Builtin::scalar("month", "month(date)", "The month, 1 to 12, or an interval's months.", fields::month),
    Builtin::scalar("weekofyear", "weekofyear(date)", "The ISO week, 1 to 53.", |call| date_field(call, iso_week)),
    Builtin::scalar("day", "day(date)", "The day of the month, or an interval's days.", fields::day)
        .aliases(&["dayofmonth"]),
    Builtin::scalar("dayofweek", "dayofweek(date)", "1 for Sunday to 7 for Saturday.", |call| {
        date_field(call, |days| weekday(days) + 1)
    }),
    Builtin::scalar("hour", "hour(time)", "The hour, 0 to 23.", clock_field::<3600, 24>),
    Builtin::scalar("minute", "minute(time)", "The minute, 0 to 59.", clock_field::<60, 60>),
    Builtin::scalar("second", "second(time)", "The whole second, 0 to 59.", clock_field::<1, 60>),
    Builtin::scalar("date_add", "date_add(date, days)", "The DATE so many days later.", |call| {
        calendar::add_days(call, sum)
    }),
    Builtin::scalar("date_sub", "date_sub(date, days)", "The DATE so many days earlier.", |call| {
        calendar::add_days(call, difference)
    }),
    Builtin::scalar("datediff", "datediff(end, start)", "The days from one date to another.", calendar::datediff),
    Builtin::scalar(
        "add_months",
        "add_months(date, months[, pattern])",
        "The date so many months later, as a string. A month's last day gives a last day.",
        calendar::add_months,
    ),
    Builtin::scalar(
        "months_between",
        "months_between(end, start)",
        "The months from one time to another, with a fraction of 31 days.",
        calendar::months_between,
    ),
    Builtin::scalar("last_day", "last_day(date)", "The last day of the month, as a string.", calendar::last_day),
    Builtin::scalar(
        "next_day",
        "next_day(date, weekday)",
        "The first later 'MO', 'TUE', 'Friday'…, as a string.",
        calendar::next_day,
    ),
    Builtin::scalar("floor_year", "floor(time TO YEAR)", "The start of the year.", |call| {
        calendar::floor(call, Period::Months(12))
    }),
    Builtin::scalar("floor_quarter", "floor(time TO QUARTER)", "The start of the quarter.", |call| {
        calendar::floor(call, Period::Months(3))
    }),
    Builtin::scalar("floor_month", "floor(time TO MONTH)", "The start of the month.", |call| {
        calendar::floor(call, Period::Months(1))
    }),
    Builtin::scalar("floor_week", "floor(time TO WEEK)", "The start of the week's Monday.", |call| {
        calendar::floor(call, Period::Seconds(7 * 86_400))
    }),
    Builtin::scalar("floor_day", "floor(time TO DAY)", "The start of the day.", |call| {
        calendar::floor(call, Period::Seconds(86_400))
    }),
    Builtin::scalar("floor_hour", "floor(time TO HOUR)", "The start of the hour.", |call| {
        calendar::floor(call, Period::Seconds(3600))
    }),
    Builtin::scalar("floor_minute", "floor(time TO MINUTE)", "The start of the minute.", |call| {
        calendar::floor(call, Period::Seconds(60))
    }),
    Builtin::scalar("floor_second", "floor(time TO SECOND)", "The start of the second.", |call| {
        calendar::floor(call, Period::Seconds(1))
    }),
    Builtin::scalar("interval_year", "INTERVAL n YEAR", "An interval of years.", |call| intervals::months(call, 12)),
    Builtin::scalar("interval_month", "INTERVAL n MONTH", "An interval of months.", |call| intervals::months(call, 1)),
    Builtin::scalar("interval_day", "INTERVAL n DAY", "An interval of days.", |call| intervals::seconds(call, 86_400)),
    Builtin::scalar("interval_hour", "INTERVAL n HOUR", "An interval of hours.", |call| intervals::seconds(call, 3600)),
    Builtin::scalar("interval_minute", "INTERVAL n MINUTE", "An interval of minutes.", |call| {
        intervals::seconds(call, 60)
    }),
    Builtin::scalar(
        "interval_second",
        "INTERVAL n SECOND",
        "An interval of seconds, which may have a fraction.",
        |call| intervals::seconds(call, 1),
    ),
    Builtin::scalar(
        "interval_year_month",
        "INTERVAL '1-2' YEAR TO MONTH",
        "An interval of years and months.",
        intervals::compound,
    ),
    Builtin::scalar(
        "interval_day_time",
        "INTERVAL '1 02:03:04.5' DAY TO SECOND",
        "An interval of days and time.",
        intervals::compound,
    ),
];
