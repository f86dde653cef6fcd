//! The functions that read and write times by a pattern.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringViewArray};
use arrow::datatypes::{Decimal128Type, Int64Type};
use skep_types::calendar::{midnight, split_seconds};
use skep_types::columns::{left_over, mend, pack};
use skep_types::{DatePattern, HiveType, Zone, collect, parse, timestamps};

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
        let scalar = Scalar::of_column(HiveType::Timestamp, HiveType::BigInt, move |times| {
            Ok(Arc::new(Int64Array::new(zone.to_instants(&whole_seconds(times)).into(), times.nulls().cloned())))
        });
        return Ok(Scalar { parameters: parameters(call, HiveType::Timestamp)?, ..scalar });
    }
    call.parameter::<Timestamp>(0)?;
    let patterns = Patterns::bind(call, 1)?;
    let is_usual = call.arguments.len() == 1 || call.constant_text(1) == Some(DEFAULT_PATTERN);
    Ok(Scalar::new(parameters(call, HiveType::String)?, HiveType::BigInt, move |arguments, rows| {
        let (texts, mut patterns) = (arguments[0].to_rows(rows)?, patterns.by_row(arguments));
        let texts = texts.as_string_view();
        let mut read = |row| Some(patterns.get(row)?.parse(texts.value(row).as_bytes())?.instant(&zone) / 1000);
        if !is_usual {
            return Ok(collect::<Int64Type>((0..rows).map(read), texts.nulls(), &HiveType::BigInt));
        }
        let (mut walls, flags) = parse::usual_times(texts);
        // Where nothing was read, any time will do that is as quick to shift as the others.
        let usual = flags.iter().position(|&flag| flag != 0).map_or(0, |row| walls[row]);
        (!&pack(&flags)).set_indices().for_each(|row| walls[row] = usual);
        Ok(mend::<Int64Type>((zone.to_instants(&walls), flags), &mut read, texts.nulls(), &HiveType::BigInt))
    }))
}

fn whole_seconds(times: &ArrayRef) -> Vec<i64> {
    times.as_primitive::<Decimal128Type>().values().iter().map(|&time| split_seconds(time).0).collect()
}

pub(super) fn from_unixtime(call: &Call) -> Result<Scalar> {
    call.arity(1..=2)?;
    if integer_type(call, 0).is_err() {
        return Err(call.error(format_args!("takes whole seconds, so a {} needs CAST(… AS BIGINT)", call.ty(0))));
    }
    let (zone, patterns) = (session_zone(call), Patterns::bind(call, 1)?);
    Ok(Scalar::new(parameters(call, HiveType::BigInt)?, HiveType::String, move |arguments, rows| {
        let seconds = arguments[0].to_rows(rows)?;
        let walls = zone.to_walls(seconds.as_primitive::<Int64Type>().values());
        write_each(&patterns, &zone, arguments, &walls, |_| 0)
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
    let plain = formatted(call, Scalar { parameters: parameters(call, times.parameters[0].clone())?, ..times }, 1)?;
    let Ok(Patterns::Constant(pattern)) = Patterns::bind(call, 1) else { return Ok(plain) };
    Ok(plain.or_quickly(move |texts, _| {
        if texts.longest != DEFAULT_PATTERN.len() || pattern.write_all(&[], None).is_none() {
            return Ok(None);
        }
        let ((walls, flags), nulls) = (parse::usual_times(texts.array), texts.array.nulls());
        let is_read = left_over(&flags, nulls).count_set_bits() == 0;
        Ok(is_read.then(|| pattern.write_all(&walls, nulls)).flatten().map(|texts| Arc::new(texts) as ArrayRef))
    }))
}

/// Where only the date of a string can be read, Hive formats that.
fn times_or_days(texts: &ArrayRef) -> Result<ArrayRef> {
    let read = |text: &[u8]| parse::timestamp_prefix(text).or_else(|| parse::date(text).map(midnight));
    Ok(timestamps(texts.as_string_view(), read))
}

/// Writes the results of `times` by the pattern in argument `index`.
pub(super) fn formatted(call: &Call, times: Scalar, index: usize) -> Result<Scalar> {
    let (zone, patterns) = (session_zone(call), Patterns::bind(call, index).unwrap_or(Patterns::Column(index)));
    Ok(Scalar::new(times.parameters, HiveType::String, move |arguments, rows| {
        let results = times.kernel.evaluate(arguments, rows)?;
        let nanos = results.as_primitive::<Decimal128Type>().values();
        let arguments = [&[Value::Rows(Arc::clone(&results))], &arguments[1..]].concat();
        write_each(&patterns, &zone, &arguments, &whole_seconds(&results), |row| split_seconds(nanos[row]).1)
    }))
}

/// `walls` are the whole seconds on the zone's clocks, and `nanos` gives what is left in a row.
fn write_each(
    patterns: &Patterns,
    zone: &Zone,
    arguments: &[Value],
    walls: &[i64],
    nanos: impl Fn(usize) -> u32,
) -> Result<ArrayRef> {
    let nulls = any_null(arguments, walls.len());
    if let Patterns::Constant(pattern) = patterns
        && let Some(texts) = pattern.write_all(walls, nulls.as_ref())
    {
        return Ok(Arc::new(texts));
    }
    let (mut patterns, mut results) = (patterns.by_row(arguments), TextBuilder::new(walls.len()));
    for (row, &seconds) in walls.iter().enumerate() {
        let pattern = patterns.get(row).filter(|_| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)));
        match pattern.and_then(|pattern| results.append_with(|text| pattern.write(seconds, nanos(row), zone, text))) {
            Some(()) => results.end(),
            None => results.push(None),
        }
    }
    results.finish()
}
