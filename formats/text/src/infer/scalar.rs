//! The types that hold every one of some plain values without loss.

use skep_types::calendar::{date_of, midnight};
use skep_types::{HiveType, parse};

use crate::columns::Clock;
use crate::error::excerpt;
use crate::simd::find_non_digit;
use crate::{Result, TextFormat, Times};

/// Spellings that can mean only one time.
const PATTERNS: [&str; 13] = [
    "yyyy-MM-dd HH:mm:ss,SSS",
    "yyyy-MM-dd'T'HH:mm:ss,SSS",
    "yyyy-MM-dd HH:mm",
    "yyyy-MM-dd HH:mm:ss Z",
    "yyyy/MM/dd",
    "yyyy/MM/dd HH:mm:ss",
    "yyyy/MM/dd HH:mm",
    "dd/MMM/yyyy:HH:mm:ss Z",
    "EEE MMM d HH:mm:ss yyyy",
    "EEE, d MMM yyyy HH:mm:ss Z",
    "d-MMM-yyyy",
    "d MMM yyyy",
    "MMM d, yyyy",
];
/// Longer whole numbers in text are ids: spreadsheets and JavaScript would round them.
const MAX_COUNT_DIGITS: usize = 15;
const MAX_DECIMAL_DIGITS: usize = skep_types::decimal::MAX_PRECISION as usize;

// What a value can be read as.
const BOOLEAN: u16 = 1;
const INTEGER: u16 = 1 << 1;
const DOUBLE: u16 = 1 << 2;
const DECIMAL: u16 = 1 << 3;
const DATE: u16 = 1 << 4;
const TIMESTAMP: u16 = 1 << 5;
const EPOCH: u16 = 1 << 6;
/// Such as 01/02/2024.
const UNCLEAR_DATE: u16 = 1 << 7;
/// Such as 1.234, in which the point may part thousands.
const UNCLEAR_POINT: u16 = 1 << 8;
/// Such as 2024030113, which is an hour of 2024 sooner than a second of 2034.
const HOUR_STAMP: u16 = 1 << 9;
const NUMBER: u16 = INTEGER | DOUBLE | DECIMAL;
const TIME: u16 = DATE | TIMESTAMP;

/// The readers of times, each of one pattern. They are those of the load, so what they take, it takes.
pub(super) struct Spellings {
    standard: Clock,
    epoch: Clock,
    /// The format's own.
    given: Clock,
    others: Vec<Clock>,
}

impl Spellings {
    pub fn new(format: &TextFormat) -> Result<Self> {
        let clock = |patterns: Vec<String>| {
            let times = Times { patterns, zone: format.times.zone.clone(), ..Times::default() };
            Clock::new(&TextFormat { times, ..TextFormat::default() }, true)
        };
        let (mut counts, given): (Vec<_>, _) =
            format.times.patterns.iter().cloned().partition(|it| matches!(it.as_str(), "millis" | "epoch"));
        counts.push("epoch".into());
        let others = PATTERNS.iter().map(|&pattern| clock(vec![pattern.into()])).collect::<Result<_>>()?;
        Ok(Self { standard: clock(Vec::new())?, epoch: clock(counts)?, given: clock(given)?, others })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Field,
    /// In JSON's quotes, so not a number.
    String,
    /// A number or boolean of JSON.
    Literal,
}

#[derive(Clone, Default)]
pub(super) struct Scalar {
    /// Whether there is any value, and any that is not empty.
    pub any: bool,
    filled: bool,
    /// What some value cannot be read as.
    unfit: u16,
    /// The [`PATTERNS`] that are needed.
    patterns: u16,
    whole_digits: usize,
    scale: usize,
    has_long_id: bool,
    /// The value that left no type but text, if the user may have expected one.
    spoiler: Option<String>,
}

impl Scalar {
    /// Whether no further value can change anything.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.unfit == u16::MAX && self.filled
    }

    pub fn add(&mut self, text: &[u8], origin: Origin, spellings: &Spellings) {
        if text.is_empty() {
            self.any |= origin == Origin::String;
            self.unfit |= if origin == Origin::String { !TIME } else { 0 };
            return;
        } else if self.unfit == u16::MAX {
            (self.any, self.filled) = (true, true);
            return;
        }
        let mut fits = if origin == Origin::String { 0 } else { self.literal(text, origin, spellings) };
        if origin != Origin::Literal && self.may_be(TIME | UNCLEAR_DATE) {
            fits |= self.time(text, fits != 0, spellings);
        }
        let seemed_typed = if self.filled { self.is_typed() } else { is_near_miss(&String::from_utf8_lossy(text)) };
        (self.any, self.filled, self.unfit) = (true, true, self.unfit | !fits);
        if seemed_typed && !self.is_typed() {
            self.spoiler = Some(excerpt(text));
        }
    }

