//! The proleptic Gregorian calendar on plain integers, for loops that cannot afford a checked date type per row.

/// Nanoseconds in a second.
pub const NANOS_PER_SECOND: i64 = 1_000_000_000;
/// Seconds in a day.
pub const SECONDS_PER_DAY: i64 = 86_400;
/// Nanoseconds in a day.
pub const NANOS_PER_DAY: i64 = SECONDS_PER_DAY * NANOS_PER_SECOND;
/// 0001-01-01, in days from 1970.
pub const FIRST_DAY: i32 = -719_162;
/// 9999-12-31, in days from 1970.
pub const LAST_DAY: i32 = 2_932_896;

const DAYS_PER_ERA: i64 = 146_097;
/// Enough 400-year eras to make every year that a DATE's 32 bits reach positive, so that divisions are unsigned.
const ERA_SHIFT: i64 = 20_000;
/// From 1 March of the shifted year zero to 1970. Years that begin in March have their leap day last.
const EPOCH: i64 = 719_468 + ERA_SHIFT * DAYS_PER_ERA;

/// A day as people write it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Civil {
    /// The year, where 0 is 1 BC.
    pub year: i32,
    /// 1 to 12.
    pub month: u32,
    /// From 1. A day past the month's end runs on into the next month.
    pub day: u32,
}

impl Civil {
    /// The day that lies `days` after 1970-01-01.
    #[inline(always)]
    #[expect(clippy::cast_possible_truncation, reason = "years are far below 2^31")]
    pub fn from_days(days: i32) -> Self {
        // Counted from the first day that 32 bits reach, all fits in 32 bits, where vectors can divide.
        const FIRST: i64 = EPOCH + i32::MIN as i64;
        const ERA: u32 = DAYS_PER_ERA as u32;
        let count = days.abs_diff(i32::MIN);
        let quarters = 4 * (count % ERA + (FIRST % DAYS_PER_ERA) as u32) + 3;
        let (century, quarters) = (4 * (count / ERA) + quarters / ERA, (quarters % ERA) | 3);
        let (year, day_of_year) = (quarters / 1461, quarters % 1461 / 4);
        // After Neri and Schneider: the high half is the month from March, and the low half is the part of it that has passed.
        let months = 2141 * day_of_year + 1305;
        let (month, day) = (months >> 16, (months & 0xffff) / 2141 + 1);
        let year = (100 * century + year).cast_signed() + (400 * (FIRST / DAYS_PER_ERA - ERA_SHIFT)) as i32;
        if month < 10 { Self { year, month: month + 3, day } } else { Self { year: year + 1, month: month - 9, day } }
    }

    /// The days from 1970-01-01. The year must be above -8,000,000.
    #[inline(always)]
    #[expect(clippy::cast_possible_truncation, reason = "the shift is eight million")]
    pub fn days(self) -> i64 {
        let early = self.month < 3;
        let year = self.year.cast_unsigned().wrapping_add(400 * ERA_SHIFT as u32 - u32::from(early));
        let month = if early { self.month + 9 } else { self.month - 3 };
        let beyond = year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
        i64::from(year) * 365 + i64::from(beyond) + i64::from(self.day) - 1 - EPOCH
    }

    /// The number of days in this day's month.
    #[inline(always)]
    pub fn month_length(self) -> u32 {
        let is_leap = self.year & if self.year % 25 == 0 { 15 } else { 3 } == 0;
        // Odd months are long until July, and even ones from August.
        if self.month == 2 { 28 + u32::from(is_leap) } else { 30 + ((self.month ^ self.month >> 3) & 1) }
    }
}

/// `days` as a DATE, if it lies in the years 1 to 9999.
#[inline]
pub fn checked_date(days: i64) -> Option<i32> {
    i32::try_from(days).ok().filter(|days| (FIRST_DAY..=LAST_DAY).contains(days))
}

/// `nanos` as a TIMESTAMP, if it lies in the years 1 to 9999.
#[inline]
pub fn checked_timestamp(nanos: i128) -> Option<i128> {
    (midnight(FIRST_DAY)..midnight(LAST_DAY + 1)).contains(&nanos).then_some(nanos)
}

/// The TIMESTAMP at which a DATE begins.
#[inline]
pub fn midnight(days: i32) -> i128 {
    i128::from(days) * i128::from(NANOS_PER_DAY)
}

/// The TIMESTAMP that lies `seconds` and `nanos` after 1970.
#[inline]
pub fn join_seconds(seconds: i64, nanos: u32) -> i128 {
    i128::from(seconds) * i128::from(NANOS_PER_SECOND) + i128::from(nanos)
}

/// A TIMESTAMP as whole seconds from 1970, rounded down, and the nanoseconds left.
#[inline]
#[expect(clippy::cast_possible_truncation, reason = "64 bits of seconds outlast any file's timestamps")]
pub fn split_seconds(timestamp: i128) -> (i64, u32) {
    // 10^9 is 2^9 × 5^9, and shifting first avoids a slow 128-bit division for 149,000 years around 1970.
    let seconds = match i64::try_from(timestamp >> 9) {
        Ok(shifted) => shifted.div_euclid(NANOS_PER_SECOND >> 9),
        Err(_) => timestamp.div_euclid(NANOS_PER_SECOND.into()) as i64,
    };
    (seconds, (timestamp as i64).wrapping_sub(seconds.wrapping_mul(NANOS_PER_SECOND)) as u32)
}

/// Seconds from 1970 as a day and the second of that day. Days past the reach of 32 bits wrap.
#[inline]
#[expect(clippy::cast_possible_truncation, reason = "32 bits of days are five million years")]
pub fn split_days(seconds: i64) -> (i32, u32) {
    (seconds.div_euclid(SECONDS_PER_DAY) as i32, seconds.rem_euclid(SECONDS_PER_DAY) as u32)
}

/// The DATE of a TIMESTAMP.
#[inline]
pub fn date_of(timestamp: i128) -> i32 {
    split_days(split_seconds(timestamp).0).0
}

/// The English names of the days, in the order of [`weekday`].
pub const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// The English names of the months.
pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// 0 for Sunday to 6 for Saturday.
#[inline]
pub fn weekday(days: i32) -> u32 {
    (days.rem_euclid(7).cast_unsigned() + 4) % 7
}

/// 1 for 1 January.
#[inline]
#[expect(clippy::cast_possible_truncation, reason = "at most 366")]
pub fn day_of_year(days: i32) -> u32 {
    (i64::from(days) - Civil { month: 1, day: 1, ..Civil::from_days(days) }.days() + 1) as u32
}

/// The week of the year by ISO 8601, in which a week begins on Monday and belongs to the year of its Thursday.
#[inline]
pub fn iso_week(days: i32) -> u32 {
    day_of_year(days.saturating_add(3 - ((weekday(days) + 6) % 7).cast_signed())).div_ceil(7)
}
