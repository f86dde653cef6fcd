//! The functions that read and write times by a pattern.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringViewArray};
use arrow::datatypes::{Decimal128Type, Int64Type};
use skep_types::calendar::{midnight, split_seconds};
use skep_types::{DatePattern, HiveType, Zone, collect, parse};

use crate::arithmetic::integer_type;
use crate::coercion::is_moment;
use crate::kernel::{Text, TextBuilder, Timestamp, any_null};
use crate::{Call, Error, Result, Scalar, Value};

const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

/// The pattern of a call: compiled once if it is constant or left out, else once for each value in a batch.
enum Patterns {
    Constant(Arc<DatePattern>),
    /// The number of the argument.
    Column(usize),
}

impl Patterns {
    fn bind(call: &Call, index: usize) -> Result<Self> {
        let text = if index < call.arguments.len() { call.constant_text(index) } else { Some(DEFAULT_PATTERN) };
        let Some(text) = text else { return Ok(Self::Column(index)) };
        let pattern = DatePattern::new(text).map_err(|error| Error::Arguments(error.to_string()))?;
        Ok(Self::Constant(Arc::new(pattern)))
    }

    /// Gives the pattern of each row, or `None` for one that is NULL or bad.
    fn by_row<'a>(&'a self, arguments: &'a [Value]) -> RowPatterns<'a> {
        RowPatterns { patterns: self, arguments, seen: foldhash::HashMap::default() }
    }
}

struct RowPatterns<'a> {
    patterns: &'a Patterns,
    arguments: &'a [Value],
    seen: foldhash::HashMap<&'a str, Option<DatePattern>>,
}

impl RowPatterns<'_> {
    #[inline]
    fn get(&mut self, row: usize) -> Option<&DatePattern> {
        match self.patterns {
            Patterns::Constant(pattern) => Some(pattern),
            Patterns::Column(index) => {
                let argument = &self.arguments[*index];
                let (texts, row): (&StringViewArray, _) = (argument.array().as_string_view(), argument.index(row));
                let text = texts.is_valid(row).then(|| texts.value(row))?;
                self.seen.entry(text).or_insert_with(|| DatePattern::new(text).ok()).as_ref()
            }
        }
    }
}

fn session_zone(call: &Call) -> Zone {
    Zone::from(call.context.time_zone.clone())
}

/// `first`, and STRING for the pattern if there is one.
fn parameters(call: &Call, first: HiveType) -> Result<Vec<HiveType>> {
    let patterns = (1..call.arguments.len()).map(|index| call.parameter::<Text>(index));
    std::iter::once(Ok(first)).chain(patterns).collect()
}

pub(super) fn unix_timestamp(call: &Call) -> Result<Scalar> {
    if call.arity(0..=2)? == 0 {
        let now = Int64Array::from(vec![call.context.now.as_second()]);
        return Ok(Scalar::constant(Vec::new(), HiveType::BigInt, Arc::new(now)));
    }
    let zone = session_zone(call);
    if is_moment(call.ty(0)) {
        let seconds = move |time| Some(zone.to_instant(split_seconds(time).0));
        let scalar = Scalar::unary::<Decimal128Type, Int64Type>(HiveType::Timestamp, HiveType::BigInt, seconds);
        return Ok(Scalar { parameters: parameters(call, HiveType::Timestamp)?, ..scalar });
    }
    call.parameter::<Timestamp>(0)?;
    let patterns = Patterns::bind(call, 1)?;
    Ok(Scalar::new(parameters(call, HiveType::String)?, HiveType::BigInt, move |arguments, rows| {
        let (texts, mut patterns) = (arguments[0].to_rows(rows)?, patterns.by_row(arguments));
        let texts = texts.as_string_view();
        let seconds =
            (0..rows).map(|row| Some(patterns.get(row)?.parse(texts.value(row).as_bytes())?.instant(&zone) / 1000));
        Ok(collect::<Int64Type>(seconds, texts.nulls(), &HiveType::BigInt))
    }))
}

pub(super) fn from_unixtime(call: &Call) -> Result<Scalar> {
    call.arity(1..=2)?;
    if integer_type(call, 0).is_err() {
        return Err(call.error(format_args!("takes whole seconds, so a {} needs CAST(… AS BIGINT)", call.ty(0))));
    }
    let (zone, patterns) = (session_zone(call), Patterns::bind(call, 1)?);
    Ok(Scalar::new(parameters(call, HiveType::BigInt)?, HiveType::String, move |arguments, rows| {
        let seconds = arguments[0].to_rows(rows)?;
        let seconds = seconds.as_primitive::<Int64Type>().values();
        write_each(&patterns, &zone, arguments, rows, |row| (zone.to_wall(seconds[row]), 0))
    }))
}

pub(super) fn date_format(call: &Call) -> Result<Scalar> {
    call.arity(2..=2)?;
    let parameter = call.parameter::<Timestamp>(0)?;
    let times = if call.ty(0).is_text() {
        Scalar::of_column(HiveType::String, parameter, times_or_days)
    } else {
        Scalar::identity(parameter)
    };
    formatted(call, Scalar { parameters: parameters(call, times.parameters[0].clone())?, ..times }, 1)
}

/// Where only the date of a string can be read, Hive formats that.
fn times_or_days(texts: &ArrayRef) -> Result<ArrayRef> {
    let texts = texts.as_string_view();
    let read = |text| parse::timestamp_prefix(text).or_else(|| parse::date(text).map(midnight));
    let times = (0..texts.len()).map(|row| read(texts.value(row).as_bytes()));
    Ok(collect::<Decimal128Type>(times, texts.nulls(), &HiveType::Timestamp))
}

/// Writes the results of `times` by the pattern in argument `index`.
pub(super) fn formatted(call: &Call, times: Scalar, index: usize) -> Result<Scalar> {
    let (zone, patterns) = (session_zone(call), Patterns::bind(call, index).unwrap_or(Patterns::Column(index)));
    Ok(Scalar::new(times.parameters, HiveType::String, move |arguments, rows| {
        let results = times.kernel.evaluate(arguments, rows)?;
        let nanos = results.as_primitive::<Decimal128Type>().values();
        let arguments = [&[Value::Rows(Arc::clone(&results))], &arguments[1..]].concat();
        write_each(&patterns, &zone, &arguments, rows, |row| split_seconds(nanos[row]))
    }))
}

/// `wall` gives a row's time on the zone's clocks, as seconds and nanoseconds.
fn write_each(
    patterns: &Patterns,
    zone: &Zone,
    arguments: &[Value],
    rows: usize,
    wall: impl Fn(usize) -> (i64, u32),
) -> Result<ArrayRef> {
    let (nulls, mut patterns) = (any_null(arguments, rows), patterns.by_row(arguments));
    let mut results = TextBuilder::new(rows);
    for row in 0..rows {
        let pattern = patterns.get(row).filter(|_| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)));
        let (seconds, nanos) = wall(row);
        match pattern.and_then(|pattern| results.append_with(|text| pattern.write(seconds, nanos, zone, text))) {
            Some(()) => results.end(),
            None => results.push(None),
        }
    }
    results.finish()
}