    fn literal(&mut self, text: &[u8], origin: Origin, spellings: &Spellings) -> u16 {
        let Some(Number { whole, fraction, exponent }) = Number::of(text) else {
            return if parse::boolean(text).is_some() { BOOLEAN } else { 0 };
        };
        // `12e3` is as likely a hexadecimal id.
        if origin == Origin::Field && fraction.is_empty() && exponent.get(1).is_some_and(u8::is_ascii_digit) {
            return 0;
        }
        let is_whole = fraction.is_empty() && exponent.is_empty();
        (self.whole_digits, self.scale) = (self.whole_digits.max(whole.len()), self.scale.max(fraction.len()));
        let is_integer = is_whole && (whole.len() <= 18 || parse::bigint(text).is_some());
        self.has_long_id |= is_whole && whole.len() > MAX_COUNT_DIGITS && (origin == Origin::Field || !is_integer);
        let is_short = exponent.is_empty() && whole.len() + fraction.len() <= MAX_COUNT_DIGITS;
        let kind = |kind: u16, passes: bool| if passes { kind } else { 0 };
        let is_epoch = || is_whole && is_whole_epoch(text) || spellings.epoch.read_strictly(text).is_some();
        kind(INTEGER, is_integer)
            | kind(DOUBLE, is_short || self.may_be(DOUBLE) && survives_double(text, &[whole, fraction].concat()))
            | kind(DECIMAL, exponent.is_empty())
            | kind(EPOCH, self.may_be(EPOCH) && is_epoch())
            | kind(HOUR_STAMP, self.may_be(HOUR_STAMP) && is_hour_stamp(text))
            | kind(UNCLEAR_POINT, whole.len() <= 3 && (is_whole || fraction.len() == 3 && whole != b"0"))
    }

    fn time(&mut self, text: &[u8], is_literal: bool, spellings: &Spellings) -> u16 {
        let kinds = |time| if midnight(date_of(time)) == time && !text.contains(&b':') { TIME } else { TIMESTAMP };
        if let Some(time) = spellings.standard.read_strictly(text).or_else(|| spellings.given.read_strictly(text)) {
            return kinds(time);
        } else if is_literal {
            return 0;
        }
        let numbers: Vec<_> = text.split(|byte| !byte.is_ascii_digit()).map(<[u8]>::len).collect();
        // The patterns would take a year of two digits for one in the first century.
        let known = (0..PATTERNS.len()).filter(|index| self.patterns >> index & 1 == 1);
        let mut tried = known.chain(0..PATTERNS.len()).filter(|_| numbers.contains(&4));
        let read = |index: usize| Some((index, spellings.others[index].read_strictly(text)?));
        match tried.find_map(|index| read(index).filter(|(_, time)| *time > -(1 << 64))) {
            Some((index, time)) => {
                self.patterns |= 1 << index;
                kinds(time)
            }
            None => {
                let is_date = matches!(numbers[..], [1 | 2, 1 | 2, 2 | 4, ..]) && b"/-.".contains(&text[numbers[0]]);
                if is_date && text.iter().filter(|&&byte| byte == b'.').count() < 3 { UNCLEAR_DATE } else { 0 }
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        (self.any, self.filled) = (self.any | other.any, self.filled | other.filled);
        (self.unfit, self.patterns) = (self.unfit | other.unfit, self.patterns | other.patterns);
        (self.whole_digits, self.scale) = (self.whole_digits.max(other.whole_digits), self.scale.max(other.scale));
        self.has_long_id |= other.has_long_id;
        self.spoiler = self.spoiler.take().or(other.spoiler);
    }

    fn may_be(&self, kinds: u16) -> bool {
        !self.unfit & kinds != 0
    }

    pub fn is_typed(&self) -> bool {
        self.filled && self.may_be(BOOLEAN | NUMBER | TIME)
    }

    pub fn is_literal(&self) -> bool {
        self.filled && self.may_be(BOOLEAN | NUMBER)
    }

    /// The best type. With `is_time`, numbers may be counts from 1970.
    pub fn best(&self, is_time: bool) -> HiveType {
        let scale = u8::try_from(self.scale).unwrap_or(u8::MAX);
        match () {
            () if !self.filled => HiveType::String,
            () if self.may_be(BOOLEAN) => HiveType::Boolean,
            () if self.may_be(DATE) => HiveType::Date,
            () if self.may_be(TIMESTAMP) || is_time && self.may_be(EPOCH) && !self.may_be(HOUR_STAMP) => {
                HiveType::Timestamp
            }
            () if self.has_long_id => HiveType::String,
            () if self.may_be(INTEGER) => HiveType::BigInt,
            () if self.may_be(DOUBLE) => HiveType::Double,
            () if self.may_be(DECIMAL) && self.whole_digits + self.scale <= MAX_DECIMAL_DIGITS => {
                HiveType::Decimal(38, scale)
            }
            () => HiveType::String,
        }
    }

    /// Whether `ty` holds all the values. The load itself checks the range of a narrow type.
    pub fn fits(&self, ty: &HiveType) -> bool {
        match *ty {
            _ if !self.any || ty.is_text() => true,
            HiveType::Boolean => self.may_be(BOOLEAN),
            HiveType::Date => self.may_be(DATE),
            HiveType::Timestamp => self.may_be(TIMESTAMP | EPOCH),
            HiveType::Float | HiveType::Double => self.may_be(DOUBLE),
            HiveType::Decimal(precision, scale) => {
                self.may_be(DECIMAL) && self.scale <= scale.into() && self.whole_digits <= (precision - scale).into()
            }
            _ => ty.is_integer() && self.may_be(INTEGER),
        }
    }

    /// The patterns that a reader needs to take the values as times.
    pub fn time_patterns(&self) -> impl Iterator<Item = &'static str> {
        let needed = PATTERNS.into_iter().enumerate().filter(|(index, _)| self.patterns >> index & 1 == 1);
        needed.map(|(_, pattern)| pattern).chain((!self.may_be(TIME)).then_some("epoch"))
    }

    pub fn has_unclear_dates(&self) -> bool {
        self.filled && self.may_be(UNCLEAR_DATE)
    }

    pub fn has_unclear_points(&self) -> bool {
        self.scale > 0 && self.may_be(UNCLEAR_POINT)
    }

    pub fn spoiler(&self) -> Option<&str> {
        self.spoiler.as_deref()
    }
}

/// Whether people write this for a missing value.
pub(super) fn is_missing(text: &str) -> bool {
    ["-", "null", "na", "n/a", "nan", "none", "nil", "unknown", "\\n"].iter().any(|it| text.eq_ignore_ascii_case(it))
}

/// Whether this is a missing value, or a number as people write it, such as `1,234.5` or `$5`.
fn is_near_miss(text: &str) -> bool {
    let is_mark = |c: char| ", \u{a0}$€£¥%()−".contains(c);
    let is_figure = text.chars().all(|c| c.is_numeric() || is_mark(c) || ".-".contains(c));
    is_missing(text) || is_figure && text.contains(is_mark) && text.contains(char::is_numeric)
}

/// A number as JSON spells it, so without the plus sign or leading zero that a phone number or a code would have.
struct Number<'a> {
    whole: &'a [u8],
    fraction: &'a [u8],
    /// With its `e`.
    exponent: &'a [u8],
}

impl<'a> Number<'a> {
    fn of(text: &'a [u8]) -> Option<Self> {
        let digits = |text: &'a [u8]| text.split_at(find_non_digit(text, 0));
        let (whole, rest) = digits(text.strip_prefix(b"-").unwrap_or(text));
        let (fraction, exponent) = rest.strip_prefix(b".").map_or((&rest[..0], rest), digits);
        let is_number = match (whole, rest) {
            ([] | [b'0', _, ..], _) | (_, [b'.']) => false,
            _ => exponent.is_empty() || crate::json::Cursor::new(text).scalar() == Ok(0..text.len()),
        };
        is_number.then_some(Self { whole, fraction, exponent })
    }
}

/// Whether the DOUBLE nearest to `text` prints with the same `digits`.
fn survives_double(text: &[u8], digits: &[u8]) -> bool {
    let digits = String::from_utf8_lossy(digits);
    let digits = digits.trim_matches('0');
    let same = |printed: String| printed.split('e').next().is_some_and(|it| it.replace('.', "") == digits);
    digits.is_empty()
        || parse::double(text).map(f64::abs).is_some_and(|value| {
            same(format!("{value:e}")) || digits.len() <= 19 && same(format!("{value:.*e}", digits.len() - 1))
        })
}

/// The usual counts from 1970, told without parsing them.
fn is_whole_epoch(integer: &[u8]) -> bool {
    matches!(integer.len(), 10 | 13 | 16 | 19) && matches!(integer[0], b'1'..=b'3')
}

fn is_hour_stamp(text: &[u8]) -> bool {
    let pairs = [19..=20, 0..=99, 1..=12, 1..=31, 0..=23];
    text.len() == 10
        && text.chunks(2).zip(pairs).all(|(pair, range)| parse::int(pair).is_some_and(|n| range.contains(&n)))
}
